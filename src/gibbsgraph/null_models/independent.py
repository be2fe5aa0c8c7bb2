"""The null models that are sampled directly, with no Markov chain."""

import math

import numpy as np

from gibbsgraph import limits
from gibbsgraph.compiled.arrays import Floats, FloatTable, Int64s
from gibbsgraph.compiled.random import Random
from gibbsgraph.errors import ConvergenceError
from gibbsgraph.graphs.bernoulli import compute_edge_capacity, sample_bernoulli_edges
from gibbsgraph.graphs.cover import count_pairs
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.newton import QuadraticApproximation, UnboundedError, maximize_newton

DEGREE_TOLERANCE = 1e-6  # the largest relative error in an expected degree


class FixedEdges:
    """G(N, M): every graph with as many edges is equally likely."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.pair_count = graph, count_pairs(graph)

    def draw(self, seed: np.random.SeedSequence) -> np.ndarray:
        graph = self.graph
        codes = np.random.default_rng(seed).choice(self.pair_count, len(graph.edges), False, shuffle=False)
        first = second = np.arange(graph.n)
        if graph.bipartite is not None:
            first, second = first[~graph.bipartite], first[graph.bipartite]
        # Pair number c joins node c mod N to the one that lies 1 + c // N further along a cycle.
        gap, index = np.divmod(codes, len(first))
        return np.column_stack([first[index], second[(index + gap + 1) % len(second)]]).astype(np.int32)


class ExpectedDegrees:
    """P(g) ∝ exp(−Σ θ_i k_i), with each θ_i solved for, so that node i has its degree on average.

    This is H_LD without the sparse approximation, which fails for hubs. Pairs are independent.
    """

    def __init__(self, graph: Graph) -> None:
        # A class is the nodes of equal degree and mode, and in a directed graph of equal opposite degree.
        self.loop_offset = graph.n // 2 if graph.kind == "directed" else 0
        modes = np.zeros(graph.n, bool) if graph.bipartite is None else graph.bipartite
        twins = np.roll(np.arange(graph.n), self.loop_offset)
        keys = (graph.degrees * graph.n + graph.degrees[twins]) * 2 + modes
        _, members, classes, sizes = np.unique(keys, True, True, True)
        limits.DENSE_VALUES.check(len(sizes) ** 2)
        partners = sizes * ((modes[members, None] != modes[members]) | (graph.bipartite is None))
        if graph.kind != "two-mode":  # a node is not its own partner
            partners[np.arange(len(sizes)), classes[twins[members]]] -= 1
        self.nodes = np.argsort(classes, kind="stable").astype(np.int32)
        self.starts = np.cumsum([0, *sizes])
        self.probabilities = _solve_edge_probabilities(graph.degrees[members], sizes, partners) * (
            partners > 0
        )
        self.capacity = compute_edge_capacity(len(graph.edges))
        self.capacity += self.loop_offset

    def draw(self, seed: np.random.SeedSequence) -> np.ndarray:
        pairs = np.zeros((self.capacity, 2), np.int32)
        count = sample_bernoulli_edges(self.starts, self.probabilities, Random(seed), pairs)
        edges = self.nodes[pairs[:count]]
        return edges[np.abs(edges[:, 0] - edges[:, 1]) != self.loop_offset]


def _solve_edge_probabilities(degrees: Int64s, sizes: Int64s, partners: np.ndarray) -> FloatTable:
    """Return the maximum-likelihood edge probability between every two classes of nodes."""
    from scipy.special import expit

    pair_counts = sizes[:, None] * partners  # of ordered pairs

    def compute_approximation(logits: Floats) -> QuadraticApproximation:
        log_odds = logits[:, None] + logits
        edge_counts = pair_counts * expit(log_odds)
        variances = edge_counts * expit(-log_odds)
        return QuadraticApproximation(
            sizes * degrees @ logits - np.sum(pair_counts * np.logaddexp(0, log_odds)) / 2,
            sizes * degrees - edge_counts.sum(axis=1),
            variances + np.diag(variances.sum(axis=1) + 1e-9),
        )

    start = np.where(degrees, np.log(np.maximum(degrees, 1) / math.sqrt(sizes @ degrees + 1)), -200.0)
    tolerance = DEGREE_TOLERANCE * sizes * np.maximum(degrees, 1)
    try:
        logits, _ = maximize_newton(compute_approximation, start, np.ones(len(sizes)), tolerance)
    except UnboundedError:
        raise ConvergenceError(
            "No model with these expected degrees was found. Preserve 'degrees' instead."
        ) from None
    return expit(logits[:, None] + logits)

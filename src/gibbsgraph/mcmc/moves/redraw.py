"""The move that draws a model of independent edges outright."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from gibbsgraph.compiled.arrays import FloatTable, Int32s, Int32Table, Int64s, prefetch
from gibbsgraph.compiled.jit import inline, kernel
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.bernoulli import compute_edge_capacity, sample_bernoulli_edges
from gibbsgraph.mcmc.chain_state import ChainState
from gibbsgraph.mcmc.moves.move import Move
from gibbsgraph.models.evaluator import LogWeightEvaluator
from gibbsgraph.models.model import Model
from gibbsgraph.terms.base.properties import find_node_classes, get_properties

MAX_CLASS_COUNT = 2048
MAX_BLOCKS_PER_ITEM = 16  # pairs of classes for each node and edge; with more, a chain is faster
PREFETCH_DISTANCE = 16  # edges


class BlockModel(NamedTuple):
    """Edges are independent, with a probability that depends on the classes of their nodes."""

    nodes: Int32s  # sorted by class
    starts: Int64s  # of each class in `nodes`, and then the node count
    probabilities: FloatTable  # the lower triangle, by pair of classes
    mean_edge_count: float


def find_block_model(model: Model) -> BlockModel | None:
    """Return the block model that equals `model`, or None if there is none that is fast to draw."""
    space = model.sample_space
    if model.conserve or space.is_restricted or space.degree_bounds.min() < model.n - 1:
        return None
    terms = [term for term, values in model.theta.items() if values.any()]
    if not all(get_properties(term, model.graph).dyad_independent for term in terms):
        return None
    evaluator, classes = LogWeightEvaluator(model), find_node_classes(model.theta, model.graph)
    sizes = np.bincount(classes)
    if not evaluator.is_linear or len(sizes) > MAX_CLASS_COUNT:
        return None
    nodes, starts = np.argsort(classes, kind="stable").astype(np.int32), np.cumsum([0, *sizes])
    log_odds = np.full((len(sizes), len(sizes)), -math.inf)
    _compute_log_odds(evaluator, Adjacency(model.n), nodes, starts, log_odds)
    probabilities = expit(log_odds)
    pair_counts = np.outer(sizes, sizes) - np.diag(sizes * (sizes + 1) // 2)
    mean_edge_count = float((probabilities * pair_counts).sum())
    if len(sizes) ** 2 / 2 > MAX_BLOCKS_PER_ITEM * (model.n + mean_edge_count):
        return None
    return BlockModel(nodes, starts, probabilities, mean_edge_count)


@kernel
def _compute_log_odds(
    evaluator: LogWeightEvaluator, empty: Adjacency, nodes: Int32s, starts: Int64s, log_odds: FloatTable
) -> None:
    for a in range(len(log_odds)):
        for b in range(a + 1):
            i, j = nodes[starts[a + 1] - 1], nodes[starts[b]]
            if i != j:
                log_odds[a, b] = evaluator.compute_linear_delta(empty, i, j)


class Redraw(Move, is_selectable=False):
    """Replace the graph by an independent draw. It ignores `state.bias` and `state.tracker`."""

    name = "redraw"
    is_irreducible = True

    nodes: Int32s
    starts: Int64s
    probabilities: FloatTable
    pairs: Int32Table
    empty_log_weight: float

    def __init__(self, blocks: BlockModel) -> None:
        self.nodes, self.starts, self.probabilities = blocks[:3]
        self.pairs = np.zeros((compute_edge_capacity(blocks.mean_edge_count), 2), np.int32)

    def adapt(self, state: ChainState) -> None:
        self.empty_log_weight = sum(float(term.theta @ term.start) for term in state.evaluator.linear)

    def step(self, state: ChainState) -> None:
        g, pairs = state.g, self.pairs
        count = sample_bernoulli_edges(self.starts, self.probabilities, state.random, pairs)
        for edge in range(count * (len(self.probabilities) > 1)):
            pairs[edge, 0], pairs[edge, 1] = self.nodes[pairs[edge, 0]], self.nodes[pairs[edge, 1]]
        g.clear()
        log_weight = self.empty_log_weight
        for edge in range(count):
            _prefetch_node(g, pairs[min(edge + PREFETCH_DISTANCE, count - 1), 1])
            _prefetch_row(g, pairs[min(edge + PREFETCH_DISTANCE // 2, count - 1), 1])
            log_weight += state.evaluator.compute_linear_delta(g, pairs[edge, 0], pairs[edge, 1])
            g.add(pairs[edge, 0], pairs[edge, 1])
        state.log_weight = log_weight
        state.evaluation_count += count
        state.accepted_toggle_count += count


@inline
def _prefetch_node(g: Adjacency, node: int) -> None:
    for array in (g.degree, g.max_degree, g.row_start, g.row_capacity):
        prefetch(array, node)


@inline
def _prefetch_row(g: Adjacency, node: int) -> None:
    prefetch(g.neighbour_pool, g.row_start[node])
    prefetch(g.end_pool, g.row_start[node])

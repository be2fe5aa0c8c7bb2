"""Motifs: small graphs whose copies make up an ordered phase, and their log weights."""

import math
from typing import NamedTuple

import numpy as np

from gibbsgraph.compiled.arrays import Floats, FloatTable, Int32s, Int32Table, Int64s
from gibbsgraph.compiled.jit import kernel
from gibbsgraph.compiled.structs import Struct
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.models.model import Model
from gibbsgraph.parallel import CancellationToken, get_cancellation_token
from gibbsgraph.terms.base.properties import get_properties
from gibbsgraph.terms.base.term import nan_to_zero
from gibbsgraph.terms.base.tracker import StatisticTracker


class Motif(NamedTuple):
    """A graph on the positions 0 to k − 1. Each position takes a node from one pool of like nodes."""

    pool_indices: Int64s  # by position
    edges: np.ndarray | None  # None if the graph is too large to simulate
    edge_count: int
    log_weight: float  # of one copy, relative to the empty graph
    log_automorphisms: float  # approximate; negative if the motif stands for many non-isomorphic graphs
    barrier: float  # the log weight that is lost on the way to dissolving a copy
    last_gain: float  # the log weight that its last edge adds

    @property
    def is_clique(self) -> bool:
        return self.edge_count == math.comb(len(self.pool_indices), 2)

    @property
    def thermal_allowance(self) -> float:
        """Roughly what graphs with missing edges add to the log weight of a copy."""
        return self.edge_count * math.log1p(math.exp(-max(self.last_gain, 0.0)))


def order_by_growth(edges: np.ndarray) -> np.ndarray:
    """Sort edges so that they add one position at a time."""
    return edges[np.argsort(edges.max(axis=1), kind="stable")]


def compute_barriers(log_weights: Floats) -> Floats:
    """From the log weight after each edge, return the largest loss on the way back to the empty graph."""
    path = np.concatenate([[0.0], log_weights])
    return np.maximum.accumulate(path - np.minimum.accumulate(path))[1:]


class MotifScorer(Struct):
    """Evaluates each term's log weight on graphs that add a few edges to the minimal graph."""

    g: Adjacency
    tracker: StatisticTracker
    totals: Floats  # by term

    def __init__(self, model: Model) -> None:
        self.terms = [term for term, theta in model.theta.items() if theta.any()]
        self.g, self.tracker = Adjacency(model.n), StatisticTracker(self.terms, model.graph)
        self.space = model.sample_space
        self.g.load(self.space.fixed_edges)
        self.tracker.recount(self.g, Adjacency(model.n) if self.g.edge_count else self.g)
        for term, bound_term in zip(self.terms, self.tracker.terms, strict=True):
            bound_term.theta = model.theta[term].copy()
        self.totals = np.zeros(len(self.terms))
        self.max_change = 0.0  # of one term by one edge, in all graphs so far
        self.is_dyadic = np.array(
            [get_properties(term, model.graph).dyad_independent for term in self.terms], bool
        )

    def estimate_work(self, edge_count: float, degree: float) -> float:
        """Return the work of adding `edge_count` edges among nodes of this degree."""
        return edge_count * (1 + math.fsum(term.cost(degree) for term in self.tracker.terms) / 4)

    def trace_log_weights(self, edges: np.ndarray) -> FloatTable:
        """Return the log weight by (edge, term) as the free ones of `edges` are added in order."""
        is_free = self.space.is_free(*edges.T)
        table = np.zeros((is_free.sum() + 1, len(self.terms)))
        self._trace_edges(np.ascontiguousarray(edges[is_free], np.int32), table[1:], get_cancellation_token())
        table = table[np.cumsum(is_free)]
        self.max_change = np.abs(np.diff(table, axis=0, prepend=0)).max(initial=self.max_change)
        return table

    def compute_affinities(self, node: int, partners: np.ndarray) -> Floats:
        """Return the log weight of a single edge from `node` to each of `partners`."""
        affinities, is_free = np.zeros(len(partners)), self.space.is_free(node, partners)
        free_affinities = affinities[is_free]
        self._score_pairs(node, partners[is_free].astype(np.int32), free_affinities)
        affinities[:] = free_affinities.min(initial=0.0) - 1
        affinities[is_free] = free_affinities
        return affinities

    @kernel
    def _toggle_pair(self, i: int, j: int, sign: float, is_committed: bool) -> None:
        self.tracker.record_toggle(self.g, i, j, sign)
        self.tracker.update_derived()
        for index in range(len(self.totals)):
            term = self.tracker.terms[index]
            for k in term.get_changed_indices():
                change = nan_to_zero(term.proposed[k]) - nan_to_zero(term.current[k])
                self.totals[index] += term.theta[k] * change
        self.tracker.end_transaction(is_committed)

    @kernel
    def _trace_edges(self, edges: Int32Table, table: FloatTable, cancellation: CancellationToken) -> None:
        g, fixed_count = self.g, self.g.edge_count
        for index in range(len(self.totals)):
            self.totals[index] = 0.0
        for edge in range(len(edges)):
            if cancellation.requested:
                break
            self._toggle_pair(edges[edge, 0], edges[edge, 1], 1.0, True)
            g.add(edges[edge, 0], edges[edge, 1])
            for index in range(len(self.totals)):
                table[edge, index] = self.totals[index]
        for edge in range(g.edge_count - fixed_count - 1, -1, -1):
            g.remove(2 * g.edge_count - 2)
            if len(self.tracker.derived):  # the change of any other term does not depend on its value
                self._toggle_pair(edges[edge, 0], edges[edge, 1], -1.0, True)

    @kernel
    def _score_pairs(self, node: int, partners: Int32s, affinities: Floats) -> None:
        for partner in range(len(partners)):
            for index in range(len(self.totals)):
                self.totals[index] = 0.0
            self._toggle_pair(node, partners[partner], 1.0, False)
            for total in self.totals:
                affinities[partner] += total

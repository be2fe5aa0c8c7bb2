"""The state of a chain, and the Metropolis–Hastings rule that changes it."""

import numpy as np

from gibbsgraph.compiled.arrays import Int32s
from gibbsgraph.compiled.jit import inline, kernel
from gibbsgraph.compiled.random import Random
from gibbsgraph.compiled.structs import Struct
from gibbsgraph.graphs.adjacency import HUB_DEGREE, Adjacency
from gibbsgraph.graphs.pair_set import PairSampler
from gibbsgraph.mcmc.bias import Bias
from gibbsgraph.models.evaluator import LogWeightEvaluator
from gibbsgraph.models.model import Model
from gibbsgraph.terms.base.tracker import StatisticTracker


class ChainState(Struct):
    """A graph under a model. Moves change it only through the methods of this class.

    A proposal of one toggle calls `propose_add_edge` or `propose_remove_edge`. A larger one calls
    `remove_edge` for each edge to remove, then `add_edge` for each edge to add, then `accept_or_reject`. Each
    `ratio` is the Hastings ratio: the probability of the reverse proposal over that of the forward one.

    A proposal that toggles a pair outside `free_pairs` is rejected, and no term sees that pair.
    """

    g: Adjacency
    evaluator: LogWeightEvaluator
    free_pairs: PairSampler
    random: Random
    bias: Bias
    tracker: StatisticTracker  # of observed terms; set only if `is_tracking`
    is_tracking: bool
    log_weight: float
    evaluation_count: int  # toggles evaluated so far: a machine-independent measure of work
    accepted_toggle_count: int  # toggles accepted so far

    delta_log_weight: float  # of the pending proposal
    removed_nodes: Int32s
    removed_count: int
    added_count: int
    is_vetoed: bool

    def __init__(self, model: Model, edges: np.ndarray, seed: np.random.SeedSequence) -> None:
        self.g, self.evaluator, self.random = (
            Adjacency(model.n, model.degree_bounds),
            LogWeightEvaluator(model),
            Random(seed),
        )
        self.removed_nodes = np.zeros(2 * model.n + 16, np.int32)  # a proposal removes at most N + 8 edges
        # A large adjacency matrix is slow to update, so it is kept only if a term or a move uses it.
        if not (model.conserve or self.evaluator.cost(HUB_DEGREE)):
            self.g.max_matrix_nodes = 0
        self.free_pairs, self.bias = model.sample_space.create_pair_sampler(), Bias()
        self.load(edges)

    @inline
    def get_coordinate(self) -> float:
        """Return the grid coordinate of the graph along the bias."""
        return self.bias.compute_grid_coordinate(self.g.edge_count, self.log_weight)

    def reserve_removals(self, edge_count: int) -> None:
        """Allow a proposal to remove up to `edge_count` edges."""
        if 2 * edge_count > len(self.removed_nodes):
            self.removed_nodes = np.zeros(2 * edge_count, np.int32)

    def load(self, edges: np.ndarray) -> None:
        self.g.load(edges)
        self.log_weight = self.evaluator.reset(self.g)

    @inline
    def _test_acceptance(
        self,
        delta_log_weight: float,
        ratio: float,
        log_ratio: float,
        toggle_count: int,
        old_edge_count: int,
        new_edge_count: int,
    ) -> bool:
        """Accept with probability min(1, `ratio` · exp(`delta_log_weight` + `log_ratio`)), and the bias."""
        delta_log_weight += self.evaluator.compute_nonlinear_delta()
        if self.bias.is_on:
            log_ratio += self.bias.compute_log_bias(
                new_edge_count, self.log_weight + delta_log_weight
            ) - self.bias.compute_log_bias(old_edge_count, self.log_weight)
        accepted = self.random.accept_with_probability(ratio, delta_log_weight + log_ratio)
        self.evaluator.end_transaction(accepted)
        self.evaluation_count += toggle_count
        if accepted:
            self.log_weight += delta_log_weight
            self.accepted_toggle_count += toggle_count
        return accepted

    @inline
    def propose_add_edge(self, i: int, j: int, ratio: float) -> bool:
        """Propose an edge between the unsaturated, non-adjacent nodes `i` and `j`."""
        if not self.free_pairs.contains(i, j):
            return False
        edges = self.g.edge_count
        if self._test_acceptance(
            self.evaluator.record_toggle(self.g, i, j, 1.0), ratio, 0.0, 1, edges, edges + 1
        ):
            if self.is_tracking:
                self._track_toggle(i, j, 1.0)
            self.g.add(i, j)
            return True
        return False

    @inline
    def propose_remove_edge(self, half_edge: int, ratio: float) -> bool:
        """Propose to remove the edge of `half_edge`."""
        i, j = self.g.half_edge_node[half_edge], self.g.half_edge_node[half_edge ^ 1]
        if not self.free_pairs.contains(i, j):
            return False
        self.g.remove(half_edge)
        edges = self.g.edge_count
        if self._test_acceptance(
            self.evaluator.record_toggle(self.g, i, j, -1.0), ratio, 0.0, 1, edges + 1, edges
        ):
            if self.is_tracking:
                self._track_toggle(i, j, -1.0)
            return True
        self.g.add(i, j)
        return False

    @kernel
    def _track_toggle(self, i: int, j: int, sign: float) -> None:
        self.tracker.record_toggle(self.g, i, j, sign)
        self._end_tracking_transaction(True)

    @kernel
    def _end_tracking_transaction(self, accepted: bool) -> None:
        if accepted:
            self.tracker.update_derived()
        self.tracker.end_transaction(accepted)

    @kernel
    def remove_edge(self, half_edge: int) -> None:
        """Remove the edge of `half_edge`. The last edge in the list takes its index."""
        i, j = self.g.half_edge_node[half_edge], self.g.half_edge_node[half_edge ^ 1]
        self.g.remove(half_edge)
        self._record_toggle(i, j, -1.0)
        self.removed_nodes[2 * self.removed_count], self.removed_nodes[2 * self.removed_count + 1] = i, j
        self.removed_count += 1

    @kernel
    def add_edge(self, i: int, j: int) -> None:
        """Add an edge between the unsaturated, non-adjacent nodes `i` and `j`."""
        self._record_toggle(i, j, 1.0)
        self.g.add(i, j)
        self.added_count += 1

    @inline
    def _record_toggle(self, i: int, j: int, sign: float) -> None:
        if self.is_vetoed or not self.free_pairs.contains(i, j):
            self.is_vetoed = True
        else:
            self.delta_log_weight += self.evaluator.record_toggle(self.g, i, j, sign)
            if self.is_tracking:
                self.tracker.record_toggle(self.g, i, j, sign)

    @inline
    def can_swap(self, first: int, second: int) -> bool:
        """Return whether `swap_edges` would give a different graph of the sample space."""
        g = self.g
        a, b, c, d = (
            g.half_edge_node[first],
            g.half_edge_node[first ^ 1],
            g.half_edge_node[second],
            g.half_edge_node[second ^ 1],
        )
        if a == c or b == d or g.bonded(a, c) or g.bonded(b, d):
            return False
        return not self.free_pairs.is_restricted or self._is_swap_free(a, b, c, d)

    @kernel
    def _is_swap_free(self, a: int, b: int, c: int, d: int) -> bool:
        pairs = self.free_pairs
        return pairs.contains(a, c) and pairs.contains(b, d) and pairs.contains(a, b) and pairs.contains(c, d)

    @kernel
    def swap_edges(self, first: int, second: int) -> None:
        """Replace a–b and c–d by a–c and b–d, where `first` is the half-edge at a and `second` at c."""
        g = self.g
        a, b, c, d = (
            g.half_edge_node[first],
            g.half_edge_node[first ^ 1],
            g.half_edge_node[second],
            g.half_edge_node[second ^ 1],
        )
        self.remove_edge(max(first, second))  # the later edge first, so the other keeps its index
        self.remove_edge(min(first, second))
        self.add_edge(a, c)
        self.add_edge(b, d)

    @inline
    def propose_swap(self, first: int, second: int) -> None:
        """Propose `swap_edges`, with a Hastings ratio of 1."""
        if not self.can_swap(first, second):
            return
        has_only_edge_count = self.evaluator.is_linear and not len(self.evaluator.linear)
        if has_only_edge_count and not self.is_tracking:
            self.g.swap_half_edges(first ^ 1, second)
            self.evaluation_count += 4
            self.accepted_toggle_count += 4
        else:
            self.swap_edges(first, second)
            self.accept_or_reject(0.0)

    @kernel
    def accept_or_reject(self, log_ratio: float) -> bool:
        """Commit or undo the pending toggles. A `log_ratio` of −inf always undoes them."""
        edges = self.g.edge_count
        if self.is_vetoed:
            self.evaluator.end_transaction(False)
            self.evaluation_count += self.removed_count + self.added_count
            self.is_vetoed = accepted = False
        else:
            accepted = self._test_acceptance(
                self.delta_log_weight,
                1.0,
                log_ratio,
                self.removed_count + self.added_count,
                edges + self.removed_count - self.added_count,
                edges,
            )
        if self.is_tracking:
            self._end_tracking_transaction(accepted)
        if not accepted:
            for _ in range(self.added_count):
                self.g.remove(2 * self.g.edge_count - 2)
            for index in range(self.removed_count):
                self.g.add(self.removed_nodes[2 * index], self.removed_nodes[2 * index + 1])
        self.delta_log_weight, self.removed_count, self.added_count = 0.0, 0, 0
        return accepted

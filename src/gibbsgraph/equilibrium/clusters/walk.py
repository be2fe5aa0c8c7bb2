"""A biased Metropolis–Hastings walk over connected clusters, which adds and removes edges and leaves."""

import math

import numpy as np

from gibbsgraph.compiled.arrays import Floats, FloatTable, Int32s, Int32Table, Int64s
from gibbsgraph.compiled.jit import inline, kernel
from gibbsgraph.compiled.random import Random
from gibbsgraph.compiled.structs import Struct, interpreted
from gibbsgraph.equilibrium.clusters.layout import ADD_EDGE, FIRST_LEAF_MOVE, REMOVE_EDGE, BinLayout
from gibbsgraph.equilibrium.clusters.records import ClusterRecords
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.bidirectional_search import BreadthFirstSearch, advance_until_meeting
from gibbsgraph.models.evaluator import LogWeightEvaluator
from gibbsgraph.models.model import Model
from gibbsgraph.parallel import CancellationToken, get_cancellation_token


class ClusterWalk(Struct):
    """Samples a cluster with probability ∝ exp(log weight − `bias[bin]`) / Π (count of a species)!.

    It sums the acceptance probabilities of its proposals by bin and move. Their means give the ratio of the
    weights of adjacent bins, as in transition-matrix Monte Carlo. A bin whose bias is NaN is undiscovered.
    """

    g: Adjacency  # on the pool: the cluster, and isolated nodes
    evaluator: LogWeightEvaluator
    random: Random
    first_search: BreadthFirstSearch
    second_search: BreadthFirstSearch

    neighbours: Int32Table
    pool_starts: Int64s
    slots: Int32s  # a permutation of the pool within species, with the nodes of the cluster first
    slot_indices: Int32s  # its inverse
    composition: Int64s
    size: int
    bin: int

    bias: Floats
    penalties: Floats  # Wang–Landau additions to the bias, which `acceptance_sums` ignores
    gain: float  # added to the penalty of the current bin at each visit beyond its quota
    quotas: Floats  # by bin: the visits that remain
    can_discover: bool
    proposal_counts: FloatTable  # by (bin, move), like the next two
    acceptance_sums: FloatTable
    blocked_odds: FloatTable  # the unbiased odds of proposals into undiscovered bins, and ∞ beyond the layout

    record_intervals: Int64s  # by bin: visits between records
    visits_to_record: Int64s
    record_words: Int32s  # for each record in turn: its bin, then the ends of its edges
    word_count: int
    record_starts: Int64s
    record_count: int

    def __init__(
        self, pool_model: Model, layout: BinLayout, neighbours: Int32Table, seed: np.random.SeedSequence
    ) -> None:
        self.layout, self.neighbours, self.pool_starts = layout, neighbours, layout.pool_starts
        self.g, self.evaluator = (
            Adjacency(pool_model.n, pool_model.degree_bounds),
            LogWeightEvaluator(pool_model),
        )
        self.random = Random(seed)
        self.first_search, self.second_search = (BreadthFirstSearch(pool_model.n) for _ in range(2))
        self.record_words, self.record_starts = np.zeros(0, np.int32), np.zeros(0, np.int64)
        self.set_record_intervals(np.full(layout.bin_count, 2**62), np.zeros(layout.bin_count))

    def load_cluster(self, bin_index: int, ends: Int32Table) -> None:
        """Move to a recorded cluster."""
        self.g.load(ends)
        self.evaluator.reset(self.g)
        self.slots, self.slot_indices = (np.arange(self.g.n, dtype=np.int32) for _ in range(2))
        self.composition = self.layout.compositions[self.layout.bin_compositions[bin_index]].copy()
        self.bin, self.size = bin_index, self.composition.sum()

    def set_bias(self, bias: Floats, gain: float, quotas: Floats) -> None:
        """Change the bias, and reset the penalties and the sums."""
        self.bias, self.gain, self.penalties = bias.copy(), gain, np.zeros(len(bias))
        self.quotas = quotas.copy()
        self.proposal_counts, self.acceptance_sums = (np.zeros(self.neighbours.shape) for _ in range(2))
        self.blocked_odds = np.zeros(self.neighbours.shape)

    def set_record_intervals(self, intervals: Int64s, phases: Floats) -> None:
        """Record every `intervals[bin]`-th visit to a bin. A phase from 0 to 1 advances the first record."""
        self.record_intervals = intervals
        self.visits_to_record = intervals - (phases * intervals).astype(np.int64)

    def advance(self, steps: int) -> None:
        self._advance(steps, get_cancellation_token())

    def get_records(self, walk_index: int) -> ClusterRecords:
        words, starts = self.record_words[: self.word_count], self.record_starts[: self.record_count]
        bins = words[starts].astype(np.int64)
        ends = np.delete(words, starts).reshape(-1, 2)
        return ClusterRecords(bins, np.full(len(bins), walk_index), self.layout.bin_edges[bins], ends)

    @kernel
    def _advance(self, steps: int, cancellation: CancellationToken) -> None:
        for _ in range(steps):
            if cancellation.requested:
                return
            move = self.random.draw_integer(self.neighbours.shape[1])
            self.proposal_counts[self.bin, move] += 1
            if move == ADD_EDGE:
                self._propose_add_edge()
            elif move == REMOVE_EDGE:
                self._propose_remove_edge()
            elif move & 1:
                self._propose_remove_leaf(move, (move - FIRST_LEAF_MOVE) >> 1)
            else:
                self._propose_add_leaf(move, (move - FIRST_LEAF_MOVE) >> 1)
            self.quotas[self.bin] -= 1
            if self.quotas[self.bin] < 0:
                self.penalties[self.bin] += self.gain
            self.visits_to_record[self.bin] -= 1
            if self.visits_to_record[self.bin] <= 0:
                self._record_cluster()

    @inline
    def _draw_node(self) -> int:
        index, species = self.random.draw_integer(self.size), 0
        while index >= self.composition[species]:
            index, species = index - self.composition[species], species + 1
        return self.slots[self.pool_starts[species] + index]

    @inline
    def _propose_add_edge(self) -> None:
        g, i, j = self.g, self._draw_node(), self._draw_node()
        is_valid = i != j and g.is_unsaturated(i) and g.is_unsaturated(j) and not g.bonded(i, j)
        if is_valid and self._accept_toggle(ADD_EDGE, i, j, self.size**2 / (2 * g.edge_count + 2)):
            g.add(i, j)

    @inline
    def _propose_remove_edge(self) -> None:
        g = self.g
        if g.edge_count < self.size:  # a tree
            return
        half_edge = 2 * self.random.draw_integer(g.edge_count)
        i, j = g.half_edge_node[half_edge], g.half_edge_node[half_edge + 1]
        g.remove(half_edge)
        ratio = (2 * g.edge_count + 2) / self.size**2
        if not (self._are_connected(i, j) and self._accept_toggle(REMOVE_EDGE, i, j, ratio)):
            g.add(i, j)

    @inline
    def _propose_add_leaf(self, move: int, species: int) -> None:
        g, i, count = self.g, self._draw_node(), self.composition[species]
        if not (g.is_unsaturated(i) and g.max_degree[self.pool_starts[species]]):
            return
        if self.neighbours[self.bin, move] < 0:  # the pool may have no further node of this species
            self.blocked_odds[self.bin, move] = math.inf
            return
        leaf = self.slots[self.pool_starts[species] + count]
        if self._accept_toggle(move, i, leaf, self.size / (count + 1)):
            g.add(i, leaf)
            self.composition[species] += 1
            self.size += 1

    @inline
    def _propose_remove_leaf(self, move: int, species: int) -> None:
        g, start, count = self.g, self.pool_starts[species], self.composition[species]
        if not count:
            return
        index, last_index = start + self.random.draw_integer(count), start + count - 1
        leaf = self.slots[index]
        if g.degree[leaf] != 1:
            return
        i = g.neighbours(leaf)[0]
        g.remove(g.get_half_edges(leaf)[0])
        if self._accept_toggle(move, i, leaf, count / (self.size - 1)):
            last = self.slots[last_index]
            self.slots[index], self.slots[last_index] = last, leaf
            self.slot_indices[last], self.slot_indices[leaf] = index, last_index
            self.composition[species] -= 1
            self.size -= 1
        else:
            g.add(i, leaf)

    @kernel
    def _are_connected(self, i: int, j: int) -> bool:
        if self.g.shared_partners(i, j):
            return True
        self.first_search.start_from(i)
        self.second_search.start_from(j)
        return advance_until_meeting(self.first_search, self.second_search, self.g)

    @kernel
    def _accept_toggle(self, move: int, i: int, j: int, hastings_ratio: float) -> bool:
        """Decide on a proposal that toggles the pair, which has no edge in `g`. Odd moves remove the edge."""
        target = self.neighbours[self.bin, move]
        if target < 0:
            self.blocked_odds[self.bin, move] = math.inf
            return False
        delta = self.evaluator.record_toggle(self.g, i, j, -1.0 if move & 1 else 1.0)
        delta += self.evaluator.compute_nonlinear_delta()
        if math.isnan(self.bias[target]) and not self.can_discover:
            self.blocked_odds[self.bin, move] += hastings_ratio * math.exp(delta)
            self.evaluator.end_transaction(False)
            return False
        delta += self.bias[self.bin]
        if math.isnan(self.bias[target]):
            self.bias[target], self.penalties[target] = self.bias[self.bin], self.penalties[self.bin]
        odds = hastings_ratio * math.exp(delta - self.bias[target])
        self.acceptance_sums[self.bin, move] += min(odds, 1.0)
        if self.penalties[self.bin] != self.penalties[target]:
            delta += self.penalties[self.bin] - self.penalties[target]
            odds = hastings_ratio * math.exp(delta - self.bias[target])
        is_accepted = self.random.draw_uniform() < odds
        self.evaluator.end_transaction(is_accepted)
        if is_accepted:
            self.bin = target
        return is_accepted

    @kernel
    def _record_cluster(self) -> None:
        start, half_edge_count = self.word_count, 2 * self.g.edge_count
        self.word_count += 1 + half_edge_count
        if self.word_count > len(self.record_words) or self.record_count == len(self.record_starts):
            self._grow_records()
        self.record_starts[self.record_count], self.record_words[start] = start, self.bin
        for half_edge in range(half_edge_count):
            self.record_words[start + 1 + half_edge] = self.slot_indices[self.g.half_edge_node[half_edge]]
        self.record_count += 1
        self.visits_to_record[self.bin] = self.record_intervals[self.bin]

    @interpreted
    def _grow_records(self) -> None:
        self.record_words = np.resize(self.record_words, 2 * self.word_count + 4096)
        self.record_starts = np.resize(self.record_starts, 2 * self.record_count + 256)

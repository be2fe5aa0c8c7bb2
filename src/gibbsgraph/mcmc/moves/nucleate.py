"""The move that creates or dissolves a whole droplet."""

import math
from itertools import combinations

import numpy as np

from gibbsgraph.compiled.arrays import Floats, Int32s, Int32Table
from gibbsgraph.compiled.jit import kernel
from gibbsgraph.errors import InputError
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.mcmc.chain_state import ChainState
from gibbsgraph.mcmc.moves.hop import MAX_RANDOM_NEIGHBORS, Hop
from gibbsgraph.models.model import Model

MAX_CLIQUE_SIZE = 24
MAX_EXCURSION_STEPS = 4000


class Nucleate(Hop):
    """Grow or shrink one isolated clique, a node at a time, until it is empty or has `full_size` nodes.

    Partial droplets are very rare, so transitions between phases are very slow. During an excursion, a clique
    of k nodes has the extra log weight `size_bias[k]`, which flattens that barrier. The excursion is a
    reversible chain of its own, and ends only at graphs without extra weight, so the model's distribution is
    invariant. An excursion longer than `max_excursion_steps` is undone, as its reverse would be.
    """

    name = "nucleate"
    proposal_overhead = 2.0
    barrier_weight = 8.0
    max_excursion_steps: int

    full_size: int  # the size of the largest clique that the bound allows
    size_bias: Floats
    members: Int32s
    size: int
    undo_log: Int32Table  # for each node that was moved: its old neighbors, then their count, then the node
    undo_count: int

    @classmethod
    def is_applicable(cls, model: Model) -> bool:
        if model.graph.kind != "undirected":
            return False
        return 4 <= model.degree_bounds.max() < min(MAX_CLIQUE_SIZE, model.n / 2)

    def adapt(self, state: ChainState) -> None:
        if state.free_pairs.is_two_mode:
            raise InputError("The move 'nucleate' is for undirected graphs only. Remove it from moves.")
        super().adapt(state)
        if self.full_size:
            return
        n, self.max_excursion_steps = state.g.n, self.max_excursion_steps or MAX_EXCURSION_STEPS
        self.full_size = full_size = min(state.g.max_degree.max() + 1, n, MAX_CLIQUE_SIZE)
        clique, scratch, log_counts = Adjacency(full_size), Adjacency(full_size), np.zeros(full_size + 1)
        for size in range(2, full_size + 1):
            clique.load(np.reshape(list(combinations(range(size), 2)), (-1, 2)))
            log_counts[size] = state.evaluator.compute_linear_total(clique, scratch) - math.lgamma(size + 1)
        # An excursion from a full clique starts at one of its nodes, with probability full_size / N.
        self.size_bias = np.linspace(0, log_counts[-1] + math.log(full_size / n), full_size + 1) - log_counts
        self.members = np.zeros(full_size, np.int32)
        self.undo_log = np.zeros((MAX_EXCURSION_STEPS + 1, MAX_CLIQUE_SIZE + 2), np.int32)

    def step(self, state: ChainState) -> None:
        random = state.random
        self.size = self.undo_count = 0
        if random.draw_integer(2):
            self._propose_attachment(state)
        elif self._select_full_clique(state.g, random.draw_integer(state.g.n)):
            self._propose_detachment(state)
        for _ in range(self.max_excursion_steps):
            if not 0 < self.size < self.full_size:
                return
            if random.draw_integer(2):
                self._propose_attachment(state)
            else:
                self._propose_detachment(state)
        if 0 < self.size < self.full_size:
            self._undo_excursion(state)

    @kernel
    def _compute_size_bias(self, state: ChainState, size: int) -> float:
        """Include `state.bias`, which acts like a change in the edge coefficient."""
        slope = state.bias.compute_edge_slope(state.g.edge_count, self.full_size**2 // 4 + 1)
        return self.size_bias[size] + slope * size * (self.full_size - size) / 2

    @kernel
    def _select_full_clique(self, g: Adjacency, node: int) -> bool:
        if g.degree[node] != self.full_size - 1:
            return False
        for index, k in enumerate(g.neighbours(node)):
            if g.degree[k] != self.full_size - 1 or g.shared_partners(k, node) != self.full_size - 2:
                return False
            self.members[index] = k
        self.members[self.full_size - 1], self.size = node, self.full_size
        return True

    @kernel
    def _propose_attachment(self, state: ChainState) -> None:
        """Propose to move a random unsaturated node into the clique."""
        g, size = state.g, self.size
        if not g.unsaturated_count:
            return
        node = g.unsaturated_nodes[state.random.draw_integer(g.unsaturated_count)]
        if g.degree[node] > MAX_RANDOM_NEIGHBORS or g.max_degree[node] < size:
            return
        for index in range(size):
            if self.members[index] == node or not g.is_unsaturated(self.members[index]):
                return
            self.new_neighbors[index] = self.members[index]
        reverse_probability = self._compute_random_neighbors_probability(
            g.degree[node], self._count_candidates(g, node)
        ) / (size + 1)
        log_ratio = math.log(reverse_probability * g.unsaturated_count) - self._compute_size_bias(state, size)
        self._log_and_replace_neighbors(state, node, size)
        if state.accept_or_reject(log_ratio + self._compute_size_bias(state, size + 1)):
            self.members[size], self.size, self.undo_count = node, size + 1, self.undo_count + 1

    @kernel
    def _propose_detachment(self, state: ChainState) -> None:
        """Propose random neighbors for a member. The reverse proposal needs it to end unsaturated."""
        g, size = state.g, self.size
        member_index = state.random.draw_integer(size)
        node = self.members[member_index]
        candidate_count = self._count_candidates(g, node)
        count = self._sample_random_neighbors(state, node, candidate_count)
        if not 0 <= count < g.max_degree[node]:
            return
        for index in range(count):
            if g.bonded(node, self.new_neighbors[index]):
                return
        forward_probability = self._compute_random_neighbors_probability(count, candidate_count) / size
        size_bias = self._compute_size_bias(state, size)
        self._log_and_replace_neighbors(state, node, count)
        if state.accept_or_reject(
            self._compute_size_bias(state, size - 1)
            - size_bias
            - math.log(forward_probability * g.unsaturated_count)
        ):
            self.members[member_index], self.size, self.undo_count = (
                self.members[size - 1],
                size - 1,
                self.undo_count + 1,
            )

    @kernel
    def _log_and_replace_neighbors(self, state: ChainState, node: int, count: int) -> None:
        for index, k in enumerate(state.g.neighbours(node)):
            self.undo_log[self.undo_count, index] = k
        self.undo_log[self.undo_count, MAX_CLIQUE_SIZE] = state.g.degree[node]
        self.undo_log[self.undo_count, MAX_CLIQUE_SIZE + 1] = node
        self._replace_neighbors(state, node, count)

    @kernel
    def _undo_excursion(self, state: ChainState) -> None:
        for entry in range(self.undo_count - 1, -1, -1):
            count, node = self.undo_log[entry, MAX_CLIQUE_SIZE], self.undo_log[entry, MAX_CLIQUE_SIZE + 1]
            for index in range(count):
                self.new_neighbors[index] = self.undo_log[entry, index]
            self._replace_neighbors(state, node, count)
            state.accept_or_reject(math.inf)

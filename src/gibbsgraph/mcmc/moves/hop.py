"""The whole-node move, which lets droplets grow and dissolve."""

import math

import numpy as np

from gibbsgraph.compiled.arrays import Floats, Int32s
from gibbsgraph.compiled.jit import inline, kernel
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.mcmc.chain_state import ChainState
from gibbsgraph.mcmc.moves.move import Move

MAX_RANDOM_NEIGHBORS = 8


class Hop(Move):
    """Replace all edges of one node in a single proposal.

    With probability 1/2 the new neighbors are a random candidate and all of its neighbors, so that the node
    joins a clique at once. Otherwise they are a few random candidates. A candidate is any other node that is
    unsaturated once this one is isolated. With probability 1/2 the node is drawn from the unsaturated nodes,
    which lie in incomplete droplets.
    """

    name = "hop"
    default_for = (None,)
    proposal_overhead = 3.0
    barrier_weight = 3.0

    new_neighbors: Int32s
    saturated_neighbors: Int32s  # of the moving node; they become candidates once it is isolated
    degree_probabilities: Floats  # by the number of random neighbors

    def adapt(self, state: ChainState) -> None:
        self.new_neighbors, self.saturated_neighbors = (
            np.zeros(state.g.n + MAX_RANDOM_NEIGHBORS, np.int32) for _ in range(2)
        )
        degree_counts = np.bincount(state.g.degree, minlength=MAX_RANDOM_NEIGHBORS + 1)[
            : MAX_RANDOM_NEIGHBORS + 1
        ]
        shares = degree_counts / state.g.n + 0.1 * 0.7 ** np.arange(MAX_RANDOM_NEIGHBORS + 1)
        self.degree_probabilities = shares / shares.sum()

    def step(self, state: ChainState) -> None:
        g, random = state.g, state.random
        node = g.unsaturated_nodes[
            random.draw_integer(
                g.unsaturated_count if g.unsaturated_count and random.draw_integer(2) else g.n
            )
        ]
        candidate_count = self._count_candidates(g, node)
        if not candidate_count:
            return
        count = (
            self._copy_closed_neighborhood(state, node, candidate_count)
            if random.draw_integer(2)
            else self._sample_random_neighbors(state, node, candidate_count)
        )
        if not 0 <= count <= g.max_degree[node]:
            return
        reverse_probability = self._compute_neighbors_probability(g, node, candidate_count)
        if reverse_probability == 0.0:
            return
        node_probability = _compute_node_probability(g, node)
        self._replace_neighbors(state, node, count)
        forward_probability = self._compute_neighbors_probability(g, node, candidate_count)
        state.accept_or_reject(
            math.log(
                reverse_probability
                * _compute_node_probability(g, node)
                / (forward_probability * node_probability)
            )
        )

    @kernel
    def _count_candidates(self, g: Adjacency, node: int) -> int:
        count = 0
        for neighbor in g.neighbours(node):
            self.saturated_neighbors[count] = neighbor
            count += not g.is_unsaturated(neighbor)
        return g.unsaturated_count - g.is_unsaturated(node) + count

    @kernel
    def _replace_neighbors(self, state: ChainState, node: int, count: int) -> None:
        g = state.g
        while g.degree[node]:
            state.remove_edge(g.get_half_edges(node)[g.degree[node] - 1])
        for index in range(count):
            state.add_edge(node, self.new_neighbors[index])

    @kernel
    def _sample_candidate(self, state: ChainState, node: int, candidate_count: int) -> int:
        g = state.g
        index, unsaturated_count = (
            state.random.draw_integer(candidate_count),
            g.unsaturated_count - g.is_unsaturated(node),
        )
        if index >= unsaturated_count:
            return self.saturated_neighbors[index - unsaturated_count]
        return g.unsaturated_nodes[index + (index >= g.unsaturated_index[node])]

    @inline
    def _copy_closed_neighborhood(self, state: ChainState, node: int, candidate_count: int) -> int:
        """Fill `new_neighbors` with a candidate and its neighbors. Return the count, or −1 if saturated."""
        g = state.g
        self.new_neighbors[0], count = self._sample_candidate(state, node, candidate_count), 1
        for neighbor in g.neighbours(self.new_neighbors[0]):
            if neighbor != node:
                if not (g.is_unsaturated(neighbor) or g.bonded(neighbor, node)):
                    return -1
                self.new_neighbors[count] = neighbor
                count += 1
        return count

    @kernel
    def _sample_random_neighbors(self, state: ChainState, node: int, candidate_count: int) -> int:
        """Fill `new_neighbors` with random candidates. Return the count, or −1 on a duplicate."""
        remainder, count = state.random.draw_uniform(), 0
        while count < MAX_RANDOM_NEIGHBORS and remainder > self.degree_probabilities[count]:
            remainder -= self.degree_probabilities[count]
            if count == candidate_count:
                return -1
            self.new_neighbors[count] = self._sample_candidate(state, node, candidate_count)
            for earlier in range(count):
                if self.new_neighbors[earlier] == self.new_neighbors[count]:
                    return -1
            count += 1
        return count

    @kernel
    def _compute_random_neighbors_probability(self, count: int, candidate_count: int) -> float:
        """Return the probability that `_sample_random_neighbors` gives one set of `count` nodes."""
        probability = self.degree_probabilities[count] if count <= MAX_RANDOM_NEIGHBORS else 0.0
        for index in range(count):
            probability *= (index + 1) / candidate_count
        return probability

    @kernel
    def _compute_neighbors_probability(self, g: Adjacency, node: int, candidate_count: int) -> float:
        """Return twice the probability of proposing the current neighbors of `node`."""
        degree = g.degree[node]
        probability = self._compute_random_neighbors_probability(degree, candidate_count)
        for neighbor in g.neighbours(node):
            if g.degree[neighbor] == degree and g.shared_partners(neighbor, node) == degree - 1:
                probability += 1 / candidate_count
        return probability


@inline
def _compute_node_probability(g: Adjacency, node: int) -> float:
    """Return the probability that `node` is selected."""
    return (1 / g.n + g.is_unsaturated(node) / g.unsaturated_count) / 2 if g.unsaturated_count else 1 / g.n

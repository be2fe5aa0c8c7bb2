"""The generalization of the swap to more than two edges."""

import math

import numpy as np

from gibbsgraph.compiled.arrays import Int32s
from gibbsgraph.mcmc.chain_state import ChainState
from gibbsgraph.mcmc.moves.move import Move

MAX_EDGES = 16


class Rewire(Move):
    """Take three or more random edges, and permute one end of each at random. The proposal is symmetric.

    Under a constraint, two graphs with equal degrees may be joined only through graphs that violate it. This
    move steps over those. Only null models use it, so it has no name.
    """

    conserved_quantity = "degrees"

    first_ends: Int32s
    old_ends: Int32s
    new_ends: Int32s

    def adapt(self, state: ChainState) -> None:
        self.first_ends, self.old_ends, self.new_ends = (np.zeros(MAX_EDGES, np.int32) for _ in range(3))
        state.reserve_removals(MAX_EDGES)

    def step(self, state: ChainState) -> None:
        g, random = state.g, state.random
        count = min(3 + int(1.5 * random.draw_exponential()), g.edge_count, MAX_EDGES)
        for index in range(count):
            half_edge = random.draw_integer(2 * g.edge_count)
            if state.free_pairs.is_two_mode:
                half_edge ^= state.free_pairs.get_mode(g.half_edge_node[half_edge])
            self.first_ends[index] = g.half_edge_node[half_edge]
            self.old_ends[index] = g.half_edge_node[half_edge ^ 1]
            other = random.draw_integer(index + 1)
            self.new_ends[index] = self.new_ends[other]
            self.new_ends[other] = self.old_ends[index]
        for index in range(count):
            i, j = self.first_ends[index], self.new_ends[index]
            if i == j or g.bonded(i, j) or not state.free_pairs.contains(i, j):
                return
        is_valid = True  # false if an old or a new edge occurs twice
        for index in range(count):
            half_edge = g.find_half_edge(self.first_ends[index], self.old_ends[index])
            is_valid &= half_edge >= 0
            if is_valid:
                state.remove_edge(half_edge)
        for index in range(count):
            is_valid &= not g.bonded(self.first_ends[index], self.new_ends[index])
            if is_valid:
                state.add_edge(self.first_ends[index], self.new_ends[index])
        state.accept_or_reject(0.0 if is_valid else -math.inf)

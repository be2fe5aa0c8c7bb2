"""The move that exchanges the roles of two nodes."""

import numpy as np

from gibbsgraph.compiled.arrays import Int32s
from gibbsgraph.compiled.jit import inline, kernel
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.mcmc.chain_state import ChainState
from gibbsgraph.mcmc.moves.move import Move

MAX_MEAN_TOGGLES = 16


@inline
def is_skipped(state: ChainState, toggle_count: int) -> bool:
    """Bound the mean work of a proposal. `toggle_count` must be the same for the reverse proposal."""
    return toggle_count * state.random.draw_uniform() > MAX_MEAN_TOGGLES


class Relabel(Move):
    """Give each of two random nodes the other's neighbours. The shape of the graph stays as it is.

    It rearranges the species of a frozen structure, and makes any node its hub.
    """

    name = "relabel"
    conserved_quantity = "edges"
    efficiency_prior = 0.02
    pilot_scale = 0.2
    max_work_share = 0.05
    barrier_weight = 0.3

    partners: Int32s  # the nodes that are adjacent to only one of the two

    def adapt(self, state: ChainState) -> None:
        self.partners = np.zeros(state.g.n, np.int32)

    def step(self, state: ChainState) -> None:
        g, random = state.g, state.random
        if g.edge_count:  # a pair is drawn in proportion to its two degrees, whose sum does not change
            node = g.half_edge_node[random.draw_integer(2 * g.edge_count)]
            self._exchange_nodes(state, node, random.draw_integer(g.n))

    @kernel
    def _exchange_nodes(self, state: ChainState, i: int, j: int) -> None:
        g = state.g
        if g.degree[i] > g.max_degree[j] or g.degree[j] > g.max_degree[i]:
            return
        if is_skipped(state, g.degree[i] + g.degree[j]):
            return
        split = self._list_partners(g, i, j, 0)
        count = self._list_partners(g, j, i, split)
        for index in range(count):
            state.remove_edge(g.find_half_edge(i if index < split else j, self.partners[index]))
        for index in range(count):
            state.add_edge(j if index < split else i, self.partners[index])
        if count:
            state.accept_or_reject(0.0)

    @kernel
    def _list_partners(self, g: Adjacency, node: int, other: int, count: int) -> int:
        for partner in g.neighbours(node):
            if partner != other and not g.bonded(other, partner):
                self.partners[count] = partner
                count += 1
        return count


class RelabelEqualDegrees(Relabel):
    """`Relabel`, for nodes of equal degree."""

    name = "relabel_equal_degrees"
    conserved_quantity = "degrees"

    def step(self, state: ChainState) -> None:
        g = state.g
        i, j = state.random.draw_integer(g.n), state.random.draw_integer(g.n)
        if g.degree[i] == g.degree[j]:
            self._exchange_nodes(state, i, j)

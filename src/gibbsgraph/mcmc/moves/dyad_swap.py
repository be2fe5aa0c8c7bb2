"""The swap of a directed graph that conserves each node's number of mutual partners."""

from gibbsgraph.compiled.jit import inline
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.cover import get_arc, get_receiver, has_arc
from gibbsgraph.mcmc.chain_state import ChainState
from gibbsgraph.mcmc.moves.move import Move


class DyadSwap(Move):
    """Replace a → b and c → d by a → d and c → b, where both are mutual dyads or both are single arcs.

    The second arc is drawn until it has the type of the first. The number of arcs of each type never
    changes, so the proposal is symmetric. Only null models use it, so it has no name.
    """

    conserved_quantity = "degrees"

    def step(self, state: ChainState) -> None:
        g = state.g
        a, b = _draw_arc(state)
        c, d = _draw_arc(state)
        is_mutual = has_arc(g, b, a)
        while has_arc(g, d, c) != is_mutual:
            c, d = _draw_arc(state)
        if a == d or c == b or _is_adjacent(g, a, d) or _is_adjacent(g, c, b):
            return
        for tail, head in ((a, b), (c, d)):
            state.remove_edge(g.find_half_edge(tail, get_receiver(g, head)))
            if is_mutual:
                state.remove_edge(g.find_half_edge(head, get_receiver(g, tail)))
        for tail, head in ((a, d), (c, b)):
            state.add_edge(tail, get_receiver(g, head))
            if is_mutual:
                state.add_edge(head, get_receiver(g, tail))
        state.accept_or_reject(0.0)


@inline
def _draw_arc(state: ChainState) -> tuple[int, int]:
    g = state.g
    half_edge = 2 * state.random.draw_integer(g.edge_count)
    return get_arc(g, g.half_edge_node[half_edge], g.half_edge_node[half_edge + 1])


@inline
def _is_adjacent(g: Adjacency, i: int, j: int) -> bool:
    return has_arc(g, i, j) or has_arc(g, j, i)

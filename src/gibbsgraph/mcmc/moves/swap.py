"""The double edge swap."""

from gibbsgraph.compiled.jit import kernel
from gibbsgraph.graphs.cover import get_arc, get_receiver, has_arc
from gibbsgraph.mcmc.chain_state import ChainState
from gibbsgraph.mcmc.moves.move import Move

REVERSAL_INTERVAL = 16  # the mean number of steps for each proposal to reverse a triangle


class Swap(Move):
    """Replace two random edges a–b and c–d by a–c and b–d. It also rewires saturated nodes.

    Swaps alone do not connect the directed graphs with given degrees, so there it also reverses cyclic
    triangles (Rao, Jana and Bandyopadhyay 1996).
    """

    name = "swap"
    conserved_quantity = "degrees"
    is_irreducible = True
    default_for = (None, "edges", "degrees")

    def step(self, state: ChainState) -> None:
        g, random, pairs = state.g, state.random, state.free_pairs
        if not g.edge_count:
            return
        first, second = random.draw_integer(2 * g.edge_count), random.draw_integer(2 * g.edge_count)
        if pairs.is_two_mode:
            if pairs.is_directed and not random.draw_integer(REVERSAL_INTERVAL):
                _propose_reversal(state, first)
                return
            second ^= pairs.get_mode(g.half_edge_node[first]) == pairs.get_mode(g.half_edge_node[second])
        state.propose_swap(first, second)


@kernel
def _propose_reversal(state: ChainState, half_edge: int) -> None:
    """Extend the arc a → b by a random arc b → c. No out-degree changes, so the proposal is symmetric."""
    g = state.g
    a, b = get_arc(g, g.half_edge_node[half_edge], g.half_edge_node[half_edge ^ 1])
    if not g.degree[b]:
        return
    _, c = get_arc(g, b, g.neighbours(b)[state.random.draw_integer(g.degree[b])])
    if has_arc(g, c, a) and not (has_arc(g, b, a) or has_arc(g, c, b) or has_arc(g, a, c)):
        for tail, head in ((a, b), (b, c), (c, a)):
            state.remove_edge(g.find_half_edge(tail, get_receiver(g, head)))
        for tail, head in ((b, a), (c, b), (a, c)):
            state.add_edge(tail, get_receiver(g, head))
        state.accept_or_reject(0.0)

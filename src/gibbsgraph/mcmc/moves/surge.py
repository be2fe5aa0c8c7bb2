"""A lifted tie/no-tie move."""

from gibbsgraph.compiled.jit import kernel
from gibbsgraph.mcmc.chain_state import ChainState
from gibbsgraph.mcmc.moves.move import Move


class Surge(Move):
    """Add random edges until one is rejected, then remove random edges until one is, and so on.

    This is a lifted chain: it obeys detailed balance up to a flip of its direction. The edge count then
    traverses its range ballistically, where tie/no-tie diffuses. Pairs are drawn from the unsaturated nodes,
    so few proposals are wasted when most nodes are at their maximum degree. If whole blocks of pairs
    are not free, pairs are drawn from the sample space instead.
    """

    name = "surge"
    is_irreducible = True
    default_for = (None,)
    barrier_weight = 3.0

    is_removing: bool

    def step(self, state: ChainState) -> None:
        g, random = state.g, state.random
        accepted = False
        if state.free_pairs.is_restricted and state.free_pairs.draw_count < g.n * (g.n - 1) / 2:
            accepted = self._toggle_free_pair(state)
        elif self.is_removing:
            if g.edge_count:
                half_edge = 2 * random.draw_integer(g.edge_count)
                new_unsaturated_count = (
                    g.unsaturated_count
                    + 2
                    - g.is_unsaturated(g.half_edge_node[half_edge])
                    - g.is_unsaturated(g.half_edge_node[half_edge + 1])
                )
                accepted = state.propose_remove_edge(half_edge, 2 * g.edge_count / new_unsaturated_count**2)
        elif g.unsaturated_count:
            i, j = (
                g.unsaturated_nodes[random.draw_integer(g.unsaturated_count)],
                g.unsaturated_nodes[random.draw_integer(g.unsaturated_count)],
            )
            if i != j and not g.bonded(i, j):
                accepted = state.propose_add_edge(i, j, g.unsaturated_count**2 / (2 * g.edge_count + 2))
        if not accepted:
            self.is_removing = not self.is_removing

    @kernel
    def _toggle_free_pair(self, state: ChainState) -> bool:
        g, pair_count = state.g, state.free_pairs.draw_count
        if self.is_removing:
            if not g.edge_count:
                return False
            return state.propose_remove_edge(
                2 * state.random.draw_integer(g.edge_count), g.edge_count / pair_count
            )
        i, j = state.free_pairs.draw_pair(state.random)
        if i == j or g.bonded(i, j) or not (g.is_unsaturated(i) and g.is_unsaturated(j)):
            return False
        return state.propose_add_edge(i, j, pair_count / (g.edge_count + 1))

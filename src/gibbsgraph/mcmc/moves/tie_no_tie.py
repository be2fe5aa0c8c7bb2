"""The tie/no-tie move of the paper and of ergm."""

from gibbsgraph.mcmc.chain_state import ChainState
from gibbsgraph.mcmc.moves.move import Move
from gibbsgraph.models.model import Model


class TieNoTie(Move):
    """Toggle a random edge half of the time, and otherwise a random free pair."""

    name = "tnt"
    is_irreducible = True
    default_for = (None,)

    @classmethod
    def is_applicable(cls, model: Model) -> bool:
        """`Surge` is faster, unless the random edges that it removes are mostly fixed."""
        return bool(len(model.sample_space.fixed_edges))

    def step(self, state: ChainState) -> None:
        g, random = state.g, state.random
        edges, pairs = g.edge_count, state.free_pairs.draw_count
        if edges and random.draw_integer(2):
            half_edge = 2 * random.draw_integer(edges)
        else:
            i, j = state.free_pairs.draw_pair(random)
            if i == j:
                return
            if not g.bonded(i, j):
                if g.is_unsaturated(i) and g.is_unsaturated(j):
                    state.propose_add_edge(i, j, (edges + 1 + pairs) / (edges + 1) / (1 if edges else 2))
                return
            half_edge = g.find_half_edge(i, j)
        state.propose_remove_edge(half_edge, edges / (edges + pairs) * (1 if edges > 1 else 2))

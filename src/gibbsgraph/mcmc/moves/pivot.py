"""The move of one endpoint of an edge that closes a two-path."""

from gibbsgraph.compiled.jit import inline
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.mcmc.chain_state import ChainState
from gibbsgraph.mcmc.moves.delayed_acceptance import DelayedAcceptanceMove, compute_proposal_class
from gibbsgraph.mcmc.moves.nearby import compute_partner_probability, sample_partner


class Pivot(DelayedAcceptanceMove):
    """Replace a random edge a–b by a–c, with c usually at distance 2 from a. Only two degrees change."""

    name = "pivot"
    conserved_quantity = "edges"
    default_for = ("edges",)

    def step(self, state: ChainState) -> None:
        g, random = state.g, state.random
        if not g.edge_count:
            return
        half_edge = random.draw_integer(2 * g.edge_count)
        a, b, c = (
            g.half_edge_node[half_edge],
            g.half_edge_node[half_edge ^ 1],
            sample_partner(g, random, half_edge),
        )
        proposal_class = _classify_proposal(g, a, b, c)
        if (
            self.passes_screening(state, proposal_class)
            & (a != c)
            & g.is_unsaturated(c)
            & (not g.bonded(a, c))
        ):
            forward_probability = compute_partner_probability(g, a, b, c)
            state.remove_edge(half_edge)
            state.add_edge(a, c)
            self.accept_or_reject(
                state,
                compute_partner_probability(g, a, c, b) / forward_probability,
                proposal_class,
                _classify_proposal(g, a, c, b),
            )


@inline
def _classify_proposal(g: Adjacency, a: int, b: int, c: int) -> int:
    added_triangles = g.shared_partners(a, c) - g.bonded(b, c)
    return compute_proposal_class(g.shared_partners(a, b), added_triangles, g.degree[b] - 1 - g.degree[c])

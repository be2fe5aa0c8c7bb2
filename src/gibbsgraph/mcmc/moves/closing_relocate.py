"""Edge relocation that closes a two-path."""

from gibbsgraph.compiled.jit import inline, kernel
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.mcmc.chain_state import ChainState
from gibbsgraph.mcmc.moves.delayed_acceptance import DelayedAcceptanceMove, compute_proposal_class
from gibbsgraph.mcmc.moves.nearby import UNIFORM_PROBABILITY
from gibbsgraph.mcmc.moves.relocate import has_degree_capacity


class ClosingRelocate(DelayedAcceptanceMove):
    """Move a random edge a–b to the endpoints i and j of a random two-path, or occasionally to any pair.

    It transfers edges between dense groups. It is not a default, as `Pivot` mixes H2 faster.
    """

    name = "closing_relocate"
    conserved_quantity = "edges"
    is_irreducible = True

    def step(self, state: ChainState) -> None:
        g, random = state.g, state.random
        if not g.edge_count:
            return
        if random.draw_uniform() < UNIFORM_PROBABILITY:
            i, j = random.draw_integer(g.n), random.draw_integer(g.n)
        else:
            first = random.draw_integer(2 * g.edge_count)
            i, middle = g.half_edge_node[first], g.half_edge_node[first ^ 1]
            j = g.neighbours(middle)[random.draw_integer(g.degree[middle])]
        half_edge = 2 * random.draw_integer(g.edge_count)
        a, b = g.half_edge_node[half_edge], g.half_edge_node[half_edge + 1]
        proposal_class = _classify_proposal(g, a, b, i, j)
        if self.passes_screening(state, proposal_class) & (i != j) & (
            not g.bonded(i, j)
        ) and has_degree_capacity(g, half_edge, i, j):
            forward_probability = _compute_pair_probability(g, i, j)
            state.remove_edge(half_edge)
            state.add_edge(i, j)
            self.accept_or_reject(
                state,
                _compute_pair_probability(g, a, b) / forward_probability,
                proposal_class,
                _classify_proposal(g, i, j, a, b),
            )


@inline
def _classify_proposal(g: Adjacency, a: int, b: int, i: int, j: int) -> int:
    degree_difference = g.degree[a] + g.degree[b] - 2 - g.degree[i] - g.degree[j]
    return compute_proposal_class(g.shared_partners(a, b), g.shared_partners(i, j), degree_difference)


@kernel
def _compute_pair_probability(g: Adjacency, i: int, j: int) -> float:
    paths = 0.0
    for middle in g.common_neighbours(i, j):
        paths += 1 / g.degree[middle]
    return UNIFORM_PROBABILITY / g.n**2 + (1 - UNIFORM_PROBABILITY) * paths / (2 * g.edge_count)

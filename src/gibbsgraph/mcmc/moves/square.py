"""The move that closes and opens 4-cycles."""

from gibbsgraph.compiled.jit import inline, kernel
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.mcmc.chain_state import ChainState
from gibbsgraph.mcmc.moves.triad import Triad, sample_next_half_edge
from gibbsgraph.models.model import Model
from gibbsgraph.terms.base.properties import get_properties


class Square(Triad):
    """`Triad` for longer paths: close a random path i–a–b–j, or remove the edge i–j of such a cycle."""

    name = "square"
    proposal_overhead = 0.5
    pilot_scale = 0.3

    @classmethod
    def is_applicable(cls, model: Model) -> bool:
        return any(get_properties(term, model.graph).prefers_square_move for term in model.theta)

    def step(self, state: ChainState) -> None:
        g, random = state.g, state.random
        if not g.edge_count:
            return
        half_edge = random.draw_integer(2 * g.edge_count)
        if g.degree[g.half_edge_node[half_edge ^ 1]] == 1:
            return
        # Walk two edges: i–a–b of a path to close, or j–i–a of a cycle to open.
        start, middle, next_half_edge = (
            g.half_edge_node[half_edge],
            g.half_edge_node[half_edge ^ 1],
            sample_next_half_edge(g, random, half_edge),
        )
        if random.draw_uniform() < self.closing_probability:
            self._close_path(state, start, middle, next_half_edge)
            return
        self.sampled_edge_count += 1
        if g.shared_partners(start, g.half_edge_node[next_half_edge ^ 1]) > 1:
            self._open_cycle(state, half_edge, g.half_edge_node[next_half_edge ^ 1])

    @kernel
    def _close_path(self, state: ChainState, i: int, a: int, next_half_edge: int) -> None:
        g = state.g
        b = g.half_edge_node[next_half_edge ^ 1]
        if g.degree[b] > 1:
            j = g.half_edge_node[sample_next_half_edge(g, state.random, next_half_edge) ^ 1]
            if i != j and g.is_unsaturated(i) and g.is_unsaturated(j) and not g.bonded(i, j):
                reverse_choices = g.degree[i] * g.shared_partners(a, j)
                state.propose_add_edge(
                    i,
                    j,
                    self._compute_hastings_ratio(
                        g.edge_count, _count_forward_choices(g, a, b), reverse_choices
                    ),
                )

    @kernel
    def _open_cycle(self, state: ChainState, half_edge: int, a: int) -> None:
        g = state.g
        self.removable_edge_count += 1
        j, i = g.half_edge_node[half_edge], g.half_edge_node[half_edge ^ 1]
        partners = g.common_neighbours(a, j)
        b = partners[state.random.draw_integer(len(partners) - 1)]
        b = partners[len(partners) - 1] if b == i else b
        reverse_choices = (g.degree[i] - 1) * (len(partners) - 1)
        state.propose_remove_edge(
            half_edge,
            1
            / self._compute_hastings_ratio(
                g.edge_count - 1, _count_forward_choices(g, a, b), reverse_choices
            ),
        )


@inline
def _count_forward_choices(g: Adjacency, a: int, b: int) -> int:
    return (g.degree[a] - 1) * (g.degree[b] - 1)

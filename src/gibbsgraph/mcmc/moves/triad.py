"""The move that closes and opens two-paths."""

from gibbsgraph.compiled.jit import inline, kernel
from gibbsgraph.compiled.random import Random
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.mcmc.chain_state import ChainState
from gibbsgraph.mcmc.moves.move import Move

MIN_CLOSING_PROBABILITY, MAX_CLOSING_PROBABILITY = 1 / 24, 1 / 2


@inline
def sample_next_half_edge(g: Adjacency, random: Random, half_edge: int) -> int:
    """Return a random other half-edge at the far node of `half_edge`, whose degree must exceed 1."""
    middle = g.half_edge_node[half_edge ^ 1]
    index = random.draw_integer(g.degree[middle] - 1)
    return g.get_half_edges(middle)[index + (index >= g.position[half_edge ^ 1])]


class Triad(Move):
    """Close a random two-path, or remove a random edge if it lies in a triangle.

    A removal selects one of the edge's shared partners as the middle of the two-path that would restore it.
    Where triangles are rare, most work goes into finding them, so nearly all proposals are removals.
    """

    name = "triad"
    default_for = (None,)
    proposal_overhead = 0.3
    efficiency_prior = 0.4
    pilot_scale = 0.12

    closing_probability: float  # of a proposal that closes a two-path
    sampled_edge_count: int
    removable_edge_count: int  # sampled edges that lay in a cycle

    def adapt(self, state: ChainState) -> None:
        if self.sampled_edge_count > 200:
            self.closing_probability = min(
                max(2 * self.removable_edge_count / self.sampled_edge_count, MIN_CLOSING_PROBABILITY),
                MAX_CLOSING_PROBABILITY,
            )
            self.sampled_edge_count = self.removable_edge_count = 0
        self.closing_probability = self.closing_probability or MAX_CLOSING_PROBABILITY

    def step(self, state: ChainState) -> None:
        g, random = state.g, state.random
        if not g.edge_count:
            return
        half_edge = random.draw_integer(2 * g.edge_count)
        if random.draw_uniform() < self.closing_probability:
            self._close_two_path(state, half_edge)
            return
        self.sampled_edge_count += 1
        if g.shared_partners(g.half_edge_node[half_edge], g.half_edge_node[half_edge ^ 1]):
            self._open_triangle(state, half_edge)

    @kernel
    def _close_two_path(self, state: ChainState, half_edge: int) -> None:
        g = state.g
        i, middle = g.half_edge_node[half_edge], g.half_edge_node[half_edge ^ 1]
        if g.degree[middle] == 1:
            return
        j = g.half_edge_node[sample_next_half_edge(g, state.random, half_edge) ^ 1]
        if g.is_unsaturated(i) and g.is_unsaturated(j) and not g.bonded(i, j):
            state.propose_add_edge(
                i,
                j,
                self._compute_hastings_ratio(g.edge_count, g.degree[middle] - 1, g.shared_partners(i, j)),
            )

    @kernel
    def _open_triangle(self, state: ChainState, half_edge: int) -> None:
        g = state.g
        self.removable_edge_count += 1
        partners = g.common_neighbours(g.half_edge_node[half_edge], g.half_edge_node[half_edge ^ 1])
        middle = partners[state.random.draw_integer(len(partners))]
        state.propose_remove_edge(
            half_edge, 1 / self._compute_hastings_ratio(g.edge_count - 1, g.degree[middle] - 1, len(partners))
        )

    @inline
    def _compute_hastings_ratio(self, edges: int, forward_choices: int, reverse_choices: int) -> float:
        """Return the ratio for closing a path, from the choices after the first edge in each direction."""
        return (
            (1 - self.closing_probability)
            * edges
            * forward_choices
            / (self.closing_probability * (edges + 1) * reverse_choices)
        )

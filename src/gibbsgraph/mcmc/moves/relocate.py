"""The move of Park and Yook."""

from gibbsgraph.compiled.jit import inline
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.mcmc.chain_state import ChainState
from gibbsgraph.mcmc.moves.move import Move


@inline
def has_degree_capacity(g: Adjacency, half_edge: int, i: int, j: int) -> bool:
    """Return whether `i` and `j` are unsaturated once the edge of `half_edge` is removed."""
    a, b = g.half_edge_node[half_edge], g.half_edge_node[half_edge ^ 1]
    return (g.is_unsaturated(i) or i in (a, b)) and (g.is_unsaturated(j) or j in (a, b))


class Relocate(Move):
    """Move a random edge to a random free, non-adjacent pair. The proposal is symmetric."""

    name = "relocate"
    conserved_quantity = "edges"
    is_irreducible = True
    default_for = ("edges",)

    def step(self, state: ChainState) -> None:
        g, random = state.g, state.random
        i, j = state.free_pairs.draw_pair(random)
        if not g.edge_count or i == j or g.bonded(i, j):
            return
        half_edge = 2 * random.draw_integer(g.edge_count)
        if has_degree_capacity(g, half_edge, i, j):
            state.remove_edge(half_edge)
            state.add_edge(i, j)
            state.accept_or_reject(0.0)

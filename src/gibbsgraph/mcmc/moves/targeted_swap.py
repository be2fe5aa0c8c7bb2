"""A swap for annealing only: it targets missing triangles, and does not obey detailed balance."""

from gibbsgraph.compiled.arrays import Floats, Int32s
from gibbsgraph.compiled.jit import inline
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.mcmc.chain_state import ChainState
from gibbsgraph.mcmc.moves.move import Move
from gibbsgraph.mcmc.moves.nearby import sample_two_step_walk
from gibbsgraph.terms.base.term import Term

ON_TARGET_PROBABILITY = 0.1  # of a proposal at a node that is on target


class TargetedSwap(Move):
    """Replace a–b and c–d by a–c and b–d, where a is off its target and c is at distance 2 from it.

    Node i compares entry `value_index[i]` of `tracked_term` with that of `target_values`. If a has too few
    triangles, each removed edge is the less clustered of two random ones. With `joint`, b has the degree of
    c, or d that of a, so that the joint degrees are conserved.
    """

    conserved_quantity = "degrees"

    tracked_term: Term
    target_values: Floats
    value_index: Int32s
    joint: bool

    def __init__(self, tracked_term: Term, target_values: Floats, value_index: Int32s, joint: bool) -> None:
        self.tracked_term, self.target_values, self.value_index, self.joint = (
            tracked_term,
            target_values,
            value_index,
            joint,
        )

    def step(self, state: ChainState) -> None:
        g, random = state.g, state.random
        first = random.draw_integer(2 * g.edge_count)
        a = g.half_edge_node[first]
        deficit = self.target_values[self.value_index[a]] - self.tracked_term.current[self.value_index[a]]
        if abs(deficit) < 1e-9 and random.draw_uniform() > ON_TARGET_PROBABILITY:
            return
        c = sample_two_step_walk(g, random, first)
        if c == a or g.bonded(a, c):
            return
        second = g.get_half_edges(c)[random.draw_integer(g.degree[c])]
        if deficit > 0:
            first = _select_less_clustered(g, first, g.get_half_edges(a)[random.draw_integer(g.degree[a])])
            second = _select_less_clustered(g, second, g.get_half_edges(c)[random.draw_integer(g.degree[c])])
        if self.joint:
            matching = _find_half_edge_to_degree(g, first, g.degree[c])
            first, second = (
                (matching, second)
                if matching >= 0
                else (first, _find_half_edge_to_degree(g, second, g.degree[a]))
            )
        if second >= 0 and state.can_swap(first, second):
            state.swap_edges(first, second)
            state.accept_or_reject(0.0)


@inline
def _select_less_clustered(g: Adjacency, half_edge: int, other: int) -> int:
    """Return whichever of two half-edges at one node is in fewer triangles."""
    node = g.half_edge_node[half_edge]
    shared = g.shared_partners(node, g.half_edge_node[half_edge ^ 1])
    return other if shared and g.shared_partners(node, g.half_edge_node[other ^ 1]) < shared else half_edge


@inline
def _find_half_edge_to_degree(g: Adjacency, half_edge: int, degree: int) -> int:
    """Return `half_edge`, or the next one at its node, that leads to a node of `degree`; or −1."""
    node = g.half_edge_node[half_edge]
    for step in range(g.degree[node]):
        position = g.position[half_edge] + step
        position -= g.degree[node] * (position >= g.degree[node])
        if g.degree[g.neighbours(node)[position]] == degree:
            return g.get_half_edges(node)[position]
    return -1

"""The double edge swap that closes a two-path."""

import math

from gibbsgraph.errors import InputError
from gibbsgraph.mcmc.chain_state import ChainState
from gibbsgraph.mcmc.moves.move import Move
from gibbsgraph.mcmc.moves.nearby import compute_partner_probability, sample_partner
from gibbsgraph.models.model import Model


class ClosingSwap(Move):
    """Replace a–b and c–d by a–c and b–d, with a–b and d random, and c usually at distance 2 from a."""

    name = "closing_swap"
    conserved_quantity = "degrees"
    is_irreducible = True
    default_for = ("edges", "degrees")

    @classmethod
    def is_applicable(cls, model: Model) -> bool:
        return model.graph.kind == "undirected"

    def adapt(self, state: ChainState) -> None:
        if state.free_pairs.is_two_mode:
            raise InputError("The move 'closing_swap' is for undirected graphs only. Use 'swap'.")

    def step(self, state: ChainState) -> None:
        g, random = state.g, state.random
        if not g.edge_count:
            return
        first = random.draw_integer(2 * g.edge_count)
        a, b, c = g.half_edge_node[first], g.half_edge_node[first ^ 1], sample_partner(g, random, first)
        if not g.degree[c]:
            return
        second = g.get_half_edges(c)[random.draw_integer(g.degree[c])]
        if state.can_swap(first, second):
            forward_probability = compute_partner_probability(g, a, b, c) / g.degree[c]
            state.swap_edges(first, second)
            state.accept_or_reject(
                math.log(compute_partner_probability(g, a, c, b) / g.degree[b] / forward_probability)
            )

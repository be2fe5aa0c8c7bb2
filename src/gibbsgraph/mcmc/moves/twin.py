"""The move that takes a node from one block of a multipartite structure to another."""

import math

import numpy as np

from gibbsgraph.compiled.arrays import Int32s
from gibbsgraph.compiled.jit import kernel
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.mcmc.chain_state import ChainState
from gibbsgraph.mcmc.moves.move import Move
from gibbsgraph.mcmc.moves.relabel import is_skipped


class Twin(Move):
    """Give a random node the neighbours of another. Twins are non-adjacent nodes with equal neighbours.

    The reverse proposal picks one of the node's old twins, so only a node that has one can move.
    """

    name = "twin"
    efficiency_prior = 0.2
    pilot_scale = 0.2
    max_work_share = 0.05
    barrier_weight = 1.5

    new_neighbours: Int32s

    def adapt(self, state: ChainState) -> None:
        self.new_neighbours = np.zeros(state.g.n, np.int32)

    def step(self, state: ChainState) -> None:
        g, count = state.g, 0
        node, template = state.random.draw_integer(g.n), state.random.draw_integer(g.n)
        for neighbour in g.neighbours(template):
            if neighbour != node:
                if not (g.is_unsaturated(neighbour) or g.bonded(neighbour, node)):
                    return
                self.new_neighbours[count] = neighbour
                count += 1
        if (
            node == template
            or not 0 < count <= g.max_degree[node]
            or is_skipped(state, count + g.degree[node])
        ):
            return
        if count == g.degree[node] and count == g.shared_partners(node, template):  # nothing would change
            return
        old_twin_count = _count_twins(g, node)
        if old_twin_count:
            while g.degree[node]:
                state.remove_edge(g.get_half_edges(node)[g.degree[node] - 1])
            for index in range(count):
                state.add_edge(node, self.new_neighbours[index])
            state.accept_or_reject(math.log(old_twin_count / _count_twins(g, node)))


@kernel
def _count_twins(g: Adjacency, node: int) -> int:
    count, degree = 0, int(g.degree[node])
    if degree:
        for other in g.neighbours(g.neighbours(node)[0]):
            if other != node and g.degree[other] == degree:
                count += g.shared_partners(node, other) == degree
    return count

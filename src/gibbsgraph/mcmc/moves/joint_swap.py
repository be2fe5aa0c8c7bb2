"""The swap that conserves the number of edges between every two classes of nodes."""

import numpy as np

from gibbsgraph.compiled.arrays import Int32s, Int64s
from gibbsgraph.mcmc.chain_state import ChainState
from gibbsgraph.mcmc.moves.move import Move


class JointSwap(Move):
    """Exchange one neighbor between two nodes of one class. Only null models use it, so it has no name.

    Classes by degree conserve the joint degree matrix, and classes by species the mixing matrix.
    """

    conserved_quantity = "degrees"

    node_class: Int32s
    stubs: Int32s  # the nodes, sorted by class, each repeated as often as its degree
    class_start: Int64s  # in `stubs`

    def __init__(self, node_class: np.ndarray) -> None:
        self.node_class = node_class

    def adapt(self, state: ChainState) -> None:
        order = np.argsort(self.node_class, kind="stable")
        self.stubs = np.repeat(order, state.g.degree[order])
        self.class_start = np.cumsum([0, *np.bincount(self.node_class, state.g.degree)])

    def step(self, state: ChainState) -> None:
        g, random = state.g, state.random
        if not g.edge_count:
            return
        half_edge = random.draw_integer(2 * g.edge_count)
        node_class = self.node_class[g.half_edge_node[half_edge]]
        start, stop = self.class_start[node_class], self.class_start[node_class + 1]
        other = self.stubs[start + random.draw_integer(stop - start)]
        state.propose_swap(half_edge ^ 1, g.get_half_edges(other)[random.draw_integer(g.degree[other])])

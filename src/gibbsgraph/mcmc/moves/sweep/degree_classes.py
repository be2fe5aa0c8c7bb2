"""Nodes grouped by degree, and distributions over those groups."""

import numpy as np

from gibbsgraph.compiled.arrays import Floats, Int32s
from gibbsgraph.compiled.jit import inline, kernel
from gibbsgraph.compiled.structs import Struct

CLASS_COUNT = 16  # the last class also holds all higher degrees
TABLE_BITS = 10
TABLE_SIZE = 1 << TABLE_BITS


@inline
def get_degree_class(degree: int) -> int:
    return min(degree, CLASS_COUNT - 1)


class DegreeClasses(Struct):
    """A permutation of the nodes that stays sorted by degree class, at constant cost per change of degree."""

    nodes: Int32s
    index: Int32s  # the inverse of `nodes`
    start: Int32s  # of each class in `nodes`, and then the node count

    def __init__(self, n: int) -> None:
        self.nodes, self.index = np.zeros(n, np.int32), np.zeros(n, np.int32)
        self.start = np.zeros(CLASS_COUNT + 1, np.int32)

    @kernel
    def sort_nodes(self, degree: Int32s) -> None:
        for degree_class in range(CLASS_COUNT + 1):
            self.start[degree_class] = 0
        for node in range(len(degree)):
            self.start[get_degree_class(degree[node])] += 1
        for degree_class in range(CLASS_COUNT):
            self.start[degree_class + 1] += self.start[degree_class]
        for node in range(len(degree)):
            degree_class = get_degree_class(degree[node])
            self.start[degree_class] -= 1
            self.nodes[self.start[degree_class]], self.index[node] = node, self.start[degree_class]

    @inline
    def get_size(self, degree_class: int) -> int:
        return self.start[degree_class + 1] - self.start[degree_class]

    @inline
    def get_node(self, degree_class: int, rank: int) -> int:
        return self.nodes[self.start[degree_class] + rank]

    @inline
    def raise_degree(self, node: int, lower_degree: int) -> None:
        """Record that the degree of `node` changes from `lower_degree` to one more."""
        if lower_degree < CLASS_COUNT - 1:
            boundary = self.start[lower_degree + 1] - 1
            self.start[lower_degree + 1] = boundary
            self._move_node(node, boundary)

    @inline
    def lower_degree(self, node: int, lower_degree: int) -> None:
        """Record that the degree of `node` changes to `lower_degree` from one more."""
        if lower_degree < CLASS_COUNT - 1:
            boundary = self.start[lower_degree + 1]
            self.start[lower_degree + 1] = boundary + 1
            self._move_node(node, boundary)

    @inline
    def _move_node(self, node: int, target: int) -> None:
        other, source = self.nodes[target], self.index[node]
        self.nodes[source], self.index[other] = other, source
        self.nodes[target], self.index[node] = node, target


def build_class_table(weights: Floats) -> tuple[Int32s, Floats]:
    """Return a table with each class roughly by its weight and at least once, and the exact shares."""
    counts = 1 + np.floor(weights / weights.sum() * (TABLE_SIZE - CLASS_COUNT)).astype(int)
    counts[counts.argmax()] += TABLE_SIZE - counts.sum()
    return np.repeat(np.arange(CLASS_COUNT, dtype=np.int32), counts), counts / TABLE_SIZE

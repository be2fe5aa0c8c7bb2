"""Nodes sorted by type and degree, so that a random node of a class is drawn in constant time."""

import numpy as np

from gibbsgraph.compiled.arrays import Int32s, Int64s
from gibbsgraph.compiled.jit import inline
from gibbsgraph.compiled.structs import Struct
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.terms.base.locality import End


class NodeClasses(Struct):
    """Each node type has a class for each degree up to `max_degree`, and one for its saturated nodes."""

    g: Adjacency
    node_types: Int64s
    max_degree: int
    nodes: Int32s  # in the order of their classes
    node_index: Int32s  # its inverse
    class_of: Int32s
    start: Int64s  # where each class begins in `nodes`

    occupied: Int32s  # the non-empty classes of unsaturated nodes
    occupied_count: int
    occupied_index: Int32s

    def __init__(self, g: Adjacency, node_types: Int64s, type_count: int) -> None:
        self.g, self.node_types = g, node_types
        current_max_degree = int(g.degree.max())
        self.max_degree = min(max(12, current_max_degree + current_max_degree // 4), int(g.max_degree.max()))
        width = self.max_degree + 2
        self.class_of = (node_types * width + np.where(g.degree < g.max_degree, g.degree, width - 1)).astype(
            np.int32
        )
        self.nodes = np.argsort(self.class_of, kind="stable").astype(np.int32)
        self.node_index = np.argsort(self.nodes).astype(np.int32)
        sizes = np.bincount(self.class_of, minlength=type_count * width)
        self.start = np.concatenate([[0], np.cumsum(sizes)])
        sizes[width - 1 :: width] = 0
        self.occupied_count = int(np.count_nonzero(sizes))
        self.occupied = np.argsort(sizes == 0, kind="stable").astype(np.int32)
        self.occupied_index = np.argsort(self.occupied).astype(np.int32)

    def describe_class(self, class_index: int, base_type_count: int) -> End:
        """Return what the terms know of a class. They distinguish types modulo `base_type_count`."""
        node_type, degree = divmod(class_index, self.max_degree + 2)
        return End(degree, node_type % base_type_count, self.max_degree)

    @inline
    def get_size(self, class_index: int) -> int:
        return self.start[class_index + 1] - self.start[class_index]

    @inline
    def get_member(self, class_index: int, index: int) -> int:
        return self.nodes[self.start[class_index] + index]

    @inline
    def reclassify_node(self, i: int) -> bool:
        """Move node i to the class of its type and degree. Return whether `occupied` has changed."""
        old, is_unsaturated, width = int(self.class_of[i]), self.g.is_unsaturated(i), self.max_degree + 2
        new = self.node_types[i] * width + (self.g.degree[i] if is_unsaturated else width - 1)
        if old == new:
            return False
        for class_index in range(old + 1, new + 1):
            self.start[class_index] -= 1
            _swap_to_index(self.nodes, self.node_index, i, self.start[class_index])
        for class_index in range(old, new, -1):
            _swap_to_index(self.nodes, self.node_index, i, self.start[class_index])
            self.start[class_index] += 1
        self.class_of[i] = new
        is_emptied = self.get_size(old) == 0 and self.occupied_index[old] < self.occupied_count
        is_filled = is_unsaturated and self.get_size(new) == 1
        if is_emptied:
            self.occupied_count -= 1
            _swap_to_index(self.occupied, self.occupied_index, old, self.occupied_count)
        if is_filled:
            _swap_to_index(self.occupied, self.occupied_index, new, self.occupied_count)
            self.occupied_count += 1
        return is_emptied or is_filled


@inline
def _swap_to_index(order: Int32s, node_index: Int32s, item: int, target_index: int) -> None:
    other, source_index = order[target_index], node_index[item]
    order[source_index], node_index[other] = other, source_index
    order[target_index], node_index[item] = item, target_index

"""Connected components, tracked as edges are added and removed."""

import numpy as np

from gibbsgraph.compiled.arrays import Int32s, Int32Table, Int64s, get_slice
from gibbsgraph.compiled.jit import inline, kernel
from gibbsgraph.compiled.structs import Struct
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.parallel import CancellationToken


class Connectivity(Struct):
    """A graph that starts with no edges. Merging or splitting components costs the smaller's size."""

    g: Adjacency
    label: Int32s  # by node
    size: Int32s  # by label
    free_labels: Int32s
    free_label_count: int

    # A search starts from both nodes of a pair, and each side has one half of `visited`.
    visited: Int32s
    visited_count: Int64s
    side_of: Int32s  # −1 for a node that neither side has visited

    def __init__(self, n: int) -> None:
        self.g, self.label, self.size = Adjacency(n), np.arange(n, dtype=np.int32), np.ones(n, np.int32)
        self.free_labels, self.visited = np.zeros(n, np.int32), np.zeros(2 * n, np.int32)
        self.visited_count, self.side_of = np.zeros(2, np.int64), np.full(n, -1, np.int32)

    @kernel
    def toggle_all(self, pairs: Int32Table, sizes: Int32Table, cancellation: CancellationToken) -> None:
        """Toggle each pair in turn. Write to `sizes` those of its two components without the edge.

        If both nodes are in one component, the second size is 0.
        """
        for index in range(len(pairs)):
            if cancellation.requested:
                return
            i, j = pairs[index, 0], pairs[index, 1]
            half_edge = self.g.find_half_edge(i, j)
            if half_edge >= 0:
                self.g.remove(half_edge)
                self._split_component(i, j)
            is_disconnected = self.label[i] != self.label[j]
            sizes[index, 0], sizes[index, 1] = (
                self.size[self.label[i]],
                self.size[self.label[j]] * is_disconnected,
            )
            if half_edge < 0:
                if is_disconnected:
                    self._merge_components(i, j)
                self.g.add(i, j)

    @inline
    def _split_component(self, i: int, j: int) -> None:
        side = self._search_both_sides(i, j)
        if side >= 0:
            self.free_label_count -= 1
            self._relabel_side(side, self.free_labels[self.free_label_count])

    @inline
    def _merge_components(self, i: int, j: int) -> None:
        side = self._search_both_sides(i, j)
        self.free_labels[self.free_label_count] = self.label[j if side else i]
        self.free_label_count += 1
        self._relabel_side(side, self.label[i if side else j])

    @inline
    def _get_visited(self, side: int) -> Int32s:
        return get_slice(self.visited, side * self.g.n, self.visited_count[side])

    @kernel
    def _relabel_side(self, side: int, label: int) -> None:
        for node in self._get_visited(side):
            self.size[self.label[node]] -= 1
            self.label[node] = label
            self.size[label] += 1

    @kernel
    def _search_both_sides(self, i: int, j: int) -> int:
        """Return the side that first exhausts its component, or −1 if the two meet."""
        for side, root in enumerate((i, j)):
            for node in self._get_visited(side):
                self.side_of[node] = -1
            self.visited[side * self.g.n], self.visited_count[side] = root, 1
        self.side_of[i], self.side_of[j] = 0, 1
        step = 0
        while True:
            side, head = step & 1, step >> 1
            if head == self.visited_count[side]:
                return side
            for node in self.g.neighbours(self.visited[side * self.g.n + head]):
                if self.side_of[node] < 0:
                    self.visited[side * self.g.n + self.visited_count[side]], self.side_of[node] = node, side
                    self.visited_count[side] += 1
                elif self.side_of[node] != side:
                    return -1
            step += 1

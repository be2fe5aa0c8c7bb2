"""The change in long cycle counts, for all pairs of one node at once.

A toggle of (i, j) changes the number of k-cycles by the number of simple paths of length k − 1 from i to j.
"""

import numpy as np

from gibbsgraph.compiled.arrays import Floats, Int32s, Int64s, get_slice
from gibbsgraph.compiled.jit import inline, kernel
from gibbsgraph.compiled.structs import Struct
from gibbsgraph.graphs.adjacency import Adjacency

_SLOTS = 8  # in `counts`, for each node
_ON_PATH = 16  # subtracted from a mask, which makes it negative


class PathCounter(Struct):
    """Counts the simple paths from one source to every node, up to `max_length`, which is 0, 4, 5 or 6.

    Paths are enumerated up to `max_length` − 1. The number of longest paths to x is the sum of those counts
    over the neighbours of x, minus the paths that already contain x.
    """

    g: Adjacency
    max_length: int
    step_count: int  # the work of the last `count_paths`
    counts: Int64s  # at node · _SLOTS + length. At `max_length`: minus the paths that contain the node
    masks: Int32s  # by node: bit k is set if it is adjacent to `path[k + 1]`
    path: Int32s
    cursors: Int32s  # by depth: the index of the next neighbour to visit
    visited: Int32s  # the nodes whose counts may be non-zero
    visited_count: int

    def __init__(self, g: Adjacency, max_length: int) -> None:
        self.g, self.max_length, n = g, max_length, g.n if max_length else 0
        self.counts = np.zeros(n * _SLOTS, np.int64)
        self.masks, self.visited = np.zeros((2, n + 1), np.int32)
        self.path, self.cursors = np.zeros((2, _SLOTS), np.int32)

    @inline
    def compute_delta(self, theta: Floats, node: int) -> float:
        """Return Σ `theta[length]` · (paths of that length, from 2 on) between the source and `node`."""
        counts, last = self.counts, self.max_length
        longest_count, delta = counts[node * _SLOTS + last], 0.0
        for neighbour in self.g.neighbours(node):
            longest_count += counts[neighbour * _SLOTS + last - 1]
        for length in range(2, last):
            delta += theta[length] * counts[node * _SLOTS + length]
        return delta + theta[last] * longest_count

    @kernel
    def count_paths(self, source: int) -> None:
        """Count the paths from `source`, by depth-first search."""
        self._clear_counts()
        g, path, cursors, leaf_depth = self.g, self.path, self.cursors, self.max_length - 3
        path[0], cursors[0], depth = source, 0, 0
        self.masks[source] -= _ON_PATH
        while depth >= 0:
            node = path[depth]
            if depth == leaf_depth:
                self._count_last_steps(node)
            elif cursors[depth] < g.degree[node]:
                node = g.neighbours(node)[cursors[depth]]
                cursors[depth] += 1
                if self.masks[node] >= 0:
                    depth += 1
                    path[depth], cursors[depth] = node, 0
                    self._record_path(node, depth)
                    self._mark_node(node, depth, 1)
                continue
            self._mark_node(node, depth, -1)
            depth -= 1

    @inline
    def _count_last_steps(self, node: int) -> None:
        """Extend the path that ends at `node` by one and by two steps."""
        g, counts, masks, last = self.g, self.counts, self.masks, self.max_length
        adjacent_to_first = adjacent_to_second = adjacent_to_third = 0
        for middle in g.neighbours(node):
            if masks[middle] >= 0:
                self._record_path(middle, last - 2)
                end_count, visited, visited_count = 0, self.visited, self.visited_count
                for end in g.neighbours(middle):
                    is_free, mask = masks[end] >= 0, max(masks[end], 0)
                    counts[end * _SLOTS + last - 1] += is_free
                    visited[visited_count] = end
                    visited_count += 1 - counts[end * _SLOTS]
                    counts[end * _SLOTS] = 1
                    end_count += is_free
                    adjacent_to_first += mask & 1
                    adjacent_to_second += mask >> 1 & 1
                    adjacent_to_third += mask >> 2
                counts[middle * _SLOTS + last] -= end_count
                self.step_count += end_count + 1
                self.visited_count = visited_count
        # Beyond the depth of `node`, the amounts are zero.
        counts[self.path[1] * _SLOTS + last] -= adjacent_to_first
        counts[self.path[2] * _SLOTS + last] -= adjacent_to_second
        counts[self.path[3] * _SLOTS + last] -= adjacent_to_third

    @inline
    def _record_path(self, node: int, length: int) -> None:
        self.counts[node * _SLOTS + length] += 1
        self.visited[self.visited_count] = node
        self.visited_count += 1 - self.counts[node * _SLOTS]
        self.counts[node * _SLOTS] = 1  # slot 0 marks a node that is in `visited`

    @inline
    def _mark_node(self, node: int, depth: int, sign: int) -> None:
        """Put `node` on the path at `depth` (`sign` +1), or take it off (−1)."""
        self.masks[node] -= sign * _ON_PATH
        if depth:
            for neighbour in self.g.neighbours(node):
                self.masks[neighbour] += sign << (depth - 1)

    @inline
    def _clear_counts(self) -> None:
        for node in get_slice(self.visited, 0, self.visited_count):
            for slot in range(_SLOTS):
                self.counts[node * _SLOTS + slot] = 0
        self.visited_count = self.step_count = 0

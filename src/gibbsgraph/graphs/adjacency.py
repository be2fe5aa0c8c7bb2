"""The graph that compiled code reads and changes."""

from typing import ClassVar

import numpy as np

from gibbsgraph import limits
from gibbsgraph.compiled.arrays import (
    BLOCK,
    LANES,
    Int32s,
    Int32Table,
    Int64s,
    count_common_bits,
    count_ones,
    get_slice,
    match_lanes,
)
from gibbsgraph.compiled.jit import inline, kernel
from gibbsgraph.compiled.structs import Struct, interpreted

SMALL_MATRIX = 2048  # up to this many nodes, a bit matrix fits the CPU cache and is always faster
LARGE_MATRIX = 32768  # up to this many, it is faster once a degree exceeds HUB_DEGREE
HUB_DEGREE = 64


class Adjacency(Struct):
    """A mutable graph, where adding an edge, removing one and drawing one at random take constant time.

    Terms and observables read `n`, `edge_count`, `degree[i]`, `neighbours(i)`, `bonded(i, j)` and
    `shared_partners(i, j)`. They may use `mark`, which they must leave all zero, and `queue`.

    Edge e has the half-edges 2e and 2e + 1, so `half_edge ^ 1` is the opposite one. Each node has a row of
    neighbours in a shared pool.
    """

    user_callable_methods: ClassVar = dict.fromkeys(
        ["neighbours", "bonded", "shared_partners", "common_neighbours", "find_half_edge", "is_unsaturated"],
        "degree",
    )

    n: int
    edge_count: int
    degree: Int32s
    max_degree: Int32s  # the largest degree that each node may have
    mark: Int32s
    queue: Int32s

    half_edge_node: Int32s  # by half-edge
    position: Int32s  # by half-edge: its index in its node's row
    row_start: Int32s
    row_capacity: Int32s
    neighbour_pool: Int32s
    end_pool: Int32s  # the row's own half-edge for each entry of `neighbour_pool`
    pool_used: int

    unsaturated_count: int
    unsaturated_nodes: Int32s  # a permutation, with the nodes below `max_degree` first
    unsaturated_index: Int32s  # its inverse

    row_words: int  # 0 while there is no bit matrix. The matrix changes the speed, never a result
    matrix: Int64s
    max_matrix_nodes: int  # the largest n for which a hub triggers the bit matrix

    def __init__(self, n: int, max_degree: Int32s | None = None) -> None:
        self.n = n
        self.max_degree = np.full(n, n, np.int32) if max_degree is None else max_degree
        self.degree, self.mark, self.queue = (np.zeros(n + LANES, np.int32)[:n] for _ in range(3))
        self.half_edge_node, self.position = (np.zeros(2 * n, np.int32) for _ in range(2))
        capacity = LANES if n <= SMALL_MATRIX else 4  # short rows keep more of a large graph in the cache
        self.row_capacity = np.full(n, capacity, np.int32)
        self.row_start = np.arange(n, dtype=np.int32) * capacity
        self.pool_used = n * capacity
        self.neighbour_pool, self.end_pool = (np.zeros(n * capacity + LANES, np.int32) for _ in range(2))
        self.unsaturated_nodes, self.unsaturated_index = (np.arange(n, dtype=np.int32) for _ in range(2))
        self.matrix, self.max_matrix_nodes = np.zeros(0, np.int64), LARGE_MATRIX
        if n <= SMALL_MATRIX:
            self._build_matrix()
        self.load(np.zeros((0, 2), np.int32))

    def load(self, edges: np.ndarray) -> None:
        """Replace all edges. They must be those of a `Graph` of this size, within the bound."""
        self._load_edges(np.array(edges, np.int32))

    def edges(self) -> Int32Table:
        """A copy of the edge list, in no particular order."""
        return self.half_edge_node[: 2 * self.edge_count].reshape(-1, 2).copy()

    @inline
    def neighbours(self, i: int) -> Int32s:
        """The nodes adjacent to i, in no particular order. The view is valid until the graph changes."""
        return get_slice(self.neighbour_pool, self.row_start[i], self.degree[i])

    @inline
    def get_half_edges(self, i: int) -> Int32s:
        """Node i's half-edges, in the order of `neighbours`."""
        return get_slice(self.end_pool, self.row_start[i], self.degree[i])

    @inline
    def is_unsaturated(self, i: int) -> bool:
        """Whether node i is below its degree bound."""
        return self.degree[i] < self.max_degree[i]

    @inline
    def bonded(self, i: int, j: int) -> bool:
        """Whether i and j are adjacent."""
        if self.row_words:
            return (self.matrix[i * self.row_words + (j >> 6)] >> (j & 63)) & 1 != 0
        return self.find_half_edge(i, j) >= 0

    @kernel
    def find_half_edge(self, i: int, j: int) -> int:
        """Node i's half-edge of the edge to j, or −1 if they are not adjacent."""
        flip = self.degree[i] > LANES and self.degree[j] < self.degree[i]
        if flip:
            i, j = j, i
        start, remaining = self.row_start[i], int(self.degree[i])
        while True:
            matches = match_lanes(self.neighbour_pool, start, j) & ((1 << min(remaining, LANES)) - 1)
            if matches:
                return self.end_pool[start + count_ones(matches - 1)] ^ flip
            if remaining <= LANES:
                return -1
            start, remaining = start + LANES, remaining - LANES

    @inline
    def shared_partners(self, i: int, j: int) -> int:
        """The number of nodes that are adjacent to both i and j."""
        if self.row_words == BLOCK:
            return count_common_bits(self.matrix, BLOCK * i, BLOCK * j)
        return self._shared_partners(i, j)

    @kernel
    def _shared_partners(self, i: int, j: int) -> int:
        shared, words = 0, self.row_words
        if 0 < words <= BLOCK * (2 + min(self.degree[i], self.degree[j]) // 2):
            for word in range(0, words, BLOCK):
                shared += count_common_bits(self.matrix, i * words + word, j * words + word)
            return shared
        if self.degree[i] > max(self.degree[j], 8):  # a short loop is better kept predictable
            i, j = j, i
        if self.degree[j] <= LANES:
            in_row = (1 << self.degree[j]) - 1
            for k in self.neighbours(i):
                shared += match_lanes(self.neighbour_pool, self.row_start[j], k) & in_row != 0
        else:
            for k in self.neighbours(i):
                shared += self.bonded(j, k)
        return shared

    @kernel
    def common_neighbours(self, i: int, j: int) -> Int32s:
        """The nodes that are adjacent to both i and j. The result is a view of `queue`."""
        count, words = 0, self.row_words
        if 0 < words <= 8:
            for word in range(8):
                both = self.matrix[i * 8 + word] & self.matrix[j * 8 + word]
                while both:
                    self.queue[count] = 64 * word + count_ones(~both & (both - 1))
                    count, both = count + 1, both & (both - 1)
            return get_slice(self.queue, 0, count)
        if self.degree[i] > self.degree[j]:
            i, j = j, i
        if words or self.degree[j] > 16 * self.degree[i]:
            for k in self.neighbours(i):
                self.queue[count] = k
                count += self.bonded(j, k)
            return get_slice(self.queue, 0, count)
        for k in self.neighbours(i):
            self.mark[k] = 1
        for k in self.neighbours(j):
            self.queue[count] = k
            count += self.mark[k]
        for k in self.neighbours(i):
            self.mark[k] = 0
        return get_slice(self.queue, 0, count)

    @kernel
    def add(self, i: int, j: int) -> None:
        """Add an edge between two unsaturated, non-adjacent nodes. It is the last in the edge list."""
        half_edge = 2 * self.edge_count
        if half_edge == len(self.half_edge_node):
            self._grow_edges()
        self._attach_half_edge(half_edge, i, j)
        self._attach_half_edge(half_edge + 1, j, i)
        self.edge_count += 1

    @kernel
    def remove(self, half_edge: int) -> None:
        """Remove the edge of `half_edge`. The last edge in the list takes over its index."""
        i, j = self.half_edge_node[half_edge], self.half_edge_node[half_edge ^ 1]
        self._detach_half_edge(half_edge, i, j)
        self._detach_half_edge(half_edge ^ 1, j, i)
        self.edge_count -= 1
        vacated, last = half_edge & ~1, 2 * self.edge_count
        if vacated != last:
            for side in range(2):
                node, position = self.half_edge_node[last + side], self.position[last + side]
                self.half_edge_node[vacated + side], self.position[vacated + side] = node, position
                self.end_pool[self.row_start[node] + position] = vacated + side

    @inline
    def swap_half_edges(self, first: int, second: int) -> None:
        """Exchange the nodes of two half-edges. The graph must stay simple. No degree changes."""
        i, j = self.half_edge_node[first], self.half_edge_node[second]
        position_in_i, position_in_j = self.position[first], self.position[second]
        for half_edge, old, new, position in ((first, i, j, position_in_j), (second, j, i, position_in_i)):
            partner, index = self.half_edge_node[half_edge ^ 1], self.row_start[new] + position
            self.half_edge_node[half_edge], self.position[half_edge] = new, position
            self.neighbour_pool[index], self.end_pool[index] = partner, half_edge
            self.neighbour_pool[self.row_start[partner] + self.position[half_edge ^ 1]] = new
            for node in (old, new):
                self._flip_bit(node, partner)
                self._flip_bit(partner, node)

    @inline
    def hide_neighbour(self, i: int, j: int) -> int:
        """Remove j from i's neighbours temporarily, and return the index for `restore_neighbour`.

        Done for both nodes, it hides the edge from terms faster than `remove`. The edge list is unchanged.
        """
        start = index = self.row_start[i]
        while match_lanes(self.neighbour_pool, index, j) == 0:
            index += LANES
        matches = match_lanes(self.neighbour_pool, index, j)
        index += count_ones(~matches & (matches - 1))
        self.degree[i] -= 1
        self.neighbour_pool[index] = self.neighbour_pool[start + self.degree[i]]
        self._flip_bit(i, j)
        return index

    @inline
    def restore_neighbour(self, i: int, j: int, index: int) -> None:
        self.neighbour_pool[index] = j
        self.degree[i] += 1
        self._flip_bit(i, j)

    @kernel
    def clear(self) -> None:
        """Remove every edge."""
        if self.row_words:
            for half_edge in range(2 * self.edge_count):
                self.matrix[
                    self.half_edge_node[half_edge] * self.row_words
                    + (self.half_edge_node[half_edge ^ 1] >> 6)
                ] = 0
        self.edge_count = self.unsaturated_count = 0
        for i in range(self.n):
            self.degree[i] = 0
            self.unsaturated_nodes[i] = self.unsaturated_index[i] = i
            if self.max_degree[i] > 0:
                self._swap_unsaturated(i, self.unsaturated_count)
                self.unsaturated_count += 1

    @inline
    def _attach_half_edge(self, half_edge: int, i: int, j: int) -> None:
        degree = self.degree[i]
        if degree == self.row_capacity[i]:
            self._grow_row(i)
        index = self.row_start[i] + degree
        self.neighbour_pool[index], self.end_pool[index] = j, half_edge
        self.half_edge_node[half_edge], self.position[half_edge] = i, degree
        self.degree[i] = degree + 1
        self._flip_bit(i, j)
        if degree + 1 == self.max_degree[i]:
            self.unsaturated_count -= 1
            self._swap_unsaturated(i, self.unsaturated_count)

    @inline
    def _detach_half_edge(self, half_edge: int, i: int, j: int) -> None:
        start, degree, position = self.row_start[i], self.degree[i] - 1, self.position[half_edge]
        moved = self.end_pool[start + degree]
        self.neighbour_pool[start + position] = self.neighbour_pool[start + degree]
        self.end_pool[start + position], self.position[moved] = moved, position
        self.degree[i] = degree
        self._flip_bit(i, j)
        if degree + 1 == self.max_degree[i]:
            self._swap_unsaturated(i, self.unsaturated_count)
            self.unsaturated_count += 1

    @inline
    def _flip_bit(self, i: int, j: int) -> None:
        if self.row_words:
            self.matrix[i * self.row_words + (j >> 6)] ^= 1 << (j & 63)

    @inline
    def _swap_unsaturated(self, i: int, index: int) -> None:
        other, old_index = self.unsaturated_nodes[index], self.unsaturated_index[i]
        self.unsaturated_nodes[old_index], self.unsaturated_index[other] = other, old_index
        self.unsaturated_nodes[index], self.unsaturated_index[i] = i, index

    @kernel
    def _grow_row(self, i: int) -> None:
        """Move a full row to the end of the pool, with twice the capacity."""
        capacity = min(2 * self.row_capacity[i], self.max_degree[i])
        if self.pool_used + capacity + LANES > len(self.neighbour_pool):
            self._repack_pool(capacity)
        if capacity > HUB_DEGREE and not self.row_words and self.n <= self.max_matrix_nodes:
            self._build_matrix()
        for index in range(self.degree[i]):
            self.neighbour_pool[self.pool_used + index] = self.neighbour_pool[self.row_start[i] + index]
            self.end_pool[self.pool_used + index] = self.end_pool[self.row_start[i] + index]
        self.row_start[i], self.row_capacity[i] = self.pool_used, capacity
        self.pool_used += capacity

    @kernel
    def _load_edges(self, edges: Int32Table) -> None:
        self.clear()
        for edge in range(len(edges)):
            self.add(edges[edge, 0], edges[edge, 1])

    @interpreted
    def _grow_edges(self) -> None:
        limits.EDGES.check(self.edge_count + 1)
        extra = 2 * min(self.edge_count, limits.EDGES.maximum - self.edge_count)
        self.half_edge_node, self.position = (
            np.pad(self.half_edge_node, (0, extra)),
            np.pad(self.position, (0, extra)),
        )

    @interpreted
    def _repack_pool(self, extra_capacity: int) -> None:
        """Close the gaps between rows, in a new pool of twice the size in use."""
        start = (np.cumsum(self.row_capacity) - self.row_capacity).astype(np.int32)
        self.pool_used = int(start[-1] + self.row_capacity[-1])
        size = 2 * self.pool_used + extra_capacity + LANES
        limits.EDGES.check(size // 40)  # keeps indices into the pool within 32 bits
        neighbours, half_edges = np.zeros(size, np.int32), np.zeros(size, np.int32)
        filled = np.arange(self.row_capacity.max(), dtype=np.int32)
        for degree in np.unique(self.degree):
            nodes = np.flatnonzero(self.degree == degree)[:, None]
            old, new = self.row_start[nodes] + filled[:degree], start[nodes] + filled[:degree]
            neighbours[new], half_edges[new] = self.neighbour_pool[old], self.end_pool[old]
        self.row_start, self.neighbour_pool, self.end_pool = start, neighbours, half_edges

    @interpreted
    def _build_matrix(self) -> None:
        self.row_words = BLOCK * -(-self.n // (64 * BLOCK))
        padded = np.zeros(self.n * self.row_words + 8, np.int64)
        self.matrix = padded[-padded.ctypes.data % 64 // 8 :]  # a row of 512 nodes is one cache line
        for i in np.flatnonzero(self.degree):
            row = self.neighbour_pool[self.row_start[i] :][: self.degree[i]].astype(np.int64)
            np.bitwise_or.at(self.matrix, i * self.row_words + (row >> 6), 1 << (row & 63))

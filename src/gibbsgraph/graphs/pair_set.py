"""Sets of node pairs that are too large to list, with membership tests and uniform draws."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gibbsgraph.compiled.arrays import Floats, Int32s, Int32Table, Int64s
from gibbsgraph.compiled.jit import inline, kernel
from gibbsgraph.compiled.random import Random
from gibbsgraph.compiled.structs import Struct
from gibbsgraph.graphs.immutable import Immutable


def encode_pairs(pairs: ArrayLike, n: int) -> Int64s:
    """Return the sorted, distinct codes i · `n` + j, with i ≤ j, of unordered `pairs`."""
    i, j = np.reshape(pairs, (-1, 2)).astype(np.int64).T
    codes = np.sort(np.minimum(i, j) * n + np.maximum(i, j))
    return codes[np.diff(codes, prepend=-1) != 0]


def decode_pairs(codes: Int64s, n: int) -> Int32Table:
    """Return the rows (i, j) of the codes from `encode_pairs`."""
    return np.column_stack(np.divmod(codes, n)).astype(np.int32)


class PairSet(Immutable):
    """The pairs of some *blocks*, less a list of exceptions; or, if there is no block, only the listed pairs.

    A block is all the pairs between two classes of nodes, or within one.

    Args:
        node_class: The class of each node, from 0.
        has_block: A symmetric Boolean matrix, by class.
        included: If given, the set is limited to these pairs.
        excluded: Pairs that the set does not contain.
    """

    n: int
    node_class: Int32s
    has_block: NDArray[np.bool_]
    listed_codes: Int64s
    count: int

    def __init__(
        self,
        node_class: ArrayLike,
        has_block: ArrayLike,
        included: ArrayLike | None = None,
        excluded: ArrayLike = (),
    ) -> None:
        node_class, has_block = np.array(node_class, np.int32), np.array(has_block, bool)
        n, sizes = len(node_class), np.bincount(node_class, minlength=len(has_block))
        count = int(sizes @ has_block @ sizes - sizes @ has_block.diagonal()) // 2
        self._set_attributes(
            n=n, node_class=node_class, has_block=has_block, listed_codes=encode_pairs((), n)
        )
        self._set_attributes(count=count)
        exceptions = self._select_members(encode_pairs(excluded, n))
        if included is None and 2 * len(exceptions) <= count:
            self._set_attributes(listed_codes=exceptions, count=count - len(exceptions))
        else:  # most draws from the blocks would miss
            candidates = encode_pairs(self.list_pairs() if included is None else included, n)
            codes = np.setdiff1d(self._select_members(candidates), exceptions, assume_unique=True)
            self._set_attributes(has_block=np.zeros_like(has_block), listed_codes=codes, count=len(codes))

    def _select_members(self, codes: Int64s) -> Int64s:
        return codes[self.contains(*np.divmod(codes, self.n))]

    def contains(self, i: ArrayLike, j: ArrayLike) -> NDArray[np.bool_]:
        """Return whether the set contains the pairs of `i` and `j`, which are broadcast."""
        low, high = np.minimum(i, j).astype(np.int64), np.maximum(i, j)
        is_member = self.has_block[self.node_class[low], self.node_class[high]] & (low != high)
        if not len(self.listed_codes):
            return is_member
        codes = low * self.n + high
        return is_member ^ (
            self.listed_codes.take(self.listed_codes.searchsorted(codes), mode="clip") == codes
        )

    def list_pairs(self) -> Int32Table:
        """Return all pairs as rows (i, j) with i < j, in lexicographic order."""
        if not self.has_block.any():
            return decode_pairs(self.listed_codes, self.n)
        blocks = []
        for index, row in enumerate(self.has_block):
            i, j = np.flatnonzero(self.node_class == index)[:, None], np.flatnonzero(row[self.node_class])
            blocks.append((i * self.n + j)[i < j])
        codes = np.setdiff1d(np.concatenate(blocks), self.listed_codes, assume_unique=True)
        return decode_pairs(np.sort(codes), self.n)


class PairSampler(Struct):
    """A `PairSet` for compiled code. `draw_pair` gives each pair with probability 1 / `draw_count`."""

    n: int
    is_two_mode: bool  # the parity of a node's class is its mode
    is_directed: bool  # the graph is a double cover
    cover_size: int  # N, if the set is all arcs on N nodes; it spares the look-ups. Otherwise 0
    is_restricted: bool  # otherwise the set has every pair, and the arrays are empty
    draw_count: float

    class_count: int
    node_class: Int32s
    has_block: Int32s  # by class · class_count + class
    class_members: Int32s  # the nodes, sorted by class
    class_start: Int64s
    blocks: Int32Table  # the two classes of each
    cumulative_counts: Floats  # by block

    listed_pairs: Int32Table  # rows (i, j) with i < j, sorted
    row_start: Int64s  # by node i: its first row in `listed_pairs`

    def __init__(self, pairs: PairSet, kind: str = "undirected") -> None:
        self.is_two_mode, self.is_directed = kind != "undirected", kind == "directed"
        self.n = n = pairs.n
        self.is_restricted, self.draw_count = self.is_two_mode or pairs.count < n * (n - 1) // 2, n * n / 2
        if not self.is_restricted:
            return
        self.cover_size = n // 2 if self.is_directed and pairs.count == n // 2 * (n // 2 - 1) else 0
        sizes = np.bincount(pairs.node_class, minlength=len(pairs.has_block))
        self.class_count, self.node_class = len(sizes), pairs.node_class.copy()
        self.has_block = pairs.has_block.ravel().astype(np.int32)
        self.class_members = np.argsort(pairs.node_class, kind="stable").astype(np.int32)
        self.class_start = np.cumsum([0, *sizes])
        self.blocks = np.argwhere(np.triu(pairs.has_block * np.outer(sizes, sizes))).astype(np.int32)
        first, second = self.blocks.T
        self.cumulative_counts = np.cumsum(sizes[first] * sizes[second] / (1 + (first == second)))
        self.listed_pairs = decode_pairs(pairs.listed_codes, n)
        self.row_start = np.searchsorted(self.listed_pairs[:, 0], np.arange(n + 1))
        self.draw_count = self.cumulative_counts[-1] if len(self.blocks) else max(pairs.count, 1)

    @inline
    def contains(self, i: int, j: int) -> bool:
        """Return whether the set contains the pair of the distinct nodes `i` and `j`."""
        return not self.is_restricted or self._look_up_pair(min(i, j), max(i, j))

    @inline
    def get_mode(self, node: int) -> int:
        """Return 0 or 1, if the graph `is_two_mode`."""
        return int(node >= self.cover_size) if self.cover_size else self.node_class[node] & 1

    @kernel
    def _look_up_pair(self, i: int, j: int) -> bool:
        if self.cover_size:
            return i < self.cover_size <= j and j - i != self.cover_size
        is_in_block = self.has_block[self.node_class[i] * self.class_count + self.node_class[j]] != 0
        low, high = self.row_start[i], self.row_start[i + 1]
        while low < high:
            middle = (low + high) >> 1
            if self.listed_pairs[middle, 1] == j:
                return not is_in_block
            low, high = (middle + 1, high) if self.listed_pairs[middle, 1] < j else (low, middle)
        return is_in_block

    @inline
    def draw_pair(self, random: Random) -> tuple[int, int]:
        """Draw a pair of the set; or two equal nodes, which the caller must treat as a rejection."""
        if self.is_restricted:
            return self._draw_restricted_pair(random)
        return random.draw_integer(self.n), random.draw_integer(self.n)

    @kernel
    def _draw_restricted_pair(self, random: Random) -> tuple[int, int]:
        low, high = 0, len(self.blocks) - 1
        if high < 0:
            if not len(self.listed_pairs):
                return 0, 0
            index = random.draw_integer(len(self.listed_pairs))
            return np.int64(self.listed_pairs[index, 0]), np.int64(self.listed_pairs[index, 1])  # type: ignore[return-value]
        position = random.draw_uniform() * self.draw_count if high else 0.0
        while low < high:
            middle = (low + high) >> 1
            low, high = (middle + 1, high) if self.cumulative_counts[middle] < position else (low, middle)
        i, j = self._draw_member(random, self.blocks[low, 0]), self._draw_member(random, self.blocks[low, 1])
        return i, j if self._look_up_pair(min(i, j), max(i, j)) else i

    @inline
    def _draw_member(self, random: Random, node_class: int) -> int:
        start = self.class_start[node_class]
        return self.class_members[start + random.draw_integer(self.class_start[node_class + 1] - start)]

"""The bins of a table of cluster weights: one for each composition and edge count."""

from typing import NamedTuple

import numpy as np

from gibbsgraph import limits
from gibbsgraph.compiled.arrays import Int32Table, Int64s

SPARE_CYCLES = 4
ADD_EDGE, REMOVE_EDGE, FIRST_LEAF_MOVE = 0, 1, 2  # then, for each species, adding and removing a leaf


class SizeLimits(NamedTuple):
    """Which clusters a table holds: all of up to `max_dense_size` nodes, and sparse ones up to `max_size`."""

    max_size: int
    max_dense_size: int
    cycles_per_node: float = 0.0  # in a sparse cluster, beyond SPARE_CYCLES

    def compute_max_cycles(self, sizes: np.ndarray) -> np.ndarray:
        """Return the most independent cycles at each of `sizes`, or −1 beyond `max_size`."""
        sparse_cycles = SPARE_CYCLES + (self.cycles_per_node * sizes).astype(np.int64)
        return np.select(
            [sizes <= self.max_dense_size, sizes <= self.max_size], [sizes**2, sparse_cycles], -1
        )


class BinLayout:
    """Enumerates the bins in order of size. A composition is the node count of each species.

    `capacities` and `max_degrees` give the largest count in a cluster and the degree bound, by species.
    """

    def __init__(self, size_limits: SizeLimits, capacities: Int64s, max_degrees: Int64s) -> None:
        self.size_limits, self.max_degrees = size_limits, max_degrees
        self.capacities = np.minimum(capacities, size_limits.max_size)
        self.pool_starts = np.cumsum(self.capacities) - self.capacities
        compositions = list_compositions(self.capacities, size_limits.max_size)
        sizes = compositions.sum(axis=1)
        max_edges = (compositions * np.minimum(max_degrees, sizes[:, None] - 1)).sum(axis=1) // 2
        max_edges = np.minimum(max_edges, sizes - 1 + size_limits.compute_max_cycles(sizes))
        bin_counts = max_edges - sizes + 2
        self.compositions, self._bin_counts = compositions[bin_counts > 0], bin_counts[bin_counts > 0]
        self.bin_count = int(self._bin_counts.sum())
        limits.CLUSTER_BINS.check(self.bin_count)
        self.first_bins = np.cumsum(self._bin_counts) - self._bin_counts
        self._indices = {tuple(row): index for index, row in enumerate(self.compositions.tolist())}
        self.bin_compositions = np.repeat(np.arange(len(self.compositions)), self._bin_counts)
        self.bin_sizes = self.compositions.sum(axis=1)[self.bin_compositions]
        self.bin_cycles = np.arange(self.bin_count) - self.first_bins[self.bin_compositions]
        self.bin_edges = self.bin_sizes - 1 + self.bin_cycles

    def build_neighbours(self) -> Int32Table:
        """Return the bin that each move leads to, by (bin, move), or −1 if it is not in the layout."""
        steps: list[tuple[int | Int64s, int]] = [(0, 1), (0, -1)]
        steps += [(sign * unit, 0) for unit in np.eye(len(self.capacities), dtype=int) for sign in (1, -1)]
        columns = []
        for composition_step, cycle_step in steps:
            rows = (self.compositions + composition_step).tolist()
            targets = np.array([self._indices.get(tuple(row), -1) for row in rows])[self.bin_compositions]
            cycles = self.bin_cycles + cycle_step
            exists = (targets >= 0) & (cycles >= 0) & (cycles < self._bin_counts[targets])
            columns.append(np.where(exists, self.first_bins[targets] + cycles, -1))
        return np.column_stack(columns).astype(np.int32)

    def list_pool_slots(self, composition: Int64s) -> Int64s:
        """Return the nodes of the pool on which a cluster of `composition` is stored."""
        return np.concatenate(
            [start + np.arange(k) for start, k in zip(self.pool_starts, composition, strict=True)]
        )


def list_compositions(capacities: Int64s, max_size: int) -> np.ndarray:
    """Return the compositions of 1 to `max_size` nodes within `capacities`, in order of size."""
    rows = np.zeros((1, 0), np.int64)
    for capacity in capacities:
        counts = np.tile(np.arange(capacity + 1), len(rows))
        rows = np.column_stack([np.repeat(rows, capacity + 1, axis=0), counts])
        rows = rows[rows.sum(axis=1) <= max_size]
        limits.CLUSTER_COMPOSITIONS.check(len(rows) - 1)
    return rows[np.argsort(rows.sum(axis=1), kind="stable")][1:]

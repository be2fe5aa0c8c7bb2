"""The bins whose weights are exact: those of small clusters, of small trees and of cliques."""

import math
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from scipy.special import gammaln

from gibbsgraph.compiled.arrays import Floats, Int64s
from gibbsgraph.equilibrium.clusters.layout import BinLayout
from gibbsgraph.equilibrium.clusters.records import ENUMERATED, ClusterRecords

MAX_ENUMERATED_GRAPHS = 40_000  # labelled graphs of one size, over all compositions
MAX_TREE_SIZE = 14  # of one species. There are 3,159 unlabelled trees of this size


def enumerate_clusters(layout: BinLayout) -> tuple[ClusterRecords, Floats]:
    """Return every cluster of the exact bins, and the log of its multiplicity.

    The multiplicity is the number of labelled graphs that a record stands for, over Π (count of a species)!.
    Only labellings whose degrees do not rise within a species are listed.
    """
    composition_counts = np.bincount(layout.compositions.sum(axis=1))
    parts = []
    for composition, first_bin in zip(layout.compositions, layout.first_bins, strict=True):
        size = int(composition.sum())
        if size > layout.size_limits.max_dense_size:
            break
        species = np.repeat(np.arange(len(composition)), composition)
        pairs = np.column_stack(np.triu_indices(size, 1))
        slots = layout.list_pool_slots(composition).astype(np.int32)
        if math.log(composition_counts[size]) + len(pairs) * math.log(2) <= math.log(MAX_ENUMERATED_GRAPHS):
            has_edge, degrees = _list_connected_graphs(size)
        else:
            if len(composition) == 1 and size <= MAX_TREE_SIZE:
                parts.append(_enumerate_trees(size, layout.max_degrees[0], first_bin))
            has_edge, degrees = np.ones((1, len(pairs)), bool), np.full((1, size), size - 1)
        keys = species * size - degrees
        is_listed = (np.diff(keys) >= 0).all(axis=1) & (degrees <= layout.max_degrees[species]).all(axis=1)
        has_edge, keys = has_edge[is_listed], keys[is_listed]
        tie_counts = (keys[:, :, None] == keys[:, None, :]).sum(axis=2)
        log_multiplicities = -(gammaln(tie_counts + 1) / tie_counts).sum(axis=1)
        edge_counts = has_edge.sum(axis=1)
        ends = slots[pairs[np.nonzero(has_edge)[1]]]
        bins = first_bin + edge_counts - (size - 1)
        parts.append(
            (ClusterRecords(bins, np.full(len(bins), ENUMERATED), edge_counts, ends), log_multiplicities)
        )
    return ClusterRecords.concatenate([part[0] for part in parts]), np.concatenate(
        [part[1] for part in parts]
    )


@cache
def _list_connected_graphs(size: int) -> tuple[np.ndarray, Int64s]:
    """Return which pairs are edges, and the degrees, in each connected labelled graph."""
    first, second = np.triu_indices(size, 1)
    has_edge = (np.arange(1 << len(first))[:, None] >> np.arange(len(first)) & 1).astype(bool)
    adjacency = np.zeros((len(has_edge), size, size), bool)
    adjacency[:, first, second] = adjacency[:, second, first] = has_edge
    is_reached = np.tile(np.arange(size) == 0, (len(has_edge), 1))
    for _ in range(size - 1):
        is_reached |= (adjacency & is_reached[:, None, :]).any(axis=2)
    is_connected = is_reached.all(axis=1)
    return has_edge[is_connected], adjacency[is_connected].sum(axis=2)


@cache
def _enumerate_trees(size: int, max_degree: int, bin_index: int) -> tuple[ClusterRecords, Floats]:
    """Return the trees of `size` nodes, each rooted at a centroid, and the log of 1 / (automorphisms)."""
    trees = list(_generate_rooted_trees(size, size // 2))
    parents = np.array([parents for parents, _ in trees], np.int32)
    ends = np.stack([parents, np.broadcast_to(np.arange(1, size, dtype=np.int32), parents.shape)], axis=-1)
    is_allowed = (ends[..., None] == np.arange(size)).sum(axis=(1, 2)).max(axis=1) <= max_degree
    # A tree with two centroids is listed from each. It has a branch of half its nodes.
    branch_starts = [[node for node, parent in enumerate(row) if parent == 0] for row in parents.tolist()]
    has_two_centroids = [2 * np.diff([*starts, size - 1]).max() == size for starts in branch_starts]
    log_multiplicities = -np.log([automorphisms for _, automorphisms in trees]) - math.log(2) * np.array(
        has_two_centroids
    )
    count = int(is_allowed.sum())
    bins, walks, edge_counts = (np.full(count, value) for value in (bin_index, ENUMERATED, size - 1))
    records = ClusterRecords(bins, walks, edge_counts, ends[is_allowed].reshape(-1, 2))
    return records, log_multiplicities[is_allowed]


def _generate_rooted_trees(size: int, max_branch_size: int) -> Iterator[tuple[tuple[int, ...], int]]:
    """Yield the parents of the nodes 1 to `size` − 1, in preorder, and the number of automorphisms."""
    branches = [
        tree for k in range(1, min(max_branch_size, size - 1) + 1) for tree in _generate_rooted_trees(k, k)
    ]

    def extend_tree(parents: tuple[int, ...], automorphisms: int, last: int, repeats: int) -> Iterator[Any]:
        """Attach further branches to the root, in the order of `branches`, from the index `last` on."""
        root = len(parents) + 1
        if root == size:
            yield parents, automorphisms
        for index in range(last, len(branches)):
            branch, branch_automorphisms = branches[index]
            if root + len(branch) >= size:
                break
            count = repeats + 1 if index == last else 1
            extended = (*parents, 0, *(root + parent for parent in branch))
            yield from extend_tree(extended, automorphisms * branch_automorphisms * count, index, count)

    return extend_tree((), 1, 0, 0)

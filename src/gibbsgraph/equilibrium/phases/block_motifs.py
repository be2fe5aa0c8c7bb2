"""Block motifs: cliques, complete multipartite graphs and hubs, at every size that the bounds allow.

A family grows one node at a time, so one pass over its edges gives the log weight at every size. Beyond the
sizes that are cheap to evaluate, each term is extrapolated: a count of subgraphs is a polynomial in the size.
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from gibbsgraph.compiled.arrays import Floats, FloatTable, Int64s
from gibbsgraph.equilibrium.phases.motif import Motif, MotifScorer, compute_barriers, order_by_growth
from gibbsgraph.equilibrium.phases.node_pools import NodePools

MAX_POLYNOMIAL_ORDER = 8
MAX_BUILT_EDGES = 5_000_000
MAX_BUILD_WORK = 2e9
MAX_LISTED_SIZE = 24  # every smaller member of a family is listed, to fill the nodes that copies leave over
MIXED = -1  # in place of a pool index: nodes of all pools, in proportion


class BlockFamily(NamedTuple):
    """Blocks that are joined completely or not at all, as `pattern` says. A 1 on its diagonal is a clique.

    The first `hub_count` nodes are block 0. Later nodes go to the other blocks in turn.
    """

    pattern: np.ndarray
    hub_count: int = 0

    @property
    def period(self) -> int:
        return len(self.pattern) - (self.hub_count > 0)

    def assign_blocks(self, size: int) -> Int64s:
        positions = np.arange(size) - self.hub_count
        return np.where(positions < 0, 0, positions % self.period + (self.hub_count > 0))

    def build_edges(self, size: int) -> np.ndarray:
        blocks, parts = self.assign_blocks(size), []
        for a, b in np.argwhere(np.triu(self.pattern)):
            first, second = np.flatnonzero(blocks == a), np.flatnonzero(blocks == b)
            pairs = np.column_stack([np.repeat(first, len(second)), np.tile(second, len(first))])
            parts.append(pairs[pairs[:, 0] < pairs[:, 1]] if a == b else pairs)
        return order_by_growth(np.concatenate(parts))


def _join_blocks(block_count: int) -> np.ndarray:
    return 1 - np.eye(block_count, dtype=int)


_SPLIT = np.array([[1, 1], [1, 0]])
BASIC_FAMILIES = [
    BlockFamily(np.ones((1, 1), int)),
    BlockFamily(_join_blocks(2)),
    BlockFamily(_SPLIT, 1),
    BlockFamily(np.roll(np.eye(5, dtype=int), 1, 0) + np.roll(np.eye(5, dtype=int), -1, 0)),  # a 5-cycle
]
FURTHER_FAMILIES = [
    *(BlockFamily(_join_blocks(block_count)) for block_count in (3, 4, 5, 6)),
    *(BlockFamily(_SPLIT, hub_count) for hub_count in (2, 3, 4, 8)),
    *(BlockFamily(_join_blocks(2), hub_count) for hub_count in (2, 3, 4, 6, 8, 12)),
    BlockFamily(_SPLIT),
]


class FamilyScores(NamedTuple):
    motifs: list[Motif]
    edge_log_weights: FloatTable  # of each term, per edge, at the evaluated sizes


def score_block_families(
    families: list[BlockFamily], pools: NodePools, scorer: MotifScorer, max_edges: float, work: float
) -> Iterator[FamilyScores]:
    """Score each family on each assignment of pools to its blocks, with at most `work` evaluations each."""
    for family in families:
        for block_pools in _list_pool_assignments(family, len(pools.pools)):
            if scores := _score_family(family, block_pools, pools, scorer, max_edges, work):
                yield scores


def _list_pool_assignments(family: BlockFamily, pool_count: int) -> Iterator[tuple[int, ...]]:
    block_count = len(family.pattern)
    yield from ((pool,) * block_count for pool in range(pool_count))
    if pool_count > 1:
        yield (MIXED,) * block_count
        if block_count == 1:
            yield from itertools.combinations(range(pool_count), 2)  # one clique of two pools
        elif family.hub_count or family.pattern[0, 0]:
            yield from itertools.permutations(range(pool_count), 2)
            yield from ((pool, MIXED) for pool in range(pool_count))
        else:
            yield from itertools.combinations(range(pool_count), block_count)


def _assign_pools(blocks: Int64s, block_pools: tuple[int, ...], pools: NodePools) -> Int64s:
    """Return the pool of each position, up to the first position whose pool is used up."""
    sizes = pools.sizes
    if len(block_pools) == 2 and not blocks.any():
        sizes, block_pools = sizes * np.isin(np.arange(len(sizes)), block_pools), (MIXED,)
    pool_indices = np.array(block_pools)[blocks]
    if (is_mixed := pool_indices == MIXED).any():
        sizes = np.maximum(sizes - pools.count_nodes(pool_indices[~is_mixed]), 0)
        fractions = np.concatenate([(np.arange(size) + 0.5) / size for size in sizes])
        interleaved = np.repeat(np.arange(len(sizes)), sizes)[np.argsort(fractions, kind="stable")]
        length = np.searchsorted(np.cumsum(is_mixed), len(interleaved), "right")
        pool_indices, is_mixed = pool_indices[:length], is_mixed[:length]
        pool_indices[is_mixed] = interleaved[: is_mixed.sum()]
    stops = [np.flatnonzero(pool_indices == index)[size:][:1] for index, size in enumerate(pools.sizes)]
    return pool_indices[: np.concatenate([*stops, [len(pool_indices)]]).min()]


def _score_family(
    family: BlockFamily,
    block_pools: tuple[int, ...],
    pools: NodePools,
    scorer: MotifScorer,
    max_edges: float,
    work: float,
) -> FamilyScores | None:
    pattern = family.pattern
    max_size = min(pools.sizes.sum(), 3 * (pools.degree_bounds.max() + 1))
    pool_indices = _assign_pools(family.assign_blocks(max_size), block_pools, pools)
    nodes, blocks = pools.assign_nodes(pool_indices)[0], family.assign_blocks(len(pool_indices))

    # Row r of these arrays describes the member with r + 1 nodes.
    is_in_block = blocks[:, None] == np.arange(len(pattern))
    block_sizes = np.cumsum(is_in_block, axis=0)
    degrees = block_sizes @ pattern - np.diag(pattern)
    edge_counts = (block_sizes * degrees).sum(axis=1) // 2
    bounds = np.minimum.accumulate(np.where(is_in_block, pools.degree_bounds[nodes, None], len(nodes)))
    size_count = int(np.logical_and.accumulate((degrees <= bounds).all(1) & (edge_counts <= max_edges)).sum())
    first = int(np.searchsorted(edge_counts, 1))
    if size_count <= first:
        return None

    def estimate_work(row: int) -> float:
        degree = degrees[row].max() if not family.hub_count else math.sqrt(degrees[row].prod())
        return scorer.estimate_work(edge_counts[row], degree)

    evaluated_count = size_count
    while evaluated_count > first + 4 and estimate_work(evaluated_count - 1) > work:
        evaluated_count = int(0.85 * evaluated_count)
    edges = family.build_edges(evaluated_count)
    term_path = scorer.trace_log_weights(nodes[edges])
    rows = np.arange(first, evaluated_count)
    term_log_weights = term_path[edge_counts[rows] - 1]
    log_weights, barriers = np.zeros(size_count), np.full(size_count, np.inf)
    last_gains = np.zeros(size_count)
    last_gains[rows] = np.diff(term_path.sum(axis=1), prepend=0)[edge_counts[rows] - 1]
    log_weights[rows] = term_log_weights.sum(axis=1)
    barriers[rows] = compute_barriers(term_path.sum(axis=1))[edge_counts[rows] - 1]
    log_weights[evaluated_count:] = _extrapolate_log_weights(
        term_log_weights, edge_counts[first:size_count], family.period, scorer.is_dyadic
    )

    log_automorphisms = gammaln(block_sizes[:size_count] + 1).sum(axis=1)
    scores = (log_weights - log_automorphisms)[first:]
    sizes, counts = np.arange(first, size_count) + 1, edge_counts[first:size_count]
    copies = np.minimum(len(pool_indices) // sizes, np.inf) if max_size == pools.sizes.sum() else 1
    rankings = scores / sizes, scores / counts, scores * copies, scores + counts
    best_rows = {first + int(ranking.argmax()) for ranking in rankings}
    motifs = []
    for row in sorted(best_rows | set(range(first, min(evaluated_count, MAX_LISTED_SIZE)))):
        count, member_edges = int(edge_counts[row]), None
        if row < evaluated_count:
            member_edges = edges[:count]
        elif log_weights[row] + count < 0:  # no thermal motion could make up for its weight
            continue
        elif count <= MAX_BUILT_EDGES and estimate_work(row) <= MAX_BUILD_WORK:
            member_edges = family.build_edges(row + 1)
        values = log_weights[row], log_automorphisms[row], barriers[row], last_gains[row]
        motifs.append(Motif(pool_indices[: row + 1], member_edges, count, *map(float, values)))
    return FamilyScores(motifs, term_log_weights / edge_counts[rows, None])


def _extrapolate_log_weights(
    term_log_weights: FloatTable, edge_counts: Int64s, period: int, is_dyadic: np.ndarray
) -> Floats:
    """Continue the rows of `term_log_weights` to all of `edge_counts`, and add the terms up.

    A term that is no polynomial continues in proportion to the edges or linearly, whichever is lower.
    """
    last = len(term_log_weights) - 1
    periods, total = np.arange(1, len(edge_counts) - last) / period, np.zeros(len(edge_counts) - last - 1)
    if not len(total):
        return total
    for values, is_proportional in zip(term_log_weights[::-period].T, is_dyadic, strict=True):
        proportional = values[0] * edge_counts[last + 1 :] / edge_counts[last]
        if is_proportional or len(values) < 2:
            total += proportional
            continue
        differences, polynomial, basis = values[: MAX_POLYNOMIAL_ORDER + 3], 0 * periods, 1 + 0 * periods
        for order in range(len(differences) - 2):  # Newton's backward differences
            polynomial, basis = polynomial + differences[0] * basis, basis * (periods + order) / (order + 1)
            differences = -np.diff(differences)
            if np.abs(differences).max() <= 1e-10 * np.abs(values).max():
                total += polynomial
                break
        else:
            total += np.minimum(proportional, values[0] + (values[0] - values[1]) * periods)
    return total

"""Cages, rings and fibrils, which are not blocks: motifs found by annealing small graphs."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gibbsgraph.compiled.arrays import Int64s
from gibbsgraph.equilibrium.phases.motif import Motif, MotifScorer, compute_barriers, order_by_growth
from gibbsgraph.equilibrium.phases.node_pools import NodePools
from gibbsgraph.equilibrium.phases.orbit_annealing import OrbitAnnealer
from gibbsgraph.parallel import get_cancellation_token

MAX_ASYMMETRIC_SIZE = 16
MAX_SYMMETRIC_SIZE = 36
MAX_STRANDS = 5
MEAN_DEGREES = (2, 2.5, 3, 3, 3.5, 4, 4, 5, 5, 6, 7, 8)
FIBRIL_PERIOD, MAX_FIBRIL_SHIFT = 9, 2  # a ring this long has the local structure of an endless fibril
MIN_FIBRIL_PERIOD = 2 * MAX_FIBRIL_SHIFT + 1
STEPS_PER_ORBIT = 25
RUN_OVERHEAD = 1000  # the work of preparing one run
CONFIRMATIONS, MAX_OVERTIME = 3, 3  # the work is multiplied until the best graph has been found this often
KEPT_GRAPHS, KEPT_FIBRILS = 8, 2
FIBRIL_TOLERANCE = 0.3  # relative to the best score


class Layout(NamedTuple):
    """The positions of one annealing run."""

    pool_indices: Int64s
    period: int
    max_shift: int

    @property
    def is_fibril(self) -> bool:
        return self.period == FIBRIL_PERIOD and self.max_shift == MAX_FIBRIL_SHIFT


class AnnealedGraph(NamedTuple):
    score: float  # per node, or per edge if edges are the scarcer resource
    layout: Layout
    edges: np.ndarray


def find_annealed_motifs(
    annealer: OrbitAnnealer,
    pools: NodePools,
    scorer: MotifScorer,
    max_edges: float,
    is_saturated: bool,
    work: float,
    rng: np.random.Generator,
) -> list[Motif]:
    """Anneal graphs of random sizes, symmetries and densities, for `work` change evaluations or more."""
    graphs: dict[tuple[object, ...], AnnealedGraph] = {}
    log_pool_sizes, state, cancellation = np.log(pools.sizes) - 1, annealer.state, get_cancellation_token()
    spent_work, best_score, best_count = 0.0, -math.inf, 0
    while (
        spent_work < work * (1 if best_count >= CONFIRMATIONS else MAX_OVERTIME)
        and not cancellation.requested
    ):
        layout = _draw_layout(pools, rng)
        size, initial_count = len(layout.pool_indices), state.evaluation_count
        spent_work += RUN_OVERHEAD
        if (pools.count_nodes(layout.pool_indices) > pools.sizes).any():
            continue
        nodes = pools.assign_nodes(layout.pool_indices)[0]
        bounds = np.minimum(pools.degree_bounds[nodes], size - 1)
        max_degree = bounds.mean()
        degree = (
            max_degree if is_saturated else min(max_degree, MEAN_DEGREES[rng.integers(len(MEAN_DEGREES))])
        )
        orbit_count = size * size / 2 / layout.period
        edges, log_weight = annealer.anneal_graph(
            nodes,
            bounds,
            layout.period,
            layout.max_shift,
            edge_count=int(degree * size / 2),
            steps=int(STEPS_PER_ORBIT * orbit_count) + 50,
        )
        spent_work += (state.evaluation_count - initial_count) * math.sqrt(scorer.estimate_work(1, 4))
        if 0 < len(edges) <= max_edges:
            pool_indices = layout.pool_indices[np.unique(edges)]
            total = log_weight + annealer.edge_field * len(edges) + log_pool_sizes[pool_indices].sum()
            score = round(total / max(len(pool_indices), len(edges) * pools.sizes.sum() / max_edges), 6)
            best_count = 1 if score > best_score else best_count + (score == best_score)
            best_score = max(best_score, score)
            key = score, len(pool_indices), layout.is_fibril
            graphs.setdefault(key, AnnealedGraph(score, layout, edges))
    ranked = sorted(graphs.values(), key=lambda graph: (-graph.score, len(graph.edges)))
    shapes = [(graph.layout.pool_indices, graph.edges) for graph in ranked[:KEPT_GRAPHS]]
    for fibril in [graph for graph in ranked if _is_competitive_fibril(graph, best_score)][:KEPT_FIBRILS]:
        shapes += _resize_fibril(fibril, pools)
    components = {
        (pool_indices.tobytes(), edges.tobytes()): (pool_indices, edges)
        for shape in shapes
        for pool_indices, edges in _split_components(*shape)
    }
    motifs = (_score_motif(*component, pools, scorer) for component in components.values())
    return [motif for motif in motifs if motif]


def _draw_layout(pools: NodePools, rng: np.random.Generator) -> Layout:
    node_count, family = int(pools.sizes.sum()), rng.integers(8)
    max_shift, has_hub = MAX_SYMMETRIC_SIZE, False
    if family == 0 or node_count < 6:
        period, strand_count = 1, rng.integers(2, min(node_count, MAX_ASYMMETRIC_SIZE) + 1)
    elif family == 1:
        period, strand_count, max_shift = FIBRIL_PERIOD, rng.integers(1, MAX_STRANDS), MAX_FIBRIL_SHIFT
    else:
        strand_count, has_hub = rng.integers(1, MAX_STRANDS + 1), family == 2
        max_period = min(node_count, MAX_SYMMETRIC_SIZE) // strand_count
        period = 2 + int(max(max_period - 1, 1) * rng.random() ** 1.5)
    strand_pools = rng.integers(len(pools.pools), size=1 if rng.integers(2) else strand_count)
    pool_indices = np.repeat(np.resize(strand_pools, strand_count), period)
    return Layout(
        np.append(pool_indices, rng.integers(len(pools.pools), size=int(has_hub))), period, max_shift
    )


def _is_competitive_fibril(graph: AnnealedGraph, best_score: float) -> bool:
    """Return True for a fibril layout with a good score, whose components wind around the ring."""
    if not graph.layout.is_fibril or graph.score < best_score - FIBRIL_TOLERANCE * (1 + abs(best_score)):
        return False
    components = _split_components(graph.layout.pool_indices, graph.edges)
    return max(len(pool_indices) for pool_indices, _ in components) >= FIBRIL_PERIOD


def _resize_fibril(fibril: AnnealedGraph, pools: NodePools) -> Iterator[tuple[Int64s, np.ndarray]]:
    """Yield rings of the same layers: short ones, and those that use up the nodes."""
    strands, layers = np.divmod(fibril.edges, FIBRIL_PERIOD)
    shifts = (layers[:, 1] - layers[:, 0] + MAX_FIBRIL_SHIFT) % FIBRIL_PERIOD - MAX_FIBRIL_SHIFT
    orbits = np.column_stack([strands, shifts])
    strand_pools = fibril.layout.pool_indices[::FIBRIL_PERIOD]
    counts = pools.count_nodes(strand_pools[np.unique(strands)])
    max_period = int((pools.sizes[counts > 0] // counts[counts > 0]).min())
    short_periods = range(MIN_FIBRIL_PERIOD, min(max_period, 2 * FIBRIL_PERIOD) + 1)
    for period in sorted({*short_periods, max_period}):
        first, second, shift = np.unique(orbits, axis=0).T[:, :, None]
        layer = np.arange(period)
        edges = np.stack([first * period + layer, second * period + (layer + shift) % period], axis=-1)
        yield np.repeat(strand_pools, period), np.unique(np.sort(edges.reshape(-1, 2)), axis=0)


def _split_components(pool_indices: Int64s, edges: np.ndarray) -> Iterator[tuple[Int64s, np.ndarray]]:
    """Yield each component with edges, with its positions in breadth-first order."""
    neighbours: dict[int, list[int]] = {}
    for first, second in edges.tolist():
        neighbours.setdefault(first, []).append(second)
        neighbours.setdefault(second, []).append(first)
    while neighbours:
        members = [next(iter(neighbours))]
        new_positions = np.full(len(pool_indices), -1)
        new_positions[members[0]] = 0
        for member in members:
            for neighbour in neighbours.pop(member):
                if new_positions[neighbour] < 0:
                    new_positions[neighbour] = len(members)
                    members.append(neighbour)
        new_edges = new_positions[edges]
        yield pool_indices[members], order_by_growth(new_edges[new_edges[:, 0] >= 0])


def _score_motif(
    pool_indices: Int64s, edges: np.ndarray, pools: NodePools, scorer: MotifScorer
) -> Motif | None:
    nodes = pools.assign_nodes(pool_indices)[0]
    if (np.bincount(edges.ravel()) > pools.degree_bounds[nodes]).any():
        return None
    path = scorer.trace_log_weights(nodes[edges]).sum(axis=1)
    barrier = float(compute_barriers(path)[-1])
    return Motif(
        pool_indices,
        edges,
        len(edges),
        float(path[-1]),
        math.log(2 * len(nodes)),
        barrier,
        float(np.diff(path, prepend=0)[-1]),
    )

"""Random regular graphs, which stand for disordered phases that are denser than the one next to no edges.

Their entropy grows with the degree, so they can dominate where every ordered graph of that degree is light.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy.special import entr

from gibbsgraph.compiled.arrays import Int64s
from gibbsgraph.equilibrium.phases.block_motifs import MAX_BUILT_EDGES
from gibbsgraph.equilibrium.phases.motif import Motif, MotifScorer
from gibbsgraph.equilibrium.phases.node_pools import NodePools

MAX_DEGREE = 32
MAX_EVALUATED_NODES = 200  # the log weight of a larger graph is taken to be proportional to its size
MIN_BARRIER_PER_NODE = 0.25  # between two degrees that count as separate phases


def find_regular_motifs(pools: NodePools, scorer: MotifScorer, work: float) -> Iterator[Motif]:
    """Yield a graph on all nodes, and on each pool, if its degree lies beyond a barrier in ln Z."""
    all_indices = np.repeat(np.arange(len(pools.pools)), pools.sizes)
    subsets = [all_indices[all_indices == index] for index in range(len(pools.pools))]
    for pool_indices in subsets + [all_indices] * (len(subsets) > 1):
        if motif := _find_regular_motif(pool_indices[: len(pool_indices) // 2 * 2], pools, scorer, work):
            yield motif


def _find_regular_motif(
    pool_indices: Int64s, pools: NodePools, scorer: MotifScorer, work: float
) -> Motif | None:
    size, nodes = len(pool_indices), pools.assign_nodes(pool_indices)[0]
    evaluated_count = min(size, MAX_EVALUATED_NODES)
    degree_bound = int(pools.degree_bounds[nodes].min(initial=size - 1))
    max_degree = min(degree_bound, MAX_DEGREE, evaluated_count // 2)
    while max_degree > 2 and scorer.estimate_work(evaluated_count * max_degree / 2, max_degree) > work:
        max_degree -= 1
    if max_degree < 2:
        return None
    evaluated_nodes = nodes[np.arange(evaluated_count) * size // evaluated_count]
    path = scorer.trace_log_weights(evaluated_nodes[_build_matchings(evaluated_count, max_degree)]).sum(1)
    log_weights = np.append(0, path)[:: evaluated_count // 2] * size / evaluated_count  # by degree
    log_counts = np.array([_estimate_log_graph_count(size, degree) for degree in range(max_degree + 1)])
    log_z = log_weights + log_counts
    barriers = np.array([_compute_barrier(log_z[: degree + 1]) for degree in range(max_degree + 1)])
    degree = int(np.where(barriers > MIN_BARRIER_PER_NODE * size, log_z, -np.inf).argmax())
    edge_count = size * degree // 2
    # If ln Z still rises at `max_degree`, the phase is denser, and block motifs lead to it.
    if not degree or degree == max_degree < degree_bound or edge_count > MAX_BUILT_EDGES:
        return None
    log_automorphisms = math.lgamma(size + 1) - log_counts[degree]
    last_gain = np.diff(path)[evaluated_count * degree // 2 - 2]
    values = log_weights[degree], log_automorphisms, barriers[degree], last_gain
    return Motif(pool_indices, _build_matchings(size, degree), edge_count, *map(float, values))


def _compute_barrier(log_z: np.ndarray) -> float:
    """Return the depth of the deepest minimum between the last entry of `log_z` and an earlier one."""
    return float((np.minimum(np.maximum.accumulate(log_z), log_z[-1]) - log_z).max())


def _estimate_log_graph_count(size: int, degree: int) -> float:
    """Return ln of the number of labelled regular graphs, by the formula of McKay and Wormald."""
    density = degree / (size - 1)
    pair_entropy = float(entr(density) + entr(1 - density))
    return size * math.log(math.comb(size - 1, degree)) - math.comb(size, 2) * pair_entropy


def _build_matchings(size: int, count: int) -> np.ndarray:
    """Return `count` disjoint perfect matchings of an even `size`: random rounds of a round robin."""
    rng, modulus = np.random.default_rng(0), size - 1
    centres, offsets = rng.choice(modulus, count, replace=False)[:, None], np.arange(size // 2)
    first, second = (centres + offsets) % modulus, np.where(offsets, (centres - offsets) % modulus, modulus)
    return rng.permutation(size)[np.column_stack([first.ravel(), second.ravel()])]

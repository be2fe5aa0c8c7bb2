"""Cones: one hub joined to every node of a rim. They are wheels, or windmills such as friendship graphs."""

import math
from collections.abc import Iterator

import numpy as np

from gibbsgraph.equilibrium.phases.motif import Motif, MotifScorer, compute_barriers, order_by_growth
from gibbsgraph.equilibrium.phases.node_pools import NodePools

CLIQUE_SIZES = (2, 3, 4)  # in the rims of windmills
MIN_RIM_SIZE = 8  # annealing finds smaller cones


def find_cone_motifs(pools: NodePools, scorer: MotifScorer, max_edges: float, work: float) -> Iterator[Motif]:
    """Yield the largest cone of each kind on a hub of each pool, within `work` change evaluations each."""
    for hub_pool, pool in enumerate(pools.pools):
        rim_pools = np.repeat(
            np.arange(len(pools.pools)), pools.sizes - pools.count_nodes(np.array([hub_pool]))
        )
        pool_indices = np.append(hub_pool, rim_pools)[: pools.degree_bounds[pool[0]] + 1]
        nodes = pools.assign_nodes(pool_indices)[0]
        for clique_size in (None, *CLIQUE_SIZES):
            rim_degree = clique_size or 3
            edges_per_node = (rim_degree + 1) / 2
            fitting_count = np.logical_and.accumulate(pools.degree_bounds[nodes[1:]] >= rim_degree).sum()
            rim_size = int(min(fitting_count, max_edges / edges_per_node))
            while scorer.estimate_work(rim_size * edges_per_node, math.sqrt(rim_size * rim_degree)) > work:
                rim_size = int(0.85 * rim_size)
            rim_size -= rim_size % (clique_size or 1)
            if rim_size >= MIN_RIM_SIZE:
                edges, log_automorphisms = _build_cone(rim_size, clique_size)
                path = scorer.trace_log_weights(nodes[edges]).sum(axis=1)
                values = path[-1], log_automorphisms, compute_barriers(path)[-1], path[-1] - path[-2]
                yield Motif(pool_indices[: rim_size + 1], edges, len(edges), *map(float, values))


def _build_cone(rim_size: int, clique_size: int | None) -> tuple[np.ndarray, float]:
    """Return the edges and ln of the automorphism count. The rim is a cycle if `clique_size` is None."""
    rim = np.arange(1, rim_size + 1)
    if clique_size is None:
        rim_edges, log_automorphisms = np.column_stack([rim, np.roll(rim, 1)]), math.log(2 * rim_size)
    else:
        cliques = rim.reshape(-1, clique_size)
        rim_edges = cliques[:, np.column_stack(np.triu_indices(clique_size, 1))].reshape(-1, 2)
        log_automorphisms = math.lgamma(len(cliques) + 1) + len(cliques) * math.lgamma(clique_size + 1)
    return order_by_growth(np.concatenate([np.column_stack([0 * rim, rim]), rim_edges])), log_automorphisms

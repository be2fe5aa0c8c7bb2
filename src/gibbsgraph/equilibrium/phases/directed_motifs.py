"""Complete digraphs and transitive tournaments, as motifs of the double cover.

Other motifs take senders and receivers independently. Here positions 2k and 2k + 1 are one directed node.
"""

import math
from collections.abc import Iterator

import numpy as np

from gibbsgraph.equilibrium.phases.motif import Motif, MotifScorer, compute_barriers, order_by_growth
from gibbsgraph.equilibrium.phases.node_pools import NodePools


def pair_senders_with_receivers(pools: NodePools) -> NodePools:
    """Return one pool in which each sender, in the order of `pools`, is followed by its receiver."""
    nodes, node_count = np.concatenate(pools.pools), len(pools.degree_bounds) // 2
    senders = nodes[nodes < node_count]
    return NodePools([np.column_stack([senders, senders + node_count]).ravel()], pools.degree_bounds, False)


def find_directed_motifs(
    pools: NodePools, scorer: MotifScorer, max_edges: float, work: float
) -> Iterator[Motif]:
    """Yield both families at each size that the bounds and `work` allow. `pools` has paired nodes."""
    nodes = pools.pools[0]
    bounds = np.minimum.accumulate(pools.degree_bounds[nodes])[1::2]
    max_size = int(np.sum(bounds >= np.arange(len(bounds))))
    while scorer.estimate_work(max_size**2, max_size) > work:
        max_size = int(0.85 * max_size)
    if max_size < 2:
        return
    tournament = np.column_stack(np.triu_indices(max_size, 1))
    for is_complete in False, True:
        arcs = np.concatenate([tournament, tournament[:, ::-1]]) if is_complete else tournament
        edges = 2 * order_by_growth(arcs) + [0, 1]
        path = scorer.trace_log_weights(nodes[edges]).sum(axis=1)
        barriers, gains = compute_barriers(path), np.diff(path, prepend=0)
        for size in range(2, max_size + 1):
            if (count := math.comb(size, 2) * (1 + is_complete)) > max_edges:
                break
            # `TilingPlanner` counts a free choice for each position, but a sender fixes its receiver.
            log_automorphisms = size * (math.log(2 * len(nodes)) - 1) + is_complete * math.lgamma(size + 1)
            values = path[count - 1], log_automorphisms, barriers[count - 1], gains[count - 1]
            yield Motif(np.zeros(2 * size, np.int64), edges[:count], count, *map(float, values))

"""Pools of like nodes, from which motifs take their nodes. A node's index never matters."""

from typing import NamedTuple

import numpy as np

from gibbsgraph.compiled.arrays import Int64s
from gibbsgraph.equilibrium.phases.motif import MotifScorer

MAX_POOLS = 6
AFFINITY_EVALUATIONS = 400_000  # in ordering the nodes; it orders all of up to 900 nodes
AFFINITY_DECAY = 0.9  # of the influence of earlier nodes in the order


class NodePools(NamedTuple):
    """A partition of the nodes. Motifs take nodes from the front of each pool."""

    pools: list[Int64s]
    degree_bounds: Int64s  # by node
    is_exchangeable: bool  # whether the nodes of each pool are alike in the model

    @property
    def sizes(self) -> Int64s:
        return np.array([len(pool) for pool in self.pools])

    def count_nodes(self, pool_indices: Int64s) -> Int64s:
        """Return how many nodes of each pool these positions need."""
        return np.bincount(pool_indices, minlength=len(self.pools))

    def assign_nodes(self, pool_indices: Int64s, offsets: Int64s | None = None, copies: int = 1) -> Int64s:
        """Return the node by (copy, position), after the first `offsets` nodes of each pool."""
        nodes = np.zeros((copies, len(pool_indices)), np.int64)
        for index, count in enumerate(self.count_nodes(pool_indices).tolist()):
            if count:
                start = 0 if offsets is None else offsets[index]
                members = self.pools[index][start : start + copies * count]
                nodes[:, pool_indices == index] = members.reshape(copies, count)
        return nodes


def build_node_pools(
    node_classes: Int64s, degree_bounds: Int64s, scorer: MotifScorer, rng: np.random.Generator
) -> list[NodePools]:
    """Return the classes as pools if they are few. Otherwise return single pools with like nodes adjacent."""
    nodes = rng.permutation(np.flatnonzero(degree_bounds > 0))
    sizes = np.bincount(node_classes)
    class_rank = rng.permutation(len(sizes))[node_classes[nodes]]
    nodes = nodes[np.lexsort((class_rank, -sizes[node_classes[nodes]], -degree_bounds[nodes]))]
    boundaries = np.flatnonzero(np.diff(node_classes[nodes])) + 1
    if len(boundaries) < MAX_POOLS:
        return [NodePools(np.split(nodes, boundaries), degree_bounds, True)]
    orders = nodes, _order_by_affinity(nodes, scorer, rng)
    return [NodePools([order], degree_bounds, False) for order in orders]


def _order_by_affinity(nodes: Int64s, scorer: MotifScorer, rng: np.random.Generator) -> Int64s:
    """Order the nodes greedily, each with the heaviest single edges to those just before it."""
    evaluated_count = max(2, AFFINITY_EVALUATIONS // len(nodes))
    best_affinities = np.full(len(nodes), -np.inf)
    for index in rng.permutation(len(nodes))[: max(1, evaluated_count // 4)]:
        is_other = np.arange(len(nodes)) != index
        affinities = scorer.compute_affinities(nodes[index], nodes[is_other])
        best_affinities[is_other] = np.maximum(best_affinities[is_other], affinities)
    order: list[int] = []
    remaining, scores = nodes, 1e-9 * best_affinities
    while len(remaining) and len(order) < 2 * evaluated_count:
        best = scores.argmax()
        order.append(remaining[best])
        remaining, scores = np.delete(remaining, best), np.delete(scores, best)
        scores = AFFINITY_DECAY * scores + scorer.compute_affinities(order[-1], remaining)
    return np.concatenate([order, remaining[np.argsort(-scores, kind="stable")]]).astype(np.int64)

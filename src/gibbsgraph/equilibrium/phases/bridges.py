"""Moves that connect the phases that were found."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np

from gibbsgraph.compiled.arrays import Int64s
from gibbsgraph.equilibrium.phases.node_pools import MAX_POOLS
from gibbsgraph.equilibrium.phases.search import SearchResult
from gibbsgraph.equilibrium.phases.tiling import MAX_BIRTH_SIZE
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.graphs.symmetry import hash_components
from gibbsgraph.mcmc.mixture import MoveFactory
from gibbsgraph.mcmc.moves.motif_exchange import MAX_POSITIONS, MotifExchange
from gibbsgraph.mcmc.moves.relabel import Relabel, RelabelEqualDegrees
from gibbsgraph.mcmc.moves.twin import Twin
from gibbsgraph.models.model import Model

MAX_BIRTH_MOVES = 4


def build_motif_moves(model: Model, search: SearchResult) -> list[MoveFactory]:
    """Return moves that rearrange ordered graphs, and moves that build the best motifs."""
    moves: list[MoveFactory] = [RelabelEqualDegrees if model.conserve == "degrees" else Relabel]
    if not (model.conserve or all(candidate.motif.is_clique for candidate in search.candidates)):
        moves.append(Twin)
    small = [
        candidate for candidate in search.candidates if len(candidate.motif.pool_indices) <= MAX_BIRTH_SIZE
    ]
    for _, motif, pools, _ in [] if model.conserve else small[:MAX_BIRTH_MOVES]:
        assert motif.edges is not None
        edges = motif.edges[
            model.sample_space.is_free(*pools.assign_nodes(motif.pool_indices)[0][motif.edges.T])
        ]
        node_pools = np.full(model.n, -1)
        for index, pool in enumerate(pools.pools):
            node_pools[pool] = index
        moves.append(partial(MotifExchange, edges[:0], edges, motif.pool_indices, node_pools))
    return moves


def build_exchange_moves(model: Model, graphs: Sequence[Graph], node_classes: Int64s) -> list[MoveFactory]:
    """Return moves that turn the components in which `graphs[0]` differs from each other graph into those."""
    if node_classes.max() >= MAX_POOLS:
        node_classes = model.graph.degrees if model.conserve == "degrees" else np.zeros_like(node_classes)
    first, *others = [(graph, *hash_components(graph, node_classes)) for graph in graphs]
    moves: list[MoveFactory] = []
    for other in others:
        source, pools = _extract_surplus(*first, other[2], node_classes)
        target, _ = _extract_surplus(*other, first[2], node_classes)
        if 0 < len(pools) <= MAX_POSITIONS:
            moves.append(partial(MotifExchange, source, target, pools, node_classes))
    return moves


def _extract_surplus(
    graph: Graph, components: np.ndarray, hashes: np.ndarray, other_hashes: np.ndarray, node_classes: Int64s
) -> tuple[np.ndarray, Int64s]:
    """Return the components that the other graph lacks: edges by position, and the sorted classes."""
    available, is_surplus = Counter(other_hashes.tolist()), np.zeros(len(hashes), bool)
    for index, value in enumerate(hashes.tolist()):
        available[value] -= 1
        is_surplus[index] = available[value] < 0
    nodes = np.flatnonzero(is_surplus[components])
    nodes = nodes[np.argsort(node_classes[nodes], kind="stable")]
    positions = np.full(graph.n, -1)
    positions[nodes] = np.arange(len(nodes))
    edges = positions[graph.edges]
    return edges[edges[:, 0] >= 0], node_classes[nodes]

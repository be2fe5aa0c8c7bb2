"""The number of distinct labellings of a graph, from one path of individualisation and refinement.

The orbit of a node lies within its cell of a refined colouring. So the product of the cell sizes along one
path bounds the number of automorphisms from above, with no backtracking. It is exact if each cell is an
orbit, as in cliques, blocks, cages and rings.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from gibbsgraph.compiled.arrays import Words
from gibbsgraph.graphs.graph import Graph

MAX_TWIN_ROUNDS = 4
MAX_REFINEMENT_ROUNDS = 12
MAX_INDIVIDUALISATIONS = 40  # after these, every permutation within a cell counts as an automorphism


class Symmetry(NamedTuple):
    log_labelling_count: float  # of the graphs that permutations within the node classes make
    certificate: int  # a hash of the graph up to those permutations
    description_length: float  # ln of the number of unlabelled graphs that are no more complex


def compute_symmetry(graph: Graph, node_classes: np.ndarray) -> Symmetry:
    """Count the labellings of `graph`. `node_classes` gives each node a number from 0.

    >>> square = Graph(4, [(0, 1), (1, 2), (2, 3), (0, 3)])
    >>> round(np.exp(compute_symmetry(square, np.zeros(4, int)).log_labelling_count))
    3
    """
    colours, edges, log_automorphisms = _mix_bits(node_classes.astype(np.uint64)), graph.edges, 0.0
    multiplicities = np.ones(graph.n)
    for _ in range(MAX_TWIN_ROUNDS):
        previous_count = len(colours)
        for is_closed in (False, True):
            colours, edges, kept, counts = _merge_twins(colours, edges, is_closed)
            multiplicities = multiplicities[kept] * counts
            log_automorphisms += _sum_log_factorials(counts)
        if len(colours) == previous_count:
            break
    log_remaining, components, certificates = _individualise_components(colours, edges)
    _, distinct, copies = np.unique(certificates, return_index=True, return_counts=True)
    log_automorphisms += log_remaining + _sum_log_factorials(copies)
    log_count = _sum_log_factorials(np.bincount(node_classes)) - log_automorphisms
    # Describe each distinct component without its twins, then the numbers of twins and of copies.
    lengths = _count_shapes(components, edges) + np.bincount(components, np.log(multiplicities))
    length = float((lengths[distinct] + np.log(copies) + 1).sum())
    return Symmetry(max(log_count, 0.0), int(_mix_bits(certificates).sum()), length)


def _count_shapes(components: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Return for each component roughly ln of the number of unlabelled graphs with degrees like its own."""
    degrees = np.bincount(edges.ravel(), minlength=len(components))
    sizes, edge_counts = np.bincount(components), np.bincount(components, degrees) / 2
    pairs = sizes * (sizes - 1) / 2
    subsets = gammaln(pairs + 1) - gammaln(edge_counts + 1) - gammaln(pairs - edge_counts + 1)
    pairings = gammaln(2 * edge_counts + 1) - gammaln(edge_counts + 1) - edge_counts * np.log(2)
    pairings -= np.bincount(components, gammaln(degrees + 1))
    _, members, counts = np.unique(components * len(degrees) + degrees, return_index=True, return_counts=True)
    pairings += np.bincount(components[members], np.log1p(counts) - gammaln(counts + 1))
    return np.maximum(np.minimum(subsets - gammaln(sizes + 1), pairings), 0)


def permute_within_classes(graph: Graph, node_classes: np.ndarray, rng: np.random.Generator) -> Graph:
    """Return a random labelling of `graph`."""
    images = np.empty(graph.n, np.int64)
    images[np.argsort(node_classes, kind="stable")] = np.lexsort((rng.random(graph.n), node_classes))
    return graph.with_edges(images[graph.edges])


def hash_components(graph: Graph, node_classes: np.ndarray) -> tuple[np.ndarray, Words]:
    """Return the component of each node, and for each component a hash that isomorphic ones usually share."""
    return _individualise_components(_mix_bits(node_classes.astype(np.uint64)), graph.edges)[1:]


def _merge_twins(
    colours: Words, edges: np.ndarray, is_closed: bool
) -> tuple[Words, np.ndarray, np.ndarray, np.ndarray]:
    """Keep one of each set of nodes with equal colours and equal open or closed neighbourhoods."""
    node_hashes = _mix_bits(~np.arange(len(colours), dtype=np.uint64))  # unlike the hash of any class
    keys = colours + _sum_by_neighbour(node_hashes, edges) + node_hashes * np.uint64(is_closed)
    _, kept, counts = np.unique(keys, return_index=True, return_counts=True)
    new_index = np.full(len(colours), -1)
    new_index[kept] = np.arange(len(kept))
    edges = new_index[edges]
    colours = _mix_bits(colours[kept] + counts.astype(np.uint64))
    return colours, edges[(edges >= 0).all(axis=1)], kept, counts


def _individualise_components(colours: Words, edges: np.ndarray) -> tuple[float, np.ndarray, Words]:
    """Return ln of the bound on automorphisms within components, each node's component, and hashes."""
    from scipy.sparse import csgraph, csr_array

    node_count = len(colours)
    matrix = csr_array((np.ones(len(edges)), tuple(edges.T.astype(np.int32))), (node_count, node_count))
    component_count, components = csgraph.connected_components(matrix, directed=False)
    component_hashes, log_bound = _mix_bits(components.astype(np.uint64)), 0.0
    for stage in range(MAX_INDIVIDUALISATIONS + 1):
        cell_count = 0
        for _ in range(MAX_REFINEMENT_ROUNDS):
            colours = _mix_bits(colours + _sum_by_neighbour(_mix_bits(colours), edges))
            _, members, sizes = np.unique(colours ^ component_hashes, return_index=True, return_counts=True)
            if len(sizes) == cell_count:
                break
            cell_count = len(sizes)
        members, sizes = members[sizes > 1], sizes[sizes > 1]
        if not len(sizes) or stage == MAX_INDIVIDUALISATIONS:
            break
        order = np.lexsort((colours[members], sizes))
        smallest = order[np.unique(components[members[order]], return_index=True)[1]]  # in each component
        log_bound += float(np.log(sizes[smallest]).sum())
        distances = csgraph.dijkstra(matrix, False, members[smallest], unweighted=True, min_only=True)
        colours = colours + np.where(np.isfinite(distances), distances + 1, 0).astype(np.uint64)
    certificates = np.zeros(component_count, np.uint64)
    np.add.at(certificates, components, _mix_bits(colours))
    return log_bound + _sum_log_factorials(sizes), components, certificates


def _sum_by_neighbour(values: Words, edges: np.ndarray) -> Words:
    sums = np.zeros_like(values)
    np.add.at(sums, edges.ravel(), values[edges[:, ::-1].ravel()])
    return sums


def _mix_bits(values: Words) -> Words:
    """The SplitMix64 finaliser."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        values = (values ^ (values >> np.uint64(shift))) * np.uint64(factor)
    return values ^ (values >> np.uint64(31))


def _sum_log_factorials(counts: np.ndarray) -> float:
    return float(gammaln(counts + 1).sum())

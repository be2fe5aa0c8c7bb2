"""Validation of the arguments that restrict which pairs of a model may change."""

import numbers
from collections.abc import Iterator, Mapping, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gibbsgraph import limits
from gibbsgraph.compiled.arrays import Int32Table, Int64s
from gibbsgraph.errors import InputError, validate_choice
from gibbsgraph.graphs.alignment import align_graph, find_labels, format_labels
from gibbsgraph.graphs.graph import Graph

PAIR_LISTS = "fixed", "forbidden", "free"


class NodeIndices(np.ndarray):
    """A view that marks an array as node indices, even where its integers are also labels."""


def validate_pairs(name: str, pairs: Any, graph: Graph) -> Int32Table:
    """Return distinct, sorted rows of node indices, from pairs of labels or indices, or from a graph.

    Integers in an array are indices, as in `Graph.edges`. Elsewhere they are labels, if those are integers.
    An array that gives other pairs when read as labels is refused, unless it is a `NodeIndices`.
    """
    is_array = isinstance(pairs, np.ndarray)
    is_matrix = is_array and graph.n > 2 and pairs.shape == (graph.n, graph.n)
    if is_matrix or not (is_array or isinstance(pairs, list | tuple | Set | Iterator)):
        return align_graph(pairs, graph, name).edges.astype(np.int32)
    try:
        array = np.array(pairs if is_array else list(pairs))
    except ValueError:
        array = np.array([None])
    if not array.size:
        return np.zeros((0, 2), np.int32)
    if array.shape[1:] != (2,):
        raise InputError(f"{name} must list pairs of nodes, such as [(0, 1), (1, 2)], or be a graph.")
    has_integer_labels = not isinstance(graph.labels, range) and all(
        isinstance(label, numbers.Integral) for label in graph.labels
    )
    if array.dtype.kind not in "iuf" or (has_integer_labels and not is_array):
        array = _find_all(graph.labels, array, f"{name} has the unknown node")
    elif has_integer_labels and not isinstance(pairs, NodeIndices):
        _check_unambiguous_indices(name, array, graph)
    try:
        return graph.with_edges(np.unique(array if graph.directed else np.sort(array), axis=0)).edges.astype(
            np.int32
        )
    except InputError as error:
        raise error.add_prefix(f"{name}: ") from None


def _check_unambiguous_indices(name: str, array: NDArray[Any], graph: Graph) -> None:
    indices = find_labels(graph.labels, array.ravel().tolist())
    if (indices >= 0).all() and (indices != array.ravel()).any():
        raise InputError(
            f"{name} is an array whose integers are node labels, and as node indices mean other nodes.",
            "Pass array.tolist() for labels, or graph.with_edges(array) for indices.",
        )


def transfer_pairs(name: str, pairs: Int32Table, source: Graph, destination: Graph) -> NodeIndices:
    """Return the indices in `destination` of pairs of nodes of `source`."""
    labels = np.fromiter(source.labels, object)[pairs]
    return _find_all(destination.labels, labels, f"The new nodes lack, for {name}, the node").view(
        NodeIndices
    )


def resolve_blocks(blocks: Any, graph: Graph) -> tuple[dict[str, Any], Int64s, NDArray[np.bool_]]:
    """Return `blocks` as plain data, each node's level, and whether each pair of levels is listed."""
    example = "{'species': [('A', 'A'), ('A', 'B')]}"
    if not isinstance(blocks, Mapping) or len(blocks) != 1:
        raise InputError(f"blocks must map one node attribute to pairs of its levels, as in {example}.")
    ((attribute, level_pairs),) = blocks.items()
    values = graph.attributes[validate_choice("node attribute", attribute, graph.attributes)]
    levels, node_level = np.unique(values, return_inverse=True)
    limits.MIXED_SPECIES.check(len(levels))
    level_pairs = np.array(level_pairs, object)
    if level_pairs.shape[1:] != (2,):
        raise InputError(f"blocks must list pairs of levels of {attribute!r}, as in {example}.")
    indices = _find_all(levels.tolist(), level_pairs, f"In blocks, no node has the {attribute}")
    is_listed = np.zeros((len(levels), len(levels)), bool)
    is_listed[*indices.T] = True
    return {attribute: tuple(map(tuple, levels[np.argwhere(is_listed)].tolist()))}, node_level, is_listed


def _find_all(labels: Any, queries: NDArray[Any], message: str) -> Int64s:
    indices = find_labels(labels, queries.ravel().tolist()).reshape(queries.shape)
    if (indices < 0).any():
        raise InputError(f"{message} {format_labels(queries[indices < 0])}. Use {format_labels(labels)}.")
    return indices

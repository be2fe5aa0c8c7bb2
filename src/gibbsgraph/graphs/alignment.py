"""Alignment by label of values for each node, pair, species or statistic, and of graphs.

pandas objects and mappings have labels, and are reordered. Lists and arrays have none, and keep their order.
"""

from __future__ import annotations

import sys
import unicodedata
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from gibbsgraph.errors import Argument, InputError

if TYPE_CHECKING:
    from gibbsgraph.graphs.graph import Graph

Labels = Sequence[Hashable]
MAX_LISTED_LABELS = 5


def is_pandas(value: Any, class_name: str) -> bool:
    """Return whether `value` is an instance of a pandas class, without importing pandas."""
    return isinstance(value, getattr(sys.modules.get("pandas"), class_name, ()))


def has_labels(values: Any) -> bool:
    """Return whether `values` is a Series, a DataFrame or a mapping."""
    return isinstance(values, Mapping) or is_pandas(values, "Series") or is_pandas(values, "DataFrame")


def format_labels(labels: Labels | NDArray[Any]) -> str:
    """Return the first few labels as text for an error message."""
    items = [label.item() if isinstance(label, np.generic) else label for label in labels[:MAX_LISTED_LABELS]]
    remainder = len(labels) - len(items)
    return ", ".join(repr(item)[:60] for item in items) + (f" and {remainder:,} more" if remainder else "")


def find_labels(labels: Labels, queries: Labels) -> NDArray[np.int64]:
    """Return the index in `labels` of each query, or −1.

    Files store labels as text, so labels are compared as text if that matches more of them: 7 matches "7".
    """
    indices = _look_up(labels, queries)
    if (indices < 0).any():
        label_texts, query_texts = (list(map(_normalize_text, side)) for side in (labels, queries))
        text_indices = _look_up(label_texts, query_texts)
        is_injective = len(set(label_texts)) == len(labels) and len(set(query_texts)) == len(set(queries))
        if is_injective and (text_indices < 0).sum() < (indices < 0).sum():
            return text_indices
    return indices


def match_labels(
    labels: Labels,
    expected: Labels,
    name: str,
    kind: str = "node",
    *,
    partial: bool = False,
    advice: tuple[Any, ...] = (),
) -> NDArray[np.int64]:
    """Return the index in `labels` of each expected label.

    Args:
        labels: The labels of the user's input.
        expected: The labels that it must have, in the order of the result.
        name: The input, as the subject of an error message.
        kind: What a label identifies, such as "node", "species" or "statistic".
        partial: Whether an expected label may be absent. Its index is then −1.
        advice: The advice of the `InputError` and its arguments, in place of the default.

    Raises:
        InputError: If a label is repeated, unknown or absent.
    """
    if len(set(labels)) < len(labels):
        repeated = [label for label, count in Counter(labels).items() if count > 1]
        raise InputError(f"{name} repeats the {kind} {format_labels(repeated)}. List each {kind} once.")
    indices = find_labels(labels, expected)
    absent = [] if partial else [expected[index] for index in np.flatnonzero(indices < 0).tolist()]
    unknown = [labels[k] for k in np.flatnonzero(~np.isin(np.arange(len(labels)), indices)).tolist()]
    if absent or unknown:
        causes = [f"lacks the {kind} {format_labels(absent)}"] * bool(absent)
        causes += [f"has the unknown {kind} {format_labels(unknown)}"] * bool(unknown)
        reason = f"{name} {', and '.join(causes)}."
        if advice:
            raise InputError(reason, *advice)
        raise InputError(f"{reason} Label it with {format_labels(expected)}, or pass an array in that order.")
    return indices


def align_values(values: Any, labels: Labels, name: str, kind: str = "node", *, fill: Any = None) -> Any:
    """Return one value for each label, in the order of `labels`.

    Args:
        values: A Series, a mapping, or a DataFrame with one row for each label. Anything else is returned
            unchanged. The default index of pandas, 0 to n − 1, is an order and not a set of labels,
            unless `labels` are those integers.
        labels: The labels of the nodes, species or statistics.
        name: The input, as the subject of an error message.
        kind: What a label identifies.
        fill: The value for an absent label. With None, an absent label is an error.

    Raises:
        InputError: If the labels do not match.
    """
    if not has_labels(values):
        return values
    if isinstance(values, Mapping):
        indices = match_labels(list(values), labels, name, kind, partial=fill is not None)
        items = [*values.values(), fill]
        return [items[index] for index in indices]
    indices = _match_axis(values.index, labels, name, kind, partial=fill is not None)
    array = values.to_numpy()
    if (indices < 0).any():
        array = np.concatenate([array, np.full((1, *array.shape[1:]), fill)])
    return array[indices]


def align_pair_values(values: Any, labels: Labels, name: str, kind: str = "node") -> Any:
    """Return a DataFrame as a matrix with rows and columns in the order of `labels`.

    Anything else is returned unchanged. The arguments are those of `align_values`.
    """
    if not is_pandas(values, "DataFrame"):
        return values
    # An axis with the default index follows the other axis, as after read_csv of a matrix with only a header.
    axes = [axis for axis in values.axes if not is_default_index(axis)] or [values.index]
    if len(axes) == 1 and values.shape[0] != values.shape[1]:
        return values.to_numpy()
    if len(axes) == 1 and set(axes[0]) == set(range(len(values))):
        axes = values.axes
    rows, columns = (_match_axis(axis, labels, name, kind) for axis in (axes[0], axes[-1]))
    return values.to_numpy()[np.ix_(rows, columns)]


def align_graph(source: Any, reference: Graph, name: str, *, exchangeable: bool = False) -> Graph:
    """Return a graph with its nodes in the order of `reference`.

    A matrix without names keeps its order. So does a `Graph` without labels, unless the labels of
    `reference` are the integers 0 to n − 1. An edge list gains the isolated nodes that it omits.

    Args:
        source: Any form of graph.
        reference: The graph that gives the labels and their order.
        name: The input, as the subject of an error message.
        exchangeable: Whether the caller treats all nodes alike. The labels then need not match if either
            graph has only the numbers 0 to n − 1.

    Raises:
        InputError: If the two graphs do not have the same nodes.
    """
    from gibbsgraph.graphs.graph import as_graph  # graph.py imports this module

    graph = as_graph(source, allow_directed=True)
    if graph.directed != reference.directed:
        raise InputError(f"{name} is {graph.kind}, but a graph that is {reference.kind} is expected.")
    is_matrix = hasattr(source, "shape") and not has_labels(source)
    if graph.labels == reference.labels or (is_matrix and graph.n == reference.n):
        return graph
    indices = find_labels(reference.labels, graph.labels)
    is_subset = bool((indices >= 0).all())
    if graph.n != reference.n:
        if is_subset and not graph.has_all_nodes:
            return reference.with_edges(indices[graph.edges])
        name = f"{name} has {graph.n:,} nodes, but {reference.n:,} are expected: it"
    elif not is_subset:
        is_unlabelled = isinstance(graph.labels, range) and graph.has_all_nodes
        numbers = set(range(graph.n))
        if is_unlabelled or (exchangeable and numbers in (set(graph.labels), set(reference.labels))):
            return graph
    advice = (
        "Give both graphs the same labels. An edge list omits isolated nodes: read it with {}.",
        Argument("nodes"),
    )
    return graph.reorder_nodes(match_labels(graph.labels, reference.labels, name, advice=advice))


def align_frames(graphs: Sequence[Graph]) -> list[Graph]:
    """Return the graphs, with those that have the same labels in the same node order.

    Raises:
        InputError: If the graphs have different nodes, and seem to come from edge lists.
    """
    first_with_labels: dict[Any, Graph] = {}
    aligned: list[Graph] = []
    for index, graph in enumerate(graphs):
        if aligned and graph.labels == aligned[-1].labels:
            aligned.append(graph)
        else:
            first = first_with_labels.setdefault(frozenset(map(_normalize_text, graph.labels)), graph)
            aligned.append(align_graph(graph, first, f"Graph {index}"))
    if len(first_with_labels) > 1:
        _check_isolated_nodes(graphs, list(first_with_labels))
    return aligned


def _check_isolated_nodes(graphs: Sequence[Graph], label_sets: list[frozenset[str]]) -> None:
    """Reject an edge list that lacks a node of another frame.

    Another library does not record that it built a graph from edges. The evidence is then that the frames
    share labels, and that this one has no isolated node and does not number its nodes consecutively.
    """
    union = frozenset().union(*label_sets)
    is_overlapping, start = sum(map(len, label_sets)) > len(union), 0 if "0" in union else 1
    for index, graph in enumerate(graphs):
        is_from_edges = is_overlapping and graph.degrees.all() and not _counts_from(graph.labels, start)
        if graph.n < len(union) and (is_from_edges or not graph.has_all_nodes):
            absent = sorted(union.difference(map(_normalize_text, graph.labels)))
            raise InputError(
                f"Graph {index} lacks the node {format_labels(absent)}, which other graphs have. An edge "
                "list omits isolated nodes, and that biases every estimate.",
                "Read each frame with {}, or add its isolated nodes. If no node is omitted, pass "
                "Graph(g.n, g.edges, g.attributes) for each graph g.",
                Argument("nodes"),
            )


def _counts_from(labels: Labels, start: int) -> bool:
    return all(str(label) == str(number) for number, label in enumerate(labels, start))


def _match_axis(axis: Any, labels: Labels, name: str, kind: str, partial: bool = False) -> NDArray[np.int64]:
    if len(axis) == len(labels) and is_default_index(axis):
        indices = find_labels(range(len(axis)), labels)
        return indices if (indices >= 0).all() else np.arange(len(labels))
    return match_labels(axis.tolist(), labels, name, kind, partial=partial)


def is_default_index(axis: Any) -> bool:
    """Return whether a pandas axis is unnamed and holds 0 to n − 1."""
    return axis.name is None and axis.dtype.kind == "i" and np.array_equal(axis, np.arange(len(axis)))


def _look_up(labels: Labels, queries: Labels) -> NDArray[np.int64]:
    index_of = {label: index for index, label in enumerate(labels)}
    return np.array([index_of.get(query, -1) for query in queries], np.int64)


def _normalize_text(label: Hashable) -> str:
    return unicodedata.normalize("NFC", str(label))

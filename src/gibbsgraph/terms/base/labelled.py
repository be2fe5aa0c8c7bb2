"""Arguments of terms that carry labels: their stored form, and their alignment with a graph's nodes."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from gibbsgraph.graphs.alignment import align_pair_values, align_values, find_labels, is_pandas
from gibbsgraph.graphs.graph import Graph


def get_axes(values: Any) -> list[Any]:
    """Return the pandas index of each axis of a Series, a DataFrame or a mapping."""
    import pandas as pd

    return [pd.Index(list(values), tupleize_cols=False)] if isinstance(values, Mapping) else values.axes


def strip_labels(values: Any) -> Any:
    """Return the values of a Series, a DataFrame or a mapping, in their own order."""
    return list(values.values()) if isinstance(values, Mapping) else values.to_numpy()


def attach_labels(values: Any, axes: Sequence[Any]) -> Any:
    """Return `values` as a pandas object with one or two `axes`."""
    import pandas as pd

    return pd.Series(values, *axes) if np.ndim(values) == 1 else pd.DataFrame(values, *axes)


def describe_labelled(values: Any) -> dict[str, Any]:
    """Return a Series or DataFrame as plain data."""
    axes = [[_describe_label(label) for label in axis.tolist()] for axis in values.axes]
    return {"labelled_values": values.to_numpy().tolist(), "axes": axes}


def restore_labelled(description: dict[str, Any]) -> Any:
    """Invert `describe_labelled`."""
    axes = [get_axes(dict.fromkeys(map(_restore_label, axis)))[0] for axis in description["axes"]]
    return attach_labels(description["labelled_values"], axes)


def align_array_argument(values: Any, graph: Graph, name: str) -> Any:
    """Order a labelled array by the nodes of `graph`, unless it is a table of something other than nodes."""

    def is_node_axis(axis: Any) -> bool:
        if len(axis) == graph.n:
            return True
        is_default = np.array_equal(axis, np.arange(len(axis)))
        return not is_default and bool((find_labels(axis.tolist(), graph.labels) >= 0).all())

    if not is_node_axis(values.index):
        return values.to_numpy()
    if is_pandas(values, "DataFrame") and is_node_axis(values.columns):
        return align_pair_values(values, graph.labels, name)
    return align_values(values, graph.labels, name)


def _describe_label(label: Hashable) -> Any:
    if isinstance(label, tuple):
        return list(map(_describe_label, label))
    return label if isinstance(label, int | float | str) else str(label)


def _restore_label(label: Any) -> Hashable:
    return tuple(map(_restore_label, label)) if isinstance(label, list) else label

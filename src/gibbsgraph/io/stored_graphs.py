"""Graphs in results and in their files."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from gibbsgraph.graphs.cover import from_cover, to_cover
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.io.netcdf import translate_read_errors


class GraphList(Sequence[Graph]):
    """Many graphs on the nodes of one. Only their edges are held, and each becomes a `Graph` on demand.

    The `edge_lists` of directed graphs are those of their double covers.
    """

    def __init__(self, nodes: Graph, edge_lists: Sequence[np.ndarray]) -> None:
        self.nodes, self._cover, self.edge_lists = from_cover(nodes), to_cover(nodes), edge_lists

    def __len__(self) -> int:
        return len(self.edge_lists)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return GraphList(self._cover, self.edge_lists[index])
        return from_cover(self._cover.with_edges(self.edge_lists[index]))

    def __repr__(self) -> str:
        return f"<{len(self):,} graphs on {self.nodes.n:,} nodes>"


class StoredEdges(Sequence[np.ndarray]):
    """Edge lists that are sliced from one table on demand. The table may be in a file."""

    def __init__(self, ends: xr.Variable, starts: np.ndarray, stops: np.ndarray) -> None:
        self.ends, self.starts, self.stops = ends, starts, stops

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return StoredEdges(self.ends, self.starts[index], self.stops[index])
        with translate_read_errors(self.ends.encoding.get("source")):
            return self.ends[self.starts[index] : self.stops[index]].values

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


def edge_lists_to_dataset(edge_lists: Sequence[np.ndarray]) -> xr.Dataset:
    """Return all edges in one table, with the number that belongs to each graph."""
    ends = np.concatenate([np.zeros((0, 2), np.int32), *edge_lists], dtype=np.int32)
    ends = ends.astype(np.min_scalar_type(ends.max(initial=0)))
    counts = np.array([len(edges) for edges in edge_lists], np.int64)
    return xr.Dataset({"ends": (("edge", "end"), ends), "edge_count": ("graph", counts)})


def edge_lists_from_dataset(dataset: Any) -> StoredEdges:
    counts = dataset["edge_count"].values
    return StoredEdges(dataset.variables["ends"], np.cumsum(counts) - counts, np.cumsum(counts))


def graph_to_dataset(graph: Graph) -> xr.Dataset:
    """Return one graph, with its labels and attributes."""
    graph = from_cover(graph)
    dataset = edge_lists_to_dataset([graph.edges]).assign_attrs(n=graph.n)
    if graph.directed:
        dataset.attrs["directed"] = 1
    if graph.bipartite is not None:
        dataset["mode"] = ("node", graph.bipartite.astype(np.uint8))
    if not isinstance(graph.labels, range):
        dataset["label"] = ("node", [json.dumps(label, default=_encode_label) for label in graph.labels])
    if len(graph.missing):
        dataset["missing"] = (("missing_pair", "end"), graph.missing)
    for index, (name, values) in enumerate([*graph.attributes.items(), *graph.dyad_attributes.items()]):
        dataset[f"attribute_{index}"] = (("node", "partner")[: values.ndim], values, {"long_name": str(name)})
    return dataset


def graph_from_dataset(dataset: Any) -> Graph:
    stored = [variable for variable in dataset.data_vars.values() if "long_name" in variable.attrs]
    # Text is a string array, which `Graph` does not search for missing values: format 1 may hold "".
    attributes = {
        v.attrs["long_name"]: v.values.astype(str) if v.dtype == object else v.values
        for v in stored
        if v.ndim == 1
    }
    dyads = {v.attrs["long_name"]: v.values for v in stored if v.ndim == 2}
    labels = (
        [_make_hashable(json.loads(text)) for text in dataset["label"].values] if "label" in dataset else None
    )
    missing = dataset["missing"].values if "missing" in dataset else None
    modes = dataset["mode"].values if "mode" in dataset else None
    options: dict[str, Any] = {
        "directed": "directed" in dataset.attrs,
        "bipartite": modes,
        "missing": missing,
    }
    return Graph(dataset.attrs["n"], dataset["ends"].values, attributes, dyads, labels, **options)


def _encode_label(label: Any) -> Any:
    return label.item() if isinstance(label, np.generic) else str(label)


def _make_hashable(label: Any) -> Any:
    return tuple(map(_make_hashable, label)) if isinstance(label, list) else label

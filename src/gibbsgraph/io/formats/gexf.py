"""GEXF, the format of Gephi, read through networkx."""

import io
import math

from gibbsgraph.graphs.parsed_graph import ParsedGraph, resolve_ids
from gibbsgraph.graphs.tabular.table import is_missing_attribute
from gibbsgraph.io.formats.binary import translate_errors

_STRUCTURAL_KEYS = ("label", "viz", "pid", "parents", "spells", "start", "end")


def read(content: bytes | str) -> ParsedGraph:
    """Return the graph in a GEXF document. The labels are each node's `label`, or else its `id`."""
    import networkx as nx

    with translate_errors("GEXF"):
        graph = nx.read_gexf(io.BytesIO(content) if isinstance(content, bytes) else io.StringIO(content))
    edges = list(graph.edges(data="weight", default=math.nan))
    endpoints = [node for edge in edges for node in edge[:2]]
    parsed = resolve_ids(list(graph), endpoints, graph.is_directed(), [edge[2] for edge in edges])
    records = [graph.graph.get("node_default", {}) | record for _, record in graph.nodes(data=True)]
    columns: dict[str, dict[int, object]] = {}
    for node, record in enumerate(records):
        for name, value in record.items():
            is_missing = isinstance(value, str) and is_missing_attribute(value)
            if name not in _STRUCTURAL_KEYS and not is_missing and not isinstance(value, list):
                columns.setdefault(name, {})[node] = value
    parsed.add_attributes(columns)
    if records:
        parsed.set_names([record.get("label") or node for node, record in zip(graph, records, strict=True)])
    return parsed

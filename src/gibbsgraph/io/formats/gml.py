"""GML. networkx's reader rejects a repeated edge and any text beyond ASCII, and real files have both."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from gibbsgraph.errors import InputError
from gibbsgraph.graphs.graph import Graph, get_exported_attributes
from gibbsgraph.graphs.parsed_graph import ParsedGraph, resolve_ids
from gibbsgraph.graphs.tabular.table import is_missing_attribute, parse_number
from gibbsgraph.io.formats.labels import decode_entities, quote_with_entities

_TOKEN = re.compile(r'\s*+(?:(\w++)\s*+(\[|"[^"]*+"|[^\s\[\]"]++)|(\])|#.*|(\S))')
_NON_ASCII = r"\x7f-\U0010ffff"
_SINGLE_KEYS = ("id", "source", "target", "label", "directed", "weight", "value")


def read(text: str) -> ParsedGraph:
    """Return the graph in a GML file. The labels are each node's `label`, or else `name`, or else `id`."""
    ids: list[str] = []
    endpoints: list[str] = []
    weights: list[float] = []
    edge_directions: list[str | None] = []  # Gephi writes `directed` for each edge
    columns: dict[str, dict[int, str]] = defaultdict(dict)
    list_keys: set[str] = set()
    graph_direction, graph_count = "0", 0
    for kind, record, offset in _iterate_records(text, list_keys):
        try:
            if kind == "edge":
                endpoints += record["source"].strip('"'), record["target"].strip('"')
                weights.append(parse_number(record.get("weight", record.get("value", "")).strip('"')))
                edge_directions.append(record.get("directed"))
            elif kind == "node":
                ids.append(record.pop("id").strip('"'))
                for name, value in record.items():
                    columns[name][len(ids) - 1] = value
            else:
                graph_direction, graph_count = record.get("directed", "0"), graph_count + 1
        except KeyError as error:
            raise _build_error(text, offset, f"the {kind} has no {error}. Add it.") from None
    if graph_count != 1:
        raise InputError(
            f"A GML file must hold one graph [ … ], and this holds {graph_count}. Save one graph."
        )
    directed = [(direction or graph_direction).strip('"') != "0" for direction in edge_directions]
    parsed, labels = resolve_ids(ids, endpoints, directed, weights), columns.pop("label", None)
    for name in sorted(list_keys & columns.keys()):
        del columns[name]
        parsed.notes.append(f"Left out the attribute {name!r}, which has several values at one node.")
    parsed.add_attributes(
        {
            name: {node: _parse_value(value) for node, value in column.items()}
            for name, column in columns.items()
        }
    )
    if labels:
        parsed.set_names([_parse_string(labels.get(node, node_id)) for node, node_id in enumerate(ids)])
    elif "name" in parsed.attributes:
        parsed.set_names(parsed.attributes["name"])
    return parsed


def write(graph: Graph, labels: list[str]) -> Iterator[str]:
    """Yield the lines of a GML file."""
    columns = [[f"label {quote_with_entities(label, _NON_ASCII)}" for label in labels]]
    for name, values in get_exported_attributes(graph).items():
        if name in ("id", "label") or not re.fullmatch(r"[A-Za-z]\w*", str(name), re.ASCII):
            raise InputError(f"GML cannot hold an attribute named {name!r}. Write a .graphml file.")
        columns.append([f"{name} {_format_value(value)}" for value in values.tolist()])
    yield f"graph [\n  directed {graph.directed:d}\n"
    for node, items in enumerate(zip(*columns, strict=True)):
        yield f"  node [ id {node} {' '.join(items)} ]\n"
    for i, j in zip(*graph.edges.T.tolist(), strict=True):
        yield f"  edge [ source {i} target {j} ]\n"
    yield "]\n"


def _iterate_records(text: str, list_keys: set[str]) -> Iterator[tuple[str, dict[str, str], int]]:
    """Yield the kind, the scalar values and the end offset of each graph, node and edge.

    GML writes a list as a repeated key. The keys that a node repeats are added to `list_keys`.
    """
    parents: list[tuple[str, dict[str, str]]] = []
    record: dict[str, str] = {}
    for token in _TOKEN.finditer(text.rstrip()):
        key, value, closing, invalid = token.groups()
        if value == "[":
            parents.append((key.lower(), record))
            record = {}
        elif key:
            if key in record:
                kind = parents[-1][0] if parents else ""
                if kind == "node" and key not in ("id", "label"):
                    list_keys.add(key)
                elif kind in ("graph", "node", "edge") and key in _SINGLE_KEYS:
                    raise _build_error(text, token.end(), f"{key} is given twice. Keep one.")
            record[key] = value
        elif closing and parents:
            kind, parent = parents.pop()
            if (kind, len(parents)) in (("edge", 1), ("node", 1), ("graph", 0)):
                yield kind, record, token.end()
            elif "source" in record and "target" in record:
                cause = "an edge is not directly inside the graph. Check the brackets."
                raise _build_error(text, token.end(), cause)
            record = parent
        elif closing or invalid:
            raise _build_error(text, token.end(), f"GML needs a key and a value, not {closing or invalid!r}.")
    if parents:
        raise InputError(f"The file is cut short: {parents[-1][0]} [ is never closed. Get it again.")


def _build_error(text: str, offset: int, cause: str) -> InputError:
    line_number = text.count("\n", 0, offset) + 1
    return InputError(f"On line {line_number}, {cause}")


def _parse_string(token: str) -> str:
    return decode_entities(token.strip('"'))


def _parse_value(token: str) -> Any:
    for number_type in int, float:
        try:
            return number_type(token)
        except ValueError:
            pass
    return None if is_missing_attribute(token.strip('"')) else _parse_string(token)


def _format_value(value: Any) -> str:
    if isinstance(value, str):  # with entities, the text NA is not read as a missing value
        return quote_with_entities(value, r"\S" if is_missing_attribute(value) else _NON_ASCII)
    if isinstance(value, float):  # a real needs its point
        return re.sub(r"^(-?\d)E", r"\1.0E", repr(value).upper())
    return str(int(value))

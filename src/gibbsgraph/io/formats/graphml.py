"""GraphML, streamed through the standard XML parser.

networkx's reader holds the whole document, and ignores nested graphs and all graphs but the first.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any
from xml.parsers import expat
from xml.sax.saxutils import escape, quoteattr

from gibbsgraph import limits
from gibbsgraph.errors import InputError
from gibbsgraph.graphs.graph import Graph, get_exported_attributes
from gibbsgraph.graphs.parsed_graph import ParsedGraph, resolve_ids
from gibbsgraph.graphs.tabular.table import is_missing_attribute, parse_number

_OWN_GRAPH_ID = "labelled-by-id"  # marks our files, whose node ids are labels and whose text is never missing
_INVALID_XML_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_TYPE_NAMES = {"b": "boolean", "i": "long", "u": "long", "f": "double", "U": "string"}
_PARSERS: dict[str, Callable[[str], Any]] = {
    "boolean": lambda text: _BOOLEANS[text.strip().lower()],
    **dict.fromkeys(["int", "integer", "long"], int),
    **dict.fromkeys(["float", "double"], float),
}


class _DocumentHandler:
    """Collects nodes, edges and their data from the events of the parser."""

    def __init__(self) -> None:
        self.graph: dict[str, str] | None = None
        self.keys: dict[tuple[str, str], dict[str, str]] = {}  # by domain and id
        self.node_ids: list[str] = []
        self.endpoints: list[str] = []
        self.directed: list[bool] = []
        self.weights: list[float] = []
        self.columns: dict[str, dict[int, Any]] = defaultdict(dict)  # by attribute name, then by node
        self.defaults: dict[str, Any] = {}
        self.drawn_labels: dict[int, str] = {}  # of yEd
        self.open_elements: list[tuple[str, dict[str, str], list[str]]] = [
            ("", {}, [])
        ]  # tag, attributes, text

    def start_element(self, tag: str, attributes: dict[str, str]) -> None:
        tag, parent = tag.rpartition(":")[2], self.open_elements[-1][0]
        self.open_elements.append((tag, attributes, []))
        if not parent and tag != "graphml":
            raise InputError("this XML file is not GraphML. Export the network as GraphML.")
        if tag == "edge":
            self.endpoints += attributes["source"], attributes["target"]
            is_default_directed = (self.graph or {}).get("edgedefault", "").lower() == "directed"
            self.directed.append(
                attributes.get("directed", str(is_default_directed)).lower() in ("true", "1")
            )
            self.weights.append(math.nan)
        elif tag == "node":
            self.node_ids.append(attributes["id"])
        elif tag == "key":
            self.keys[attributes.get("for", "all"), attributes["id"]] = attributes
        elif tag == "graph" and self.graph is None:
            self.graph = attributes
        elif tag in ("graph", "hyperedge"):
            raise InputError("there is a second graph, a nested graph or a hyperedge. Save one flat graph.")

    def add_text(self, text: str) -> None:
        self.open_elements[-1][2].append(text)

    def end_element(self, _: str) -> None:
        (tag, attributes, fragments), (parent, parent_attributes, parent_fragments) = self.open_elements[
            :-3:-1
        ]
        text, node = "".join(fragments), len(self.node_ids) - 1
        if tag == "NodeLabel" and text.strip():
            self.drawn_labels.setdefault(node, text.strip())
        elif tag == "default" and parent_attributes.get("for", "all") in ("node", "all"):
            self.defaults[_get_attribute_name(parent_attributes)] = self._parse_value(parent_attributes, text)
        elif tag == "data" and parent in ("node", "edge"):
            key_id = attributes["key"]
            key = self.keys.get((parent, key_id)) or self.keys.get(("all", key_id), {"id": key_id})
            if parent == "edge":
                if _get_attribute_name(key).lower() == "weight":
                    self.weights[-1] = parse_number(text.strip())
            elif "yfiles.type" not in key:
                self.columns[_get_attribute_name(key)][node] = self._parse_value(key, text)
        self.open_elements.pop()
        if parent in ("graph", "graphml"):
            parent_fragments.clear()  # the white space between elements

    def get_columns(self) -> dict[str, dict[int, Any]]:
        limits.DENSE_VALUES.check(len(self.defaults) * len(self.node_ids))
        for name, default in self.defaults.items():
            self.columns[name] = dict.fromkeys(range(len(self.node_ids)), default) | self.columns[name]
        return ({"label": self.drawn_labels} if self.drawn_labels else {}) | self.columns

    def is_own_file(self) -> bool:
        return (self.graph or {}).get("id") == _OWN_GRAPH_ID

    def _parse_value(self, key: dict[str, str], text: str) -> Any:
        type_name = key.get("attr.type", "string")
        if is_missing_attribute(text) and not self.is_own_file():
            return None
        try:
            return _PARSERS.get(type_name, str)(text)
        except (KeyError, ValueError):
            raise InputError(f"{text[:60]!r} is not of the declared type {type_name}. Correct it.") from None


def read(content: bytes | str) -> ParsedGraph:
    """Return the graph in a GraphML document. Its ids are the labels, unless a program generated them."""
    handler, parser = _DocumentHandler(), expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = handler.start_element, handler.end_element
    parser.CharacterDataHandler = handler.add_text
    parser.EntityDeclHandler = _reject_entity
    try:
        parser.Parse(content.lstrip(), True)
    except InputError as error:
        raise error.add_prefix(f"On line {parser.CurrentLineNumber}, ") from None
    except KeyError as error:
        tag = handler.open_elements[-1][0]
        raise InputError(f"On line {parser.CurrentLineNumber}, <{tag}> has no {error}. Add it.") from None
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise InputError(f"The XML is damaged or cut short: {error}. Export it again.") from None
    if handler.graph is None:
        raise InputError("This GraphML file has no graph. Export the network again.")
    parsed = resolve_ids(handler.node_ids, handler.endpoints, handler.directed, handler.weights)
    parsed.declares_direction = handler.is_own_file() and handler.graph.get("edgedefault") == "directed"
    parsed.add_attributes(handler.get_columns())
    names = parsed.attributes.get("name") or parsed.attributes.get("label")
    # igraph and yEd number the nodes n0, n1, ..., and Cytoscape uses its session ids.
    is_generated = "SUID" in parsed.attributes or all(
        re.fullmatch(r"n\d+", text) for text in handler.node_ids
    )
    if names and is_generated and not handler.is_own_file():
        parsed.set_names(names)
    return parsed


def write(graph: Graph, labels: list[str]) -> Iterator[str]:
    """Yield the lines of a GraphML document."""
    ids = [quoteattr(_validate_text(label)) for label in labels]
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    columns = []
    for index, (name, values) in enumerate(get_exported_attributes(graph).items()):
        quoted_name, type_name = quoteattr(_validate_text(str(name))), _TYPE_NAMES[values.dtype.kind]
        yield f' <key id="d{index}" for="node" attr.name={quoted_name} attr.type="{type_name}"/>\n'
        columns.append([f'<data key="d{index}">{_format_value(value)}</data>' for value in values.tolist()])
    yield f' <graph id="{_OWN_GRAPH_ID}" edgedefault="{"directed" if graph.directed else "undirected"}">\n'
    for node, *data in zip(ids, *columns, strict=True):
        yield f"  <node id={node}>{''.join(data)}</node>\n"
    for i, j in zip(*graph.edges.T.tolist(), strict=True):
        yield f"  <edge source={ids[i]} target={ids[j]}/>\n"
    yield " </graph>\n</graphml>\n"


def _get_attribute_name(key: dict[str, str]) -> str:
    return key.get("attr.name", key.get("id", ""))


def _format_value(value: Any) -> str:
    if isinstance(value, str):
        return escape(_validate_text(value), {"\r": "&#13;"})
    return str(value).lower().replace("nan", "NaN").replace("inf", "INF")


def _validate_text(text: str) -> str:
    if _INVALID_XML_CHARACTER.search(text):
        raise InputError(f"XML cannot hold the control character in {text!r}. Write a .gml file.")
    return text


def _reject_entity(*_: Any) -> None:
    raise InputError("an XML entity is declared, which GraphML has no use for. Remove the DOCTYPE.")

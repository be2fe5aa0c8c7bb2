"""Pajek networks. networkx's reader needs a line for every vertex, and reads no neighbour lists."""

import io
import math
import re
from array import array
from collections.abc import Iterator

import numpy as np

from gibbsgraph import limits
from gibbsgraph.errors import InputError
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.graphs.parsed_graph import ParsedGraph, fill_weights
from gibbsgraph.graphs.tabular.table import parse_number
from gibbsgraph.io.formats.labels import decode_entities, quote_with_entities

_SECTIONS = ("*network", "*vertices", "*edges", "*arcs", "*edgeslist", "*arcslist", "*matrix")
_LABEL = re.compile(r'\s*\S+\s+(?:"((?:\\"|[^"])*)"(?!\S)|([^"\s]\S*))')


class _NetworkParser:
    """Collects vertices and edges, line by line."""

    def __init__(self) -> None:
        self.n = self.first_mode_count = 0
        self.section = ""
        self.has_matrix = False
        self.remaining_matrix_rows = 0
        self.relations: set[str] = set()
        self.names: dict[int, str] = {}
        self.endpoints, self.directed, self.weights = array("q"), array("b"), array("d")

    def start_section(self, section: str, fields: list[str]) -> None:
        if section not in _SECTIONS or (section == "*vertices" and self.n) or self.remaining_matrix_rows:
            raise InputError(f"{section} is not expected. Save one network alone, as a .net file.")
        if section == "*vertices":
            if len(fields) > 1 and fields[1].isdecimal():
                self.first_mode_count = int(fields[1])
            self.n = int(fields[0])
            limits.NODES.check(self.n)
        elif fields and fields[0].startswith(":"):
            self.relations.add(fields[0])
            if len(self.relations) > 1:
                raise InputError("a second relation begins. Extract one relation, and save it alone.")
        if self.first_mode_count and section == "*matrix":
            raise InputError("a two-mode *Matrix is not supported. Save the network with *Edges.")
        self.has_matrix |= section == "*matrix"
        self.section, self.remaining_matrix_rows = section, self.n * (section == "*matrix")

    def add_line(self, line: str, fields: list[str]) -> None:
        if self.section in ("*edges", "*arcs"):
            self.add_edge(int(fields[0]), int(fields[1]), parse_number(fields[2]) if fields[2:] else math.nan)
        elif self.section in ("*edgeslist", "*arcslist"):
            for neighbor in fields[1:]:
                self.add_edge(int(fields[0]), int(neighbor), math.nan)
        elif self.section == "*matrix":
            values = np.array([parse_number(field) for field in fields])
            if not self.remaining_matrix_rows or len(values) != self.n or np.isnan(values).any():
                raise InputError(f"the matrix must be square, with {self.n:,} numbers in each row.")
            self.remaining_matrix_rows -= 1
            for column in np.flatnonzero(values).tolist():
                self.add_edge(self.n - self.remaining_matrix_rows, column + 1, values[column])
        elif self.section == "*vertices":
            node, label = self.get_node_index(int(fields[0])), _LABEL.match(line)
            if node in self.names or (len(fields) > 1 and not label):
                raise InputError("a vertex is listed twice, or its quote is left open. Correct the line.")
            name = (label[2] or label[1].replace('\\"', '"')) if label else fields[0]
            self.names[node] = decode_entities(name)
        # Any other line is a title, above *Vertices.

    def add_edge(self, source: int, target: int, weight: float) -> None:
        self.endpoints.extend((self.get_node_index(source), self.get_node_index(target)))
        self.directed.append(not self.section.startswith("*edges"))
        self.weights.append(weight)

    def get_node_index(self, vertex: int) -> int:
        if not 1 <= vertex <= self.n:
            raise InputError(
                f"vertex {vertex} is not among the {self.n:,} declared. Correct it or *Vertices."
            )
        return vertex - 1


def read(text: str) -> ParsedGraph:
    """Return the network in a Pajek file, without its drawing. The default label is the vertex number."""
    parser = _NetworkParser()
    for line_number, line in enumerate(io.StringIO(text), 1):
        fields = line.split()
        try:
            if fields and fields[0][0] == "*":
                parser.start_section(fields[0].lower(), fields[1:])
            elif fields and fields[0][0] not in "%#":
                parser.add_line(line, fields)
        except InputError as error:
            raise error.add_prefix(f"On line {line_number}, ") from None
        except (ValueError, IndexError):
            excerpt = line.strip()[:60]
            raise InputError(f"On line {line_number} ({excerpt!r}), a vertex number is missing.") from None
    if not parser.n:
        raise InputError("The file is empty, or is not a Pajek network. It must declare its *Vertices.")
    if parser.remaining_matrix_rows or (parser.section == "*vertices" and 0 < len(parser.names) < parser.n):
        raise InputError(f"The file is cut short: it declares {parser.n:,} vertices. Get it again.")
    directed, weights = np.asarray(parser.directed, bool), fill_weights(parser.weights)
    parsed = ParsedGraph(range(1, parser.n + 1), parser.endpoints, directed, weights)
    parsed.is_matrix, parsed.declares_edges = parser.has_matrix, not parser.has_matrix
    if parser.first_mode_count:
        parsed.modes, parsed.directed = np.arange(parser.n) >= parser.first_mode_count, False
    if parser.names:
        parsed.set_names([parser.names.get(node, node + 1) for node in range(parser.n)])
    return parsed


def count_first_mode(graph: Graph) -> int:
    """Return the size of the first mode if its nodes come first, as Pajek requires, and otherwise 0."""
    is_sorted = graph.bipartite is not None and not graph.bipartite[: (~graph.bipartite).sum()].any()
    return int((~graph.bipartite).sum()) if is_sorted else 0


def write(graph: Graph, labels: list[str]) -> Iterator[str]:
    """Yield the lines of a Pajek file."""
    yield f"*Vertices {graph.n} {count_first_mode(graph) or ''}".rstrip() + "\n"
    for vertex, label in enumerate(labels, 1):
        yield f"{vertex} {quote_with_entities(label)}\n"
    yield "*Arcs\n" if graph.directed else "*Edges\n"
    for i, j in zip(*(graph.edges.T + 1).tolist(), strict=True):
        yield f"{i} {j}\n"

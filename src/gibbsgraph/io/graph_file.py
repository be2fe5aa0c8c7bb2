"""Reading and writing graph files."""

import codecs
import gzip
import io
import itertools
import os
import warnings
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gibbsgraph import limits
from gibbsgraph.atomic import write_atomically
from gibbsgraph.errors import Argument, GraphFileWarning, InputError, validate_bool, validate_choice
from gibbsgraph.graphs.graph import Graph, as_graph
from gibbsgraph.graphs.modes import MODE_ATTRIBUTE
from gibbsgraph.graphs.parsed_graph import ParsedGraph
from gibbsgraph.graphs.tabular.columns import Columns
from gibbsgraph.graphs.tabular.matrix import parse_incidence_matrix, parse_matrix
from gibbsgraph.graphs.tabular.node_table import NodeTable, as_node_table
from gibbsgraph.graphs.tabular.table import Table
from gibbsgraph.io.formats import (
    adjacency,
    binary,
    edge_list,
    gexf,
    gml,
    graphml,
    matrix_market,
    node_file,
    pajek,
    pdb,
)
from gibbsgraph.io.formats.delimited import parse_delimited
from gibbsgraph.io.formats.detection import (
    ARRAY_FORMATS,
    FORMATS,
    WRITTEN_EXTENSIONS,
    WRITTEN_FORMATS,
    detect_format,
    get_extension,
)
from gibbsgraph.io.formats.labels import convert_labels
from gibbsgraph.io.positions import add_position_attributes, get_positions

READING_OPTIONS = (
    "nodes",
    "format",
    "header",
    "columns",
    "threshold",
    "symmetrize",
    "directed",
    "bipartite",
    "encoding",
    "key",
)
_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_XML_READERS = {"graphml": graphml.read, "gexf": gexf.read}
_TEXT_READERS = {"mtx": matrix_market.read, "gml": gml.read, "pajek": pajek.read}
_WRITERS = {"mtx": matrix_market.write, "graphml": graphml.write, "gml": gml.write, "pajek": pajek.write}


def read_graph(
    path: str | os.PathLike[str],
    *,
    nodes: Any = None,
    format: str | None = None,
    header: bool | None = None,
    columns: Sequence[str | int | None] | None = None,
    threshold: float | None = None,
    symmetrize: bool = False,
    directed: bool = False,
    bipartite: bool = False,
    encoding: str | None = None,
    key: str | None = None,
) -> Graph:
    """Read a graph from a file, gzipped or not.

    Self-loops are dropped and repeated edges merged, with a `GraphFileWarning` that counts them. In a table
    or a matrix, a value of 0, false or NA is not an edge.

    Args:
        path: An edge list or table, an adjacency matrix, or a Matrix Market, GraphML, GML, Pajek, GEXF,
            NumPy, MATLAB or Excel file.
        nodes: Every node, with its attributes: the path of a table, a DataFrame, a list of labels, or a count
            for the labels 0 to n − 1. The graph has these nodes, in this order.
        format: "edges", "matrix", "mtx", "graphml", "gml", "pajek", "gexf", "npy", "npz", "mat" or "xlsx".
            By default it is detected.
        header: Whether the first row of a table or a matrix names its columns.
        columns: The names, or positions from 0, of the two columns that hold the ends of each edge. A third
            entry is the column of values, or None to take every row as an edge.
        threshold: A pair is an edge if its value or weight is above this.
        symmetrize: Whether to make an edge of every arc in a directed network.
        directed: Whether each row or entry is an arc. A file that declares its arcs does not need it.
        bipartite: Whether the two endpoint columns, or the rows and columns of a matrix, are two modes.
        encoding: The encoding of the text files. By default it is UTF-8, or what an XML file declares.
        key: The sheet of a workbook, or the variable in a .mat or .npz file.

    Returns:
        The graph.

    Raises:
        InputError: If the file cannot be read, is invalid, or is ambiguous. The error names the argument that
            resolves an ambiguity.
    """
    path = _validate_path(path)
    header = None if header is None else validate_bool("header", header)
    format = None if format is None else validate_choice("format", format, FORMATS)
    node_table = None if nodes is None else _read_node_table(nodes, encoding)
    reader = _Reader(header, columns, encoding, key, node_table, validate_bool("bipartite", bipartite))
    try:
        parsed = reader.parse_file(path, format)
        parsed.labels = convert_labels(parsed.labels)
        if bipartite:
            parsed.split_modes()
        if reader.node_table is not None:
            reader.node_table.apply_to(parsed)
        graph = parsed.build_graph(validate_bool("symmetrize", symmetrize), threshold, directed)
    except InputError as error:
        raise error.add_prefix(f"{path}: ") from None
    if parsed.notes:
        warnings.warn(f"{path}: {' '.join(parsed.notes)}", GraphFileWarning, stacklevel=2)
    return graph


def read_nodes(nodes: Any, encoding: str | None = None) -> Graph:
    """Return the graph with the nodes of a node table and no edges. See `read_graph`."""
    parsed = ParsedGraph([], [], has_all_nodes=False)
    _read_node_table(nodes, encoding).apply_to(parsed)
    if parsed.notes:
        warnings.warn(f"{nodes}: {' '.join(parsed.notes)}", GraphFileWarning, stacklevel=2)
    return parsed.build_graph()


def write_graph(
    graph: Any, path: str | os.PathLike[str], *, format: str | None = None, positions: Any = None
) -> None:
    """Write a graph to a file.

    Every format keeps the isolated nodes, and all but PDB keep the labels. GraphML and GML also keep node
    attributes and modes. A `GraphFileWarning` names whatever a format omits.

    Args:
        graph: Any form of graph.
        path: The file. Its extension gives the format, and a final `.gz` compresses it.
        format: "edges", "matrix", "mtx", "graphml", "gml", "pajek" or "pdb", to override the extension.
        positions: For GraphML and PDB, two or three coordinates for each node, or True for a layout. PDB has
            a 3-D layout by default.

    Raises:
        InputError: If the format is unknown or cannot hold a label, or the file cannot be written.
    """
    graph, path = as_graph(graph, allow_directed=True), _validate_path(path)
    if format is None:
        format = WRITTEN_EXTENSIONS[validate_choice("extension", get_extension(path), WRITTEN_EXTENSIONS)]
    labels = [str(label) for label in graph.labels]
    if len(set(labels)) < graph.n:
        raise InputError("Two labels are the same as text, as 1 and '1' are. Rename one of them.")
    omitted = [f"the dyad attribute {name!r}" for name in graph.dyad_attributes]
    omitted += ["the missing pairs"] * bool(len(graph.missing))
    if validate_choice("format", format, WRITTEN_FORMATS) not in ("graphml", "gml"):
        kept_names = [MODE_ATTRIBUTE] * (graph.kind == "two-mode") + ["species"] * (format == "pdb")
        omitted += [
            f"the attribute {name!r}"
            for name, values in graph.attributes.items()
            if values.tolist() != labels and name not in kept_names
        ]
        if graph.kind == "two-mode" and not (format == "pajek" and pajek.count_first_mode(graph)):
            omitted.append("the modes")
    if format == "pdb":
        omitted += ["the labels"] * (tuple(graph.labels) != tuple(range(graph.n)))
        omitted += ["the directions"] * graph.directed
    elif graph.directed and format != "graphml" and not (graph.to_scipy() != graph.to_scipy().T).nnz:
        omitted.append("the direction, as every arc is mutual")
    separator = _SEPARATORS.get(get_extension(path), " ")
    positions = None if positions is False else positions
    if positions is not None and format != "pdb":
        graph = add_position_attributes(graph, get_positions(graph, positions, format))
    if format == "pdb":
        lines = pdb.write(graph, get_positions(graph, positions, format))
    elif format == "edges":
        lines = edge_list.write(graph, labels, separator, omitted)
    elif format == "matrix":
        lines = adjacency.write(graph, labels, separator)
    else:
        lines = _WRITERS[format](graph, labels)
    _write_lines(lines, path)
    if omitted:
        advice = "GraphML keeps everything but dyad attributes."
        warnings.warn(f"{path}: Left out {', '.join(omitted)}. {advice}", GraphFileWarning, stacklevel=2)


@dataclass
class _Reader:
    """The arguments of `read_graph` that a format may need."""

    header: bool | None
    columns: Columns | None
    encoding: str | None
    key: str | None
    node_table: NodeTable | None
    bipartite: bool

    def parse_file(self, path: Path, format: str | None) -> ParsedGraph:
        data = _read_bytes(path)
        layout = format if format in ("edges", "matrix") else None  # of a table, in text or in a binary file
        is_binary = get_extension(path)[1:] in (*ARRAY_FORMATS, "xlsx")
        if format is None or (layout and is_binary):
            if self.encoding is not None and not is_binary:
                data, self.encoding = (
                    _decode_text(data, self.encoding).removeprefix("\ufeff").encode(),
                    "utf-8",
                )
            format = detect_format(data, path, has_columns=self.columns is not None) or layout
        if self.key is not None and format not in ("npz", "mat", "xlsx"):
            raise InputError("key selects a sheet or a variable, and this file has none. Omit it.")
        if format == "xlsx":
            return self._parse_workbook(data, layout)
        if format in ARRAY_FORMATS:
            return self._parse_array(binary.read_array(data, format, self.key), layout)
        if format in (None, "edges", "matrix"):
            return self._parse_table(parse_delimited(_decode_text(data, self.encoding)), layout)
        if self.columns is not None or self.header is not None:
            raise InputError(f"header and columns are for tables, and this is read as {format}. Omit them.")
        if format in _XML_READERS:
            return _XML_READERS[format](data if self.encoding is None else _decode_text(data, self.encoding))
        return _TEXT_READERS[format](_decode_text(data, self.encoding))

    def _parse_table(self, table: Table, layout: str | None) -> ParsedGraph:
        if layout == "matrix" and self.columns is not None:
            raise InputError("columns is for a table of edges, and this is read as a matrix. Omit it.")
        if layout == "matrix" or (layout is None and self.columns is None and adjacency.is_matrix(table)):
            return (adjacency.read_incidence if self.bipartite else adjacency.read)(table, self.header)
        label_columns = self.node_table.label_columns.values() if self.node_table else []
        known_labels = {str(label) for labels in label_columns for label in labels}
        return edge_list.read(table, self.header, self.columns, known_labels, self.bipartite)

    def _parse_workbook(self, data: bytes, layout: str | None) -> ParsedGraph:
        sheets = binary.read_sheets(data)
        node_sheets = [
            name for name in sheets if name.lower() in binary.NODE_SHEET_NAMES and name != self.key
        ]
        if node_sheets:
            node_sheet = sheets.pop(node_sheets[0])
            self.node_table = self.node_table or node_file.read(node_sheet)
        return self._parse_table(binary.select_sheet(sheets, self.key, binary.EDGE_SHEET_NAMES), layout)

    def _parse_array(self, array: Any, layout: str | None) -> ParsedGraph:
        is_pair_list = array.shape[1:] == (2,) and array.shape[0] != 2 and layout is None
        if array.ndim == 2 and (is_pair_list or layout == "edges" or self.columns is not None):
            self.header = False
            return self._parse_table(binary.convert_array_to_table(array), "edges")
        return parse_incidence_matrix(array) if self.bipartite else parse_matrix(array)


def _read_node_table(nodes: Any, encoding: str | None) -> NodeTable:
    if not isinstance(nodes, str | os.PathLike):
        return as_node_table(nodes)
    path = _validate_path(nodes)
    try:
        data = _read_bytes(path)
        format = detect_format(data, path)
        if format == "xlsx":
            return node_file.read(
                binary.select_sheet(binary.read_sheets(data), None, binary.NODE_SHEET_NAMES)
            )
        if format is not None:
            raise InputError(
                f"A node table must be delimited text or a workbook, not {format}. Save it as CSV."
            )
        return node_file.read(parse_delimited(_decode_text(data, encoding)))
    except InputError as error:
        raise error.add_prefix(f"{path}: ") from None


def _validate_path(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise InputError(f"Expected the path of a file, not {type(path).__name__} {str(path)[:60]!r}.")
    return Path(path)


def _read_bytes(path: Path) -> bytes:
    data = io.BytesIO()
    try:
        limits.FILE_BYTES.check(path.stat().st_size)
        with open(path, "rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
            while data.write(stream.read(1 << 20)):
                limits.FILE_BYTES.check(data.tell())
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"The gzip file is damaged or cut short ({error}). Get it again.") from None
    except OSError as error:
        raise InputError(f"{error.strerror}.") from None
    return data.getvalue().removeprefix(codecs.BOM_UTF8)


def _decode_text(data: bytes, encoding: str | None) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(data), encoding or "utf-8").read()
    except (LookupError, TypeError):
        raise InputError(
            f"Unknown encoding {encoding!r}. Give a name such as 'cp1252' or 'utf-16'."
        ) from None
    except UnicodeError as error:
        line_number = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(
            f"On line {line_number}, the file is not {encoding or 'UTF-8'} text.",
            "Save it as UTF-8, or give its encoding, such as {} or {}.",
            Argument("encoding", "cp1252"),
            Argument("encoding", "utf-16"),
        ) from None


def _write_lines(lines: Iterator[str], path: Path) -> None:
    """The same graph always gives the same bytes, and never a file too large to be read again."""
    with write_atomically(path) as temporary, open(temporary, "wb") as file:
        is_compressed = path.suffix.lower() == ".gz"
        with gzip.GzipFile("", "wb", 6, file, mtime=0) if is_compressed else file as stream:
            while chunk := "".join(itertools.islice(lines, 1000)):
                try:
                    stream.write(chunk.encode())
                except UnicodeEncodeError:
                    raise InputError("A label or an attribute is not valid Unicode. Correct it.") from None
                limits.FILE_BYTES.check(stream.tell())

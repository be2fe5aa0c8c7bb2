"""Edge lists and edge tables in files, with the comments that SNAP and KONECT put above them."""

import re
from collections.abc import Collection, Iterator

import numpy as np
from numpy.typing import NDArray

from gibbsgraph import limits
from gibbsgraph.errors import Argument, InputError
from gibbsgraph.graphs.alignment import find_labels
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.graphs.parsed_graph import ParsedGraph
from gibbsgraph.graphs.tabular import edge_table
from gibbsgraph.graphs.tabular.columns import Columns, find_named_endpoints
from gibbsgraph.graphs.tabular.table import Table
from gibbsgraph.io.formats.delimited import COMMENT_MARK, format_labels_as_cells, parse_label
from gibbsgraph.io.formats.header import COMMENTED_HEADER, remove_header
from gibbsgraph.io.formats.labels import format_node_comments, parse_node_comments

KONECT = re.compile(r"% *(sym|asym|bip)\b.*(?:\n% *([0-9]{1,18})[ \t]+([0-9]{1,18})[ \t]+[0-9]+$)?", re.M)
_SNAP_SIZE = re.compile(r"^# Nodes: ([0-9]{1,18})\s+Edges: ([0-9]{1,18})", re.M)
_SNAP_DIRECTED = re.compile(r"^# *Directed\b", re.M | re.I)


def read(
    table: Table, header: bool | None, columns: Columns | None, known_labels: Collection[str], bipartite: bool
) -> ParsedGraph:
    """Return the edges in a table. `known_labels` are those of a node table, if one was given."""
    comments = "\n".join(table.comments)
    konect, declared = KONECT.match(comments), parse_node_comments(table.comments)
    if konect and konect[3]:
        limits.NODES.check(int(konect[3]))
        _check_edge_count(table, int(konect[2]))
        declared = [] if konect[1] == "bip" else [str(node + 1) for node in range(int(konect[3]))]
    known_labels = set(declared) or known_labels
    names = remove_header(table, bool(header) if konect else header, known_labels)
    if konect and not names:
        names = ["source", "target", "weight", "time"]
    elif len(table) and not names:
        _remove_commented_rows(table)
    snap_size = _SNAP_SIZE.search(comments)
    if snap_size:
        _check_edge_count(table, int(snap_size[2]))

    parsed = edge_table.parse_edge_table(table, names, columns, bool(known_labels), bipartite)
    if table.weight_texts and parsed.values is None and len(columns or ()) < 3:
        parsed.values = _parse_networkx_weights(table)
    parsed.labels = [parse_label(str(label), table.separator) for label in parsed.labels]
    if len(set(parsed.labels)) < len(parsed.labels):
        raise InputError("A label is written both with and without an apostrophe. Use one spelling.")
    if declared:
        indices = find_labels(declared, parsed.labels)
        table.reject_rows(
            (indices < 0)[np.asarray(parsed.pairs, np.int64).reshape(-1, 2)].any(axis=1),
            f"a node is not among the {len(declared):,} declared at the top. Correct it, or declare it.",
        )
        parsed.set_nodes(declared, indices)
    if (konect and konect[1] == "asym") or _SNAP_DIRECTED.search(comments):
        parsed.directed = True
    if konect and konect[1] == "bip":
        parsed.split_modes()
    if snap_size and not known_labels and int(snap_size[1]) > len(parsed.labels):
        parsed.notes.append(
            f"{int(snap_size[1]):,} nodes are declared, but only {len(parsed.labels):,} are named."
        )
    return parsed


def write(graph: Graph, labels: list[str], separator: str, omitted: list[str]) -> Iterator[str]:
    """Yield the lines of an edge list. Comments list the nodes if the edges alone would not restore them."""
    cells = format_labels_as_cells(labels, separator)
    sorted_labels = edge_table.sort_labels(labels)[0]
    is_suspect = (
        edge_table.find_missing_labels(labels)
        | edge_table.find_non_numeric_labels(labels, graph.edges)
        | edge_table.find_case_variants(labels, graph.edges)
        | edge_table.find_label_lists(labels)
    )
    is_ambiguous = len(sorted_labels) < graph.n or is_suspect.any() or {"source", "target"} & {*labels}
    # Programs that read tables seldom skip comments, so a table does not get them for its order alone.
    if is_ambiguous or not graph.degrees.all() or (separator == " " and sorted_labels != labels):
        yield from format_node_comments(labels, "#")
    elif sorted_labels != labels:
        omitted.append("the order of the nodes")
    header, suffix = f"source{separator}target", ""
    if separator == " ":
        header = "# Directed graph\n" * graph.directed + COMMENTED_HEADER
    elif graph.directed:  # as Gephi marks arcs
        header, suffix = f"{header}{separator}type", f"{separator}Directed"
    yield header + "\n"
    edges = graph.edges
    if graph.bipartite is not None:  # one mode in each column
        edges = np.where(graph.bipartite[edges[:, :1]], edges[:, ::-1], edges)
    for i, j in zip(*edges.T.tolist(), strict=True):
        yield f"{cells[i]}{separator}{cells[j]}{suffix}\n"


def _parse_networkx_weights(table: Table) -> NDArray[np.float64]:
    """Return the weight in each row's attribute dictionary. As in networkx, the default is 1."""
    texts = (table.weight_texts.get(line_number, "1") for line_number in table.line_numbers.tolist())
    weights = Table((0, ["NA" if text in ("None", "") else text]) for text in texts)
    codes = weights.get_codes(0)
    table.reject_rows(
        np.isnan(weights.values[codes]) & ~weights.is_missing[codes],
        "the weight of the edge is not a finite number.",
        "Correct it, or pass {} to take every row as an edge.",
        Argument("columns", (0, 1, None)),
    )
    return weights.values[codes]


def _remove_commented_rows(table: Table) -> None:
    """With no header, `#1 2` among numbers is a comment, but `#tag name` among names could be an edge."""
    first_codes = table.get_codes(0)
    is_marked = np.array([bool(COMMENT_MARK.match(text)) for text in table.texts])[first_codes]
    if np.isfinite(table.numbers[first_codes[~is_marked]]).all() and not is_marked[0]:
        table.keep_rows(~is_marked)
        return
    for comment in table.comments:
        fields = comment.split(table.separator.strip() or None)
        if (
            comment.lstrip("#%")[:1].strip()
            and len(fields) == table.widths[0]
            and not find_named_endpoints(fields)
        ):
            raise InputError(
                f"The line {comment[:60]!r} could be a comment or an edge. Put a space after its "
                f"{comment[0]}, or give the file the header source{table.separator}target."
            )
    table.reject_rows(
        is_marked, "a comment needs a space after its mark, and such a label needs a header above."
    )


def _check_edge_count(table: Table, edge_count: int) -> None:
    if len(table) < edge_count:
        raise InputError(
            f"The file is cut short: it declares {edge_count:,} edges and lists {len(table):,}. "
            "Get it again, or correct the count."
        )

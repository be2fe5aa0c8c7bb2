"""Adjacency matrices in tables, with or without the names of the nodes."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from gibbsgraph import limits
from gibbsgraph.errors import Argument, InputError
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.graphs.parsed_graph import ParsedGraph
from gibbsgraph.graphs.tabular import matrix
from gibbsgraph.graphs.tabular.table import BOOLEANS, MISSING, Table, parse_number
from gibbsgraph.io.formats.delimited import HEAD_ROW_COUNT, format_labels_as_cells, parse_label
from gibbsgraph.io.formats.edge_list import KONECT
from gibbsgraph.io.formats.header import find_first_row, find_header_row


def is_matrix(table: Table) -> bool:
    """Return whether a table is a matrix, valid or not, and not an edge list.

    It is if its rows and columns have the same names, if it holds only 0 and 1, or if it is square with a
    constant diagonal.
    """
    start = find_first_row(table)
    height = len(table) - start
    if height < 2:
        return False
    first = table.get_row(start)
    rows = [table.get_row(index) for index in range(start + 1, min(start + HEAD_ROW_COUNT, len(table)))]
    width = max(map(len, [first, *rows]))
    values = np.array(
        [_parse_value(text) for row in rows for text in row[1:HEAD_ROW_COUNT] if not MISSING.fullmatch(text)]
    )
    if len(values) and 2 * np.isfinite(values).sum() <= len(values):
        return False
    if height - 1 in (len(first), len(first) - 1) and np.isnan(parse_number(first[0])):
        column_names = first[1 - height :]
        is_same_names = matrix.find_column_order(table.get_texts(0)[start + 1 :], column_names) is not None
        if is_same_names and (width > 2 or not first[0]):
            return True
    if (
        width < 3
        or not len(values)
        or find_header_row(table) is not None
        or any(map(KONECT.match, table.comments))
    ):
        return False
    is_binary = np.isin(values[np.isfinite(values)], (0, 1)).all()
    if is_binary and (width > 3 or not any(_parse_value(row[0]) > 1 for row in rows)):
        return True
    if abs(height - width) > 1 or height < 3:
        return False
    diagonal = [table.get_row(-k)[-k:][0] for k in range(1, min(height, width, HEAD_ROW_COUNT))]
    if all(_parse_value(text) == 0 for text in diagonal) or (width > 3 and len(set(diagonal)) == 1):
        return True
    if width > 4 or first[1:] == [row[0] for row in rows]:
        raise InputError(
            "This could be a matrix or an edge list.",
            "Pass {} or {}.",
            Argument("format", "matrix"),
            Argument("format", "edges"),
        )
    return False


def read(table: Table, header: bool | None) -> ParsedGraph:
    """Return the non-zero entries of a matrix."""
    table.keep_rows(slice(find_first_row(table), None))
    if not len(table):
        return ParsedGraph([], [])
    names = table.get_row(0) if (_has_header(table) if header is None else header) else []
    table.keep_rows(slice(bool(names), None))
    width, first_codes = max(int(table.widths.max(initial=0)), len(names)), table.get_codes(0)
    has_row_names = (
        names[:1] == [""]
        or 2 * (np.isnan(table.values) & ~table.is_missing)[first_codes].sum() > len(table)
        or (width == len(table) + 1 and len(set(first_codes)) == len(table))
    )
    if has_row_names and len(names) == len(table) and names[0]:  # R's write.table has no corner cell
        width = max(width, len(table) + 1)
    n = max(width - int(has_row_names), 0)
    matrix.check_square((len(table), n))
    if table.separator == " ":
        table.reject_rows(
            table.widths < width, f"values are missing: a square matrix needs {n:,} in each row."
        )
    limits.FILE_BYTES.check(n * n)
    codes = np.column_stack([table.get_codes(column) for column in range(width - n, width)])
    if names and not n <= len(names):
        raise InputError(f"The header has {len(names):,} names for {n:,} columns. Give each column one.")
    labels: Sequence[Hashable] = range(n)
    if names or has_row_names:
        row_names = table.get_texts(0) if has_row_names else names[-n:]
        axes = (
            [parse_label(name, table.separator) for name in axis]
            for axis in (row_names, names[-n:] or row_names)
        )
        labels, order = matrix.match_axes(*axes)
        codes = codes[:, order]
    is_invalid = (np.isnan(table.values) & ~table.is_missing)[codes]
    np.fill_diagonal(is_invalid, False)
    is_ambiguous = matrix.find_ambiguous_rows(table.is_missing[codes], (table.values == 0)[codes])
    table.reject_rows(is_invalid.any(axis=1) | is_ambiguous, matrix.MISSING_ENTRY)
    is_entry = (np.nan_to_num(table.values) != 0)[codes]
    return ParsedGraph(labels, np.argwhere(is_entry), True, table.values[codes[is_entry]], is_matrix=True)


def read_incidence(table: Table, header: bool | None) -> ParsedGraph:
    """Return the two-mode graph whose modes are the rows and the columns of a matrix."""
    table.keep_rows(slice(find_first_row(table), None))
    if header is None:
        header = bool(len(table)) and any(np.isnan(_parse_value(text)) for text in table.get_row(0)[::-1][:1])
        header |= bool(len(table)) and not table.get_row(0)[0]
    names = table.get_row(0) if header and len(table) else []
    table.keep_rows(slice(bool(names), None))
    if not len(table):
        return ParsedGraph([], [])
    width = int(table.widths.max())
    start = int(
        names[:1] == [""] or len(names) == width - 1 or np.isnan(table.values[table.get_codes(0)]).all()
    )
    if start == width or (names and len(names) < width - start):
        raise InputError("The header does not name every column of the matrix. Give each column a name.")
    values = table.values[np.column_stack([table.get_codes(column) for column in range(start, width)])]
    table.reject_rows(np.isnan(values).any(axis=1), matrix.MISSING_ENTRY)
    axes = table.get_texts(0) if start else [], names[start - width :]
    return matrix.parse_incidence_matrix(
        values, *([parse_label(name, table.separator) for name in axis] or None for axis in axes)
    )


def write(graph: Graph, labels: list[str], separator: str) -> Iterator[str]:
    """Yield the lines of a matrix with named rows and columns."""
    limits.FILE_BYTES.check(2 * graph.n**2)
    cells, adjacency = format_labels_as_cells(labels, separator), graph.to_scipy()
    yield separator.join(['""', *cells]) + "\n"
    for node, cell in enumerate(cells):
        row = np.full(graph.n, "0")
        row[adjacency.indices[adjacency.indptr[node] : adjacency.indptr[node + 1]]] = "1"
        yield separator.join([cell, *row.tolist()]) + "\n"


def _parse_value(text: str) -> float:
    return BOOLEANS.get(text.lower(), parse_number(text))


def _has_header(table: Table) -> bool:
    first = table.get_row(0)
    values = np.array([_parse_value(text) for text in first])
    is_name = np.isnan(values) & [not MISSING.fullmatch(text) for text in first]
    if 2 * is_name.sum() > len(first):
        return True
    if len(set(first)) < len(first) or len(table) < 2:
        return False
    if not first[0] or len(table) == len(first) + 1:
        return True
    if first[1:] == table.get_texts(0)[1:] and len(first) > 2:
        if is_name[0]:
            return True
        if (np.diff(values[1:]) == 1).all():
            raise InputError(
                "The first row could be node numbers or weights.",
                "Pass {} or {}.",
                Argument("header", True),
                Argument("header", False),
            )
    return bool(is_name[0]) and table.widths.max() == len(table)

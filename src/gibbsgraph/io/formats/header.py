"""The header of an edge table in a file: whether there is one, and on which row."""

from collections.abc import Collection

import numpy as np

from gibbsgraph.errors import Argument, InputError
from gibbsgraph.graphs.tabular.columns import find_named_endpoints, find_paired_names, is_endpoint_candidate
from gibbsgraph.graphs.tabular.table import Table, normalize_name, parse_number
from gibbsgraph.io.formats.delimited import HEAD_ROW_COUNT

COMMENTED_HEADER = "# source target"  # the header of a list with spaces, which other programs must skip


def find_first_row(table: Table) -> int:
    """Return the index of the first row below a title."""
    return int((table.widths[:HEAD_ROW_COUNT] > 1).argmax()) if len(table) else 0


def find_header_row(table: Table) -> int | None:
    """Return the index of the row that names the endpoints, with only a title or notes above it."""
    for index in range(min(HEAD_ROW_COUNT, len(table))):
        if find_named_endpoints(table.get_row(index)):
            return index
        if np.isfinite([parse_number(text) for text in table.get_row(index)]).sum() > 1:
            break
    return None


def remove_header(table: Table, header: bool | None, known_labels: Collection[str]) -> list[str]:
    """Remove the header and any title above it, and return the names of the columns, or an empty list.

    Args:
        table: The rows of the file.
        header: Whether there is a header, or None to infer it.
        known_labels: The labels of the nodes, if the file or a node table lists them.
    """
    if header is False or not len(table):
        return []
    index = find_header_row(table)
    if header is None and table.comments:
        names = table.comments[-1].lstrip("#% ").split(table.separator.strip() or None)
        is_header = find_named_endpoints(names) and sum(map(is_endpoint_candidate, names)) == 2
        is_only_header = index is None or table.comments[-1] == COMMENTED_HEADER
        if is_header and is_only_header and len(names) == table.widths[0]:
            return names
    if index is None:
        index = find_first_row(table)
    if not (header or _is_header(table, index, known_labels)):
        return []
    names = table.get_row(index)
    table.keep_rows(slice(index + 1, None))
    if has_unnamed_row_names(table, len(names)):
        return ["", *names]
    return [] if np.isfinite([parse_number(name) for name in names]).all() else names


def has_unnamed_row_names(table: Table, name_count: int) -> bool:
    """Return whether each row begins with a name that has no header, as R's write.table writes it."""
    if not len(table) or (table.widths != name_count + 1).any():
        return False
    return len(np.unique(table.get_codes(0))) == len(table) and bool(
        np.isfinite(table.numbers[table.get_codes(0)]).all()
    )


def _is_header(table: Table, index: int, known_labels: Collection[str]) -> bool:
    names = table.get_row(index)
    named_endpoints = find_named_endpoints(names)
    if len(names) < 2:
        return False
    if not names[0]:  # above row numbers, as R and pandas write them
        return names[1:3] == ["0", "1"] or bool(np.isnan(parse_number(names[1])))
    endpoints = np.column_stack([table.get_codes(column) for column in named_endpoints or (0, 1)])
    first, below = endpoints[index], endpoints[index + 1 :]
    is_label = np.isin(first, below) | [table.texts[code] in known_labels for code in first]
    if named_endpoints:
        if known_labels or not is_label.any():
            return True
        raise _build_ambiguity_error(table, index, "a header")
    if names == list(map(str, range(len(names)))) and table.separator != " " and not table.comments:
        # pandas writes 0,1 above unnamed columns. If the edge 0-1 is also below, both readings agree.
        is_below_text = len(below) > 0 and not np.isfinite(table.numbers[below]).any()
        if is_below_text or (below == first).all(axis=1).any():
            return True
        if (below == first[::-1]).all(axis=1).any():
            return False
        raise _build_ambiguity_error(table, index, "the header that pandas gives to unnamed columns")
    node_count, edge_count = table.numbers[first]
    if edge_count == len(below) > 3 and node_count >= len(np.unique(below)):
        raise _build_ambiguity_error(table, index, "the numbers of nodes and edges")
    if is_label.any() or np.isfinite(table.numbers[first]).any():
        return False
    if known_labels or _has_name_above_values(table, index):
        return True
    for column, _ in find_paired_names(names):  # gene_a and gene_b, unless the labels are like them
        stem = normalize_name(names[column])[:-1]
        if not any(
            normalize_name(table.texts[code]).startswith(stem) for code in below[:HEAD_ROW_COUNT].flat
        ):
            return True
    raise _build_ambiguity_error(table, index, "a header")


def _has_name_above_values(table: Table, index: int) -> bool:
    for column, name in enumerate(table.get_row(index)[:HEAD_ROW_COUNT]):
        codes = table.get_codes(column)[index:]
        is_value = np.isfinite(table.values[codes])
        if name and not (is_value[0] or table.is_missing[codes[0]]) and 2 * is_value.sum() >= len(is_value):
            return True
    return False


def _build_ambiguity_error(table: Table, index: int, alternative: str) -> InputError:
    return InputError(
        f"The row {table.get_row(index)[:4]} on line {table.line_numbers[index]} could be {alternative} or "
        "an edge.",
        "Pass {} to skip it, or {} to keep it.",
        Argument("header", True),
        Argument("header", False),
    )

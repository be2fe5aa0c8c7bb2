"""Tables with one edge in each row."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gibbsgraph.errors import Argument
from gibbsgraph.graphs.parsed_graph import ParsedGraph
from gibbsgraph.graphs.tabular.columns import Columns, select_columns
from gibbsgraph.graphs.tabular.table import MISSING, Table, has_ambiguous_comma, normalize_name, parse_number


def parse_edge_table(
    table: Table, names: list[str], columns: Columns | None, has_node_list: bool, bipartite: bool
) -> ParsedGraph:
    """Return the edges that a table lists, on the nodes that they name.

    Args:
        table: The rows below the header.
        names: The header, or an empty list.
        columns: As in `read_graph`.
        has_node_list: Whether the caller checks the labels against a list of nodes.
        bipartite: As in `read_graph`.

    Raises:
        InputError: If the table is ambiguous, or a row is invalid.
    """
    if not len(table):
        return ParsedGraph([], [], has_all_nodes=False)
    source, target, value_column = select_columns(table, names, columns, bipartite)
    endpoints = np.column_stack([table.get_codes(source), table.get_codes(target)])
    table.reject_rows(
        (endpoints == 0).any(axis=1),
        "an edge needs two nodes.",
        "Complete the line, or remove it and list isolated nodes in {}.",
        Argument("nodes"),
    )
    codes = np.flatnonzero(np.bincount(endpoints.ravel()))
    node_of_code = np.zeros(len(table.texts), np.int64)
    texts = [table.texts[code] for code in codes.tolist()]
    labels, node_of_code[codes] = (texts, range(len(texts))) if has_node_list else sort_labels(texts)
    pairs = node_of_code[endpoints]
    if not has_node_list:
        table.reject_rows(
            find_missing_labels(labels)[pairs].any(axis=1),
            "a node is a missing value.",
            "Remove the line, or list every node in {} if this is a label.",
            Argument("nodes"),
        )
    if not has_node_list and columns is None:
        advice = "Correct the line, or pass {} to take every entry as a label."
        for is_suspect, cause in (
            (find_non_numeric_labels(labels, pairs), "a node is unlike the others, which are plain numbers."),
            (
                find_case_variants(labels, pairs),
                "a name is spelled another way on other lines, as Ada and ADA.",
            ),
            (find_label_lists(labels), "a cell lists several nodes, and a row must hold one edge."),
        ):
            table.reject_rows(
                is_suspect[pairs].any(axis=1), cause, advice, Argument("columns", (source, target))
            )
    values = None if value_column is None else _parse_values(table, value_column)
    return ParsedGraph(labels, pairs, _find_arcs(table, names), values, has_all_nodes=False)


def sort_labels(texts: Sequence[str]) -> tuple[list[str], list[int]]:
    """Return the sorted labels, and the index of each text. Unicode spellings of an accent are one label."""
    first_spelling: dict[str, str] = {}
    spellings = [first_spelling.setdefault(unicodedata.normalize("NFC", text), text) for text in texts]
    labels = sorted(first_spelling.values())
    numbers = np.array([parse_number(label) for label in labels])
    if not np.isnan(numbers).any():
        labels = [labels[index] for index in np.argsort(numbers, kind="stable").tolist()]
    index_of = {label: index for index, label in enumerate(labels)}
    return labels, [index_of[spelling] for spelling in spellings]


def find_missing_labels(labels: list[str]) -> NDArray[np.bool_]:
    """Mark a label such as NA. A program writes one marker, so several different markers are labels."""
    is_marker = np.array([bool(MISSING.fullmatch(label)) for label in labels])
    return is_marker & (is_marker.sum() == 1)


def find_non_numeric_labels(labels: list[str], pairs: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Among numbered nodes, mark one or two words such as Total, and 7.0 beside 7."""
    is_suspect = np.zeros(len(labels), bool)
    numbers = {index: parse_number(label) for index, label in enumerate(labels) if not _is_digits(label)}
    word_count = sum(number != number for number in numbers.values())
    if numbers and word_count <= 2 < len(labels) - word_count:
        label_set = set(labels)
        for index, number in numbers.items():
            if number != number:
                is_used_once = (pairs == index).any(axis=1).sum() == 1
                is_suspect[index] = is_used_once or bool(MISSING.fullmatch(labels[index]))
            elif number.is_integer():
                is_suspect[index] = labels[index] != f"{number:.0f}" and f"{number:.0f}" in label_set
    return is_suspect


def find_case_variants(labels: list[str], pairs: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Mark labels used once that differ from a more frequent one only in case, letter form or a full stop."""
    group_of: dict[str, int] = {}
    keys = (unicodedata.normalize("NFKC", label).casefold().rstrip(".") for label in labels)
    groups = np.array([group_of.setdefault(key, len(group_of)) for key in keys])
    counts = np.bincount(pairs.ravel(), minlength=len(labels))
    return (counts == 1) & np.isin(groups, groups[counts > 1])


def find_label_lists(labels: list[str]) -> NDArray[np.bool_]:
    """Mark labels such as `Bo;Cy` whose parts are all labels."""
    label_set, separator = set(labels), re.compile(r"\s*[,;|]\s*")
    return np.array(
        [bool(separator.search(label)) and label_set.issuperset(separator.split(label)) for label in labels]
    )


def _is_digits(label: str) -> bool:
    return label.isascii() and label.isdecimal()


def _parse_values(table: Table, column: int) -> NDArray[np.float64]:
    codes = table.get_codes(column)
    table.reject_rows(
        np.isnan(table.values[codes]) & ~table.is_missing[codes],
        "the value of the edge is not a number.",
        "Correct it, or pass {} with None as its third entry.",
        Argument("columns"),
    )
    if has_ambiguous_comma(
        (table.texts[code] for code in np.flatnonzero(np.bincount(codes))), table.separator
    ):
        table.reject_rows(
            np.array(["," in text for text in table.texts])[codes],
            "the comma in the value could mark thousands or decimals.",
            "Save the numbers with a decimal point and no other separator.",
        )
    return table.values[codes]


def _find_arcs(table: Table, names: list[str]) -> NDArray[np.bool_] | bool:
    """Gephi marks each arc in a Type column."""
    for column, name in enumerate(names):
        if normalize_name(name) == "type":
            return np.array([text.lower() == "directed" for text in table.texts])[table.get_codes(column)]
    return False

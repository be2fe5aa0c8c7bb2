"""The rules that identify the columns of an edge table: the two endpoints and the value."""

import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gibbsgraph.errors import Argument, InputError, validate_choice, validate_integer
from gibbsgraph.graphs.alignment import format_labels
from gibbsgraph.graphs.tabular.table import Table, normalize_name

Columns = Sequence[str | int | None]

ENDPOINT_NAMES = [
    *(("source", "target"), ("from", "to"), ("src", "dst"), ("source", "destination")),
    *(("origin", "destination"), ("sender", "receiver"), ("ego", "alter"), ("tail", "head")),
]
_PAIRED_SUFFIXES = {"0": "1", "1": "2", "a": "b", "i": "j", "u": "v", "x": "y"}
_VALUE_NAME = re.compile(r".*(weight|score|count)s?|(value|val|freq|frequency|strength|corr|correlation|w|n)")
_METADATA_NAME = re.compile(
    r"|unnamed\d+|index|key|(edge)?id|label|type|time(stamp|step)?|t|date|year|month|day|frame|step|wave"
)
_MAX_COLUMN_COUNT = 100  # of a table whose columns are inferred
_ADVICE = (
    "Pass {}, or the names or positions of the two that hold the ends of each edge.",
    Argument("columns", (0, 1)),
)


class EdgeColumns(NamedTuple):
    source: int
    target: int
    value: int | None


def find_named_endpoints(names: Sequence[str]) -> tuple[int, int] | None:
    """Return the indices of a conventional pair of names, such as Source and Target."""
    full_keys = [normalize_name(name) for name in names]
    for keys in full_keys, [re.sub(r"(node|nodeid|id|name)$", "", key) for key in full_keys]:
        for first, second in ENDPOINT_NAMES:
            if keys.count(first) == keys.count(second) == 1:
                return keys.index(first), keys.index(second)
    return None


def find_paired_names(names: Sequence[str]) -> list[tuple[int, int]]:
    """Return the indices of names that differ only in a suffix, such as gene_a and gene_b, or i and j."""
    index_of = {normalize_name(name): index for index, name in enumerate(names)}
    return [
        (index, index_of[partner])
        for key, index in index_of.items()
        if (partner := key[:-1] + _PAIRED_SUFFIXES.get(key[-1:], "?")) in index_of
    ]


def is_endpoint_candidate(name: str) -> bool:
    """Return whether a column name is not the usual name of a value or of metadata."""
    key = normalize_name(name)
    return not (_VALUE_NAME.fullmatch(key) or _METADATA_NAME.fullmatch(key))


def select_columns(table: Table, names: list[str], columns: Columns | None, bipartite: bool) -> EdgeColumns:
    """Return the columns that `columns` names, and infer those that it omits.

    Args:
        table: The rows below the header.
        names: The header, or an empty list.
        columns: The two endpoint columns, and optionally the value column or None.
        bipartite: Whether the user has stated that the endpoint columns are two modes.

    Raises:
        InputError: If `columns` is invalid, or the table is ambiguous.
    """
    if columns is None:
        source, target = _infer_from_names(table, names, bipartite) if names else _infer_from_cells(table)
    else:
        source, target, *value = _resolve_columns(names, columns)
        if len(columns) == 3:
            return EdgeColumns(source, target, value[0] if value else None)
    return EdgeColumns(source, target, _infer_value_column(table, names, source, target, columns is None))


def _resolve_columns(names: list[str], columns: Columns) -> list[int]:
    if isinstance(columns, list | tuple) and len(columns) in (2, 3) and None not in columns[:2]:
        indices = [
            names.index(validate_choice("column", column, names))
            if isinstance(column, str)
            else validate_integer("A column", column)
            for column in columns
            if column is not None
        ]
        if len(set(indices)) == len(indices) and max(indices) < 2**30:
            return indices
    raise InputError(
        "columns must be two different names or positions, such as (0, 1), and optionally a third for the "
        f"value, not {columns!r}."
    )


def _infer_from_names(table: Table, names: list[str], bipartite: bool) -> tuple[int, int]:
    table.reject_rows(
        table.widths > len(names),
        f"there are more fields than the {len(names)} in the header.",
        "Put quotes around names that hold the separator, or pass {} with the positions of the two ends.",
        Argument("columns"),
    )
    keys = [normalize_name(name) for name in names]
    description = f"The columns are {format_labels(names)}"
    candidates = [index for index, name in enumerate(names) if is_endpoint_candidate(name)]
    paired = find_paired_names(names)
    if endpoints := find_named_endpoints(names):
        stems = {keys[index] for index in endpoints}
        is_wide = any(re.sub(r"\d+$", "", key) in stems for key in keys if key[-1:].isdecimal())
    elif len(paired) == 1 and len(names) <= _MAX_COLUMN_COUNT:
        endpoints = paired[0]
        if _has_named_rows_of_numbers(table, endpoints):
            raise InputError(
                f"{description}, and each row is a name followed by numbers, as in a two-mode matrix.",
                "Pass {} and {} for such a matrix, or {} if these columns hold the ends of each edge.",
                Argument("format", "matrix"),
                Argument("bipartite", True),
                Argument("columns", endpoints),
            )
        others = [index for index, key in enumerate(keys) if index in candidates or key == "id"]
        is_wide = any(
            _compute_shared_fraction(table, index, endpoints) > 0.5
            for index in others
            if index not in endpoints
        )
    elif len(candidates) == 2:
        endpoints, is_wide = (candidates[0], candidates[1]), False
        is_numbered = any(np.isfinite(table.numbers[table.get_codes(index)]).all() for index in endpoints)
        could_be_modes = is_numbered or not _compute_shared_fraction(table, endpoints[0], endpoints[1:])
        if could_be_modes and not bipartite:
            raise InputError(
                f"{description}, which could be two different sets of nodes, as in a two-mode network.",
                "If both label one set of nodes, pass {}. Otherwise pass {}.",
                Argument("columns", endpoints),
                Argument("bipartite", True),
            )
    else:
        raise InputError(
            f"{description}, and it is not clear which two hold nodes. Reshape a wide table or a two-mode "
            "matrix to one edge in each row.",
            *_ADVICE,
        )
    if is_wide:
        raise InputError(
            f"{description}, and more than two could hold nodes. Reshape a wide table to one edge in each "
            "row.",
            *_ADVICE,
        )
    return endpoints


def _has_named_rows_of_numbers(table: Table, endpoints: tuple[int, int]) -> bool:
    """Return whether the first column holds distinct names, and the columns `endpoints` hold numbers."""
    codes = table.get_codes(0)
    is_named = np.isnan(table.values[codes]).all() and 1 < len(np.unique(codes)) == len(table)
    return bool(is_named) and all(_is_numeric(table, column) for column in endpoints)


def _compute_shared_fraction(table: Table, column: int, others: Sequence[int]) -> float:
    """Return the fraction of the distinct texts in `column` that also occur in the columns `others`."""
    codes = np.unique(table.get_codes(column))
    codes = codes[~table.is_missing[codes]]
    return float(np.isin(codes, [table.get_codes(index) for index in others]).sum() / max(len(codes), 1))


def _has_fractions(table: Table, column: int) -> bool:
    numbers = table.numbers[table.get_codes(column)]
    return bool((numbers > np.floor(numbers)).any())


def _infer_from_cells(table: Table) -> tuple[int, int]:
    """Without names, the endpoints come first, and only a value and a time may follow."""
    width = int(np.bincount(table.widths).argmax())
    table.reject_rows(
        (table.widths != width) & (table.widths > 1) & (width > 1),
        f"the number of fields is not {width}, as on most lines.",
        "Put names with spaces in quotes and a # before a title, and reshape an adjacency list to one edge "
        "in each row. Or pass {} to ignore all but two fields.",
        Argument("columns", (0, 1)),
    )
    endpoints = np.concatenate([table.get_codes(0), table.get_codes(1)])
    if _has_fractions(table, 0) and _has_fractions(table, 1) and len(set(endpoints)) > 1.5 * len(table):
        raise InputError(
            "The first two columns hold fractional numbers that seldom repeat, like coordinates and unlike "
            "node labels.",
            "Convert coordinates to an adjacency matrix, or pass {} if these are labels.",
            Argument("columns", (0, 1)),
        )
    if width < 3:
        return 0, 1
    if width > 4:
        raise InputError(f"This is not a square matrix, and its {width} columns have no names.", *_ADVICE)
    first, second = (np.isfinite(table.numbers[table.get_codes(index)]).mean() > 0.5 for index in (0, 1))
    third = table.get_codes(2)
    if (
        first != second
        or _has_fractions(table, 0) != _has_fractions(table, 1)
        or (np.isnan(table.values[third]) & ~table.is_missing[third]).mean() > 0.5
        or any(_could_be_endpoints(table, *pair) for pair in itertools.pairwise(range(1, width)))
    ):
        raise InputError(
            f"The {width} columns have no names, and the first two need not be the ends of the edges: a "
            "column could hold frames, times or row numbers, or an interaction type as in SIF.",
            *_ADVICE,
        )
    return 0, 1


def _could_be_endpoints(table: Table, first: int, second: int) -> bool:
    """Return whether two columns hold integers of similar size that are never equal in a row."""
    left, right = (table.numbers[table.get_codes(index)] for index in (first, second))
    if not ((left == np.floor(left)) & (right == np.floor(right)) & (left != right)).all():
        return False
    return bool(1 < right.max() <= 2 * left.max() and left.max() <= 2 * right.max())


def _infer_value_column(
    table: Table, names: list[str], source: int, target: int, is_strict: bool
) -> int | None:
    """Return the column that has the usual name of a value, or an unnamed third column that is not a time.

    Any other column after the endpoints is ignored, unless it would remove rows if it were the value. With
    `is_strict` false, this applies only to a column of 0 and 1.
    """
    keys = [normalize_name(name) for name in names[:_MAX_COLUMN_COUNT]] or ["?"] * 3
    others = [index for index in range(len(keys)) if index not in (source, target)]
    numeric = [index for index in others if _is_numeric(table, index)]
    named = [index for index in numeric if keys[index] == "weight"]
    named = named or [index for index in numeric if _VALUE_NAME.fullmatch(keys[index])]
    if len(named) == 1:
        return named[0]
    candidates = named or [
        index
        for index in numeric
        if index > max(source, target) and not _METADATA_NAME.fullmatch(keys[index])
    ]
    for index in candidates:
        values = table.values[table.get_codes(index)]
        is_binary = np.isin(values[~np.isnan(values)], (0, 1)).all()
        if is_binary and not names:
            return index
        if is_binary or is_strict or named:
            table.reject_rows(
                (values == 0) | np.isnan(values),
                f"column {repr(names[index]) if names else index} is 0, false or missing, which could "
                "mean that there is no edge.",
                "Pass {} if so, or {} to take every row as an edge.",
                Argument("columns", (source, target, index)),
                Argument("columns", (source, target, None)),
            )
    return candidates[0] if len(candidates) == 1 and (is_strict or named) else None


def _is_numeric(table: Table, column: int) -> bool:
    """Return whether most of the cells that are not missing are numbers or booleans."""
    codes = table.get_codes(column)
    return bool(2 * np.isfinite(table.values[codes]).sum() > (~table.is_missing[codes]).sum())

"""Adjacency matrices: their missing entries, and the names of their rows and columns."""

import unicodedata
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gibbsgraph import limits
from gibbsgraph.errors import Argument, InputError
from gibbsgraph.graphs.alignment import find_labels, format_labels
from gibbsgraph.graphs.parsed_graph import ParsedGraph, join_mode_labels
from gibbsgraph.graphs.tabular.table import normalize_name

MISSING_ENTRY = "a value is missing or not a number. Write 0 for a pair with no edge."


def parse_matrix(matrix: Any, labels: Sequence[Hashable] | None = None) -> ParsedGraph:
    """Return the non-zero entries of a NumPy or SciPy matrix.

    Raises:
        InputError: If the matrix is not square, or an entry is infinite, ambiguous or not a real number.
    """
    check_square(matrix.shape)
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"An adjacency matrix must hold real numbers, not {matrix.dtype}. Convert it.")
    labels = range(matrix.shape[0]) if labels is None else labels
    if isinstance(matrix, np.ndarray):
        matrix = np.asarray(np.ma.filled(matrix.astype(float), np.nan) if np.ma.is_masked(matrix) else matrix)
        is_missing = matrix != matrix
        if (is_ambiguous := find_ambiguous_rows(is_missing, matrix == 0)).any():
            raise InputError(f"In the row {labels[int(is_ambiguous.argmax())]!r}, {MISSING_ENTRY}")
        pairs = np.argwhere((matrix != 0) & ~is_missing)
        values = matrix[tuple(pairs.T)]
    else:
        entries = matrix.tocsr().tocoo()  # CSR sums repeated entries
        pairs, values = np.column_stack([entries.row, entries.col]), entries.data
    if not np.isfinite(values).all():
        raise InputError("The adjacency matrix holds NaN or infinity. Use 0 for a pair with no edge.")
    return ParsedGraph(labels, pairs, True, values.astype(float), is_matrix=True)


def parse_incidence_matrix(
    matrix: Any, rows: Sequence[Hashable] | None = None, columns: Sequence[Hashable] | None = None
) -> ParsedGraph:
    """Return the two-mode graph of a NumPy or SciPy matrix, whose `rows` and `columns` may have labels."""
    from scipy import sparse

    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise InputError("An incidence matrix must have 2 dimensions and hold real numbers. Convert it.")
    row_count, column_count = matrix.shape
    limits.NODES.check(row_count + column_count)
    entries = sparse.csr_array(matrix).tocoo()
    if not np.isfinite(entries.data).all():
        raise InputError(f"In the incidence matrix, {MISSING_ENTRY}")
    labels: Sequence[Hashable] = range(row_count + column_count)
    if rows is not None or columns is not None:
        labels = join_mode_labels(rows or range(row_count), columns or range(column_count))
    pairs = np.column_stack([entries.row, entries.col.astype(np.int64) + row_count])
    modes = np.arange(len(labels)) >= row_count
    return ParsedGraph(labels, pairs, False, entries.data.astype(float), is_matrix=True, modes=modes)


def check_square(shape: tuple[int, ...]) -> None:
    """Raise an `InputError` unless `shape` is that of an adjacency matrix."""
    if len(shape) != 2:
        raise InputError(f"An adjacency matrix has 2 dimensions, not the shape {shape}. Give one matrix.")
    if shape[0] != shape[1]:
        raise InputError(
            f"The matrix is not square: it has {shape[0]:,} rows and {shape[1]:,} columns.",
            "For a two-mode network, pass {} to read_graph or Graph.from_matrix. "
            "For a list of edges, use Graph(n, edges), or {} with a file.",
            Argument("bipartite", True),
            Argument("format", "edges"),
        )
    limits.NODES.check(shape[0])


def find_ambiguous_rows(is_missing: NDArray[np.bool_], is_zero: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Mark the rows in which a missing entry could mean an unknown edge, and not the absence of one.

    A missing entry means no edge on the diagonal, in an empty triangle, and in a matrix without zeros.
    """
    if not is_missing.any():
        return np.zeros(len(is_missing), bool)
    lower = np.tri(len(is_missing), k=-1, dtype=bool)
    is_ambiguous = np.zeros(len(is_missing), bool)
    if (is_zero & (lower | lower.T)).any():
        for triangle in lower, lower.T:
            if not is_missing[triangle].all():
                is_ambiguous |= (is_missing & triangle).any(axis=1)
    return is_ambiguous


def find_column_order(rows: Sequence[Hashable], columns: Sequence[Hashable]) -> NDArray[np.int64] | None:
    """Return the column of each row, or None if they do not name the same nodes.

    R changes the names of columns, so case, accents, punctuation and a prefix X need not match.
    """
    order = find_labels(columns, rows)
    if (order < 0).any():
        column_keys, row_keys = ([_normalize_label(name) for name in axis] for axis in (columns, rows))
        prefixed_order = find_labels(column_keys, ["x" + key for key in row_keys])
        order = find_labels(column_keys, row_keys)
        order = np.where(order < 0, prefixed_order, order)
    return order if np.array_equal(np.sort(order), np.arange(len(columns))) else None


def match_axes(
    rows: Sequence[Hashable], columns: Sequence[Hashable]
) -> tuple[Sequence[Hashable], NDArray[np.int64]]:
    """Return the labels of the nodes, and the column of each row. One axis may be just numbered.

    Raises:
        InputError: If a name is repeated, or the axes name different nodes.
    """
    if any(len(set(axis) - {""}) < len(axis) for axis in (rows, columns)):
        raise InputError("A name in the matrix is missing or repeated. Give each node a name of its own.")
    if (order := find_column_order(rows, columns)) is not None:
        return rows, order
    for start in 0, 1:
        numbers = [str(start + index) for index in range(len(rows))]
        if [str(name).removeprefix("V") for name in columns] == numbers:
            return rows, np.arange(len(rows))
        if list(map(str, rows)) == numbers:
            return columns, np.arange(len(rows))
    unmatched = [rows[index] for index in np.flatnonzero(find_labels(columns, rows) < 0).tolist()]
    raise InputError(
        "The rows and the columns of the matrix do not name the same nodes: there is no column for the row "
        f"{format_labels(unmatched)}.",
        "Correct the names, or pass {} for a two-mode network.",
        Argument("bipartite", True),
    )


def _normalize_label(label: Hashable) -> str:
    return normalize_name(unicodedata.normalize("NFD", str(label)))

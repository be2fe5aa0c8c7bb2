"""DataFrames as adjacency matrices or edge tables."""

from typing import Any

import numpy as np
import pandas as pd

from gibbsgraph.errors import InputError
from gibbsgraph.graphs.alignment import is_default_index
from gibbsgraph.graphs.parsed_graph import ParsedGraph
from gibbsgraph.graphs.tabular.columns import Columns, find_named_endpoints
from gibbsgraph.graphs.tabular.edge_table import parse_edge_table
from gibbsgraph.graphs.tabular.matrix import (
    find_column_order,
    match_axes,
    parse_incidence_matrix,
    parse_matrix,
)
from gibbsgraph.graphs.tabular.table import Table, format_cell


def parse_data_frame(
    frame: pd.DataFrame, columns: Columns | None, has_node_list: bool, bipartite: bool
) -> ParsedGraph:
    """Return the edges of a DataFrame. The arguments are those of `parse_edge_table`."""
    if bipartite and columns is None and _is_incidence_matrix(frame):
        axes = (None if is_default_index(axis) else axis.tolist() for axis in frame.axes)
        return parse_incidence_matrix(frame.to_numpy(float, na_value=np.nan), *axes)
    if columns is None and (matrix := _find_matrix(frame)) is not None:
        labels, order = match_axes(matrix.index.tolist(), matrix.columns.tolist())
        is_unnamed = all(map(is_default_index, matrix.axes))
        try:
            values = matrix.replace("", np.nan).to_numpy(float, na_value=np.nan)
        except (TypeError, ValueError):
            raise InputError("An adjacency matrix must hold numbers. Convert its columns.") from None
        return parse_matrix(values[:, order], None if is_unnamed else labels)
    if frame.index.nlevels > 1:  # as after groupby or stack
        frame = frame.reset_index(allow_duplicates=True)
    originals: dict[str, Any] = {}
    text_columns = [_format_column(frame.iloc[:, index], originals) for index in range(frame.shape[1])]
    names = [] if is_default_index(frame.columns) else list(map(str, frame.columns))
    table = Table(enumerate(zip(*text_columns, strict=True), 1))
    parsed = parse_edge_table(table, names, columns, has_node_list, bipartite)
    parsed.labels = [originals[str(label)] for label in parsed.labels]
    return parsed


def _is_incidence_matrix(frame: pd.DataFrame) -> bool:
    """Return whether a two-mode table is numeric, and has named rows or holds only 0 and 1."""
    if find_named_endpoints(list(map(str, frame.columns))) or frame.index.nlevels > 1:
        return False
    is_numeric = all(map(pd.api.types.is_numeric_dtype, frame.dtypes))
    has_row_names = frame.index.name is not None or frame.index.dtype.kind not in "iu"
    return is_numeric and (has_row_names or bool(frame.astype(float).isin([0, 1]).all(axis=None)))


def _find_matrix(frame: pd.DataFrame) -> pd.DataFrame | None:
    """Return the DataFrame with the names of its rows as the index, or None if it is an edge table."""
    row_count, column_count = frame.shape
    if find_named_endpoints(list(map(str, frame.columns))) or not row_count:
        return None
    if column_count == row_count + 1:  # as from read_csv without index_col
        row_names = frame.iloc[:, 0].tolist()
        if find_column_order(row_names, frame.columns[1:].tolist()) is not None:
            return frame.iloc[:, 1:].set_axis(row_names)
    if column_count != row_count:
        return None
    if not is_default_index(frame.index):
        is_numeric = all(map(pd.api.types.is_numeric_dtype, frame.dtypes))
        return frame if is_numeric or set(frame.index) == set(frame.columns) else None
    if not all(map(pd.api.types.is_numeric_dtype, frame.dtypes)):
        return None
    values = frame.to_numpy(float, na_value=0)
    if row_count > 4 or np.isin(values, (0, 1)).all() or np.array_equal(values, values.T):
        return frame
    raise InputError(
        "This could be a matrix or an edge table. Pass columns=(0, 1) for edges, or .to_numpy() for a matrix."
    )


def _format_column(column: pd.Series, originals: dict[str, Any]) -> list[str]:
    """Return the cells as text, and record the original value of each text in `originals`."""
    codes, distinct = pd.factorize(column)
    values = [
        int(value) if isinstance(value, float) and value.is_integer() else value
        for value in distinct.tolist()
    ]
    texts = [format_cell(value).strip() for value in values]
    for text, value in zip(texts, values, strict=True):
        originals.setdefault(text, value)
    return np.array([*texts, ""], object)[codes].tolist()

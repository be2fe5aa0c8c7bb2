"""NumPy, SciPy, MATLAB and Excel files, read through their libraries. Nothing is unpickled or evaluated."""

import contextlib
import io
import warnings
import zipfile
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from gibbsgraph import limits
from gibbsgraph.errors import Argument, InputError, validate_choice
from gibbsgraph.graphs.tabular.table import Table, format_cell

EDGE_SHEET_NAMES = ("edges", "links")
NODE_SHEET_NAMES = ("nodes", "vertices")


@contextlib.contextmanager
def translate_errors(format_name: str) -> Iterator[None]:
    """Raise an `InputError` for any failure of a library's reader. They raise many types on damaged input."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"The file is damaged, or is not a readable {format_name} file ({error}).", "Save it as CSV."
        ) from None


def read_array(data: bytes, format: str, key: str | None) -> Any:
    """Return the NumPy array or SciPy sparse matrix in a .npy, .npz or .mat file."""
    from scipy import sparse

    with translate_errors(format):
        if format == "mat":
            arrays = dict(_read_matlab_variables(data))
        else:
            _check_unpacked_size(data)
            content = np.load(io.BytesIO(data), allow_pickle=False)
            if isinstance(content, np.ndarray):
                return content
            if {"format", "shape", "data"} <= set(content):
                limits.NODES.check(content["shape"].max())
                arrays = {"matrix": sparse.load_npz(io.BytesIO(data))}
            else:
                arrays = dict(content)
        for array in arrays.values():
            if hasattr(array, "check_format"):  # SciPy's compiled code does not check indices
                array.check_format(full_check=True)
    matrices = {name: array for name, array in arrays.items() if array.ndim == 2 and min(array.shape) > 1}
    square = [name for name, array in matrices.items() if array.shape[0] == array.shape[1]]
    return _select_entry(matrices, key, square or list(matrices), "matrix")


def read_sheets(data: bytes) -> dict[str, Table]:
    """Return the non-empty sheets of a workbook. A formula gives the value that was saved with it."""
    import openpyxl

    with translate_errors("xlsx"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions
        _check_unpacked_size(data)
        workbook = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        tables = {sheet.title: Table(_iterate_rows(sheet), "\t") for sheet in workbook.worksheets}
    for table in tables.values():
        if len(table) and not table.get_codes(0).any():  # the table begins to the right of column A
            offset = next(column for column in range(table.widths.max()) if table.get_codes(column).any())
            table.starts, table.widths = table.starts + offset, table.widths - offset
    return {name: table for name, table in tables.items() if len(table)}


def select_sheet(sheets: Mapping[str, Table], key: str | None, usual_names: tuple[str, ...]) -> Table:
    """Return the sheet named `key`, or else the one with a usual name, or else the only table."""
    named = [name for name in sheets if name.lower() in usual_names]
    tabular = [name for name, table in sheets.items() if table.widths.max() > 1]  # not a sheet of notes
    return _select_entry(sheets, key, named or tabular or list(sheets), "sheet")


def convert_array_to_table(array: Any) -> Table:
    """Return the rows of a two-dimensional array as a table."""
    rows = array.tolist() if isinstance(array, np.ndarray) else array.toarray().tolist()
    return Table(((number, list(map(format_cell, row))) for number, row in enumerate(rows, 1)), " ")


def _select_entry(entries: Mapping[str, Any], key: str | None, candidates: list[str], kind: str) -> Any:
    if key is not None:
        return entries[validate_choice(kind, key, entries)]
    if not candidates:
        raise InputError(f"The file is empty: it holds no {kind} with a network. Save the network in it.")
    if len(candidates) > 1:
        raise InputError(
            f"The file holds more than one {kind}: {', '.join(candidates[:20])}.",
            "Choose one, as in {}.",
            Argument("key", candidates[0]),
        )
    return entries[candidates[0]]


def _read_matlab_variables(data: bytes) -> Iterator[tuple[str, Any]]:
    """Yield the numeric variables, and the fields of structs, such as SuiteSparse's Problem.A."""
    from scipy.io import loadmat

    if data.startswith(b"MATLAB 7.3"):
        raise InputError("This is a MATLAB 7.3 file, which is HDF5. Save it with save(..., '-v7').")
    for name, value in loadmat(io.BytesIO(data), simplify_cells=True).items():
        fields = (
            {f"{name}.{key}": item for key, item in value.items()}
            if isinstance(value, dict)
            else {name: value}
        )
        for field_name, item in fields.items():
            if hasattr(item, "dtype") and item.dtype.kind in "biufc":
                yield field_name, item


def _iterate_rows(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # some programs declare a wrong size
    cell_count = 0
    for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
        limits.DENSE_VALUES.check(cell_count := cell_count + len(row))
        yield number, list(map(format_cell, row))


def _check_unpacked_size(data: bytes) -> None:
    if data.startswith(b"PK"):
        limits.FILE_BYTES.check(
            sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist())
        )

"""Writing tables of results."""

import os

import pandas as pd

from gibbsgraph.atomic import write_atomically
from gibbsgraph.io.formats.delimited import escape_formula


def write_table(table: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write a CSV file in which names and labels stay text when a spreadsheet opens it."""
    flat = table.reset_index(drop=not any(table.index.names), allow_duplicates=True)
    for index, dtype in enumerate(flat.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            flat.isetitem(
                index, flat.iloc[:, index].map(lambda cell: escape_formula(str(cell)), na_action="ignore")
            )
    with write_atomically(path) as temporary:
        flat.to_csv(temporary, index=False, header=[escape_formula(str(name)) for name in flat.columns])

"""The tables of a `Trajectories`, from rows that hold the observables and then the event count."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from gibbsgraph.compiled.arrays import Floats, FloatTable
from gibbsgraph.errors import InputError
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.observables.base.observer import Observer

RESERVED_NAMES = {"replica", "time", "events", "ending"}


def create_observer(observe: Any, graph: Graph) -> Observer:
    observer = Observer(observe, graph)
    if clashes := RESERVED_NAMES.intersection(observer.asked):
        raise InputError(
            f"An observable cannot be named {min(clashes)!r}, which the result needs. Rename it."
        )
    return observer


def build_dataset(observer: Observer, rows: np.ndarray, times: Floats, is_observed: np.ndarray) -> xr.Dataset:
    """Return `rows`, which are indexed by replica and time, with NaN where `is_observed` is False."""
    data = observer.to_dataset(rows[..., :-1], ("replica", "time")).assign_coords(time=times)
    data["events"] = ("replica", "time"), rows[..., -1]
    return data.where(xr.DataArray(is_observed, dims=("replica", "time")))


def build_final_table(
    observer: Observer, rows: FloatTable, endings: Sequence[str], times: Sequence[float]
) -> pd.DataFrame:
    """Return the table `final`, from the last row of each replica."""
    columns = {name: observer.variables[name].columns for name in observer.asked}
    scalars = {name: rows[:, column] for name, column in columns.items() if isinstance(column, int)}
    table = {"ending": endings, "time": times, "events": rows[:, -1].astype(np.int64)}
    return pd.DataFrame(table | scalars).rename_axis("replica")

"""A `Run` as a few arrays and plain data, the form in which it passes between processes and into a store."""

import json

import numpy as np
import xarray as xr

from gibbsgraph.equilibrium.run import Run
from gibbsgraph.io.result import StoredModel
from gibbsgraph.jobs.records import Record
from gibbsgraph.models.model import Model


def encode_run(run: Run) -> Record:
    """Return the record of `run`. The observables share one array, `values`, which `columns` describes."""
    variables, sizes = run.data.data_vars, run.data.sizes
    tables = [np.atleast_3d(variable.values) for variable in variables.values()]
    graphs = run.groups()["graphs"]
    return {
        "model": json.dumps(run.stored_model.description, default=repr),
        "attrs": run.data.attrs,
        "columns": [
            [name, variable.dims, table.shape[2]]
            for (name, variable), table in zip(variables.items(), tables, strict=True)
        ],
        "values": np.concatenate([np.zeros((sizes["chain"], sizes["draw"], 0)), *tables], 2),
        "kept": run.kept,
        **{name: graphs[name].values for name in ("ends", "edge_count")},
    }


def decode_run(record: Record, model: Model) -> Run:
    """Return the run of `model` that `record` holds."""
    data = xr.Dataset(get_observable_columns(record), attrs=record["attrs"])
    sizes = {"chain": len(record["values"]), "draw": record["values"].shape[1], **data.sizes}
    data = data.assign_coords({dim: np.arange(size) for dim, size in sizes.items()})
    edge_lists = np.split(record["ends"], np.cumsum(record["edge_count"]))[:-1]
    return Run(data, StoredModel.from_model(model), record["kept"], edge_lists)


def get_observable_columns(record: Record) -> dict[str, tuple[tuple[str, ...], np.ndarray]]:
    """Return the dimensions and the values of each observable in `record`."""
    columns, start = {}, 0
    for name, dims, width in record["columns"]:
        values = record["values"][..., start : start + width]
        columns[name], start = (tuple(dims), values if len(dims) == 3 else values[..., 0]), start + width
    return columns

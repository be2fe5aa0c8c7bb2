"""The table of estimates and diagnostics that `Run.summary` and `Sweep.summary` return."""

import json

import numpy as np
import pandas as pd
import xarray as xr

from gibbsgraph.mcmc.diagnostics import Estimate, estimate


def summarize_draws(data: xr.Dataset) -> pd.DataFrame:
    """Return the estimates for a dataset over (chain, draw). Each element of a vector has its own row.

    The attribute `extra_errors` may give, as JSON by row name, errors that the draws themselves cannot show.
    """
    rows = {}
    for name, variable in data.data_vars.items():
        values = variable.values
        if values.ndim == 2:
            rows[str(name)] = estimate(values)
        else:
            rows |= {f"{name}[{k}]": estimate(values[..., k]) for k in range(values.shape[2])}
    table = pd.DataFrame(list(rows.values()), pd.Index(rows, name="observable"), Estimate._fields, float)
    if extra_errors := json.loads(data.attrs.get("extra_errors", "{}")):
        table["mcse"] = np.hypot(table["mcse"], [extra_errors.get(name, 0.0) for name in rows])
    return table

"""Diagnostics of the last run of a Monte Carlo fit, from the fit's dataset."""

import numpy as np
import pandas as pd
import xarray as xr

from gibbsgraph.compiled.arrays import Floats, FloatTable
from gibbsgraph.errors import InputError
from gibbsgraph.mcmc.diagnostics import estimate


def _select_estimated(data: xr.Dataset, is_estimated: np.ndarray) -> xr.Dataset:
    """Return the part of `data` for the estimated parameters. It must have draws."""
    if "draws" not in data:
        raise InputError("This fit made no draws. Use fit.check() to compare the fitted model with the data.")
    return data.isel(statistic=is_estimated)


def compute_residuals(data: xr.Dataset, is_estimated: np.ndarray) -> pd.DataFrame:
    data = _select_estimated(data, is_estimated)
    observed, draws = data["observed"].to_series(), data["draws"].values
    table = observed.to_frame().assign(mean=draws.mean(axis=(0, 1)), sd=draws.std(axis=(0, 1)))
    return table.assign(z=(observed - table["mean"]) / table["sd"])


def compute_mixing(data: xr.Dataset, is_estimated: np.ndarray) -> pd.DataFrame:
    data = _select_estimated(data, is_estimated)
    traces = np.moveaxis(data["draws"].values, -1, 0)
    table = pd.DataFrame(list(map(estimate, traces)), data["statistic"].to_index())[["ess", "rhat"]]
    return table.assign(autocorrelation=[compute_autocorrelations(trace, 2)[1] for trace in traces])


def compute_autocorrelations(trace: FloatTable, lag_count: int) -> Floats:
    """Return the autocorrelation of a trace by (chain, draw) at lags from 0, about the mean of all chains."""
    centred, length = trace - trace.mean(), trace.shape[1]
    sums = np.array(
        [np.sum(centred[:, lag:] * centred[:, : length - lag]) for lag in range(min(lag_count, length))]
    )
    return sums / sums[0] if sums[0] else np.full(len(sums), np.nan)


def describe_largest_residual(data: xr.Dataset) -> str:
    """Return a sentence on the statistic that is furthest from its observed value, or "" without draws."""
    if "draws" not in data:
        return ""
    residuals = compute_residuals(data, data["is_estimated"].values)
    name = residuals["z"].abs().fillna(0).idxmax()
    observed, mean, _, z = residuals.loc[name]
    return f"The largest residual is in {name}: {observed:,.6g} against a mean of {mean:,.6g} ({z:,.1f} sd)."

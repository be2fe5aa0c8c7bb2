"""Frames as a time series: drift, and the effect of autocorrelation on the errors of a pooled fit.

Graphs with the same node labels form one series, in the order of the input.
"""

import contextlib
import math
from collections.abc import Sequence

import numpy as np
from scipy.special import stdtr

from gibbsgraph.compiled.arrays import Floats, FloatTable
from gibbsgraph.errors import Argument, InputError
from gibbsgraph.fitting.graph_groups import GraphGroup, count_frames
from gibbsgraph.mcmc.autocorrelation import MIN_CORRELATED_FRAMES, estimate_autocorrelation_time

MIN_DRIFT_FRAMES = 16
MIN_DRIFT = 2.0  # standard deviations. A smaller trend is not told from slow fluctuations, and widens errors
DRIFT_SIGNIFICANCE = 1e-4  # over all statistics of a series


def collect_series(groups: Sequence[GraphGroup], values: Sequence[FloatTable]) -> list[FloatTable]:
    """Return the rows of `values`, which has one table for each group, by series and in input order."""
    rows_by_nodes: dict[object, list[tuple[int, Floats]]] = {}
    for group, table in zip(groups, values, strict=True):
        for graph, index, row in zip(group.graphs, group.frame_indices, table, strict=True):
            rows_by_nodes.setdefault((graph.n, graph.labels[0], graph.labels[-1]), []).append((index, row))
    return [
        np.array([row for _, row in sorted(rows, key=lambda item: item[0])])
        for rows in rows_by_nodes.values()
    ]


def compute_variance_inflation(
    groups: Sequence[GraphGroup], expected: FloatTable, sensitivity: FloatTable
) -> Floats:
    """Return the factor by which correlation between frames raises the variance of each parameter.

    Args:
        groups: The data.
        expected: The mean statistics of each group under the fitted model.
        sensitivity: The derivative of the parameters with respect to the statistics, up to a factor.
    """
    residuals = [
        group.family.project_values(group.values) - mean for group, mean in zip(groups, expected, strict=True)
    ]
    total = np.zeros(len(sensitivity))
    for series in collect_series(groups, residuals):
        is_long = len(series) >= MIN_CORRELATED_FRAMES
        influences = sensitivity @ series.T
        total += len(series) * np.array(
            [estimate_autocorrelation_time(row) if is_long else 1 for row in influences]
        )
    return total / count_frames(groups)


def count_effective_parameters(
    groups: Sequence[GraphGroup], expected: FloatTable, sensitivity: FloatTable, covariance: FloatTable
) -> float:
    """Return the parameter count of the composite-likelihood AIC (Varin and Vidoni, 2005).

    It is the sum of the variance inflations of parameters that are uncorrelated for independent frames.
    `sensitivity` and `covariance` are those of the free parameters. Reversing their order gives nested
    models the same first summands.
    """
    with contextlib.suppress(np.linalg.LinAlgError):  # numerically singular: keep the parameters as they are
        sensitivity = np.linalg.solve(np.linalg.cholesky(covariance[::-1, ::-1]), sensitivity[::-1])
    return float(compute_variance_inflation(groups, expected, sensitivity).sum())


def check_drift(groups: Sequence[GraphGroup]) -> None:
    """Refuse like frames in which a statistic has a trend that their fluctuations do not explain.

    As in Geweke's test, the first fifth of the frames is compared with the last half, and the reverse. The
    error comes from the half alone, after removal of a linear trend, so that a drift does not inflate it.
    """
    for group in groups:
        for series in collect_series([group], [group.family.differentiate_decays(group.values)]):
            for name, values in zip(group.family.all_names, series.T, strict=True):
                if len(values) < MIN_DRIFT_FRAMES:
                    break
                p_value = min(_test_drift(values), _test_drift(values[::-1]))
                if p_value < DRIFT_SIGNIFICANCE / 2 / series.shape[1]:
                    length = len(values) // 5
                    raise InputError(
                        f"The frames drift, so they are not at equilibrium: the mean of {name} is "
                        f"{values[:length].mean():,.5g} in the first {length:,} frames and "
                        f"{values[-length:].mean():,.5g} in the last {length:,}.",
                        "Drop the frames before equilibrium, or run longer. If the graphs are not a time "
                        "series, pass {}.",
                        Argument("independent", True),
                    )


def _test_drift(values: Floats) -> float:
    """Return the p-value of the difference between the means of the first fifth and the last half."""
    early, late = values[: len(values) // 5], values[len(values) // 2 :]
    times = np.arange(len(late))
    residuals = late - np.polynomial.Polynomial.fit(times, late, 1)(times)
    difference = abs(early.mean() - late.mean())
    if difference <= MIN_DRIFT * residuals.std() + 1e-12 * np.abs(values).max():
        return 1.0
    time = estimate_autocorrelation_time(residuals) if np.ptp(late) else 1.0
    variance = max(residuals.var(), np.mean(np.diff(values) ** 2) / 2) / max(1 - 2 * time / len(late), 0.25)
    error = math.sqrt(variance * (min(time / len(early), 1) + time / len(late)))
    degrees_of_freedom = max(len(late) / (2 * time) - 2, 2)  # the autocorrelation time is estimated too
    return float(2 * stdtr(degrees_of_freedom, -difference / error))

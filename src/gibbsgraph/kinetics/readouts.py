"""Lag times and half times of aggregation curves, and how they scale with a parameter."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from gibbsgraph.compiled.arrays import Floats
from gibbsgraph.errors import Argument, InputError, validate_choice, validate_finite
from gibbsgraph.kinetics.sweep_result import TrajectorySweep
from gibbsgraph.kinetics.trajectories import Trajectories, as_trajectories

PLATEAU_TOLERANCE = 0.1  # of the amplitude: the most that a curve may change in the second half of the run
BOOTSTRAP_COUNT = 1000


class ScalingExponent(NamedTuple):
    """A power law, time = `prefactor` · parameter^`exponent`.

    Attributes:
        exponent: The slope of the log median time against the log parameter.
        se: Its standard error.
        prefactor: The fitted time where the parameter is 1.
        times: The `median` time and its `se`, by the value of the parameter.
    """

    exponent: float
    se: float
    prefactor: float
    times: pd.DataFrame


def compute_aggregation_times(
    paths: Trajectories | TrajectorySweep,
    observable: str = "aggregate_fraction",
    plateau: float | None = None,
) -> pd.DataFrame:
    """Compute the half time and the lag time of each replica's curve.

    The curve is scaled from 0 at its first value to 1 at `plateau`, and is linear between the observation
    times. The half time is its first crossing of 1/2. The lag time is where the line through its first
    crossings of 1/4 and 3/4 meets 0, or the first time if that is later.

    Args:
        paths: The result of `evolve`, `Trajectories.from_frames` or `sweep_evolve`.
        observable: A scalar observable of `paths`, which may rise or fall.
        plateau: The value that counts as complete. By default, the median over replicas of the last value,
            at each point of a sweep.

    Returns:
        `half_time`, `lag_time` and `plateau` by replica, and by the parameters of a sweep. A time is NaN if
        the replica ended before the crossing that it needs.

    Raises:
        InputError: If `observable` was not observed, a crossing lies before the second observation time, or
            `plateau` is None and the curves have not levelled off.
    """
    if isinstance(paths, TrajectorySweep):
        return paths.concatenate_points(
            partial(compute_aggregation_times, observable=observable, plateau=plateau)
        )
    data = as_trajectories(paths).data
    scalar_names = [str(name) for name, variable in data.data_vars.items() if variable.ndim == 2]
    curves = data[validate_choice("observed scalar", observable, scalar_names)].to_pandas()
    times, initial_values = curves.columns.to_numpy(), curves.iloc[:, 0].to_numpy()
    if times[0] > paths.start_time or np.isnan(initial_values).any():
        raise InputError(
            f"The curves need a value of {observable} at time 0. Include 0 in at, or observe another."
        )
    plateau = (
        _estimate_plateau(curves, observable) if plateau is None else validate_finite("plateau", plateau)
    )
    if (initial_values == plateau).any():
        raise InputError(f"{observable} starts at its plateau, {plateau:g}, so it has no half time.")
    progress = (curves.to_numpy() - initial_values[:, None]) / (plateau - initial_values[:, None])
    if (progress[:, 1:2] >= 0.75).any():
        raise InputError(
            f"{observable} is 3/4 complete by the first observation, at time {times[1]:g}.",
            "Pass earlier times in {}.",
            Argument("at"),
        )
    first_quarter, half, third_quarter = (
        np.array([_find_crossing(times, curve, level) for curve in progress]) for level in (0.25, 0.5, 0.75)
    )
    lag = np.maximum(first_quarter - (third_quarter - first_quarter) / 2, times[0])
    columns = {"half_time": half - times[0], "lag_time": lag - times[0], "plateau": plateau}
    return pd.DataFrame(columns, paths.final.index)


def _estimate_plateau(curves: pd.DataFrame, observable: str) -> float:
    """Return the median last value, after comparing it with the value at half of the duration."""
    times, filled = curves.columns.to_numpy(), curves.ffill(axis=1)
    last_values, last_times = filled.iloc[:, -1], (curves.notna() * times).max(axis=1)
    middle_times = zip((times[0] + last_times) / 2, filled.to_numpy(), strict=True)
    increments = last_values - [np.interp(time, times, curve) for time, curve in middle_times]
    amplitude = abs((last_values - curves.iloc[:, 0]).median())
    noise = 2 * np.nan_to_num(increments.sem())
    if abs(increments.mean()) > min(PLATEAU_TOLERANCE * amplitude + noise, 2 * PLATEAU_TOLERANCE * amplitude):
        raise InputError(
            f"{observable} has not levelled off: it changes by {increments.mean():.3g} in the second half of "
            f"the run, and by {amplitude:.3g} in total.",
            "Run for longer, or pass the value that counts as complete as {}.",
            Argument("plateau"),
        )
    return float(last_values.median())


def _find_crossing(times: Floats, curve: Floats, level: float) -> float:
    """Return the time at which `curve`, which starts at 0, first reaches `level`, or NaN."""
    index = int(np.argmax(curve >= level))
    if not index:
        return math.nan
    return float(np.interp(level, curve[index - 1 : index + 1], times[index - 1 : index + 1]))


def fit_scaling_exponent(
    sweep: TrajectorySweep,
    observable: str = "aggregate_fraction",
    plateau: float | None = None,
    quantity: str = "half_time",
) -> ScalingExponent:
    """Fit a power law to the median half time against the swept parameter, such as the concentration.

    A replica that ended too early counts as later than all others. The error is the larger of a bootstrap
    over replicas and the least-squares error, so it grows if the times do not follow a power law.

    Args:
        sweep: The result of `sweep_evolve`, in which one parameter has several values, all positive.
        observable: As in `compute_aggregation_times`.
        plateau: As in `compute_aggregation_times`.
        quantity: "half_time" or "lag_time".

    Returns:
        The exponent, its standard error, and the median times.

    Raises:
        InputError: If the sweep does not vary exactly one parameter, has one replica, or has a point whose
            median time is zero or beyond the end of its run.
    """
    if not isinstance(sweep, TrajectorySweep):
        raise InputError(f"Expected the result of sweep_evolve, not {type(sweep).__name__}.")
    varied = [name for name in sweep.parameters if sweep.data.sizes[name] > 1]
    values = sweep.data[varied[0]].values if len(varied) == 1 else None
    if (
        values is None
        or values.dtype.kind not in "iuf"
        or (values <= 0).any()
        or sweep.data.sizes["replica"] < 2
    ):
        raise InputError(
            "A scaling exponent needs a sweep of one positive parameter, with two or more replicas."
        )
    validate_choice("quantity", quantity, ["half_time", "lag_time"])
    table = compute_aggregation_times(sweep, observable, plateau)
    times = table[quantity].fillna(np.inf).to_numpy().reshape(len(values), -1)
    generator = np.random.default_rng(0)
    resampled = np.array(
        [np.median(generator.choice(row, (BOOTSTRAP_COUNT, len(row))), axis=1) for row in times]
    )
    medians, is_usable = np.median(times, axis=1), (resampled > 0) & (resampled < np.inf)
    if len(unusable := values[is_usable.mean(axis=1) < 0.95]):
        raise InputError(
            f"At {varied[0]} = {unusable[0]:g}, {quantity} is zero or censored in too many replicas.",
            "Run for longer, use more replicas, or omit that value.",
        )
    resampled = resampled[:, is_usable.all(axis=0)]
    log_values = np.log(values)
    exponent, intercept = np.polyfit(log_values, np.log(medians), 1)
    se = np.polyfit(log_values, np.log(resampled), 1)[0].std(ddof=1)
    if len(values) > 2:
        se = max(se, math.sqrt(np.polyfit(log_values, np.log(medians), 1, cov=True)[1][0, 0]))
    summary = pd.DataFrame({"median": medians, "se": resampled.std(axis=1)}, pd.Index(values, name=varied[0]))
    return ScalingExponent(float(exponent), float(se), math.exp(intercept), summary)

"""The autocorrelation time of a short observed series."""

import math

import numpy as np

from gibbsgraph.compiled.arrays import Floats
from gibbsgraph.mcmc.diagnostics import estimate

MIN_CORRELATED_FRAMES = 8  # a shorter series counts as independent


def estimate_autocorrelation_time(series: Floats) -> float:
    """Return the factor, from 1 to the length of `series`, by which correlation raises its mean's variance.

    A short series underestimates it, so this takes the larger of Geyer's estimate and that of a first-order
    autoregression with Kendall's bias correction.
    """
    count, centred = len(series), series - series.mean()
    if np.ptp(series) <= 1e-12 * np.abs(series).max():
        return count
    correlation = centred[1:] @ centred[:-1] / (centred @ centred)
    if correlation < 1 / math.sqrt(count) - 1 / count:  # within one standard error of independence
        return 1.0
    correlation = min(correlation + (1 + 3 * correlation) / count, 1 - 1 / count)
    time = max((1 + correlation) / (1 - correlation), count / estimate(series[None]).ess)
    return min(time, count)

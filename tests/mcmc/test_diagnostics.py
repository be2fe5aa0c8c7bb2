import math

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

from gibbsgraph.mcmc.diagnostics import CONVERGED_CRITERIA, estimate


def simulate_autoregression(correlation, seed, draws=2000):
    return lfilter([1], [1, -correlation], np.random.default_rng(seed).normal(size=(4, draws)))


@pytest.mark.parametrize("correlation", [0.0, 0.5, 0.95])
@pytest.mark.parametrize("transform", [lambda x: x, np.exp, np.rint, lambda x: x + np.arange(4)[:, None] / 5])
def test_estimate_matches_arviz(correlation, transform):
    draws = transform(simulate_autoregression(correlation, seed=1))
    actual = estimate(draws)
    assert actual.rhat == pytest.approx(array_stats.rhat(draws), rel=1e-6)
    # ArviZ adds a part of the first term past Geyer's cut, which is noise of a few percent.
    assert actual.ess == pytest.approx(array_stats.ess(draws, method="bulk"), rel=0.05)
    assert actual.mcse == pytest.approx(array_stats.mcse(draws, method="mean"), rel=0.05)


def test_constant_chains_pass_only_if_they_agree():
    assert estimate(np.full((2, 100), 0.3))[2:] == (pytest.approx(0), 200, 1)
    assert estimate(np.repeat([[1.0], [2.0]], 100, axis=1)).rhat == math.inf


def test_rounding_noise_passes_convergence():
    assert not CONVERGED_CRITERIA.find_failures(
        {"sum": estimate(np.repeat([[0.1 + 0.2], [0.3]], 100, axis=1))}
    )


def test_shared_drift_fails_convergence():
    assert CONVERGED_CRITERIA.find_failures(
        {"x": estimate(simulate_autoregression(0, seed=1) + np.linspace(0, 3, 2000))}
    )


def test_undefined_values_are_left_out_of_the_mean():
    draws = simulate_autoregression(0, seed=2)
    draws[np.random.default_rng(3).random(draws.shape) < 0.75] = np.nan
    actual = estimate(draws)
    assert actual.mean == pytest.approx(np.nanmean(draws))
    assert actual.mcse == pytest.approx(1 / math.sqrt(2000), rel=0.1)

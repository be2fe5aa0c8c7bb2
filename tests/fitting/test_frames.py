"""Frames as a time series."""

from itertools import combinations

import numpy as np
import pytest
from fitting_support import FLORENCE, QUICK
from scipy import stats
from scipy.special import logit

import gibbsgraph as gg

PAIRS = np.array(list(combinations(range(12), 2)))
NODES = gg.Graph(12)


def simulate_frames(probabilities, refresh_probability, seed):
    """Before each frame, each pair is drawn anew with `refresh_probability`."""
    random = np.random.default_rng(seed)
    is_edge, frames = random.random(len(PAIRS)) < probabilities[0], []
    for probability in probabilities:
        is_refreshed = random.random(len(PAIRS)) < refresh_probability
        is_edge = np.where(is_refreshed, random.random(len(PAIRS)) < probability, is_edge)
        frames.append(NODES.with_edges(PAIRS[is_edge]))
    return frames


@pytest.mark.parametrize("refresh_probability", [1.0, 0.2])
def test_intervals_have_nominal_coverage_for_correlated_frames(refresh_probability):
    covered_count = 0
    for seed in range(60):
        fit = gg.fit(simulate_frames([0.3] * 100, refresh_probability, seed), "edges")
        low, high = fit.interval(0.8).loc["edges"]
        covered_count += low < logit(0.3) < high
    minimum, maximum = stats.binom.interval(0.999, 60, 0.8)
    assert minimum <= covered_count <= maximum


def test_aic_of_correlated_frames_seldom_prefers_a_term_without_effect():
    nodes, preferred_count = gg.Graph(12, attributes={"x": np.arange(12.0)}), 0
    for seed in range(40):
        frames = [nodes.with_edges(frame.edges) for frame in simulate_frames([0.3] * 150, 0.2, seed)]
        preferred_count += gg.fit(frames, "edges + nodecov('x')").aic < gg.fit(frames, "edges").aic
    assert preferred_count <= stats.binom.ppf(0.999, 40, stats.chi2.sf(2, 1))


def test_copies_of_a_frame_multiply_its_aic():
    single, pooled = (gg.fit([FLORENCE] * count, "edges + nodecov('wealth')") for count in (1, 20))
    assert pooled.aic == pytest.approx(20 * single.aic)


@pytest.mark.parametrize("method", ["mle", "mple"])
def test_repeated_frame_counts_once(method):
    pooled, independent = (
        gg.fit([FLORENCE] * 20, "edges + triangle", method, 1, independent=flag, **QUICK)
        for flag in (False, True)
    )
    assert pooled.data["covariance"].values == pytest.approx(20 * independent.data["covariance"].values)
    assert "about 1 independent" in repr(pooled)


@pytest.mark.parametrize(
    "probabilities",
    [np.linspace(0.1, 0.5, 100), 0.5 * (1 - np.exp(-np.arange(100) / 20)), np.repeat([0.1, 0.5], [80, 20])],
    ids=["linear", "relaxation", "nucleation"],
)
def test_drifting_frames_are_refused(probabilities):
    frames = simulate_frames(probabilities, 0.8, seed=1)
    with pytest.raises(gg.InputError, match=r"drift.*mean of edges.*independent=True"):
        gg.fit(frames, "edges")
    assert gg.fit(frames, "edges", independent=True).converged

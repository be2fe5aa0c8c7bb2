"""Convergence diagnostics: R-hat, the effective sample size and the Monte Carlo standard error.

R-hat and the effective sample size are the split, rank-normalised ones of Vehtari, Gelman, Simpson, Carpenter
and Bürkner (Bayesian Analysis 16, 2021). ArviZ has them too, but takes a second to import, and has no answer
for the constant and undefined values that cold chains give. The tests compare the two.
"""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from gibbsgraph.compiled.arrays import Floats, FloatTable


class Estimate(NamedTuple):
    mean: float
    sd: float
    mcse: float
    ess: float
    rhat: float


class ConvergenceCriteria(NamedTuple):
    """The maximum R-hat and the minimum effective sample size of every quantity."""

    rhat: float
    ess: float

    def find_failures(self, estimates: Mapping[str, Estimate]) -> list[str]:
        """Return the names of the quantities that fail, in order of decreasing R-hat."""
        failing = [name for name, e in estimates.items() if not (e.rhat <= self.rhat and e.ess >= self.ess)]
        return sorted(failing, key=lambda name: -estimates[name].rhat)


SHORT_LAG_COUNT = 24  # computed by direct sums before an FFT is used; well-thinned draws need no more
LENGTH_PER_SHORT_LAG = 50
TARGET_CRITERIA = ConvergenceCriteria(rhat=1.01, ess=400)  # sampling continues to this, within its budget
CONVERGED_CRITERIA = ConvergenceCriteria(rhat=1.05, ess=100)


def estimate(draws: FloatTable) -> Estimate:
    """Summarize one quantity from `draws`, by (chain, draw). NaN marks an undefined value."""
    is_defined = ~np.isnan(draws)
    defined_count = int(np.count_nonzero(is_defined))
    if not defined_count:
        return Estimate(math.nan, math.nan, math.nan, draws.size, 1.0)
    defined = draws if defined_count == draws.size else draws[is_defined]
    mean, sd = float(defined.mean()), float(defined.std(ddof=1)) if defined_count > 1 else math.nan
    if draws.shape[1] < 4:
        return Estimate(mean, sd, math.nan, math.nan, math.nan)
    halves = _split_chains(draws if defined is draws else np.where(is_defined, draws, mean))
    levels, level_of, counts = _find_levels(halves)
    if len(levels) == 1:
        return Estimate(mean, sd, sd / math.sqrt(defined_count), draws.size, 1.0)
    median = levels[np.searchsorted(np.cumsum(counts), halves.size // 2 + np.arange(2))].mean()
    distance_of = np.unique(np.abs(levels - median), return_inverse=True)[1]
    bulk = _ChainMoments(_compute_normal_scores(counts)[level_of])
    tails = _ChainMoments(_compute_normal_scores(np.bincount(distance_of, counts))[distance_of][level_of])
    filled_sd = sd * math.sqrt((defined_count - 1) / (draws.size - 1))  # with the mean for undefined values
    mcse = filled_sd * draws.size / defined_count / math.sqrt(_ChainMoments(levels[level_of]).compute_ess())
    return Estimate(mean, sd, mcse, bulk.compute_ess(), max(bulk.compute_rhat(), tails.compute_rhat()))


def get_min_ess(estimates: Iterable[Estimate]) -> float:
    return min(e.ess for e in estimates)


def _find_levels(draws: FloatTable) -> tuple[Floats, np.ndarray, np.ndarray]:
    """Return the distinct values in ascending order, the index of each draw's value, and their counts.

    The values are shifted and rounded, as ranks would magnify the last bits of values that are equal but for
    the order of a sum.
    """
    import pandas as pd

    codes, values = pd.factorize(draws.ravel())  # hashing is much faster than sorting for counts
    grid = 2.0 ** (math.frexp(np.abs(values).max())[1] - 38)
    levels, level_of_value = np.unique(np.rint((values - values[0]) / grid) * grid, return_inverse=True)
    level_of = level_of_value[codes]
    return levels, level_of.reshape(draws.shape), np.bincount(level_of)


def _split_chains(draws: FloatTable) -> FloatTable:
    half = draws.shape[1] // 2
    return np.concatenate([draws[:, :half], draws[:, -half:]])


def _compute_normal_scores(counts: np.ndarray) -> Floats:
    """Return the normal score of each distinct value, from their `counts` in ascending order."""
    mean_rank = np.cumsum(counts) - (counts - 1) / 2
    return ndtri((mean_rank - 3 / 8) / (counts.sum() + 1 / 4))


class _ChainMoments:
    """The means and autocovariances of chains. It takes over `draws`, by (chain, draw)."""

    def __init__(self, draws: FloatTable) -> None:
        self.length, first_draws = draws.shape[1], draws[:, :1].copy()
        draws -= first_draws  # so that a constant chain has a variance of exactly 0
        offsets = draws.mean(axis=1, keepdims=True)
        draws -= offsets
        self.centered, self.between = draws, float((first_draws + offsets).var(ddof=1))
        self.has_one_start = not np.ptp(first_draws)
        self.variance = self._compute_autocovariance(0)
        self.within = self.variance * self.length / (self.length - 1)

    def compute_rhat(self) -> float:
        if not self.within:
            return 1.0 if self.has_one_start else math.inf
        return math.sqrt((self.variance + self.between) / self.within)

    def compute_ess(self) -> float:
        """Sum the autocorrelations of all chains by Geyer's initial monotone sequence."""
        covariances = [self.variance]
        for lag in range(1, min(SHORT_LAG_COUNT, self.length // LENGTH_PER_SHORT_LAG)):
            covariances.append(self._compute_autocovariance(lag))
            if lag % 2 and (pairs := self._sum_correlation_pairs(np.array(covariances)))[-1] <= 0:
                break
        else:
            pairs = self._sum_correlation_pairs(self._compute_all_autocovariances())
        autocorrelation_time = 2 * np.maximum(np.minimum.accumulate(pairs), 0).sum() - 1
        return float(self.centered.size / max(autocorrelation_time, 1 / math.log10(self.centered.size)))

    def _sum_correlation_pairs(self, covariances: Floats) -> Floats:
        correlations = 1 - (self.within - covariances) / (self.variance + self.between)
        correlations[0] = 1
        return correlations[: len(correlations) // 2 * 2].reshape(-1, 2).sum(axis=1)

    def _compute_autocovariance(self, lag: int) -> float:
        product_sum = np.einsum("cd,cd", self.centered[:, lag:], self.centered[:, : self.length - lag])
        return float(product_sum) / self.centered.size

    def _compute_all_autocovariances(self) -> Floats:
        padded = 1 << (2 * self.length - 1).bit_length()
        power = (np.abs(np.fft.rfft(self.centered, padded)) ** 2).mean(axis=0)
        return np.fft.irfft(power, padded)[: self.length] / self.length

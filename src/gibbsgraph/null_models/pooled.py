"""The null distribution of the mean of many frames, by a two-sample bootstrap.

Frames that are correlated count as fewer independent ones. Unlike frames form separate strata.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gibbsgraph.compiled.arrays import Floats, FloatTable
from gibbsgraph.mcmc.autocorrelation import MIN_CORRELATED_FRAMES, estimate_autocorrelation_time

RESAMPLE_COUNT = 999
BLOCK_VALUES = 2_000_000  # the size of the table of multiplicities in memory


class Stratum(NamedTuple):
    """Frames that have one ensemble. The tables have a column for each statistic, and NaN if undefined."""

    indices: Sequence[int]  # of the frames in the input
    frames: FloatTable
    draws: FloatTable


class PooledMeans(NamedTuple):
    observed: Floats
    expected: Floats
    predicted: FloatTable  # means of as many frames from the ensemble, with the error of `expected`
    errors: FloatTable  # `observed` − `expected` if frames and draws were exchangeable, by resample


def resample_means(strata: Sequence[Stratum]) -> PooledMeans:
    """Return the mean statistics over all frames, and their distribution under the ensembles."""
    random, times = np.random.default_rng(0), _estimate_autocorrelation_times(strata)
    frame_count = sum(len(stratum.frames) for stratum in strata)
    defined_counts = sum(np.isfinite(stratum.frames).sum(axis=0) for stratum in strata)
    observed, expected = np.zeros((2, len(times)))
    predicted, errors = np.zeros((2, RESAMPLE_COUNT, len(times)))
    for _, frames, draws in strata:
        counts = np.isfinite(frames).sum(axis=0)
        # A statistic that no frame defines still has an expected value.
        weights = np.where(defined_counts, counts / np.maximum(defined_counts, 1), 1 / len(strata))
        effective_counts = np.maximum(counts, 1) / times
        sizes = np.ceil(effective_counts).astype(int)
        scales = np.sqrt(sizes / effective_counts)
        pool = np.vstack([frames, draws])
        pool = pool[np.lexsort(pool.T)]  # so that the order of the frames matters only through `times`
        # Strata may share their draws, so each counts only its share of them.
        draw_sizes = np.full(len(times), -(-len(draws) * len(frames) // frame_count))
        observed += np.where(weights, weights * _compute_means(frames), 0)
        expected += np.where(weights, weights * _compute_means(draws), 0)
        for total, rows in (predicted, draws), (errors, pool):
            frame_errors = scales * _resample_errors(rows, sizes, random)
            total += weights * (frame_errors - _resample_errors(rows, draw_sizes, random))
    return PooledMeans(observed, expected, expected + predicted, errors)


def _compute_means(values: FloatTable) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=0) / np.isfinite(values).sum(axis=0)


def _estimate_autocorrelation_times(strata: Sequence[Stratum]) -> Floats:
    """A statistic that is constant in the frames takes the longest time of the others."""
    order = np.argsort(np.concatenate([stratum.indices for stratum in strata]))
    residuals = np.vstack([stratum.frames - _compute_means(stratum.draws) for stratum in strata])[order]
    times = np.full(residuals.shape[1], np.nan)
    for column, values in enumerate(residuals.T):
        series = values[np.isfinite(values)]
        if len(residuals) < MIN_CORRELATED_FRAMES:
            times[column] = 1.0
        elif len(series) >= MIN_CORRELATED_FRAMES and np.ptp(series) > 1e-9 * np.abs(series).max():
            times[column] = estimate_autocorrelation_time(series)
    return np.nan_to_num(times, nan=len(residuals) if np.isnan(times).all() else np.nanmax(times))


def _resample_errors(pool: FloatTable, sizes: np.ndarray, random: np.random.Generator) -> FloatTable:
    """Return the errors of the means of `sizes[column]` random rows of `pool`, by resample and column.

    A smaller sample is a prefix of a larger one, which keeps the correlation between the columns.
    """
    centred, is_defined = np.nan_to_num(pool - _compute_means(pool)), np.isfinite(pool).astype(float)
    errors = np.zeros((RESAMPLE_COUNT, pool.shape[1]))
    block_count = -(-RESAMPLE_COUNT * max(len(pool), sizes.max()) // BLOCK_VALUES)
    for block in np.array_split(errors, min(block_count, RESAMPLE_COUNT)):
        multiplicities, drawn_count = np.zeros((len(block), len(pool))), 0
        for size in np.unique(sizes).tolist():
            rows = random.integers(len(pool), size=(len(block), size - drawn_count))
            np.add.at(multiplicities, (np.arange(len(block))[:, None], rows), 1)
            columns, drawn_count = sizes == size, size
            counts = multiplicities @ is_defined[:, columns]
            block[:, columns] = multiplicities @ centred[:, columns] / np.maximum(counts, 1)
    return errors

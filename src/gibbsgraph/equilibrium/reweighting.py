"""Thermodynamics from the records of `free_energy`, by importance reweighting.

Errors are jackknife errors over the steering cycles, which the stored dimension `trip` indexes.
"""

from functools import cached_property

import numpy as np
import pandas as pd
import xarray as xr

from gibbsgraph.compiled.arrays import Floats, FloatTable
from gibbsgraph.equilibrium.jackknife import compute_jackknife_error
from gibbsgraph.errors import InputError

MIN_EFFECTIVE_RECORDS = 30  # at a requested temperature
DISSIPATION_ERROR_FRACTION = 0.1  # of a cycle's dissipated work, added in quadrature to the error of ln Z
PROFILE_BIN_COUNT = 60
MIN_VISITING_CYCLES = 5  # of a bin in a profile


class ReweightingEstimator:
    """Estimates at any covered temperature, from the `data` of a `FreeEnergy`."""

    def __init__(self, data: xr.Dataset, observables: list[str]) -> None:
        self.data, self.observables, self.boltzmann = data, observables, data.attrs["boltzmann"]

    def compute_thermodynamics(self, temperature: float) -> dict[str, float]:
        """Return one row of `FreeEnergy.thermodynamics`."""
        energy = self._get_records("_energy")
        log_reference = self.data.attrs["log_reference_per_edge"] * self._get_records("edges")
        observed = np.column_stack([self._get_records(name) for name in self.observables])
        log_z, probabilities = self._compute_probabilities(temperature)
        kT, mean = self.boltzmann * temperature, probabilities @ energy
        variance = probabilities @ (energy - mean[0]) ** 2 - (mean - mean[0]) ** 2
        with np.errstate(invalid="ignore"):
            means = (probabilities @ np.nan_to_num(observed)) / (probabilities @ ~np.isnan(observed))
        replicates = {
            "log_z": log_z,
            "free_energy": -kT * log_z,
            "energy": mean,
            "entropy": (mean + kT * log_z) / temperature,
            "heat_capacity": variance / (kT * temperature),
            "mean_hamiltonian": mean + kT * (probabilities @ (log_reference - self._athermal_log_weight)),
        } | dict(zip(self.observables, means.T, strict=True))
        log_z_sensitivity = {"log_z": 1.0, "free_energy": kT, "entropy": self.boltzmann}
        row: dict[str, float] = {}
        for name, values in replicates.items():
            systematic_error = log_z_sensitivity.get(name, 0.0) * self._dissipation_error
            error = np.hypot(compute_jackknife_error(values), systematic_error)
            row |= {name: values[0], f"{name}_se": error}
        return row

    def compute_profile(self, observable: str, temperature: float) -> pd.DataFrame:
        """Return the table of `FreeEnergy.profile`."""
        values = self._get_records(observable)
        is_defined = ~np.isnan(values)
        levels, bins = bin_values(values[is_defined])
        profiles = -sum_by_bin(self._compute_log_weights(temperature)[:, is_defined], bins)
        with np.errstate(invalid="ignore"):
            profiles -= profiles[:, [profiles[0].argmin()]]
            errors = compute_jackknife_error(profiles)
        # The errors come from few cycles, so the scores have Student's distribution, which is wider.
        cycle_count = self.data.sizes["trip"]
        errors *= np.sqrt((cycle_count - 1) / (cycle_count - 3))
        distances = np.abs(levels - levels[profiles[0].argmin()]) / (np.ptp(levels) or 1)
        columns = {"free_energy": profiles[0], "se": np.hypot(errors, distances * self._dissipation_error)}
        # A bin that few cycles visit is listed only when it is oversampled, so its estimate would be too low.
        cycles = np.indices(self.data[observable].shape)[1].ravel()[is_defined]
        visit_counts = np.bincount(np.unique(bins * cycle_count + cycles) // cycle_count)
        return pd.DataFrame(columns, pd.Index(levels, name=observable))[visit_counts >= MIN_VISITING_CYCLES]

    def find_heat_capacity_peak(self) -> tuple[float, float]:
        """Return the covered temperature at which the mean energy rises fastest, and its standard error."""
        energy = self._get_records("_energy")
        levels, level_indices = np.unique(energy, return_inverse=True)
        peaks = []
        for offsets in sum_by_bin(self._offsets, level_indices):
            low, high, point_count = self.data.attrs["coldest"], self.data.attrs["hottest"], 41
            for _ in range(9):  # refine the grid around the steepest interval
                grid = np.linspace(low, high, point_count)
                means = [
                    _normalize_weights(offsets - levels / (self.boltzmann * t))[1] @ levels for t in grid
                ]
                steepest = int(np.diff(means).argmax())
                low, high = grid[max(steepest - 1, 0)], grid[min(steepest + 2, point_count - 1)]
                point_count = 10
            peaks.append((low + high) / 2)
        # An error of x in the log odds of two phases moves their balance by x · kT² / (k · their energy gap).
        probabilities = self._compute_probabilities(peaks[0])[1][0]
        gap = 2 * np.sqrt(probabilities @ (energy - probabilities @ energy) ** 2)
        with np.errstate(divide="ignore", invalid="ignore"):
            shift = self._dissipation_error * self.boltzmann * peaks[0] ** 2 / gap
        return float(peaks[0]), float(np.hypot(compute_jackknife_error(np.array(peaks)), shift))

    def _get_records(self, name: str) -> Floats:
        return self.data[name].values.ravel()

    @cached_property
    def _dissipation_error(self) -> float:
        """The error of ln Z from dissipated work that differs between the two directions of a cycle."""
        return DISSIPATION_ERROR_FRACTION * max(float(self.data["_friction"].mean("trip").max()), 0.0)

    @cached_property
    def _athermal_log_weight(self) -> Floats:
        """The part of each record's log weight that does not depend on the temperature."""
        kT = self.boltzmann * self.data["simulation"]
        return (self.data["_log_weight"] + self.data["_energy"] / kT).values.ravel()

    @cached_property
    def _offsets(self) -> FloatTable:
        """Z(T) = Σ exp(offset − E/kT) over records. Row 0 uses every cycle, and row r + 1 omits cycle r.

        A record's weight is the inverse of the rate at which all the simulations together sample its graph.
        That rate is known up to a factor for each simulation, which the count of empty graphs fixes.
        """
        if "_log_z" in self.data:
            return self._compute_phase_offsets()
        data, knots, cycle_count = self.data, self.data["knot"].values, self.data.sizes["trip"]
        edge_counts, energy = self._get_records("edges"), self._get_records("_energy")
        coordinates = np.interp(edge_counts, knots, np.arange(len(knots)))
        grid = np.unique(coordinates)
        grid = grid if len(grid) <= 4 * len(knots) else np.linspace(0, len(knots) - 1, 4 * len(knots))
        cycle_indices = np.indices(data["edges"].shape)[1].ravel()
        log_rates = np.full((cycle_count + 1, len(coordinates)), -np.inf)
        for temperature in data["simulation"].values:
            simulation = data.sel(simulation=temperature)
            is_empty, work = simulation["edges"].values == 0, simulation["_work"].values
            empty_log_weight = simulation["_log_weight"].values[is_empty][0]
            centers, force_constant = simulation["_anchor"].values, float(simulation["_stiffness"])
            knot_log_bias = simulation["_height"].values
            log_bias = np.interp(edge_counts, knots, knot_log_bias - knot_log_bias[0])
            unrestrained_log_rates = log_bias - energy / (self.boltzmann * temperature)
            for row in range(cycle_count + 1):
                is_used = np.arange(cycle_count) != row - 1
                # Dissipated work has opposite signs in the two directions, so it cancels in the mean.
                free_energy = np.concatenate(work[is_used]).mean(axis=0)
                log_factors = _compute_log_oversampling(grid, centers, free_energy, force_constant)
                log_factors += np.log(is_empty[is_used].sum()) - empty_log_weight - log_factors[0]
                rates = np.interp(coordinates, grid, log_factors) + unrestrained_log_rates
                log_rates[row] = np.logaddexp(log_rates[row], rates)
        return np.where(cycle_indices == np.arange(-1, cycle_count)[:, None], -np.inf, -log_rates)

    def _compute_phase_offsets(self) -> FloatTable:
        """`_offsets` for records that were drawn inside each phase, whose ln Z each cycle estimates.

        The simulations share each graph in proportion to its probability in them.
        """
        log_z, log_shares = self.data["_log_z"].values, self.data["_log_share"].values
        energy, cycle_count = self.data["_energy"].values, self.data.sizes["trip"]
        betas, rows = 1 / (self.boltzmann * self.data["simulation"].values), []
        for row in range(cycle_count + 1):
            is_used = np.arange(cycle_count) != row - 1
            log_weights = log_z[:, is_used].mean(axis=1) + log_shares  # by (simulation, record)
            totals = np.logaddexp.reduce(log_weights, axis=1)
            log_densities = np.logaddexp.reduce(-energy[..., None] * betas - totals, axis=-1)
            offsets = (log_weights - totals[:, None])[:, None] - log_densities - np.log(is_used.sum())
            rows.append(np.where(is_used[:, None], offsets, -np.inf).ravel())
        return np.array(rows)

    def _compute_log_weights(self, temperature: float) -> FloatTable:
        return self._offsets - self._get_records("_energy") / (self.boltzmann * temperature)

    def _compute_probabilities(self, temperature: float) -> tuple[Floats, FloatTable]:
        """Return ln Z and the probability of each record, for each jackknife replicate."""
        log_z, probabilities = _normalize_weights(self._compute_log_weights(temperature))
        effective_count = 1 / np.square(probabilities[0]).sum()
        if effective_count < MIN_EFFECTIVE_RECORDS:
            raise InputError(
                f"Reweighting to temperature {temperature:g} leaves {effective_count:.0f} effective records, "
                f"and {MIN_EFFECTIVE_RECORDS} are required. Add it to `temperatures` of free_energy."
            )
        return log_z, probabilities


def bin_values(values: Floats) -> tuple[Floats, np.ndarray]:
    """Return the distinct values, or bin centers if there are many, and the index of each value's bin."""
    levels, bins = np.unique(values, return_inverse=True)
    if len(levels) <= 2 * PROFILE_BIN_COUNT:
        return levels, bins
    width = np.ptp(levels) / PROFILE_BIN_COUNT
    width = width if (levels % 1).any() else np.ceil(width)
    return np.unique(levels[0] + width * np.rint((values - levels[0]) / width), return_inverse=True)


def sum_by_bin(log_weights: FloatTable, bins: np.ndarray) -> FloatTable:
    """Return the log of the total weight in each bin, for each row. No bin may be empty."""
    order = np.argsort(bins)
    starts = np.searchsorted(bins[order], np.arange(bins.max() + 1))
    return np.logaddexp.reduceat(log_weights[:, order], starts, axis=1)


def _compute_log_oversampling(
    coordinates: Floats, restraint_centers: Floats, free_energy: Floats, force_constant: float
) -> Floats:
    """Return the log ratio of the steered to the unrestrained density at `coordinates`, up to a constant."""
    exponents = free_energy - force_constant / 2 * (coordinates[:, None] - restraint_centers) ** 2
    return _normalize_weights(exponents)[0]


def _normalize_weights(log_weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the log of the sum along the last axis, and each weight's fraction of that sum."""
    maximum = log_weights.max(axis=-1, keepdims=True)
    weights = np.exp(log_weights - maximum)
    total = weights.sum(axis=-1, keepdims=True)
    return (maximum + np.log(total))[..., 0], weights / total

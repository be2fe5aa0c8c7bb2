"""Thermodynamics from a table of cluster weights, at any node count, temperature and concentration."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gibbsgraph import limits
from gibbsgraph.compiled.arrays import Floats
from gibbsgraph.equilibrium.clusters.ensemble import Additive, ClusterEnsemble, Conditions
from gibbsgraph.equilibrium.clusters.species import Species
from gibbsgraph.equilibrium.clusters.table import ClusterTable
from gibbsgraph.equilibrium.jackknife import compute_jackknife_error
from gibbsgraph.errors import InputError, validate_integer, validate_positive
from gibbsgraph.models.model import Model
from gibbsgraph.terms.base.hamiltonian import Energy
from gibbsgraph.terms.stars import edges

MAX_LOG_CONCENTRATION = 200.0


class StatePoint(NamedTuple):
    n: float  # a whole number, or infinity
    temperature: float
    concentration: float

    def replace_values(self, n: Any = None, temperature: Any = None, concentration: Any = None) -> StatePoint:
        """Return this point with the values that are not None, after validating them."""
        if n is not None and n != math.inf:
            limits.NODES.check(n := validate_integer("n", n, minimum=1))
        return StatePoint(
            self.n if n is None else n,
            self.temperature if temperature is None else validate_positive("temperature", temperature),
            self.concentration
            if concentration is None
            else validate_positive("concentration", concentration),
        )


class EdgeParameters(NamedTuple):
    """How the edge coefficient of a model depends on the state point."""

    boltzmann: float
    edge_energy: float
    edge_motions: float  # the multiple of kT
    is_krivitsky: int

    @classmethod
    def from_model(cls, model: Model) -> EdgeParameters:
        energy = model.hamiltonian.energies.get(edges(), Energy())
        parts = float(np.sum(energy.fixed)), float(np.sum(energy.thermal))
        return cls(model.kT / model.temperature, *parts, int(model.reference == "krivitsky"))

    def compute_log_reference(self, point: StatePoint) -> float:
        """Return `Model.log_reference_per_edge`, without its −ln N if N is infinite."""
        if self.is_krivitsky:
            return math.log(point.concentration) - (math.log(point.n) if point.n < math.inf else 0.0)
        if point.n == math.inf or point.concentration != 1:
            raise InputError("An infinite n and a concentration need a model with reference='krivitsky'.")
        return 0.0

    def build_conditions(self, point: StatePoint, species: Species) -> Conditions:
        kT, is_limit = self.boltzmann * point.temperature, point.n == math.inf
        coefficient = self.compute_log_reference(point) - self.edge_energy / kT - self.edge_motions
        node_counts = species.counts / species.graph.n if is_limit else species.scale_counts(int(point.n))
        return Conditions(node_counts, kT, coefficient, self.edge_energy, is_limit)


class ClusterSolver:
    """Evaluates a table without checking that it covers the point."""

    def __init__(self, table: ClusterTable, species: Species, parameters: EdgeParameters) -> None:
        self.table, self.species, self.parameters = table, species, parameters

    def build_ensemble(self, point: StatePoint) -> ClusterEnsemble:
        return ClusterEnsemble(self.table, self.parameters.build_conditions(point, self.species))

    def compute_thermodynamics(self, point: StatePoint) -> dict[str, tuple[float, float]]:
        """Return the value and the standard error of each thermodynamic function."""
        ensemble, temperature = self.build_ensemble(point), point.temperature
        kT, log_z, energy = (
            ensemble.conditions.kT,
            ensemble.compute_log_z(),
            ensemble.compute_mean(ensemble.energy),
        )
        log_reference = self.parameters.compute_log_reference(point) * self.table.records.edge_counts
        log_weight = ensemble.log_weight
        replicates = {
            "log_z": log_z,
            "free_energy": -kT * log_z,
            "energy": energy,
            "entropy": (energy + kT * log_z) / temperature,
            "heat_capacity": self._compute_heat_capacity(point, ensemble),
            "mean_hamiltonian": -kT
            * ensemble.compute_mean(log_weight._replace(values=log_weight.values - log_reference)),
        }
        # The saddle point omits terms of this size from ln Z, and of this relative size from a variance.
        omitted = ensemble.partitions.relative_error
        scales = {
            "log_z": 1,
            "free_energy": kT,
            "entropy": kT / temperature,
            "heat_capacity": replicates["heat_capacity"][0],
        }
        return {
            name: (
                float(values[0]),
                math.hypot(compute_jackknife_error(values), omitted * scales.get(name, 0)),
            )
            for name, values in replicates.items()
        }

    def compute_size_distribution(self, point: StatePoint) -> pd.DataFrame:
        """Return the table of `ClusterWeights.compute_size_distribution`."""
        ensemble, record_sizes = (
            self.build_ensemble(point),
            self.table.layout.bin_sizes[self.table.records.bins],
        )
        sizes = np.flatnonzero(np.bincount(record_sizes, ensemble.record_counts) > 0)
        counts = np.array([ensemble.compute_mean(Additive(1.0 * (record_sizes == size))) for size in sizes]).T
        with np.errstate(divide="ignore", invalid="ignore"):
            log_counts = np.log(counts[0]) + counts / counts[0] - 1
        free_energies = log_counts[:, :1] - log_counts
        columns = {
            "count": counts[0],
            "count_se": compute_jackknife_error(counts),
            "node_fraction": counts[0] * sizes / ensemble.conditions.node_counts.sum(),
            "free_energy": free_energies[0] if sizes[0] == 1 else -np.inf,
            "free_energy_se": compute_jackknife_error(free_energies),
        }
        return pd.DataFrame(columns, pd.Index(sizes, name="size"))

    def compute_aggregated_fraction(self, point: StatePoint, min_size: int) -> Floats:
        """Return the replicates of the fraction of the nodes that is in clusters of at least `min_size`."""
        ensemble, sizes = self.build_ensemble(point), self.table.layout.bin_sizes[self.table.records.bins]
        return ensemble.compute_mean(
            Additive(sizes * (sizes >= min_size) / ensemble.conditions.node_counts.sum())
        )

    def find_critical_concentration(self, point: StatePoint, min_size: int) -> tuple[float, float]:
        """Return the concentration at which the aggregated fraction is one half, and its standard error."""
        from scipy.optimize import brentq

        def compute_excess(log_concentration: float) -> Floats:
            changed = point._replace(concentration=math.exp(log_concentration))
            return self.compute_aggregated_fraction(changed, min_size) - 0.5

        # The search rises from a dilute state, as the table may not cover concentrations above the answer.
        low, step = math.log(point.concentration), 0.5
        while compute_excess(low)[0] > 0 and low > -MAX_LOG_CONCENTRATION:
            low, step = low - step, 2 * step
        high = low + 0.5
        while compute_excess(high)[0] < 0 and high < MAX_LOG_CONCENTRATION:
            low, high = high, high + max(0.5, abs(high) / 4)
        if compute_excess(low)[0] * compute_excess(high)[0] > 0:
            raise InputError(
                f"No concentration puts half of the nodes in clusters of min_size={min_size} or more."
            )
        root = brentq(lambda x: compute_excess(x)[0], low, high, xtol=1e-9)
        slope = (compute_excess(root + 1e-5)[0] - compute_excess(root - 1e-5)[0]) / 2e-5
        return math.exp(root), math.exp(root) * float(compute_jackknife_error(compute_excess(root)) / slope)

    def find_heat_capacity_peak(
        self, point: StatePoint, coldest: float, hottest: float
    ) -> tuple[float, float]:
        """Return the temperature at which the mean energy rises fastest, and its standard error."""

        def compute_energy(temperature: float) -> Floats:
            ensemble = self.build_ensemble(point._replace(temperature=temperature))
            return ensemble.compute_mean(ensemble.energy)

        peak = _find_steepest_rise(lambda temperature: compute_energy(temperature)[0], coldest, hottest)
        # At the peak E″ = 0, and a change in the table moves it by −δE″ / E‴.
        ensemble = self.build_ensemble(point._replace(temperature=peak))
        sd = math.sqrt(max(ensemble.compute_covariance(ensemble.energy, ensemble.energy), 1e-300))
        step = peak * min(0.3 * ensemble.conditions.kT / sd, 0.01)
        energies = np.array([compute_energy(peak + step * k) for k in range(-2, 3)])
        third_difference = np.array([-0.5, 1, 0, -1, 0.5]) @ energies[:, 0]
        second_differences = np.array([0, 1, -2, 1, 0]) @ energies
        with np.errstate(divide="ignore", invalid="ignore"):
            return peak, float(step * compute_jackknife_error(second_differences) / abs(third_difference))

    def _compute_heat_capacity(self, point: StatePoint, ensemble: ClusterEnsemble) -> Floats:
        """The value is a variance. Its replicates follow from those of the energy at nearby temperatures."""
        temperature, step = point.temperature, 1e-5 * point.temperature
        variance = max(ensemble.compute_covariance(ensemble.energy, ensemble.energy), 0.0)
        nearby = (self.build_ensemble(point._replace(temperature=temperature + k * step)) for k in (-1, 1))
        colder, hotter = (each.compute_mean_changes(each.energy) for each in nearby)
        return variance / (ensemble.conditions.kT * temperature) + (hotter - colder) / (2 * step)


def _find_steepest_rise(function: Callable[[float], float], low: float, high: float) -> float:
    point_count, tolerance = 21, 1e-7 * high
    while high - low > tolerance:
        grid = np.linspace(low, high, point_count)
        rises = np.diff([function(x) for x in grid])
        steepest = int(rises.argmax())
        if 0 < steepest < len(rises) - 1 and rises.min() > 0.995 * rises.max():  # a parabola now fits
            before, middle, after = rises[steepest - 1 : steepest + 2]
            offset = (after - before) / (2 * (2 * middle - before - after) + 1e-300)
            return float(grid[steepest] + (0.5 + offset) * (grid[1] - grid[0]))
        low, high, point_count = grid[max(steepest - 1, 0)], grid[min(steepest + 2, point_count - 1)], 8
    return float(low + high) / 2

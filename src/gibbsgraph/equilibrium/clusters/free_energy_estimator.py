"""The estimator of a `FreeEnergy` that came from cluster weights."""

import json
import math
from functools import cached_property

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import logsumexp

from gibbsgraph.compiled.random import derive_seed
from gibbsgraph.equilibrium.clusters.assembly import draw_graphs
from gibbsgraph.equilibrium.clusters.ensemble import Additive, ClusterEnsemble
from gibbsgraph.equilibrium.clusters.means import MeanEstimator
from gibbsgraph.equilibrium.clusters.stored import StoredTable
from gibbsgraph.equilibrium.jackknife import compute_jackknife_error
from gibbsgraph.equilibrium.reweighting import bin_values, sum_by_bin
from gibbsgraph.errors import ConvergenceError
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.observables.base.observer import Observer
from gibbsgraph.terms.base.quantity import restore

TABLE_PREFIX = "_table_"
PROFILE_SHIFTS = (-6, -3, 0, 0, 3, 6)  # of the edge count, in standard deviations
PROFILE_DRAWS, PROFILE_GROUPS = 400, 16  # for each shift, and for the jackknife


def build_free_energy_data(stored: StoredTable, observer: Observer) -> xr.Dataset:
    """Return the table, and the mean at the model's temperature of each name that `observer` was asked."""
    table = stored.to_dataset()
    sources = {name: observer.variables[name].source.describe() for name in observer.asked}
    data = table.rename_vars({name: f"{TABLE_PREFIX}{name}" for name in table.data_vars})
    data.attrs |= {"method": "clusters", "observed": json.dumps(sources)}
    estimator = ClusterFreeEnergyEstimator(data, stored.solver.species.graph)
    row = estimator.compute_thermodynamics(stored.point.temperature)
    return data.assign({name: row[name] for name in sources})


class ClusterFreeEnergyEstimator:
    """It has the methods of `ReweightingEstimator`."""

    def __init__(self, data: xr.Dataset, graph: Graph) -> None:
        names = {name: str(name).removeprefix(TABLE_PREFIX) for name in data.data_vars}
        table = data.drop_vars([name for name in names if names[name] == name])
        self.stored = StoredTable.from_dataset(
            table.rename_vars({name: names[name] for name in table}), graph
        )
        self.attrs, self.sources = data.attrs, json.loads(data.attrs["observed"])

    def compute_thermodynamics(self, temperature: float) -> dict[str, float]:
        point, ensemble = (
            self.stored.point._replace(temperature=temperature),
            self._build_ensemble(temperature),
        )
        estimates = self.stored.solver.compute_thermodynamics(point)
        means = self._mean_estimator.estimate_means(ensemble, self.stored.seed)
        estimates |= {name: means[name] for name in self.sources}
        return {
            f"{name}{suffix}": pair[k]
            for name, pair in estimates.items()
            for k, suffix in enumerate(["", "_se"])
        }

    def find_heat_capacity_peak(self) -> tuple[float, float]:
        peak = self.stored.solver.find_heat_capacity_peak(
            self.stored.point, self.attrs["coldest"], self.attrs["hottest"]
        )
        self._build_ensemble(peak[0])
        return peak

    def compute_profile(self, observable: str, temperature: float) -> pd.DataFrame:
        """Draw at several edge coefficients, whose ln Z is known, and reweight the draws to the model's."""
        stored, species, center = self.stored, self.stored.solver.species, self._build_ensemble(temperature)
        edge_count = Additive(center.table.records.edge_counts.astype(float))
        sd = math.sqrt(max(center.compute_covariance(edge_count, edge_count), 9.0))
        observe, is_kept = ["edges", restore(self.sources[observable])], np.zeros(PROFILE_DRAWS, bool)
        shifts, log_z, columns = [], [], []
        for index, shift in enumerate(np.divide(PROFILE_SHIFTS, sd)):
            conditions = center.conditions._replace(
                edge_coefficient=center.conditions.edge_coefficient + shift
            )
            ensemble = ClusterEnsemble(center.table, conditions)
            if not stored.describe_problem(ensemble):
                seed = derive_seed(stored.seed, "profile", index)
                observer, rows, _ = draw_graphs(
                    ensemble, species.graph, species.node_species, observe, is_kept, seed, None
                )
                indices = np.array([observer.variables[name].columns for name in ("edges", observable)])
                columns.append(rows[:, indices])
                shifts.append(shift)
                log_z.append(ensemble.compute_log_z()[0])
        edges, values = np.concatenate(columns).T
        groups, is_defined = np.arange(len(values)) % PROFILE_GROUPS, ~np.isnan(values)
        log_weights = -logsumexp(np.outer(edges, shifts) - log_z, axis=1)
        log_weights = np.where(groups == np.arange(-1, PROFILE_GROUPS)[:, None], -np.inf, log_weights)
        levels, bins = bin_values(values[is_defined])
        profiles = -sum_by_bin(log_weights[:, is_defined], bins)
        with np.errstate(invalid="ignore"):  # a bin that only one group of draws has, has no error
            profiles -= profiles[:, [profiles[0].argmin()]]
            # An error of the mean by a fraction of the sd changes z² / 2 by z times that fraction.
            errors = np.hypot(
                compute_jackknife_error(profiles), center.compute_relative_error() * np.sqrt(2 * profiles[0])
            )
        return pd.DataFrame({"free_energy": profiles[0], "se": errors}, pd.Index(levels, name=observable))

    @cached_property
    def _mean_estimator(self) -> MeanEstimator:
        solver = self.stored.solver
        quantities = {name: restore(source) for name, source in self.sources.items()}
        observe = [
            name if name in getattr(each, "provides", ()) else each for name, each in quantities.items()
        ]
        return MeanEstimator(solver.table, solver.species, observe)

    def _build_ensemble(self, temperature: float) -> ClusterEnsemble:
        ensemble = self.stored.solver.build_ensemble(self.stored.point._replace(temperature=temperature))
        if problem := self.stored.describe_problem(ensemble):
            raise ConvergenceError(
                f"The cluster weights do not cover temperature {temperature:g}. {problem} Add it to "
                "`temperatures` of free_energy."
            )
        return ensemble

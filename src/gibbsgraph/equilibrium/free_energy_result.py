"""The result of `free_energy`."""

from __future__ import annotations

from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import xarray as xr

from gibbsgraph.display import Table
from gibbsgraph.equilibrium.clusters.free_energy_estimator import ClusterFreeEnergyEstimator
from gibbsgraph.equilibrium.phase_table import decode_phase_table, format_phase_table
from gibbsgraph.equilibrium.reweighting import ReweightingEstimator
from gibbsgraph.errors import InputError, validate_choice, validate_positive
from gibbsgraph.io.result import Result, StoredModel
from gibbsgraph.io.stored_graphs import edge_lists_from_dataset, edge_lists_to_dataset
from gibbsgraph.models.model import Model


class Transition(NamedTuple):
    """The temperature at which the heat capacity peaks, and its standard error."""

    temperature: float
    se: float


class FreeEnergy(Result):
    """ln Z at the model's temperature, as `log_z` and `se`, and thermodynamics over a temperature range.

    Write H = E + kT · K, where K counts the bound motions. The kT parts of H give a graph the same weight at
    every temperature, so they act as entropy. The `energy` is ⟨E⟩ = −∂ ln Z / ∂β, the `entropy` is −∂F/∂T,
    and the `heat_capacity` is ∂⟨E⟩/∂T = k · var(E) / (kT)². The mean of H itself is `mean_hamiltonian`.
    """

    def __init__(self, data: xr.Dataset, model: StoredModel, phase_edge_lists: Any = ()) -> None:
        self.data, self.stored_model, self._phase_edge_lists = data, model, phase_edge_lists

    @property
    def phases(self) -> pd.DataFrame:
        """The phases that were found at the model's temperature, as in `Run.phases`."""
        return decode_phase_table(self.data, self.stored_model.graph, self._phase_edge_lists)

    @property
    def model(self) -> Model:
        """The model whose free energy this is."""
        return self.stored_model.model

    @property
    def method(self) -> str:
        """How ln Z was measured: "chains" or "clusters"."""
        return self.data.attrs.get("method", "chains")

    @property
    def log_z(self) -> float:
        """ln Z at the model's temperature."""
        return float(self._model_thermodynamics["log_z"])

    @property
    def se(self) -> float:
        """The standard error of `log_z`."""
        return float(self._model_thermodynamics["log_z_se"])

    @property
    def observables(self) -> list[str]:
        """The names of the recorded observables."""
        return [str(name) for name in self.data.data_vars if not str(name).startswith("_")]

    def thermodynamics(self, temperatures: Any = None) -> pd.DataFrame:
        """Tabulate the thermodynamic functions and the mean of each observable.

        Args:
            temperatures: one temperature or several. By default, 41 that span the covered range.

        Returns:
            One row for each temperature, with the columns `log_z`, `free_energy`, `energy`, `entropy`,
            `heat_capacity`, `mean_hamiltonian` and one for each observable. Each has a standard error, in a
            column whose name ends in `_se`.

        Raises:
            InputError: if the result does not cover a temperature.
        """
        if temperatures is None:
            temperatures = np.unique(np.linspace(*self._temperature_range, 41))
        rows = {
            temperature: self._estimator.compute_thermodynamics(self._validate_temperature(temperature))
            for temperature in np.ravel(temperatures).tolist()
        }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("temperature")

    def profile(self, observable: str = "edges", temperature: float | None = None) -> pd.DataFrame:
        """Tabulate −ln P against an observable.

        Args:
            observable: one of `observables`.
            temperature: by default, the model's.

        Returns:
            For each value or bin of the observable, its `free_energy` in kT above the minimum, and `se`.

        Raises:
            InputError: if `observable` was not recorded, or the result does not cover `temperature`.
        """
        temperature = self.data.attrs["temperature"] if temperature is None else temperature
        return self._estimator.compute_profile(
            validate_choice("observable", observable, self.observables),
            self._validate_temperature(temperature),
        )

    def transition(self) -> Transition:
        """Locate the peak of the heat capacity, where the phases of a first-order transition balance.

        Returns:
            The `temperature` of the peak, and its `se`.

        Raises:
            InputError: if the heat capacity has no peak inside the covered range.
        """
        coldest, hottest = self._temperature_range
        temperature, se = self._estimator.find_heat_capacity_peak()
        if min(temperature - coldest, hottest - temperature) <= 1e-4 * (hottest - coldest):
            raise InputError(
                f"The heat capacity has no peak between {coldest:g} and {hottest:g}. "
                "Give free_energy a wider range of `temperatures`."
            )
        return Transition(temperature, se)

    def groups(self) -> dict[str, xr.Dataset]:
        return {
            "model": self.stored_model.to_dataset(),
            "graphs": edge_lists_to_dataset(self._phase_edge_lists),
        }

    @classmethod
    def from_groups(cls, data: xr.Dataset, groups: dict[str, xr.Dataset]) -> Self:
        edge_lists = list(edge_lists_from_dataset(groups["graphs"])) if "graphs" in groups else []
        return cls(data, StoredModel.from_dataset(groups["model"]), edge_lists)

    @cached_property
    def _estimator(self) -> ReweightingEstimator | ClusterFreeEnergyEstimator:
        if self.method == "clusters":
            return ClusterFreeEnergyEstimator(self.data, self.stored_model.graph)
        return ReweightingEstimator(self.data, self.observables)

    @cached_property
    def _model_thermodynamics(self) -> pd.Series:
        return self.thermodynamics(self.data.attrs["temperature"]).iloc[0]

    @property
    def _temperature_range(self) -> tuple[float, float]:
        return self.data.attrs["coldest"], self.data.attrs["hottest"]

    def _validate_temperature(self, temperature: float) -> float:
        coldest, hottest = self._temperature_range
        if not coldest * (1 - 1e-9) <= validate_positive("temperature", temperature) <= hottest * (1 + 1e-9):
            raise InputError(
                f"This result covers temperatures from {coldest:g} to {hottest:g}, and not {temperature:g}. "
                "Add it to `temperatures` of free_energy."
            )
        return temperature

    def _build_report(self) -> list[object]:
        if self.data.attrs["problem"]:
            return [f"FreeEnergy: refused. {self.data.attrs['problem']}"]
        names = ["log_z", "free_energy", "energy", "entropy", "heat_capacity"]
        errors = [f"{self._model_thermodynamics[f'{name}_se']:.2g}" for name in names]
        table = self._model_thermodynamics[names].to_frame("value").assign(se=errors)
        return [
            f"FreeEnergy at temperature {self.data.attrs['temperature']:g}, from {self.method}:",
            Table(table, digits=7),
            *format_phase_table(self.data),
        ]

"""The result of `compute_cluster_weights`."""

from __future__ import annotations

from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import xarray as xr

from gibbsgraph.compiled.random import Seed, derive_seed
from gibbsgraph.equilibrium.clusters.assembly import draw_run
from gibbsgraph.equilibrium.clusters.queries import TableQueries
from gibbsgraph.equilibrium.clusters.species import scale_model
from gibbsgraph.equilibrium.clusters.stored import StoredTable
from gibbsgraph.equilibrium.free_energy_result import Transition
from gibbsgraph.equilibrium.run import Run
from gibbsgraph.errors import InputError, validate_integer, validate_positive
from gibbsgraph.io.result import Result, StoredModel
from gibbsgraph.models.model import Model

DEFAULT_TEMPERATURE_FACTORS = (0.3, 3.0)  # the range in which a transition is sought


class CriticalConcentration(NamedTuple):
    """The concentration at which half of the nodes are aggregated, and its standard error."""

    concentration: float
    se: float


class ClusterWeights(Result):
    """The weights of a model's connected clusters, by composition and edge count.

    Its methods take a state point. `n`, `temperature` and `concentration` default to the model's. Another
    `n` keeps the proportions of the species. With `n=math.inf`, sums over components are given per node.
    A method raises `ConvergenceError` where the clusters of the table are not the equilibrium.
    """

    def __init__(self, data: xr.Dataset, model: StoredModel) -> None:
        self.data, self.stored_model = data, model
        stored = StoredTable.from_dataset(data, model.graph)
        self.queries = TableQueries(stored, model, data.attrs["effort"], bool(data.attrs["may_enlarge"]))

    @property
    def model(self) -> Model:
        """The model whose clusters were measured."""
        return self.stored_model.model

    @property
    def max_size(self) -> int:
        """The number of nodes in the largest cluster of the table."""
        return int(self.data.attrs["max_size"])

    def compute_means(
        self,
        n: float | None = None,
        temperature: float | None = None,
        concentration: float | None = None,
        observe: Any = None,
    ) -> pd.DataFrame:
        """Compute equilibrium means.

        Args:
            n: The node count.
            temperature: The temperature.
            concentration: The concentration.
            observe: As for `sample`. What is neither a default observable nor a sum over components is
                measured on 1,000 draws, which take time in proportion to `n`.

        Returns:
            The `mean` of each observable and its `se`.

        Raises:
            ConvergenceError: If the table does not describe the equilibrium at this point.
        """
        point = self.queries.resolve_point(n, temperature, concentration)
        return _tabulate_estimates(self.queries.compute_means(point, observe), "observable", "mean")

    def compute_thermodynamics(
        self, n: float | None = None, temperature: float | None = None, concentration: float | None = None
    ) -> pd.DataFrame:
        """Compute the functions that `FreeEnergy.thermodynamics` defines.

        Args:
            n: The node count.
            temperature: The temperature.
            concentration: The concentration.

        Returns:
            The `value` and `se` of `log_z`, `free_energy`, `energy`, `entropy`, `heat_capacity` and
            `mean_hamiltonian`.

        Raises:
            ConvergenceError: If the table does not describe the equilibrium at this point.
        """
        point = self.queries.resolve_point(n, temperature, concentration)
        estimates = self.queries.get_solver(point).compute_thermodynamics(point)
        return _tabulate_estimates(estimates, "function", "value")

    def compute_size_distribution(
        self, n: float | None = None, temperature: float | None = None, concentration: float | None = None
    ) -> pd.DataFrame:
        """Compute how the nodes are distributed over clusters.

        Args:
            n: The node count.
            temperature: The temperature.
            concentration: The concentration.

        Returns:
            By size: the mean `count` of components, the `node_fraction` in them, and the `free_energy` of
            forming one from monomers, −ln(count / count of monomers), in kT. Columns that end in `_se` hold
            the standard errors.

        Raises:
            ConvergenceError: If the table does not describe the equilibrium at this point.
        """
        point = self.queries.resolve_point(n, temperature, concentration)
        return self.queries.get_solver(point).compute_size_distribution(point)

    def find_critical_concentration(
        self, n: float | None = None, temperature: float | None = None, min_size: int = 2
    ) -> CriticalConcentration:
        """Find the critical aggregation concentration, at which half of the nodes are in aggregates.

        Args:
            n: The node count.
            temperature: The temperature.
            min_size: The number of nodes from which a cluster counts as an aggregate.

        Returns:
            The `concentration` and its `se`.

        Raises:
            InputError: If the model has the plain reference, or never aggregates that far.
            ConvergenceError: If the table does not describe the equilibrium at that concentration.
        """
        min_size = validate_integer("min_size", min_size, minimum=2)
        point = self.queries.resolve_point(n, temperature, None)
        return CriticalConcentration(*self.queries.find_critical_concentration(point, min_size))

    def find_transition(
        self, n: float | None = None, concentration: float | None = None, temperatures: Any = None
    ) -> Transition:
        """Find the temperature at which the heat capacity peaks.

        Args:
            n: The node count.
            concentration: The concentration.
            temperatures: The two ends of the range to search. By default, 0.3 and 3 times the model's.

        Returns:
            The `temperature` and its `se`.

        Raises:
            InputError: If the heat capacity has no peak inside the range.
            ConvergenceError: If the table does not describe the equilibrium at the peak.
        """
        point = self.queries.resolve_point(n, None, concentration)
        if temperatures is None:
            temperatures = [factor * point.temperature for factor in DEFAULT_TEMPERATURE_FACTORS]
        ends = sorted({validate_positive("A temperature", value) for value in np.ravel(temperatures)})
        if len(ends) != 2:
            raise InputError(f"temperatures must be the two ends of a range, not {temperatures!r}.")
        return Transition(*self.queries.find_transition(point, *ends))

    def sample(
        self,
        draws: int = 500,
        chains: int = 2,
        seed: Seed = None,
        observe: Any = None,
        *,
        n: int | None = None,
        temperature: float | None = None,
        concentration: float | None = None,
        keep: int | None = None,
        workers: int | None = None,
    ) -> Run:
        """Draw independent graphs, each assembled from clusters of the table.

        Args:
            draws: The number of draws in each group.
            chains: The number of groups, which the run calls chains.
            seed: Fixes the draws.
            observe: As for `sample`.
            n: The node count.
            temperature: The temperature.
            concentration: The concentration.
            keep: As for `sample`.
            workers: The number of threads.

        Returns:
            A run whose `mcse` includes the error of the table.

        Raises:
            ConvergenceError: If the table does not describe the equilibrium at this point.
        """
        shape = validate_integer("chains", chains, minimum=1), validate_integer("draws", draws, minimum=1)
        keep = None if keep is None else validate_integer("keep", keep, minimum=1)
        n = None if n is None else validate_integer("n", n, minimum=1)
        point = self.queries.resolve_point(n, temperature, concentration)
        solver = self.queries.get_solver(point)
        model, node_species = scale_model(
            self.model,
            solver.species,
            int(point.n),
            temperature=point.temperature,
            concentration=point.concentration,
        )
        return draw_run(
            solver.build_ensemble(point),
            model,
            node_species,
            shape,
            observe,
            keep,
            derive_seed(seed),
            workers,
        )

    def groups(self) -> dict[str, xr.Dataset]:
        return {"model": self.stored_model.to_dataset()}

    @classmethod
    def from_groups(cls, data: xr.Dataset, groups: dict[str, xr.Dataset]) -> Self:
        return cls(data, StoredModel.from_dataset(groups["model"]))

    def _build_report(self) -> list[object]:
        sizes, stored = self.data.sizes, self.queries.stored
        problem = stored.describe_problem(stored.solver.build_ensemble(stored.point))
        layout = stored.solver.table.layout
        coverage = pd.DataFrame({"size": layout.bin_sizes, "cycles": layout.bin_cycles}).groupby("size")
        return [
            f"ClusterWeights: {sizes['species']} species, clusters of up to {self.max_size} nodes, "
            f"{sizes['bin']:,} bins, {self.data.attrs['steps']:,} steps.",
            problem and f"It does not describe the model's own state point. {problem}",
            coverage["cycles"].agg(bins="size", max_independent_cycles="max"),
        ]


def _tabulate_estimates(estimates: dict[str, tuple[float, float]], index: str, column: str) -> pd.DataFrame:
    return pd.DataFrame(list(estimates.values()), pd.Index(estimates, name=index), [column, "se"], float)

"""Checked answers from a table, with further tables for the points that it does not cover."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from gibbsgraph.compiled.random import derive_seed
from gibbsgraph.equilibrium.clusters.competitors import describe_ordered_competitor
from gibbsgraph.equilibrium.clusters.coverage import describe_merging
from gibbsgraph.equilibrium.clusters.ensemble import ClusterEnsemble
from gibbsgraph.equilibrium.clusters.gel import describe_gel
from gibbsgraph.equilibrium.clusters.means import MeanEstimator
from gibbsgraph.equilibrium.clusters.refinement import TableBuilder
from gibbsgraph.equilibrium.clusters.solver import ClusterSolver, StatePoint
from gibbsgraph.equilibrium.clusters.species import scale_model
from gibbsgraph.equilibrium.clusters.stored import StoredTable, measure_table
from gibbsgraph.equilibrium.phases.search import search_candidates
from gibbsgraph.errors import ConvergenceError, InputError
from gibbsgraph.io.result import StoredModel
from gibbsgraph.progress import create_progress_bar

MAX_SEARCHED_NODES = 500  # under a degree bound, a larger graph is taken to repeat a structure of this size
MAX_UNBOUNDED_SEARCHED_NODES = 5_000
MAX_RELOCATIONS = 4  # of a searched point, as further tables move it


class TableQueries:
    """Each answer is a function of the table and the query, whatever was asked before."""

    def __init__(self, stored: StoredTable, model: StoredModel, effort: float, may_enlarge: bool) -> None:
        self.stored, self.stored_model, self.effort, self.may_enlarge = stored, model, effort, may_enlarge
        self.get_solver = lru_cache(8)(self._select_solver)
        self._get_default_estimator = lru_cache(2)(self._create_mean_estimator)

    def __reduce__(self) -> tuple[Any, ...]:
        return TableQueries, (self.stored, self.stored_model, self.effort, self.may_enlarge)

    def resolve_point(self, n: Any, temperature: Any, concentration: Any) -> StatePoint:
        return self.stored.point.replace_values(n, temperature, concentration)

    def compute_means(self, point: StatePoint, observe: Any) -> dict[str, tuple[float, float]]:
        solver = self.get_solver(point)
        estimator = (
            self._get_default_estimator(solver)
            if observe is None
            else self._create_mean_estimator(solver, observe)
        )
        return estimator.estimate_means(solver.build_ensemble(point), self.stored.seed)

    def find_critical_concentration(self, point: StatePoint, min_size: int) -> tuple[float, float]:
        if not self.stored.solver.parameters.is_krivitsky:
            raise InputError("A concentration needs a model with reference='krivitsky'.")
        return self._locate_point(
            point, "concentration", lambda solver: solver.find_critical_concentration(point, min_size)
        )

    def find_transition(self, point: StatePoint, coldest: float, hottest: float) -> tuple[float, float]:
        def find_peak(solver: ClusterSolver) -> tuple[float, float]:
            temperature, se = solver.find_heat_capacity_peak(point, coldest, hottest)
            if min(temperature - coldest, hottest - temperature) <= 1e-4 * (hottest - coldest):
                raise InputError(
                    f"The heat capacity has no peak between {coldest:g} and {hottest:g}. Widen temperatures."
                )
            return temperature, se

        return self._locate_point(point, "temperature", find_peak)

    def _locate_point(
        self, point: StatePoint, name: str, search: Callable[[ClusterSolver], tuple[float, float]]
    ) -> tuple[float, float]:
        """Search for the value of `name`, until the table that was searched covers the point found."""
        solver = self.stored.solver
        for _ in range(MAX_RELOCATIONS):
            value, se = search(solver)
            found = point._replace(**{name: value})
            ensemble = solver.build_ensemble(found)
            if not self._describe_gap(ensemble):
                self._check_competitors(found, ensemble)
                return value, se
            solver = self.get_solver(found)
        raise ConvergenceError(f"The {name} does not converge as the table is enlarged.")

    def _select_solver(self, point: StatePoint) -> ClusterSolver:
        solver = self.stored.solver
        ensemble = solver.build_ensemble(point)
        problem = self._describe_gap(ensemble)
        if problem and self.may_enlarge and not describe_gel(ensemble, self.stored.gel):
            solver, problem = self._measure_further_table(point)
            ensemble = solver.build_ensemble(point)
        self._raise_problem(point, problem)
        self._check_competitors(point, ensemble)
        return solver

    def _describe_gap(self, ensemble: ClusterEnsemble) -> str:
        model, species = self.stored_model.model, self.stored.solver.species
        gel = self.stored.gel if ensemble.table.kT == self.stored.solver.table.kT else self.stored.gel[:0]
        return self.stored._replace(gel=gel).describe_problem(ensemble) or describe_merging(
            ensemble, model, species
        )

    def _measure_further_table(self, point: StatePoint) -> tuple[ClusterSolver, str]:
        stored, model = self.stored, self.stored_model.model.replace(temperature=point.temperature)
        with create_progress_bar(False) as bar:
            seed = derive_seed(stored.seed, *map(float, point))
            builder = TableBuilder(model, stored.solver.species, seed, stored.seed, None, bar, self.effort)
            builder.widen_capacities(point.n)
            further, problem = measure_table(builder, builder.select_initial_limits(), [point])
        return further.solver, problem

    def _check_competitors(self, point: StatePoint, ensemble: ClusterEnsemble) -> None:
        model, species = self.stored_model.model, self.stored.solver.species
        if point.n == math.inf:  # only trees have weight, and a gel
            return
        n = int(
            min(point.n, MAX_UNBOUNDED_SEARCHED_NODES if model.max_degree is None else MAX_SEARCHED_NODES)
        )
        concentration = point.concentration * n / point.n if model.reference == "krivitsky" else 1.0
        model, _ = scale_model(model, species, n, temperature=point.temperature, concentration=concentration)
        search = search_candidates(model, model.graph.with_edges(()), self.stored.seed)
        self._raise_problem(point, describe_ordered_competitor(ensemble, model, search))

    def _create_mean_estimator(self, solver: ClusterSolver, observe: Any = None) -> MeanEstimator:
        return MeanEstimator(solver.table, solver.species, observe)

    def _raise_problem(self, point: StatePoint, problem: str) -> None:
        if problem:
            advice = "Use sample or free_energy" + ("." if self.may_enlarge else ", or raise max_size.")
            values = ", ".join(f"{name}={value:g}" for name, value in point._asdict().items())
            raise ConvergenceError(f"Cluster weights give no answer at {values}. {problem} {advice}")

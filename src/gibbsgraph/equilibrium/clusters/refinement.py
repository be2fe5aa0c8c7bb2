"""Choosing the limits of a table, and adding walks until it is precise enough under given conditions."""

import contextlib
import json
import math
import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from gibbsgraph.compiled.arrays import FloatTable
from gibbsgraph.compiled.random import derive_seed
from gibbsgraph.equilibrium.clusters.coverage import (
    describe_merging,
    describe_poor_sampling,
    describe_truncation,
    enlarge_limits,
)
from gibbsgraph.equilibrium.clusters.ensemble import ClusterEnsemble, Conditions
from gibbsgraph.equilibrium.clusters.estimation import (
    Round,
    TableEstimator,
    remove_edge_term,
    select_table_kT,
)
from gibbsgraph.equilibrium.clusters.gel import GEL_NODE_COUNT, describe_gel, measure_gel
from gibbsgraph.equilibrium.clusters.layout import BinLayout, SizeLimits
from gibbsgraph.equilibrium.clusters.species import Species, select_hamiltonian, select_nodes
from gibbsgraph.equilibrium.clusters.table import ClusterTable
from gibbsgraph.errors import LimitError
from gibbsgraph.models.model import Model

INITIAL_SIZE, MAX_INITIAL_SIZE = 16, 32
MAX_AUTOMATIC_BINS = 6_000
GENERAL_STEPS_PER_BIN = 8_000
MIN_ROUND_STEPS, MAX_ROUND_GROWTH = 2_000_000, 12
STEP_BUDGET = 120_000_000  # at an effort of 1
MAX_LOG_Z_ERROR_PER_NODE = 0.02  # beyond this the walks disagree, and linear errors mean little
CACHED_TABLES = 12

# Returns the ratio of an ensemble's error to the error that is aimed at with an effort of 1.
ErrorRatio = Callable[[ClusterEnsemble], float]


class TableCache:
    """The latest shared tables. Each is a function of its key, so a cache miss changes no result."""

    def __init__(self) -> None:
        self._lock, self._entries = threading.Lock(), OrderedDict[Any, tuple[threading.Lock, list[Any]]]()

    def get_or_compute(self, key: Any, compute: Callable[[], Any]) -> Any:
        with self._lock:
            entry_lock, values = self._entries[key] = self._entries.pop(key, (threading.Lock(), []))
            if len(self._entries) > CACHED_TABLES:
                self._entries.popitem(last=False)
        with entry_lock:
            if not values:
                values.append(compute())
            return values[0]


_CACHE = TableCache()


class TableBuilder:
    """Makes tables for `model`.

    With `shared_seed`, a table starts with a round for all edge coefficients and node counts. That round
    depends only on `shared_seed` and on the limits, and all models that differ in nothing else share it.
    """

    def __init__(
        self,
        model: Model,
        species: Species,
        seed: np.random.SeedSequence,
        shared_seed: np.random.SeedSequence | None,
        workers: int | None,
        bar: Any,
        effort: float,
    ) -> None:
        self.model, self.species, self.seed, self.shared_seed = model, species, seed, shared_seed
        self.workers, self.bar, self.effort = workers, bar, effort
        unbounded = np.iinfo(np.int32).max
        bounds = np.broadcast_to(unbounded if model.max_degree is None else model.max_degree, model.n)
        self.max_degrees = np.minimum(bounds[species.representatives], unbounded).astype(np.int64)
        # A mixture has many compositions, so only those that fit in the model are listed.
        self.capacities = species.counts if len(species.counts) > 1 else np.array([unbounded])

    def select_initial_limits(self) -> SizeLimits:
        """Return dense limits that hold the largest allowed clique, if the bins are not too many."""
        bounded = self.max_degrees[self.max_degrees + 3 <= MAX_INITIAL_SIZE]
        size = int(max([INITIAL_SIZE, *(bounded + 3)]))
        while not self._is_affordable(SizeLimits(size, size)):
            size -= 1
        return SizeLimits(size, size)

    def widen_capacities(self, n: float) -> None:
        """List the compositions that fit in `n` nodes, if that is more than the model has."""
        self.capacities = np.maximum(self.capacities, self.species.scale_counts(int(min(n, 1e9))))

    def build_table(
        self, limits: SizeLimits, points: Sequence[Conditions], error_ratio: ErrorRatio, may_enlarge: bool
    ) -> tuple[ClusterTable, FloatTable, str]:
        """Return a table, the estimate of the gel, and why the table fails a point, if it does.

        Its `error_ratio` is at most 1 if the budget allows.
        """
        self.bar.set_description("cluster weights", refresh=False)
        self.bar.reset(math.inf)
        estimator, evidence = self._get_initial_round(limits)
        measure = partial(measure_gel, self.model, self.species, evidence.table, bar=self.bar)
        counts = self.species.scale_counts(GEL_NODE_COUNT).tolist()
        gel = self._compute_shared(estimator.layout, ("gel", *counts), measure)
        while True:
            table, truncated, problem = self._refine_table(estimator, evidence, gel, points, error_ratio)
            enlarged = enlarge_limits(truncated) if truncated and may_enlarge else None
            if enlarged is None or not self._is_affordable(enlarged):
                return table, gel, problem
            estimator, evidence = self._get_initial_round(enlarged)

    def _refine_table(
        self,
        estimator: TableEstimator,
        evidence: Round,
        gel: FloatTable,
        points: Sequence[Conditions],
        error_ratio: ErrorRatio,
    ) -> tuple[ClusterTable, ClusterEnsemble | None, str]:
        """Return the last table, the ensemble that it truncates if there is one, and any problem."""
        spent_steps, budget = 0, self.effort * STEP_BUDGET
        while True:
            ensembles = [
                ClusterEnsemble(evidence.table, conditions, counts_truncation=False) for conditions in points
            ]
            for ensemble in ensembles:
                if problem := describe_gel(ensemble, gel):
                    return evidence.table, None, problem
                if problem := describe_truncation(ensemble):
                    return evidence.table, ensemble, problem
            problems = (
                [self._describe_imprecision(ensemble) for ensemble in ensembles]
                if evidence.links
                else ["no errors"]
            )
            ratio = max(map(error_ratio, ensembles), default=0.0) * math.sqrt(self.effort)
            if (ratio <= 1 and not any(problems)) or spent_steps >= budget:
                break
            growth = min(max(1.2 * ratio**2 - 1, 1.0), MAX_ROUND_GROWTH)
            steps = max(min(int(growth * spent_steps), int(budget) - spent_steps + 1), MIN_ROUND_STEPS)
            steps = max(steps, 1_000 * estimator.layout.bin_count)
            importances = [estimator.compute_importance(evidence, each.bin_counts) for each in ensembles]
            importance: Any = sum(each / (each.sum() + 1e-300) for each in importances)
            seed = derive_seed(self.seed, "round", *estimator.layout.size_limits, spent_steps)
            evidence = estimator.run_round(evidence, importance, steps, seed, self.workers, self.bar)
            spent_steps += steps
        for ensemble in ensembles:
            if problem := describe_merging(ensemble, self.model, self.species):
                return evidence.table, ensemble, problem
        return evidence.table, None, next(filter(None, problems), "")

    def _describe_imprecision(self, ensemble: ClusterEnsemble) -> str:
        error = ensemble.compute_log_z_error() / ensemble.conditions.node_counts.sum()
        if error > MAX_LOG_Z_ERROR_PER_NODE:
            return f"The walks disagree: the error of ln Z is {error:.2g} per node."
        return describe_poor_sampling(ensemble)

    def _get_initial_round(self, limits: SizeLimits) -> tuple[TableEstimator, Round]:
        layout = BinLayout(limits, self.capacities, self.max_degrees)

        def run_initial_round(seed: np.random.SeedSequence) -> tuple[TableEstimator, Round]:
            estimator = TableEstimator(self.model, self.species, layout)
            evidence = estimator.run_adaptation(seed, self.bar)
            if self.shared_seed:
                importance = estimator.compute_general_importance(evidence.table)
                steps = math.ceil(max(self.effort, 0.25) * GENERAL_STEPS_PER_BIN * layout.bin_count)
                evidence = estimator.run_round(evidence, importance, steps, seed, self.workers, self.bar)
            return estimator, evidence

        return self._compute_shared(layout, ("table",), run_initial_round)

    def _compute_shared(self, layout: BinLayout, name: tuple[Any, ...], compute: Callable[..., Any]) -> Any:
        """Call `compute` with a seed for `name`, or reuse the result of a model that shares the table."""
        seed = derive_seed(self.shared_seed or self.seed, *name, *layout.size_limits)
        if not self.shared_seed:
            return compute(seed)
        key = seed.entropy, seed.spawn_key, self.effort, self._describe_pool(layout)
        return _CACHE.get_or_compute(key, partial(compute, seed))

    def _describe_pool(self, layout: BinLayout) -> str:
        """Return text that holds all that the walks read from the model."""
        model, nodes = self.model, self.species.list_pool_nodes(layout.capacities)
        hamiltonian = select_hamiltonian(remove_edge_term(model.hamiltonian), model.graph, nodes)
        pool = Model(hamiltonian, select_nodes(model.graph, nodes), select_table_kT(model))
        attributes = {name: values.tolist() for name, values in pool.graph.attributes.items()}
        arrays = layout.capacities, layout.max_degrees, self.species.node_species[nodes]
        return json.dumps([pool.describe(), attributes, [array.tolist() for array in arrays]], default=repr)

    def _is_affordable(self, limits: SizeLimits) -> bool:
        with contextlib.suppress(LimitError):
            return BinLayout(limits, self.capacities, self.max_degrees).bin_count <= MAX_AUTOMATIC_BINS
        return False

"""Means of observables: exactly for sums over components, and from independent draws for the others."""

import contextlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from gibbsgraph.compiled.arrays import Floats, Int64s
from gibbsgraph.compiled.random import derive_seed
from gibbsgraph.equilibrium.clusters.assembly import draw_graphs
from gibbsgraph.equilibrium.clusters.ensemble import Additive, ClusterEnsemble
from gibbsgraph.equilibrium.clusters.species import Species, select_nodes, select_term
from gibbsgraph.equilibrium.clusters.table import ClusterTable
from gibbsgraph.equilibrium.jackknife import compute_jackknife_error
from gibbsgraph.errors import InputError
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.observables.base.observer import Observer
from gibbsgraph.terms.base.properties import find_node_classes, get_properties
from gibbsgraph.terms.base.term import Term

# Observables that are a sum over components, divided by this function of the node count.
DIVISORS: dict[str, Callable[[float], float]] = {
    **dict.fromkeys(["edges", "monomers", "dimers", "components", "unbuttressed_edges"], lambda n: 1),
    **dict.fromkeys(["two_stars_per_vertex", "triangles_per_vertex"], lambda n: n),
    "density": lambda n: n * (n - 1) / 2 or math.inf,
}
# Observables that are a factor times the ratio of two of those sums, where None is the node count.
RATIOS = {
    "transitivity": (3, "triangles_per_vertex", "two_stars_per_vertex"),
    "mean_component_size": (1, None, "components"),
}
MAX_EXPANDED_VARIATION = 0.03  # the relative sd of a denominator up to which a ratio is expanded
DRAWS = 1_000


class MeanEstimator:
    """Measures `observe` on the clusters of a table once, and then gives its means under any conditions."""

    def __init__(self, table: ClusterTable, species: Species, observe: Any) -> None:
        self.table, self.species, self.observe = table, species, observe
        self._sums: dict[str, tuple[Floats, Floats]] = {}  # the values of the records and of the monomers
        self._term_names: set[str] = set()
        observer = Observer(observe, species.graph)
        sources = {name: observer.variables[name].source for name in observer.asked}
        self.names = observer.asked
        self._named = {
            name
            for name, source in sources.items()
            if (name in DIVISORS or name in RATIOS)
            and not (source.is_user_defined or isinstance(source, Term))
        }
        if self._named:
            self._measure_sums(lambda nodes: list(DIVISORS), list(DIVISORS), is_divided=True)
        for term in {source for source in sources.values() if isinstance(source, Term)}:
            names = [name for name, source in sources.items() if source == term]
            with contextlib.suppress(InputError):  # then it is measured on draws
                self._measure_term(term, names)

    def estimate_means(
        self, ensemble: ClusterEnsemble, seed: np.random.SeedSequence
    ) -> dict[str, tuple[float, float]]:
        """Return the mean and its standard error, by name. Each element of a vector has its own entry."""
        n, estimates = ensemble.conditions.node_counts.sum(), {}
        for name in self.names:
            if name in self._named and name in RATIOS:
                estimates[name] = self._estimate_ratio(ensemble, *RATIOS[name], derive_seed(seed, name))
            elif name in self._named or name in self._term_names:
                replicates = ensemble.compute_mean(self._get_sum(ensemble, name))
                replicates /= DIVISORS[name](round(n)) if name in self._named else 1
                estimates[name] = float(replicates[0]), float(compute_jackknife_error(replicates))
        if len(estimates) == len(self.names):
            return estimates
        if ensemble.conditions.is_limit:
            name = next(name for name in self.names if name not in estimates)
            raise InputError(f"{name} is not a sum over components, so it needs a finite n.")
        return self._estimate_from_draws(ensemble, seed) | estimates

    def _measure_term(self, term: Term, names: list[str]) -> None:
        graph, node_species = self.species.graph, self.species.node_species
        is_uniform = find_node_classes({term: 1.0}, graph, [node_species]).max() == node_species.max()
        if is_uniform and not term.dimension and get_properties(term, graph).component_additive:
            self._measure_sums(lambda nodes: select_term(term, graph, nodes), names, is_divided=False)
            self._term_names.update(self._sums.keys() & names)

    def _measure_sums(
        self, select_observed: Callable[[Int64s], Any], names: list[str], is_divided: bool
    ) -> None:
        def create_observer(nodes: Int64s) -> tuple[Observer, Any, Floats]:
            observer = Observer(select_observed(nodes), select_nodes(self.species.graph, nodes))
            divisors = [DIVISORS[name](len(nodes)) if is_divided else 1 for name in names]
            return observer, [observer.variables[name].columns for name in names], np.array(divisors)

        def evaluate_empty(nodes: Int64s) -> Floats:
            observer, columns, divisors = create_observer(nodes)
            observer.record(Adjacency(len(nodes)), table := observer.allocate_table(1), 0)
            return table[0, columns] * divisors

        pool_nodes = np.append(self.species.list_pool_nodes(self.table.layout.capacities), 0)
        observer, columns, divisors = create_observer(pool_nodes)
        values = self.table.records.record_observables(observer, len(pool_nodes))[:, columns] * divisors
        monomer_values = self.species.compute_monomer_values(evaluate_empty)
        if np.isfinite(values).all():
            self._sums |= {name: (values[:, k].copy(), monomer_values[:, k]) for k, name in enumerate(names)}

    def _get_sum(self, ensemble: ClusterEnsemble, name: str | None) -> Additive:
        node_counts = ensemble.conditions.node_counts
        if name is None:
            return Additive(np.zeros(len(ensemble.record_counts)), node_counts.sum())
        values, monomer_values = self._sums[name]
        return Additive(values, monomer_values @ node_counts)

    def _estimate_ratio(
        self,
        ensemble: ClusterEnsemble,
        factor: int,
        top: str | None,
        bottom: str,
        seed: np.random.SeedSequence,
    ) -> tuple[float, float]:
        """The mean of a ratio is the ratio of the means, plus a correction for their fluctuations."""
        sums = self._get_sum(ensemble, top), self._get_sum(ensemble, bottom)
        numerator, denominator = map(ensemble.compute_mean, sums)
        if not denominator[0] > 1e-12:
            return math.nan, math.nan
        ratio, error = numerator[0] / denominator[0], compute_jackknife_error(numerator / denominator)
        variance = ensemble.compute_covariance(sums[1], sums[1]) / denominator[0] ** 2
        if ensemble.conditions.is_limit:
            correction = correction_error = 0.0
        elif variance <= MAX_EXPANDED_VARIATION**2:
            correction = ratio * variance - ensemble.compute_covariance(*sums) / denominator[0] ** 2
            correction_error = abs(correction) * math.sqrt(abs(variance))
        else:
            random = np.random.default_rng(seed)
            counts = ensemble.partitions.draw_counts(DRAWS, derive_seed(seed, "counts"))
            draws = [ensemble.draw_records(row, random) for row in counts]
            tops, bottoms = (
                np.array([each.values[draw].sum() for draw in draws]) + each.empty_value for each in sums
            )
            is_defined = bottoms > 0.5
            corrections = tops[is_defined] / bottoms[is_defined] - ratio
            if is_defined.all():  # the linear part has mean 0
                corrections -= (tops - ratio * bottoms) / denominator[0]
            if len(corrections) < 2:
                return math.nan, math.nan
            correction, correction_error = (
                corrections.mean(),
                corrections.std(ddof=1) / len(corrections) ** 0.5,
            )
        return float(factor * (ratio + correction)), factor * math.hypot(error, correction_error)

    def _estimate_from_draws(
        self, ensemble: ClusterEnsemble, seed: np.random.SeedSequence
    ) -> dict[str, tuple[float, float]]:
        graph, node_species = self.species.scale_graph(int(ensemble.conditions.node_counts.sum()))
        observer, rows, _ = draw_graphs(
            ensemble, graph, node_species, self.observe, np.zeros(DRAWS, bool), seed, None
        )
        values = np.ma.masked_invalid(rows)
        errors = values.std(axis=0) * np.sqrt(
            1 / np.maximum(values.count(axis=0), 1) + ensemble.compute_relative_error() ** 2
        )
        means, errors = (observer.to_series(each.filled(np.nan)) for each in (values.mean(axis=0), errors))
        return {str(name): (mean, errors.get(name, 0.0)) for name, mean in means.items()}

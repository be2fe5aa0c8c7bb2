"""The annealed features: their target values at fixed degrees, and their relative errors."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from gibbsgraph import terms
from gibbsgraph.compiled.arrays import Floats, Int64s
from gibbsgraph.errors import InputError, validate_integer
from gibbsgraph.graphs.alignment import align_values
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.observables.base.statistics import statistics
from gibbsgraph.terms.base.term import Term
from gibbsgraph.terms.targets import broadcast_numbers

SCALAR_FEATURES = ("assortativity", "transitivity", "mean_clustering")
PROFILE_FEATURES = ("clustering_by_degree", "local_clustering")
PROFILE_TOLERANCE_FACTOR = 5  # the allowed error of a profile, in units of `tolerance`
ERROR_FLOORS = {"assortativity": 0.1}  # an error is relative to the larger of |value| and this
OUTLIER_ERROR = 0.1  # a clustering coefficient that is off by more than this is reported
SMALL_NODE_WEIGHT = 8  # a triangle is a larger part of the clustering of a low-degree node


class AnnealingTarget(NamedTuple):
    """One part of Eq. 15. The weights are such that a triangle's corner typically costs 1."""

    name: str
    term: Term
    values: Floats
    weights: np.ndarray
    value_of: np.ndarray | None = None  # for a profile, the value of `term` that belongs to each node
    scales: Any = (1.0,)  # weightings of the values. The error is the largest under any of them
    floor: float = 0.0  # the error is relative to the larger of |value| and this

    @property
    def is_profile(self) -> bool:
        return self.value_of is not None

    def compute_relative_error(self, achieved: Floats) -> float:
        deviations = np.abs(np.nan_to_num(achieved) - self.values)
        sizes = np.maximum(np.abs(self.values), self.floor)
        return max(float(np.sum(s * deviations) / max(np.sum(s * sizes), 1e-9)) for s in self.scales)


def get_requested_values(names: list[str], targets: Mapping[str, Any], graph: Graph) -> dict[str, Any]:
    """Return the value of each feature: its validated target, or else its value in `graph`.

    A profile adds the transitivity and the mean clustering that follow from it.
    """
    k, pairs, requested = graph.degrees, _count_neighbour_pairs(graph.degrees), dict[str, Any]()
    for name in names:
        if name in targets:
            requested[name] = _validate_target(name, targets[name], graph)
        else:
            term = terms.clustering_by_degree(k.max()) if name == "clustering_by_degree" else name
            values = statistics(graph, term).to_numpy()
            requested[name] = np.nan_to_num(values) if name in PROFILE_FEATURES else float(values[0])
    for name in set(PROFILE_FEATURES) & set(names):
        local = requested[name] if name == "local_clustering" else requested[name][k]
        local = local * (pairs > 0)
        requested.setdefault("transitivity", float(local @ pairs / pairs.sum()) if pairs.any() else np.nan)
        requested.setdefault("mean_clustering", float(local.mean()))
    return requested


def _validate_target(name: str, value: Any, graph: Graph) -> Any:
    title, k = f"The target {name}", graph.degrees
    if name in SCALAR_FEATURES:
        if len(np.unique(k[k > 0])) < 2 if name == "assortativity" else k.max() < 2:
            raise InputError(f"With these degrees, {name} is undefined or fixed. Drop its target.")
        return float(broadcast_numbers(title, value, 1, -1 if name == "assortativity" else 0, 1)[0])
    if name == "local_clustering":
        return broadcast_numbers(title, align_values(value, graph.labels, title), len(k), 0, 1)
    present = np.unique(k[k > 1]).tolist()
    if np.ndim(value) or isinstance(value, Mapping):
        items = value.items() if hasattr(value, "items") else enumerate(value)
        by_degree = {validate_integer(f"A degree in the target {name}", degree): c for degree, c in items}
        if missing := [degree for degree in present if degree not in by_degree]:
            raise InputError(
                f"{title} has no value for degree {missing[0]}. Give one for each degree from 2."
            )
        value = [by_degree[degree] for degree in present]
    values = np.zeros(k.max() + 1)
    values[present] = broadcast_numbers(title, value, len(present), 0, 1)
    return values


def build_targets(requested: Mapping[str, Any], k: Int64s) -> list[AnnealingTarget]:
    """Build the targets for a graph of degrees k. A feature that was undefined in the input has none."""
    pairs = _count_neighbour_pairs(k)
    per_pair = np.divide(1, pairs, out=np.zeros(len(k)), where=pairs > 0)
    per_corner = 1 + SMALL_NODE_WEIGHT * np.sqrt(per_pair)
    targets = []
    for name, value in requested.items():
        if name == "local_clustering":
            triangles, nodes = _round_triangle_counts(value * pairs, k), np.arange(len(k))
            targets.append(
                AnnealingTarget(name, terms.node_triangles(), triangles, per_corner, nodes, (1.0, per_pair))
            )
        elif name == "clustering_by_degree":
            weights, scales = (
                np.bincount(k, pairs * per_corner),
                (np.bincount(k, pairs), np.bincount(k, k > 1)),
            )
            targets.append(
                AnnealingTarget(name, terms.clustering_by_degree(k.max()), value, weights, k, scales)
            )
        elif not np.isnan(value):
            weight = {
                "assortativity": 2 * k.sum(),
                "transitivity": pairs.sum(),
                "mean_clustering": len(k) * np.count_nonzero(pairs) / max(per_pair.sum(), 1e-9),
            }[name]
            term, floor = getattr(terms, name)(), ERROR_FLOORS.get(name, 0.0)
            targets.append(
                AnnealingTarget(name, term, np.array([value]), np.array([weight], float), floor=floor)
            )
    return targets


def _count_neighbour_pairs(k: Int64s) -> Floats:
    return k * (k - 1) / 2


def _round_triangle_counts(corners: Floats, k: Int64s) -> Floats:
    """Round each node's triangles, and carry the remainder to the next node in order of degree."""
    order, rounded = np.argsort(k, kind="stable"), np.floor(corners + 1e-6)
    rounded[order] += np.diff(np.rint(np.cumsum(np.maximum(corners - rounded, 0)[order])), prepend=0)
    return rounded

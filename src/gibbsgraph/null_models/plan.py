"""The sampling plan of a null model, built from the features to preserve."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from gibbsgraph.compiled.random import derive_seed
from gibbsgraph.errors import InputError, validate_choice
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.cover import to_cover
from gibbsgraph.graphs.graph import as_graph
from gibbsgraph.graphs.realize import build_graph_with_degrees
from gibbsgraph.null_models.anneal import anneal_graph, get_allowed_error
from gibbsgraph.null_models.annealing_targets import (
    OUTLIER_ERROR,
    PROFILE_FEATURES,
    SCALAR_FEATURES,
    build_targets,
    get_requested_values,
)
from gibbsgraph.null_models.constraints import CONSTRAINT_EXAMPLES, Constraint, parse_constraint
from gibbsgraph.null_models.independent import ExpectedDegrees, FixedEdges
from gibbsgraph.null_models.shuffle import Shuffle, ThreadWorkspace, count_shared_edges
from gibbsgraph.observables.base.observer import Observer
from gibbsgraph.terms.clustering import clustering_by_degree

BASE_FEATURES = ("edges", "expected_degrees", "degrees", "joint_degrees")  # each has a known distribution
PRESERVABLE_FEATURES = (*BASE_FEATURES, *SCALAR_FEATURES, *PROFILE_FEATURES)
REPORTED_OBSERVABLES = {
    "undirected": (
        "edges",
        "assortativity",
        "transitivity",
        "mean_clustering",
        "mean_corner_degree",
        "triangle_crowding",
        "deepest_core",
        "deepest_core_size",
    ),
    "two-mode": ("edges", "assortativity", "components"),
    "directed": ("edges", "reciprocity", "transitivity", "components"),
}
_SUPPORTED_FEATURES = {
    "undirected": PRESERVABLE_FEATURES,
    "two-mode": (*BASE_FEATURES, "assortativity"),
    "directed": BASE_FEATURES[:3],
}


class Draw(NamedTuple):
    """One graph with its measurements. The field names are the keys of a stored record."""

    edges: np.ndarray
    row: np.ndarray  # of the plan's observer
    facts: dict[str, float]  # the overlap with the input, and the annealing errors and steps
    missed: list[str]


class Plan:
    """The state shared by all draws. It can be pickled, and `draw(k)` depends on nothing but it and k.

    A draw starts as a graph of the base model. It is then annealed, with its degrees fixed, if more is asked.
    """

    def __init__(
        self,
        source: Any,
        preserve: Any,
        targets: Any,
        observe: Any,
        tolerance: float,
        effort: float,
        seed: np.random.SeedSequence,
    ) -> None:
        self.has_network = not _is_degree_sequence(source)
        graph = (
            as_graph(source, allow_directed=True) if self.has_network else build_graph_with_degrees(source)
        )
        self.graph, self.reported = to_cover(graph), REPORTED_OBSERVABLES[graph.kind]
        self.tolerance, self.effort, self.seed, self.workspace = tolerance, effort, seed, ThreadWorkspace()
        self.observe = [*self.reported, *([] if observe is None else [observe])]
        self.targets = _validate_targets(targets)
        self.base, annealed, self.constraints = _parse_preserve(preserve, self.targets)
        for name in self.base, *annealed:
            if name not in _SUPPORTED_FEATURES[graph.kind]:
                raise InputError(
                    f"{name!r} cannot be preserved in {graph.kind} graphs. Choose among: "
                    f"{', '.join(_SUPPORTED_FEATURES[graph.kind])}."
                )
        if self.constraints and not self.has_network:
            raise InputError(f"Degrees alone do not say what {self.constraints[0]} to keep. Pass a graph.")
        if not self.has_network and (unknown := {self.base, *annealed} - {*BASE_FEATURES[:3], *self.targets}):
            name = min(unknown)
            remedy = "" if name in BASE_FEATURES else f", or give targets={{{name!r}: ...}}"
            raise InputError(f"Degrees alone do not say what {name} to keep. Pass a graph{remedy}.")
        self.requested = get_requested_values(annealed, self.targets, self.graph)
        self.edges = self.graph.edges.astype(np.int32)
        self.get_observer()  # validates `observe` before any sampling
        self.base_sampler: Any
        if self.base in ("edges", "expected_degrees"):
            self.base_sampler = (FixedEdges if self.base == "edges" else ExpectedDegrees)(self.graph)
        else:
            self.base_sampler = Shuffle(
                self.graph, self.base == "joint_degrees", derive_seed(seed, "trial"), effort, self.constraints
            )

    def get_observer(self) -> Observer:
        if not hasattr(self.workspace, "g"):
            self.workspace.observer, self.workspace.g = (
                Observer(self.observe, self.graph),
                Adjacency(self.graph.n),
            )
        return self.workspace.observer

    def measure_graph(self, edges: np.ndarray) -> np.ndarray:
        table = self.get_observer().allocate_table(1)
        self.workspace.g.load(edges)
        self.workspace.observer.record(self.workspace.g, table, 0)
        return table[0]

    def compute_profile_errors(self, name: str, draws: list[Draw]) -> list[tuple[float, int, int]]:
        """Return by draw the largest error in a clustering coefficient, its index, and the outlier count.

        The index is a node for "local_clustering", and a degree for "clustering_by_degree".
        """
        degrees, results = self.graph.degrees, []
        is_by_node = name == "local_clustering"
        observer = Observer(name if is_by_node else clustering_by_degree(degrees.max()), self.graph)
        g, table = Adjacency(self.graph.n), observer.allocate_table(1)
        is_defined = degrees > 1 if is_by_node else np.bincount(degrees, degrees > 1) > 0
        for draw in draws:
            g.load(draw.edges)
            observer.record(g, table, 0)
            errors = np.abs(np.nan_to_num(table[0]) - self.requested[name]) * is_defined
            results.append((errors.max(), int(errors.argmax()), int((errors > OUTLIER_ERROR).sum())))
        return results

    def draw(self, index: int) -> Draw:
        edges, missed = self.base_sampler.draw(derive_seed(self.seed, "base", index)), []
        metadata: dict[str, float] = {}
        start = self.graph.with_edges(edges) if self.requested else self.graph
        if annealing_targets := build_targets(self.requested, start.degrees) if self.requested else []:
            joint, seed = self.base == "joint_degrees", derive_seed(self.seed, "anneal", index)
            edges, errors, metadata["annealing_steps"] = anneal_graph(
                start, annealing_targets, joint, self.tolerance, self.effort, seed
            )
            metadata |= {f"{name}_miss": error for name, error in errors.items()}
            missed = [
                target.name
                for target in annealing_targets
                if errors[target.name] > get_allowed_error(target, self.tolerance)
            ]
        row = self.measure_graph(edges)
        if self.has_network:
            metadata["edge_overlap"] = count_shared_edges(self.workspace.g, self.edges) / max(
                len(self.edges), 1
            )
        return Draw(edges, row, metadata, missed)


def _is_degree_sequence(source: Any) -> bool:
    is_vector = hasattr(source, "__array__") and np.ndim(source) == 1
    return is_vector or isinstance(source, list | tuple | range | dict)


def _validate_targets(targets: Any) -> dict[str, Any]:
    if not isinstance(targets, Mapping | None):
        raise InputError(f"targets is a dict such as {{'transitivity': 0.3}}, not {targets!r}.")
    return {
        validate_choice("target", name, (*SCALAR_FEATURES, *PROFILE_FEATURES)): value
        for name, value in (targets or {}).items()
    }


def _parse_preserve(preserve: Any, targets: Mapping[str, Any]) -> tuple[str, list[str], list[Constraint]]:
    """Return the base model, the features to anneal and the constraints. The default base is the degrees."""
    features = preserve if isinstance(preserve, list | tuple | set) else [preserve]
    constraints = sorted({constraint for constraint in map(parse_constraint, features) if constraint})
    choices = (*PRESERVABLE_FEATURES, *CONSTRAINT_EXAMPLES.values())
    names = {validate_choice("feature to preserve", f, choices) for f in features if not parse_constraint(f)}
    names |= set(targets)
    if constraints:
        if others := names - {"degrees", *(["edges"] if "degrees" in names else [])}:
            raise InputError(
                f"{constraints[0]} is preserved with the degrees, and not with {min(others)}. Leave one out."
            )
        return "degrees", [], constraints
    if not names:
        raise InputError(f"There is nothing to preserve. Choose among: {', '.join(PRESERVABLE_FEATURES)}.")
    if names & set(PROFILE_FEATURES) or not names & set(BASE_FEATURES):
        names.add("degrees")
    if "joint_degrees" in names:
        if "assortativity" in targets:
            raise InputError(
                "The joint degrees fix the assortativity. Preserve 'degrees' to give it a target."
            )
        names.discard("assortativity")
    base = [name for name in BASE_FEATURES if name in names][-1]
    return base, [name for name in (*SCALAR_FEATURES, *PROFILE_FEATURES) if name in names], []

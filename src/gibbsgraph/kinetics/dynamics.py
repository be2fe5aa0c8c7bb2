"""The constants of a kinetic run: the process, its models, and the locality of their terms."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from gibbsgraph.errors import InputError, validate_choice, validate_positive
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.kinetics.decomposition import Decomposition, decompose_model
from gibbsgraph.kinetics.processes import PROCESSES
from gibbsgraph.models.model import Model, as_model
from gibbsgraph.terms.base.locality import MAX_NODE_TYPES, End
from gibbsgraph.terms.checks.locality import get_checked_locality

UNBOUNDED = -1  # a reach or span that includes every node
_MAX_BOUND = 1e300
_ROUNDING_MARGIN = 1e-12


class Dynamics:
    """A validated process and its models. Replicas share one instance.

    `parts` holds the decompositions of `forming` and of `breaking`. With `decompose=False`, or if any other
    term needs every pair to be stored, they leave all terms to be evaluated pair by pair.
    """

    def __init__(
        self,
        model: Model,
        process: str = "lergm",
        rate: float = 1.0,
        formation: Any = None,
        dissolution: Any = None,
        decompose: bool = True,
    ) -> None:
        model = as_model(model, allow_restricted=True)
        formation, dissolution = (
            as_model(part, allow_restricted=True) if isinstance(part, Model) else part
            for part in (formation, dissolution)
        )
        self.model, self.formation, self.dissolution = model, formation, dissolution
        self.process = validate_choice(
            "process", process.lower() if isinstance(process, str) else process, PROCESSES
        )
        self.rate = validate_positive("rate", rate)
        self.forming, self.breaking = PROCESSES[self.process].resolve_models(model, formation, dissolution)
        if conserved := self.forming.conserve or self.breaking.conserve:
            raise InputError(
                f"Kinetics changes one pair at a time, which no model that conserves {conserved} allows. "
                "Use model.replace(conserve=None), or sample() for its equilibrium."
            )
        for part in self.forming, self.breaking:
            has_other_modes = not np.array_equal(part.graph.bipartite, model.graph.bipartite)
            is_restricted = part.sample_space.pair_restrictions or (
                has_other_modes and part.sample_space.is_restricted
            )
            if is_restricted and not have_same_free_pairs(part, model):
                raise InputError(
                    "The second model fixes or forbids other pairs than the first. Give both the same."
                )
        self.degree_bounds = np.minimum(self.forming.degree_bounds, self.breaking.degree_bounds)
        self.decompose = decompose
        self._assign_parts(decompose_model if decompose else Decomposition.from_model)
        if self.span == UNBOUNDED and (self.has_size_terms or self.max_path_length):
            self._assign_parts(Decomposition.from_model)
        self._assign_node_types()
        self._far_bounds: dict[tuple[End, End], float] = {}

    def _assign_parts(self, split: Callable[[Model], Decomposition]) -> None:
        """Set `parts`, and the `reach` and `span` that they need."""
        first = split(self.forming)
        self.parts = first, first if self.breaking is self.forming else split(self.breaking)
        self.has_size_terms = any(len(part.size_weights) for part in self.parts)
        self.max_path_length = max(part.max_path_length for part in self.parts)
        forming = _get_localities(first.pairwise)
        all_localities = forming + _get_localities(self.parts[1].pairwise)
        self.reach = self.span = UNBOUNDED
        if all(locality for locality, _ in all_localities):
            self.reach = max((locality.reach for locality, _ in all_localities), default=0)
            if all(locality.far is not None for locality, _ in forming):
                self.span = max((locality.span for locality, _ in forming), default=1)
                # A path with a negative coefficient only lowers a rate, so its ends may count as far.
                self.span = int(np.flatnonzero(first.path_theta > 0).max(initial=self.span))
                self.reach = max(self.reach, (self.span - 1) // 2)  # an event can bring far pairs near
        self._far_terms = [] if self.span == UNBOUNDED else forming

    def __reduce__(self) -> tuple[Any, ...]:
        return Dynamics, (
            self.model,
            self.process,
            self.rate,
            self.formation,
            self.dissolution,
            self.decompose,
        )

    def get_models(self) -> dict[str, Model]:
        """Return the models that were given, by the name of their argument."""
        return {name: value for name, value in self._get_arguments().items() if isinstance(value, Model)}

    def get_attributes(self) -> dict[str, Any]:
        """Return the process, the rate and any constant log rate, as a result stores them."""
        arguments = self._get_arguments().items()
        constants = {name: float(value) for name, value in arguments if not isinstance(value, Model | None)}
        return {"process": self.process, "rate": self.rate} | constants

    def _get_arguments(self) -> dict[str, Any]:
        return {"model": self.model, "formation": self.formation, "dissolution": self.dissolution}

    def replace_model(self, model: Model) -> "Dynamics":
        return Dynamics(model, self.process, self.rate, self.formation, self.dissolution, self.decompose)

    def check_graph(self, graph: Any, role: str = "The graph") -> Graph:
        return self.breaking.check_graph(self.forming.check_graph(graph, role), role)

    def _assign_node_types(self) -> None:
        """Set `node_types` to a common refinement of the sample space's classes and the terms' types.

        A partition is left out if it would give more than `MAX_NODE_TYPES`.
        """
        by_term = [locality.get_node_types(self.model.n) for locality, _ in self._far_terms]
        free_pairs = self.model.sample_space.free_pairs
        has_few_classes = len(free_pairs.has_block) <= MAX_NODE_TYPES and free_pairs.has_block.any()
        self.node_types = free_pairs.node_class.astype(np.int64) * has_few_classes
        for node_types in by_term:
            if node_types.any():
                refined = np.unique(self.node_types * MAX_NODE_TYPES + node_types, return_inverse=True)[1]
                self.node_types = refined if refined.max() < MAX_NODE_TYPES else self.node_types
        self._has_free_pairs = np.ones((MAX_NODE_TYPES, MAX_NODE_TYPES), bool)  # by two types
        if has_few_classes:
            classes = np.zeros(MAX_NODE_TYPES, np.int64)
            classes[self.node_types] = free_pairs.node_class
            self._has_free_pairs = free_pairs.has_block[np.ix_(classes, classes)]
        self._term_node_types = [
            [
                np.flatnonzero(np.bincount(node_types[self.node_types == k])).tolist() or [0]
                for k in range(self.node_types.max() + 1)
            ]
            for node_types in by_term
        ]

    def compute_far_bound(self, a: End, b: End) -> float:
        """Return an upper bound on Δ for adding an edge between a far pair with the ends `a` and `b`."""
        a, b = min(a, b), max(a, b)
        if not self._has_free_pairs[a.kind, b.kind]:
            return -_MAX_BOUND
        if (a, b) not in self._far_bounds:
            total = 0.0
            for (locality, theta), node_types in zip(self._far_terms, self._term_node_types, strict=True):
                bounds = []
                for type_a, type_b in itertools.product(node_types[a.kind], node_types[b.kind]):
                    low, high = locality.get_far_range(
                        a._replace(kind=type_a), b._replace(kind=type_b), len(theta)
                    )
                    parts = theta * np.where(theta > 0, high, np.where(theta < 0, low, 0.0))
                    bounds.append(parts.sum() + _ROUNDING_MARGIN * np.abs(parts).sum())
                total += max(bounds)
            self._far_bounds[a, b] = total if total < _MAX_BOUND else _MAX_BOUND
        return self._far_bounds[a, b]


def have_same_free_pairs(first: Model, second: Model) -> bool:
    a, b = first.sample_space.free_pairs, second.sample_space.free_pairs
    return all(
        np.array_equal(getattr(a, name), getattr(b, name))
        for name in ("node_class", "has_block", "listed_codes")
    )


def _get_localities(model: Model) -> list[tuple[Any, np.ndarray]]:
    """Return the `Locality`, or None, and the coefficients of each term with a non-zero coefficient."""
    return [
        (get_checked_locality(term, model.graph, model.degree_bounds), theta)
        for term, theta in model.theta.items()
        if theta.any()
    ]

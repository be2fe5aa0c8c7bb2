"""Terms that are functions of the degrees."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gibbsgraph.compiled.arrays import Floats, Int32s
from gibbsgraph.errors import InputError, validate_positive
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.terms.base.attribute_values import AttributeSpec
from gibbsgraph.terms.base.declarations import TermProperties
from gibbsgraph.terms.base.locality import Between, Locality
from gibbsgraph.terms.base.profiles import GeometricallyWeightedTerm
from gibbsgraph.terms.base.quantity import optional_argument, prepared
from gibbsgraph.terms.base.species import (
    Levels,
    SortKey,
    build_node_sum_locality,
    get_optional_species,
    list_levels,
)
from gibbsgraph.terms.base.syntax import format_r_number
from gibbsgraph.terms.base.term import StructuralTerm, Term
from gibbsgraph.terms.induced_paths import get_far_path_range


def _get_zero_cost(_: Term, degree: float) -> float:
    return 0


def _build_degree_sum_locality(f: Callable[[int], Any]) -> Locality:
    """Return the locality of Σ f(degree) over nodes."""
    return Locality(reach=0, far=lambda *ends: sum(f(end.degree + 1) - f(end.degree) for end in ends))


class gwdegree(GeometricallyWeightedTerm):
    """e^decay · Σ_k [1 − (1 − e^−decay)^k] · degree(k). At decay 0, the number of nodes with an edge.

    Args:
        decay: The decay, which is 0 or more.
        by: An attribute, for one value for each species.
        levels: The species to count.
        known_levels: The species that `levels` selects from, if not those of the graph.
    """

    by: AttributeSpec | None = optional_argument()
    levels: Levels = optional_argument()
    known_levels: Sequence[str] | None = optional_argument()
    is_by_species: bool = prepared()
    species: Int32s = prepared()
    cost = _get_zero_cost

    @classmethod
    def from_formula(  # type: ignore[override]
        cls, decay: Any = None, fixed: Any = False, attr: Any = None, cutoff: Any = None, levels: Any = None
    ) -> Term:
        if attr is None:
            return super().from_formula(decay, fixed)
        if fixed is not True:
            raise InputError("gwdegree with an attribute needs a fixed decay. Add fixed=TRUE.")
        return cls(decay, by=attr, levels=levels)

    def list_known_levels(self, graphs: Sequence[Graph], key: SortKey) -> Any:
        """Return the `known_levels` for `graphs`, or None if the values do not depend on them."""
        return None if self.by is None else list_levels(graphs, self.by, key)

    def prepare(self, graph: Graph) -> None:
        super().prepare(graph)
        self.is_by_species = self.by is not None
        self.species, self.labels, self._name = get_optional_species(
            graph, self.by, self.levels, self.known_levels
        )

    def names(self) -> list[str]:
        decay = format_r_number(self.decay)
        if self.by is None:
            return [f"gwdeg.fixed.{decay}"]
        return [f"gwdeg{decay}.{self._name}.{label}" for label in self.labels]

    def change(self, g: Adjacency, i: int, j: int) -> float:
        if not self.is_by_species:
            return self.increments[g.degree[i]] + self.increments[g.degree[j]]
        for node in i, j:
            if self.species[node] >= 0:
                self.add(self.species[node], self.increments[g.degree[node]])
        return 0

    def locality(self) -> Locality:
        return build_node_sum_locality(self.evaluate_count, self.species, len(self.labels), Between(0, 2))

    def declare_properties(self) -> TermProperties:
        return TermProperties(component_additive=True, node_data=[self.species])


class altkstar(StructuralTerm):
    """The alternating sum of k-stars, Σ (−1/λ)^(k − 2) · kstars(k) over k ≥ 2.

    Args:
        weight: λ, which must be positive.
    """

    weight: float
    increments: Floats = prepared()  # by degree
    cost = _get_zero_cost

    @classmethod
    def from_formula(cls, weight: Any = None, fixed: Any = False, **keywords: Any) -> Term:
        weight = keywords.pop("lambda", weight)
        if fixed is not True or weight is None:
            raise InputError(
                "altkstar needs a fixed lambda, as in altkstar(2, fixed=TRUE). To estimate it, use gwdegree, "
                "which gives the same models together with edges."
            )
        return cls(weight, **keywords)

    def prepare(self, graph: Graph) -> None:
        ratio = 1 - 1 / validate_positive("lambda of altkstar", self.weight)
        with np.errstate(over="ignore"):
            self.increments = self.weight * (1 - ratio ** np.arange(graph.n + 1.0))

    def names(self) -> list[str]:
        return [f"altkstar.{format_r_number(self.weight)}"]

    def change(self, g: Adjacency, i: int, j: int) -> float:
        return self.increments[g.degree[i]] + self.increments[g.degree[j]]

    def locality(self) -> Locality:
        return Locality(
            reach=0, far=lambda a, b: self.increments.take([a.degree, b.degree], mode="clip").sum()
        )


class isolates(StructuralTerm):
    """The number of nodes with no edge."""

    cost = _get_zero_cost

    def on_empty(self, graph: Graph) -> ArrayLike:
        return graph.n

    def change(self, g: Adjacency, i: int, j: int) -> float:
        return -int(g.degree[i] == 0) - int(g.degree[j] == 0)

    def locality(self) -> Locality:
        return _build_degree_sum_locality(lambda k: int(k == 0))


class degree_three_halves(StructuralTerm):
    """Σ degree^(3/2) over nodes."""

    ergm_name = "degree1.5"
    cost = _get_zero_cost

    def change(self, g: Adjacency, i: int, j: int) -> float:
        change = 0.0
        for k in g.degree[i], g.degree[j]:
            change += (k + 1) * math.sqrt(k + 1) - k * math.sqrt(k)
        return change

    def locality(self) -> Locality:
        return _build_degree_sum_locality(lambda k: k**1.5)


class three_trails(StructuralTerm):
    """The number of walks along three distinct edges. A triangle contains three."""

    ergm_name = "threetrail"

    def change(self, g: Adjacency, i: int, j: int) -> float:
        trails = g.degree[i] * g.degree[j]
        for node in i, j:
            for k in g.neighbours(node):
                trails += g.degree[k] - 1
        return trails

    def locality(self) -> Locality:
        return Locality(reach=1, far=get_far_path_range)

    def cost(self, degree: float) -> float:
        return degree

"""Terms that count the nodes whose degree lies in a range, optionally for each species."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gibbsgraph.compiled.arrays import Floats, Int32s
from gibbsgraph.errors import InputError, validate_bool, validate_integer
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.terms.base.attribute_values import AttributeSpec
from gibbsgraph.terms.base.declarations import TermProperties
from gibbsgraph.terms.base.locality import Between, Locality
from gibbsgraph.terms.base.quantity import optional_argument, prepared, validate_integers
from gibbsgraph.terms.base.species import (
    Levels,
    SortKey,
    build_node_sum_locality,
    get_optional_species,
    list_levels,
)
from gibbsgraph.terms.base.term import Term
from gibbsgraph.terms.subgraphs import restrict_to_species


class _DegreeRangeTerm(Term, abstract=True):
    """For each species and each range [low, high), the number of nodes with a degree in the range."""

    levels: Levels = optional_argument()
    known_levels: Sequence[str] | None = optional_argument()
    first_value: Int32s = prepared()  # by node: the index of the first value of its species, or −1
    # The changes when a degree d grows by one are the entries from row_start[d] to row_start[d + 1].
    row_start: Int32s = prepared()
    entry_value: Int32s = prepared()
    entry_change: Floats = prepared()

    def _get_attribute(self) -> AttributeSpec | None:
        """Return the field `by`. Each subclass declares it, as its position among the arguments differs."""
        return vars(self)["by"]

    def list_ranges(self) -> list[tuple[int, float]]:
        """Return each low and high. A high may be infinite."""
        raise NotImplementedError

    def list_known_levels(self, graphs: Sequence[Graph], key: SortKey) -> Any:
        """Return the `known_levels` for `graphs`, or None if the values do not depend on them."""
        attr = self._get_attribute()
        return None if attr is None else list_levels(graphs, attr, key)

    def prepare(self, graph: Graph) -> None:
        self._species, self.labels, self._name = get_optional_species(
            graph, self._get_attribute(), self.levels, self.known_levels
        )
        self._low, self._high = np.array(self.list_ranges(), float).T
        count, self._node_count = len(self._low), graph.n
        self.first_value = np.where(self._species < 0, -1, self._species * count)
        degrees = np.concatenate([self._high, self._low]) - 1
        order = np.argsort(degrees, kind="stable")
        self.row_start = np.searchsorted(degrees[order], np.arange(graph.n + 1)).astype(np.int32)
        self.entry_value = (order % count).astype(np.int32)
        self.entry_change = np.where(order < count, -1.0, 1.0)

    def evaluate_degree(self, degree: int) -> Floats:
        """Return 1 for each range that contains `degree`, and 0 for the others."""
        return ((self._low <= degree) & (degree < self._high)).astype(float)

    def on_empty(self, graph: Graph) -> ArrayLike:
        counts = np.bincount(self._species[self._species >= 0], minlength=len(self.labels))
        return np.kron(counts, self.evaluate_degree(0))

    def change(self, g: Adjacency, i: int, j: int) -> None:
        for node in i, j:
            if self.first_value[node] >= 0:
                for entry in range(self.row_start[g.degree[node]], self.row_start[g.degree[node] + 1]):
                    self.add(self.first_value[node] + self.entry_value[entry], self.entry_change[entry])

    def locality(self) -> Locality:
        return build_node_sum_locality(self.evaluate_degree, self._species, len(self.labels), Between(-2, 2))

    def cost(self, degree: float) -> float:
        return 0

    def declare_properties(self) -> TermProperties:
        return TermProperties(component_additive=True, node_data=[self._species])


class degree(_DegreeRangeTerm):
    """The number of nodes with exactly k edges.

    Args:
        k: One degree or several.
        by: An attribute, for separate values for each species.
        levels: The species to count.
        known_levels: The species that `levels` selects from, if not those of the graph.
    """

    arguments_in_names = ("k", "levels", "known_levels")
    k: int | Sequence[int]  # type: ignore[misc]  # mypy misses that the inherited fields are keyword-only
    by: AttributeSpec | None = None

    def __post_init__(self) -> None:
        self.k = validate_integers("k of degree", self.k)

    @classmethod
    def from_formula(
        cls, d: Any = None, by: Any = None, homophily: Any = False, levels: Any = None, *, k: Any = None
    ) -> Term:
        k = d if k is None else k
        if validate_bool("homophily of degree", homophily):
            return restrict_to_species(cls(k), by, levels)  # type: ignore[call-arg]
        return cls(k, by, levels=levels)  # type: ignore[call-arg, misc]

    def list_ranges(self) -> list[tuple[int, float]]:
        return [(k, k + 1) for k in np.array(self.k)]

    def names(self) -> list[str]:
        if self.by is None:
            return [f"{type(self).__name__}{k}" for k in np.array(self.k)]
        return [f"deg{k}.{self._name}.{label}" for label in self.labels for k in np.array(self.k)]

    def get_homophily_names(self) -> list[str]:
        """Return ergm's stems for the names of this term within species."""
        return [f"{name.replace('degree', 'deg', 1)}.homophily" for name in self.names()]


class degrange(_DegreeRangeTerm):
    """The number of nodes with low ≤ degree < high.

    Args:
        low: The lower limit of one range or of several.
        high: The upper limit of each, or one for all. None means no limit.
        by: An attribute, for separate values for each species.
        levels: The species to count.
        known_levels: The species that `levels` selects from, if not those of the graph.
    """

    arguments_in_names = ("low", "high", "levels", "known_levels")
    low: Any  # type: ignore[misc]
    high: Any = None
    by: AttributeSpec | None = None

    def __post_init__(self) -> None:
        low, high = (np.ravel(np.array(limits, object)).tolist() for limits in (self.low, self.high))
        low = [validate_integer("The lower limit of degrange", limit) for limit in low]
        high = [
            None if x in (None, math.inf) else validate_integer("The upper limit of degrange", x)
            for x in high
        ]
        self.low, self.high = (
            low * (len(high) if len(low) == 1 else 1),
            high * (len(low) if len(high) == 1 else 1),
        )
        if not 0 < len(self.low) == len(self.high) or any(a >= b for a, b in self.list_ranges()):
            raise InputError(f"degrange needs an upper limit above each lower limit, not {low} and {high}.")

    @classmethod
    def from_formula(cls, *arguments: Any, **keywords: Any) -> Term:
        if "from" in keywords:  # which no Python parameter can be named
            arguments = (keywords.pop("from"), *arguments)
        return cls._from_ergm_arguments(*arguments, **keywords)

    @classmethod
    def _from_ergm_arguments(
        cls, low: Any, /, to: Any = None, by: Any = None, homophily: Any = False, levels: Any = None
    ) -> Term:
        if validate_bool("homophily of degrange", homophily):
            return restrict_to_species(cls(low, to), by, levels)  # type: ignore[call-arg]
        return cls(low, to, by=by, levels=levels)  # type: ignore[call-arg, misc]

    def list_ranges(self) -> list[tuple[int, float]]:
        return [(a, math.inf if b is None else b) for a, b in zip(self.low, self.high, strict=True)]

    def names(self) -> list[str]:
        stems = [f"deg{a}+" if b > self._node_count else f"deg{a}to{b}" for a, b in self.list_ranges()]
        return (
            stems if self.by is None else [f"{s}.{self._name}{label}" for label in self.labels for s in stems]
        )

    def get_homophily_names(self) -> list[str]:
        """Return ergm's stems for the names of this term within species."""
        return [f"{name}.homophily" for name in self.names()]


class concurrent(_DegreeRangeTerm):
    """The number of nodes with two or more edges.

    Args:
        by: An attribute, for one value for each species.
        levels: The species to count.
        known_levels: The species that `levels` selects from, if not those of the graph.
    """

    arguments_in_names = ("levels", "known_levels")
    by: AttributeSpec | None = optional_argument()

    @classmethod
    def from_formula(cls, by: Any = None, levels: Any = None) -> Term:
        return cls(by=by, levels=levels)

    def list_ranges(self) -> list[tuple[int, float]]:
        return [(2, math.inf)]

    def names(self) -> list[str]:
        return (
            ["concurrent"]
            if self.by is None
            else [f"concurrent.{self._name}{label}" for label in self.labels]
        )

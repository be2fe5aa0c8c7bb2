"""Dyad-independent terms of categorical node attributes.

`attr` is the name of an attribute, a list of names, or an expression such as "~age >= 30". `levels` selects
among its sorted values: by name, by position from 1, or by negative positions to exclude. None or True
selects all. `known_levels` lists the values to select from, if not those of the graph.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gibbsgraph.compiled.arrays import Floats, Int32s
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.alignment import match_labels
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.terms.base.attribute_values import AttributeSpec
from gibbsgraph.terms.base.declarations import TermProperties
from gibbsgraph.terms.base.locality import Between, End, Locality
from gibbsgraph.terms.base.quantity import ALL_GRAPH_KINDS, optional_argument, prepared
from gibbsgraph.terms.base.species import (
    Levels,
    SortKey,
    build_species_locality,
    convert_positions,
    get_species,
    invert_selection,
    is_selection,
    list_levels,
    select_levels,
)
from gibbsgraph.terms.base.term import Term
from gibbsgraph.terms.subgraphs import restrict_to_species

OMITTED: Any = object()  # the default of a formula's argument for which NULL has another meaning


class SpeciesTerm(Term, abstract=True):
    """A term whose change depends only on the `species` of the two nodes."""

    species: Int32s = prepared()  # −1 for a level that is not selected

    def get_unit_vector(self, k: int) -> Floats:
        """Return a change of 1 in value `k`, or no change if `k` is −1."""
        return np.equal(range(self.count()), k).astype(float)

    def cost(self, degree: float) -> float:
        return 0

    def declare_properties(self) -> TermProperties:
        return TermProperties(dyad_independent=True, component_additive=True, node_data=[self.species])


class nodematch(SpeciesTerm):
    """The number of edges within a species.

    Args:
        attr: The attribute that gives the species.
        diff: Whether each species has its own value.
        levels: The species to count.
        known_levels: The species that `levels` selects from, if not those of the graph.
    """

    graph_kinds = ALL_GRAPH_KINDS
    attr: AttributeSpec
    diff: bool = False
    levels: Levels = None
    known_levels: Sequence[str] | None = optional_argument()

    @classmethod
    def from_formula(cls, attr: Any, diff: Any = False, keep: Any = None, levels: Any = OMITTED) -> Term:
        if levels is OMITTED:
            levels = None if keep is None else convert_positions("keep", keep, +1)
        return cls(attr, diff, levels)

    def list_known_levels(self, graphs: Sequence[Graph], key: SortKey) -> Any:
        """Return the `known_levels` for `graphs`, or None if the values do not depend on them."""
        return list_levels(graphs, self.attr, key) if self.diff or is_selection(self.levels) else None

    def prepare(self, graph: Graph) -> None:
        self.species, self.labels, self._name = get_species(graph, self.attr, self.levels, self.known_levels)

    def names(self) -> list[str]:
        prefix = f"nodematch.{self._name}"
        return [f"{prefix}.{label}" for label in self.labels] if self.diff else [prefix]

    def change(self, g: Adjacency, i: int, j: int) -> float:
        is_match = (self.species[i] == self.species[j]) & (self.species[i] >= 0)
        if self.diff and is_match:
            self.add(self.species[i], 1.0)
            return 0
        return is_match

    def locality(self) -> Locality:
        def far(a: End, b: End) -> Floats:
            return (a.kind == b.kind >= 0) * self.get_unit_vector(a.kind if self.diff else 0)

        return build_species_locality(self.species, far, Between(0, 1))


class _EndCountTerm(SpeciesTerm, abstract=True):
    """For each species, the sum of the degrees of its nodes."""

    def change(self, g: Adjacency, i: int, j: int) -> None:
        for species in self.species[i], self.species[j]:
            if species >= 0:
                self.add(species, 1.0)

    def locality(self) -> Locality:
        def far(a: End, b: End) -> Floats:
            return self.get_unit_vector(a.kind) + self.get_unit_vector(b.kind)

        return build_species_locality(self.species, far, Between(0, 2))


class nodefactor(_EndCountTerm):
    """For each species, the sum of the degrees of its nodes.

    Args:
        attr: The attribute that gives the species.
        levels: The species to count. As in ergm, the default is all but the first.
        known_levels: The species that `levels` selects from, if not those of the graph.
    """

    graph_kinds = ALL_GRAPH_KINDS
    arguments_in_names = ("levels", "known_levels")
    attr: AttributeSpec
    levels: Levels = -1
    known_levels: Sequence[str] | None = optional_argument()

    @classmethod
    def from_formula(cls, attr: Any, base: Any = OMITTED, levels: Any = OMITTED) -> Term:
        return cls(attr, resolve_base(base, levels))

    def list_known_levels(self, graphs: Sequence[Graph], key: SortKey) -> Any:
        """Return the `known_levels` for `graphs`."""
        return list_levels(graphs, self.attr, key)

    def prepare(self, graph: Graph) -> None:
        self.species, self.labels, self._name = get_species(graph, self.attr, self.levels, self.known_levels)

    def names(self) -> list[str]:
        return [f"nodefactor.{self._name}.{label}" for label in self.labels]


class sociality(_EndCountTerm):
    """The degree of each selected node. As in ergm, a value is named by its node's position from 1.

    Args:
        nodes: The nodes, as labels in text or as positions. The default is all but the first.
    """

    arguments_in_names = ("nodes",)
    nodes: Levels = -1

    @classmethod
    def from_formula(
        cls, attr: Any = None, base: Any = OMITTED, levels: Any = None, nodes: Any = OMITTED
    ) -> Term:
        return restrict_to_species(cls(resolve_base(base, nodes)), attr, levels)

    def prepare(self, graph: Graph) -> None:
        labels = list(map(str, graph.labels))
        names = select_levels(labels, self.nodes, "nodes", allow_absent=True)
        order = match_labels(names, labels, "nodes of sociality", partial=True)
        self._selected = np.flatnonzero(order >= 0)[np.argsort(order[order >= 0])].tolist()
        self.species = invert_selection(self._selected, graph.n)
        self.labels = [graph.labels[node] for node in self._selected]

    def names(self) -> list[str]:
        return [f"sociality{node + 1}" for node in self._selected]


def resolve_base(base: Any, levels: Any) -> Levels:
    """Return the levels that ergm selects given `base` and `levels`, either of which may be `OMITTED`."""
    if levels is not OMITTED:
        return levels
    return -1 if base is OMITTED or base is None else convert_positions("base", base, -1)

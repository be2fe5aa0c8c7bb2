"""Clustering coefficients: ratios of triangles to two-stars."""

import numpy as np

from gibbsgraph.compiled.jit import inline
from gibbsgraph.errors import validate_integer
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.terms.base.declarations import TermProperties
from gibbsgraph.terms.base.quantity import prepared
from gibbsgraph.terms.base.term import Derived, Term
from gibbsgraph.terms.per_node import node_degrees, node_triangles
from gibbsgraph.terms.stars import kstars
from gibbsgraph.terms.triads import triangles


@inline
def count_neighbour_pairs(degree: float) -> float:
    """s(k) = C(k, 2), the number of two-stars on a node."""
    return degree * (degree - 1) / 2


class transitivity(Derived):
    """3 · triangles / two-stars. It is undefined without a two-star."""

    def get_dependencies(self) -> list[Term]:
        return [triangles(), kstars(2)]

    def on_empty(self, graph: Graph) -> float:
        return np.nan

    def update(self) -> None:
        self.set_proposed(0, 3 * self.dependencies[0].proposed[0] / self.dependencies[1].proposed[0])

    def declare_properties(self) -> TermProperties:
        return TermProperties(node_data=())


class NodeClusteringTerm(Derived, abstract=True):
    """A term made of the triangles t_i and the degree k_i of each node."""

    def get_dependencies(self) -> list[Term]:
        return [node_triangles(), node_degrees()]


class local_clustering(NodeClusteringTerm):
    """C_i = t_i / C(k_i, 2) for each node. It is 0 for a node with fewer than two edges."""

    dimension = "node"

    def prepare(self, graph: Graph) -> None:
        self._nodes = graph.n

    def count(self) -> int:
        return self._nodes

    def update(self) -> None:
        t, k = self.dependencies[0], self.dependencies[1]
        for dependency in self.dependencies:
            for i in dependency.get_changed_indices():
                self.set_proposed(i, t.proposed[i] / max(count_neighbour_pairs(k.proposed[i]), 1.0))

    def declare_properties(self) -> TermProperties:
        return TermProperties(component_additive=True, node_data=())


class mean_clustering(Derived):
    """The mean of `local_clustering` over all nodes."""

    def get_dependencies(self) -> list[Term]:
        return [local_clustering()]

    def update(self) -> None:
        local, change = self.dependencies[0], 0.0
        for i in local.get_changed_indices():
            change += local.proposed[i] - local.current[i]
        self.add(0, change / len(local.current))

    def declare_properties(self) -> TermProperties:
        return TermProperties(node_data=())


class _degree_classes(NodeClusteringTerm):
    """Value 2k is the number of nodes of degree k, and value 2k + 1 the sum of their t_i."""

    dimension = "degree_class"
    bins: int

    def count(self) -> int:
        return 2 * self.bins

    def on_empty(self, graph: Graph) -> np.ndarray:
        return np.pad([graph.n], (0, self.count() - 1))

    def update(self) -> None:
        t, k = self.dependencies[0], self.dependencies[1]
        for i in t.get_changed_indices():
            self._move_to_degree_class(t, k, i)
        for i in k.get_changed_indices():
            if not t.is_value_changed[i]:
                self._move_to_degree_class(t, k, i)

    @inline
    def _move_to_degree_class(self, t: Term, k: Term, i: int) -> None:
        for sign, degree, triangle_count in (
            (-1, k.current[i], t.current[i]),
            (1, k.proposed[i], t.proposed[i]),
        ):
            if degree < self.bins:
                self.add(2 * int(degree), sign)
                self.add(2 * int(degree) + 1, sign * triangle_count)


class clustering_by_degree(Derived):
    """C(k), the mean of `local_clustering` over the nodes of each degree k from 0 to `largest`.

    It is undefined for a degree that no node has. By default `largest` is N − 1.

    Args:
        largest: The largest degree that has a value.
    """

    dimension = "degree"
    largest: int | None = None
    bins: int = prepared()

    def prepare(self, graph: Graph) -> None:
        self.bins = (
            graph.n if self.largest is None else min(validate_integer("largest", self.largest) + 1, graph.n)
        )

    def count(self) -> int:
        return self.bins

    def get_dependencies(self) -> list[Term]:
        return [_degree_classes(self.bins)]

    def on_empty(self, graph: Graph) -> np.ndarray:
        return np.pad([0.0], (0, self.bins - 1), constant_values=np.nan)

    def update(self) -> None:
        classes = self.dependencies[0]
        for index in classes.get_changed_indices():
            if index % 2:
                nodes, triangle_count = classes.proposed[index - 1], classes.proposed[index]
                self.set_proposed(
                    index // 2, triangle_count / (nodes * max(count_neighbour_pairs(index // 2), 1.0))
                )

    def declare_properties(self) -> TermProperties:
        return TermProperties(node_data=())

"""Observables of the edges within groups of nodes: the rich club and modularity."""

import math

import numpy as np

from gibbsgraph.compiled.arrays import Floats, Int32s
from gibbsgraph.errors import validate_integer
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.observables.base.observable import Observable
from gibbsgraph.terms.base.attribute_values import AttributeSpec
from gibbsgraph.terms.base.quantity import prepared
from gibbsgraph.terms.base.species import get_species


class rich_club(Observable):
    """For each k, the density of edges among the nodes of degree above k. It is NaN for fewer than two.

    Args:
        largest: The last k. None means no limit.
    """

    graph_kinds = ("undirected",)
    dimension = "degree"
    largest: int | None = None
    node_counts: Floats = prepared()

    def prepare(self, graph: Graph) -> None:
        largest = graph.n if self.largest is None else validate_integer("largest", self.largest)
        self.node_counts = np.zeros(min(largest + 1, graph.n))

    def count(self) -> int:
        return len(self.node_counts)

    def measure(self, g: Adjacency) -> None:
        size = len(self.values)  # each node and edge is first counted at the last k whose club has it
        for k in range(size):
            self.node_counts[k] = 0
        for degree in g.degree:
            if degree:
                self.node_counts[min(degree, size) - 1] += 1
        for edge in range(g.edge_count):
            i, j = g.half_edge_node[2 * edge], g.half_edge_node[2 * edge + 1]
            self.values[min(g.degree[i], g.degree[j], size) - 1] += 1
        node_count = edge_count = 0.0
        for k in range(size - 1, -1, -1):
            node_count += self.node_counts[k]
            edge_count += self.values[k]
            self.values[k] = 2 * edge_count / (node_count * (node_count - 1)) if node_count > 1 else math.nan


class modularity(Observable):
    """Newman's modularity of the partition by an attribute. It is NaN without an edge.

    Args:
        attr: The node attribute that gives the groups.
    """

    graph_kinds = ("undirected",)
    attr: AttributeSpec
    species: Int32s = prepared()
    degree_sums: Floats = prepared()

    def prepare(self, graph: Graph) -> None:
        self.species, labels, self._name = get_species(graph, self.attr)
        self.degree_sums = np.zeros(len(labels))

    def names(self) -> list[str]:
        return [f"modularity.{self._name}"]

    def measure(self, g: Adjacency) -> float:
        if not g.edge_count:
            return math.nan
        total = 0.0
        for edge in range(g.edge_count):
            a, b = self.species[g.half_edge_node[2 * edge]], self.species[g.half_edge_node[2 * edge + 1]]
            total += a == b
            self.degree_sums[a] += 1
            self.degree_sums[b] += 1
        for index in range(len(self.degree_sums)):
            total -= self.degree_sums[index] ** 2 / (4 * g.edge_count)
            self.degree_sums[index] = 0
        return total / g.edge_count

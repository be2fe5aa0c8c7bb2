"""Observables of connected components. Those of a directed graph ignore the directions."""

from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.components import compute_weak_component_sizes
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.observables.base.observable import Observable
from gibbsgraph.observables.degrees import Histogram
from gibbsgraph.terms.base.quantity import ALL_GRAPH_KINDS, prepared


class aggregates(Observable):
    """Components, including isolated nodes; components of two nodes; N / components; and the largest size."""

    provides = ("components", "dimers", "mean_component_size", "largest_component")
    graph_kinds, uses_cover = ALL_GRAPH_KINDS, False
    node_count: int = prepared()

    def prepare(self, graph: Graph) -> None:
        self.node_count = graph.n

    def measure(self, g: Adjacency) -> None:
        sizes = compute_weak_component_sizes(g, self.node_count)
        dimers = largest = 0
        for size in sizes:
            dimers += size == 2
            largest = max(largest, size)
        self.values[0] = len(sizes)
        self.values[1] = dimers
        self.values[2] = self.node_count / len(sizes)
        self.values[3] = largest


class component_size_distribution(Histogram):
    """The number of components of each size.

    Args:
        largest: The last bin, which also counts all larger values. None means no limit.
    """

    dimension = "component_size"
    graph_kinds, uses_cover = ALL_GRAPH_KINDS, False
    largest: int | None = None
    node_count: int = prepared()

    def prepare(self, graph: Graph) -> None:
        self.limit_bins(self.largest, graph.n)
        self.node_count = graph.n

    def measure(self, g: Adjacency) -> None:
        for size in compute_weak_component_sizes(g, self.node_count):
            self.values[min(size, self.bins - 1)] += 1

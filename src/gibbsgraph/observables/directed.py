"""Observables of directed graphs. `g` is the double cover."""

import math

from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.cover import count_two_paths, get_arc, get_receiver, has_arc
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.observables.base.observable import Observable
from gibbsgraph.observables.degrees import Histogram
from gibbsgraph.terms.base.quantity import prepared


class arc_counts(Observable):
    """Counts of arcs, two-paths and triples, and their ratios.

    `reciprocity` is the fraction of arcs that are returned, and `transitivity` is ttriple / twopath. The two
    values per vertex are twopath / N and (ttriple + ctriple) / N.
    """

    graph_kinds = ("directed",)
    provides = (
        "edges",
        "density",
        "monomers",
        "reciprocity",
        "two_stars_per_vertex",
        "transitivity",
        "triangles_per_vertex",
    )

    def measure(self, g: Adjacency) -> None:
        n, isolates, returned, two_paths, closed, cyclic = g.n >> 1, 0, 0, 0, 0, 0
        for node in range(n):
            isolates += g.degree[node] + g.degree[get_receiver(g, node)] == 0
            two_paths += g.degree[node] * g.degree[get_receiver(g, node)]
        for edge in range(g.edge_count):
            tail, head = get_arc(g, g.half_edge_node[2 * edge], g.half_edge_node[2 * edge + 1])
            returned += has_arc(g, head, tail)
            closed += count_two_paths(g, tail, head)
            cyclic += count_two_paths(g, head, tail)
        two_paths -= returned
        self.values[0] = g.edge_count
        self.values[1] = g.edge_count / (n * (n - 1))
        self.values[2] = isolates
        self.values[3] = returned / g.edge_count if g.edge_count else math.nan
        self.values[4] = two_paths / n
        self.values[5] = closed / two_paths if two_paths else math.nan
        self.values[6] = (closed + cyclic // 3) / n


class out_degree_distribution(Histogram):
    """The number of nodes of each out-degree.

    Args:
        largest: The last bin, which also counts all larger values. None means no limit.
    """

    graph_kinds = ("directed",)
    dimension = "degree"
    largest: int | None = None
    first_row: int = prepared()

    def prepare(self, graph: Graph) -> None:
        self.limit_bins(self.largest, graph.n // 2 - 1)

    def measure(self, g: Adjacency) -> None:
        for row in range(self.first_row, self.first_row + (g.n >> 1)):
            self.values[min(g.degree[row], self.bins - 1)] += 1


class in_degree_distribution(out_degree_distribution):
    """The number of nodes of each in-degree.

    Args:
        largest: The last bin, which also counts all larger values. None means no limit.
    """

    def prepare(self, graph: Graph) -> None:
        super().prepare(graph)
        self.first_row = graph.n // 2

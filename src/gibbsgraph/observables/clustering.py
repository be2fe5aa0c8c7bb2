"""The observables of Park and Yook: where triangles lie, and how degrees are spread and paired."""

from typing import Any

import numpy as np

from gibbsgraph.compiled.arrays import Int64s
from gibbsgraph.errors import InputError
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.observables.base.observable import Observable
from gibbsgraph.terms.base.quantity import prepared
from gibbsgraph.terms.degree_correlation import compute_degree_correlation
from gibbsgraph.terms.targets import broadcast_node_numbers


class triangle_corners(Observable):
    """The mean of the local clustering, and two signs of condensation, which are NaN without a triangle.

    One is the mean degree at the corners of triangles. The other is the number of triangles on a typical
    side of a triangle, over what it would be if they fell on the edges at random, in proportion to the number
    that each can have. It is about 1 if they are spread evenly, and grows as they gather in cliques.
    """

    provides = ("mean_clustering", "mean_corner_degree", "triangle_crowding")

    def measure(self, g: Adjacency) -> None:
        clustering = corner_degrees = sides = squared_sides = capacity = squared_capacity = 0.0
        for edge in range(g.edge_count):  # each corner is met twice, once along each of its edges
            i, j = g.half_edge_node[2 * edge], g.half_edge_node[2 * edge + 1]
            shared, max_shared = g.shared_partners(i, j), min(g.degree[i], g.degree[j]) - 1
            sides, squared_sides = sides + shared, squared_sides + shared**2
            capacity, squared_capacity = capacity + max_shared, squared_capacity + max_shared**2
            if shared:
                for degree in (g.degree[i], g.degree[j]):
                    clustering += shared / (degree * (degree - 1))
                    corner_degrees += shared * degree
        occupancy = sides / capacity
        self.values[0] = clustering / g.n
        self.values[1] = corner_degrees / (2 * sides)
        self.values[2] = squared_sides / sides / (1 - occupancy + occupancy * squared_capacity / capacity)


class degree_pairing(Observable):
    """The correlation of the degrees of adjacent nodes; and the standard deviation of the degrees."""

    provides = ("assortativity", "degree_sd")

    def measure(self, g: Adjacency) -> None:
        products = squares = cubes = 0.0
        for edge in range(g.edge_count):
            products += g.degree[g.half_edge_node[2 * edge]] * g.degree[g.half_edge_node[2 * edge + 1]]
        for degree in g.degree:
            squares += float(degree) ** 2
            cubes += float(degree) ** 3
        self.values[0] = compute_degree_correlation(products, 2 * g.edge_count, squares, cubes)
        self.values[1] = np.sqrt(g.n * squares - (2.0 * g.edge_count) ** 2) / g.n


class degree_distance(Observable):
    """D = Σ_k |P(k) − Q(k)|, between the degree distribution P of the graph and that of `degrees`, Q.

    Args:
        degrees: One integer for all nodes, or one for each node.
    """

    degrees: Any
    target_counts: Int64s = prepared()  # the number of nodes of each degree

    def prepare(self, graph: Graph) -> None:
        degrees = broadcast_node_numbers(
            "The degrees of degree_distance", self.degrees, graph, 0, graph.n - 1
        )
        if (degrees % 1).any():
            raise InputError("The degrees of degree_distance must be integers. Round them.")
        self.target_counts = np.bincount(degrees.astype(int), minlength=graph.n)

    def measure(self, g: Adjacency) -> float:
        for degree in g.degree:
            g.mark[degree] += 1
        distance = 0
        for k in range(g.n):
            distance += abs(g.mark[k] - self.target_counts[k])
            g.mark[k] = 0
        return distance / g.n

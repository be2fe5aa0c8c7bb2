"""The distance between the ends of edges, from node coordinates."""

import math
from collections.abc import Sequence

import numpy as np

from gibbsgraph.compiled.arrays import FloatTable
from gibbsgraph.errors import InputError
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.terms.base.attribute_values import read_numeric_attribute
from gibbsgraph.terms.base.declarations import TermProperties
from gibbsgraph.terms.base.locality import Between, Locality
from gibbsgraph.terms.base.quantity import ALL_GRAPH_KINDS, prepared
from gibbsgraph.terms.base.term import Term


class edge_length(Term):
    """Σ r_ij over edges, for the Euclidean distance r. Unlike `edgecov`, it needs no N × N matrix.

    Args:
        coordinates: The numeric node attributes that hold the coordinates.
        log: Whether to sum ln r instead, which gives edge odds that are a power of the distance.

    >>> from gibbsgraph import Graph, statistics
    >>> graph = Graph(2, [(0, 1)], {"x": [0, 3], "y": [0, 4]})
    >>> statistics(graph, "edge_length(c('x', 'y'))").to_dict()
    {'edge_length.x.y': 5.0}
    """

    graph_kinds = ALL_GRAPH_KINDS
    coordinates: str | Sequence[str]
    log: bool = False
    positions: FloatTable = prepared()

    def prepare(self, graph: Graph) -> None:
        attributes = np.ravel(self.coordinates).tolist()
        if not attributes:
            raise InputError("edge_length needs one or more attributes as coordinates, such as ['x', 'y'].")
        columns, self._names = zip(*(read_numeric_attribute(graph, name) for name in attributes), strict=True)
        self.positions = np.column_stack(columns)

    def names(self) -> list[str]:
        return [".".join(["log_edge_length" if self.log else "edge_length", *self._names])]

    def change(self, g: Adjacency, i: int, j: int) -> float:
        squared_distance = 0.0
        for axis in range(self.positions.shape[1]):
            squared_distance += (self.positions[i, axis] - self.positions[j, axis]) ** 2
        return math.log(squared_distance) / 2 if self.log else math.sqrt(squared_distance)

    def locality(self) -> Locality:
        from scipy.spatial import KDTree

        diameter = float(np.linalg.norm(np.ptp(self.positions, axis=0)))
        if not self.log:
            return Locality(reach=0, far=Between(0, diameter * (1 + 1e-12)))
        points = np.unique(self.positions, axis=0)
        if len(points) < 2:
            return Locality(reach=0, far=Between(0, 0))
        shortest = KDTree(points).query(points, [2])[0].min()
        return Locality(reach=0, far=Between(math.log(shortest) - 1e-12, math.log(diameter) + 1e-12))

    def cost(self, degree: float) -> float:
        return 0

    def declare_properties(self) -> TermProperties:
        return TermProperties(dyad_independent=True, component_additive=True, node_data=[self.positions])

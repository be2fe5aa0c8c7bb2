"""Terms with one value for each node."""

from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.terms.base.declarations import TermProperties
from gibbsgraph.terms.base.locality import Between, Locality
from gibbsgraph.terms.base.term import StructuralTerm


class PerNode(StructuralTerm, abstract=True):
    """A term with one value for each node."""

    dimension = "node"

    def prepare(self, graph: Graph) -> None:
        self._nodes = graph.n

    def count(self) -> int:
        return self._nodes


class node_degrees(PerNode):
    """k_i, the number of edges of each node."""

    def change(self, g: Adjacency, i: int, j: int) -> None:
        self.add(i, 1)
        self.add(j, 1)

    def locality(self) -> Locality:
        return Locality(reach=0, far=Between(0, 1))

    def cost(self, degree: float) -> float:
        return 1

    def declare_properties(self) -> TermProperties:
        return TermProperties(dyad_independent=True, component_additive=True, node_data=())


class node_triangles(PerNode):
    """t_i, the number of triangles that have each node as a corner."""

    needs_triangles = True

    def change(self, g: Adjacency, i: int, j: int) -> None:
        corners = g.common_neighbours(i, j)
        if len(corners):
            self.add(i, len(corners))
            self.add(j, len(corners))
            for k in corners:
                self.add(k, 1)

    def locality(self) -> Locality:
        return Locality(reach=0, span=2, far=0)

    def cost(self, degree: float) -> float:
        return degree

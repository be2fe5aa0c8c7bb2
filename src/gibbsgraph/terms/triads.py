"""Terms on three nodes."""

import math
from typing import Any

import numpy as np

from gibbsgraph.compiled.arrays import Floats, Int64s
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.terms.base.declarations import TermProperties
from gibbsgraph.terms.base.locality import End, Locality
from gibbsgraph.terms.base.quantity import prepared, validate_integers
from gibbsgraph.terms.base.term import StructuralTerm, Term
from gibbsgraph.terms.subgraphs import restrict_to_species


class triangles(StructuralTerm):
    """The number of sets of three nodes that are all adjacent to each other."""

    needs_triangles = True
    ergm_name = "triangle"

    @classmethod
    def from_formula(cls, attr: Any = None, diff: Any = False, levels: Any = None) -> Term:
        return restrict_to_species(cls(), attr, levels, diff, pool_others=False)

    def change(self, g: Adjacency, i: int, j: int) -> float:
        return g.shared_partners(i, j)

    def locality(self) -> Locality:
        return Locality(reach=0, span=2, far=0)

    def cost(self, degree: float) -> float:
        return degree / 8


class open_two_paths(StructuralTerm):
    """The number of paths a–b–c with a and c not adjacent: two-stars − 3 · triangles. Each is a libration."""

    def change(self, g: Adjacency, i: int, j: int) -> float:
        return g.degree[i] + g.degree[j] - 3 * g.shared_partners(i, j)

    def locality(self) -> Locality:
        return Locality(reach=0, span=2, far=lambda a, b: a.degree + b.degree)

    def cost(self, degree: float) -> float:
        return degree / 8


class triadcensus(Term):
    """The number of sets of three nodes that have exactly k edges among them.

    Args:
        k: One edge count or several, from 0 to 3. In a directed graph, the classes of triads, by name or
            by number from 0 to 15. The default is all but the empty triad.
    """

    arguments_in_names = ("k",)
    k: Any = None
    edge_counts: Int64s = prepared()

    @classmethod
    def from_formula(cls, levels: Any = None) -> Term:
        if levels is None or levels is True:
            return cls(levels)
        entries = levels if isinstance(levels, list) else [levels]
        return cls([int(entry) if entry in ("0", "1", "2", "3") else entry for entry in entries])

    def prepare(self, graph: Graph) -> None:
        k = range(int(self.k is None), 4) if self.k is None or self.k is True else self.k
        self.edge_counts = np.array(validate_integers("k of triadcensus", k, maximum=3))
        self._node_count = graph.n

    def names(self) -> list[str]:
        return [f"triadcensus.{k}" for k in self.edge_counts]

    def on_empty(self, graph: Graph) -> Floats:
        return (self.edge_counts == 0) * float(math.comb(graph.n, 3))

    def change(self, g: Adjacency, i: int, j: int) -> None:
        two = g.shared_partners(i, j)  # third nodes, by their number of edges to i and j
        one = g.degree[i] + g.degree[j] - 2 * two
        none = g.n - 2 - one - two
        changes = (-none, none - one, one - two, two)
        for index, k in enumerate(self.edge_counts):
            self.add(index, changes[k])

    def locality(self) -> Locality:
        def far(a: End, b: End) -> Any:
            one = a.degree + b.degree
            none = self._node_count - 2 - one
            return np.array([-none, none - one, one, 0])[self.edge_counts]

        return Locality(reach=0, span=2, far=far)

    def cost(self, degree: float) -> float:
        return degree / 8

    def declare_properties(self) -> TermProperties:
        return TermProperties(component_additive=bool(self.edge_counts.min() >= 2), node_data=())

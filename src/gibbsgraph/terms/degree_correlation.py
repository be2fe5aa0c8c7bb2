"""The correlation of the degrees at the two ends of an edge."""

import numpy as np

from gibbsgraph.compiled.jit import inline
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.terms.base.declarations import TermProperties
from gibbsgraph.terms.base.locality import Between, End, Locality
from gibbsgraph.terms.base.term import Derived, StructuralTerm, Term
from gibbsgraph.terms.stars import kstars


class degree_products(StructuralTerm):
    """Σ k_i k_j over the edges."""

    def change(self, g: Adjacency, i: int, j: int) -> float:
        total = (g.degree[i] + 1) * (g.degree[j] + 1)
        for node in (i, j):
            for k in g.neighbours(node):
                total += g.degree[k]
        return total

    def locality(self) -> Locality:
        def far(a: End, b: End) -> Between:
            own, neighbours = (a.degree + 1) * (b.degree + 1), a.degree + b.degree
            return Between(own + neighbours, own + neighbours * a.largest_degree)

        return Locality(reach=1, far=far)

    def cost(self, degree: float) -> float:
        return degree


@inline
def compute_degree_correlation(products: float, ends: float, squares: float, cubes: float) -> float:
    """Pearson's r from Σ k_i k_j over the edges, and Σ k, Σ k² and Σ k³ over the nodes."""
    return (2 * ends * products - squares**2) / (ends * cubes - squares**2)


class assortativity(Derived):
    """Pearson's correlation of the degrees of adjacent nodes. It is undefined if those are all equal."""

    def get_dependencies(self) -> list[Term]:
        return [degree_products(), kstars([1, 2, 3])]

    def on_empty(self, graph: Graph) -> float:
        return np.nan

    def update(self) -> None:
        products, stars = self.dependencies[0].proposed[0], self.dependencies[1].proposed
        squares, cubes = 2 * stars[1] + stars[0], 6 * (stars[2] + stars[1]) + stars[0]
        self.set_proposed(0, compute_degree_correlation(products, stars[0], squares, cubes))

    def declare_properties(self) -> TermProperties:
        return TermProperties(node_data=())


class degcor(assortativity):
    """`assortativity`, under its name in ergm."""

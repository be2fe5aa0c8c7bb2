"""Edges and stars."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gibbsgraph.compiled.arrays import Int64s
from gibbsgraph.compiled.jit import inline
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.cover import count_pairs
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.terms.base.declarations import TermProperties
from gibbsgraph.terms.base.locality import End, Locality
from gibbsgraph.terms.base.quantity import ALL_GRAPH_KINDS, prepared, validate_integers
from gibbsgraph.terms.base.term import StructuralTerm, Term
from gibbsgraph.terms.subgraphs import restrict_to_species


class edges(Term):
    """The number of edges."""

    graph_kinds = ALL_GRAPH_KINDS

    def change(self, g: Adjacency, i: int, j: int) -> float:
        return 1

    def locality(self) -> Locality:
        return Locality(reach=0, far=1)

    def cost(self, degree: float) -> float:
        return 0

    def declare_properties(self) -> TermProperties:
        return TermProperties(dyad_independent=True, component_additive=True, node_data=())


class _ScaledEdges(Term, abstract=True):
    per_edge: float = prepared()

    def change(self, g: Adjacency, i: int, j: int) -> float:
        return self.per_edge

    def locality(self) -> Locality:
        return Locality(reach=0, far=self.per_edge)

    def cost(self, degree: float) -> float:
        return 0

    def declare_properties(self) -> TermProperties:
        return TermProperties(dyad_independent=True, node_data=())


class meandeg(_ScaledEdges):
    """The mean degree, 2 · edges / N."""

    def prepare(self, graph: Graph) -> None:
        self.per_edge = 2 / graph.n


class density(_ScaledEdges):
    """The fraction of all pairs that are edges."""

    graph_kinds = ALL_GRAPH_KINDS

    def prepare(self, graph: Graph) -> None:
        self.per_edge = 1 / max(count_pairs(graph), 1)


@inline
def compute_binomial(n: int, k: int) -> float:
    """The binomial coefficient C(n, k), as a float so that it cannot wrap around."""
    if k == 1:
        return n
    result = 1.0 if n >= k else 0.0
    for step in range(min(k, n - k)):
        result = result * (n - step) / (step + 1)
    return result


class kstars(StructuralTerm):
    """The number of sets of k edges that share a node, Σ C(degree, k), for one k or several.

    Args:
        k: One star size or several, each 1 or more.
    """

    ergm_name = "kstar"
    arguments_in_names = ("k",)
    k: int | Sequence[int]
    sizes: Int64s = prepared()

    def __post_init__(self) -> None:
        self.k = validate_integers("k of kstars", self.k, minimum=1)

    @classmethod
    def from_formula(cls, k: Any, attr: Any = None, levels: Any = None) -> Term:
        return restrict_to_species(cls(k), attr, levels)

    def prepare(self, graph: Graph) -> None:
        self.sizes = np.array(self.k)

    def names(self) -> list[str]:
        return [f"kstar{k}" for k in self.sizes]

    def change(self, g: Adjacency, i: int, j: int) -> None:
        for index, k in enumerate(self.sizes):
            self.add(index, compute_binomial(g.degree[i], k - 1) + compute_binomial(g.degree[j], k - 1))

    def locality(self) -> Locality:
        def far(a: End, b: End) -> list[int]:
            return [math.comb(a.degree, k - 1) + math.comb(b.degree, k - 1) for k in self.sizes]

        return Locality(reach=0, far=far)

    def cost(self, degree: float) -> float:
        return 0

    def declare_properties(self) -> TermProperties:
        return TermProperties(dyad_independent=self.k == [1], component_additive=True, node_data=())


class twopath(kstars):
    """The number of paths of two edges, open or closed. It equals `kstars(2)`."""

    ergm_name = "twopath"
    k: int | Sequence[int] = prepared()

    def __post_init__(self) -> None:
        self.k = [2]

    @classmethod
    def from_formula(cls) -> Term:  # type: ignore[override]
        return cls()

    def names(self) -> list[str]:
        return ["twopath"]

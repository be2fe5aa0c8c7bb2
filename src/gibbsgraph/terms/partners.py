"""Shared partners: the nodes that are adjacent to both nodes of a pair.

A new edge (i, j) gives i one more shared partner with each neighbour of j, and likewise for j.
"""

import math
from typing import Any

from numpy.typing import ArrayLike

from gibbsgraph.compiled.jit import inline
from gibbsgraph.errors import InputError
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.terms.base.declarations import TermProperties
from gibbsgraph.terms.base.locality import Locality
from gibbsgraph.terms.base.profiles import CountHistogramTerm, GeometricallyWeightedTerm
from gibbsgraph.terms.base.quantity import prepared
from gibbsgraph.terms.base.term import Term
from gibbsgraph.terms.subgraphs import restrict_to_species


@inline
def _compute_edgewise_change(term: Any, g: Adjacency, i: int, j: int) -> float:
    remaining = g.shared_partners(i, j)
    change = term.add_count(remaining, 1.0)
    if remaining:
        if g.degree[i] > g.degree[j]:
            i, j = j, i
        for k in g.neighbours(i):
            if g.bonded(j, k):
                change += term.increment_count(g.shared_partners(i, k), 1.0) + term.increment_count(
                    g.shared_partners(j, k), 1.0
                )
                remaining -= 1
                if not remaining:
                    break
    return change


@inline
def _compute_two_path_change(term: Any, g: Adjacency, i: int, j: int, closed: int) -> float:
    """The change from the pairs at the ends of k–i–j and i–j–k. Given `closed`, adjacent ones are left out.

    A partner that such a pair already shares lies on a path of three edges from i to j. The same paths are
    seen from both sides, so the second side is searched only until all are found. Usually there are none.
    """
    if g.degree[i] > g.degree[j]:
        i, j = j, i
    change, paths, unshared_count = 0.0, 0, g.degree[i] + g.degree[j] - 2 * closed
    for k in g.neighbours(i):
        shared = g.shared_partners(j, k)
        paths += shared
        if shared and not (closed and g.bonded(j, k)):
            change += term.increment_count(shared, 1.0)
            unshared_count -= 1
    for k in g.neighbours(j):
        if not paths:
            break
        shared = g.shared_partners(i, k)
        paths -= shared
        if shared and not (closed and g.bonded(i, k)):
            change += term.increment_count(shared, 1.0)
            unshared_count -= 1
    return change + term.increment_count(0, unshared_count)


@inline
def _compute_dyadwise_change(term: Any, g: Adjacency, i: int, j: int) -> float:
    return _compute_two_path_change(term, g, i, j, 0)


@inline
def _compute_nonedgewise_change(term: Any, g: Adjacency, i: int, j: int) -> float:
    shared = g.shared_partners(i, j)
    return _compute_two_path_change(term, g, i, j, shared) + term.add_count(shared, -1.0)


def _build_edgewise_locality(term: Any) -> Locality:
    return Locality(reach=1, span=2, far=term.evaluate_count(0))


def _build_dyadwise_locality(term: Any, offset: Any = 0) -> Locality:
    return Locality(
        reach=1,
        span=3,
        far=lambda a, b: (a.degree + b.degree) * (term.evaluate_count(1) - term.evaluate_count(0)) - offset,
    )


def _build_nonedgewise_locality(term: Any) -> Locality:
    return _build_dyadwise_locality(term, offset=term.evaluate_count(0))


def _declare_two_path_properties(_: Any) -> TermProperties:
    return TermProperties(component_additive=True, node_data=(), prefers_square_move=True)


def _estimate_cost(_: Any, degree: float) -> float:
    return degree + degree**2 / 8


class esp(CountHistogramTerm):
    """The number of adjacent pairs with exactly k shared partners, for one k or several.

    Args:
        k: One number of shared partners or several.
    """

    needs_triangles = True
    locality, cost = _build_edgewise_locality, _estimate_cost

    def change(self, g: Adjacency, i: int, j: int) -> float:
        return _compute_edgewise_change(self, g, i, j)


class nsp(CountHistogramTerm):
    """The number of non-adjacent pairs with exactly k shared partners, for one k or several.

    Args:
        k: One number of shared partners or several.
    """

    locality, cost = _build_nonedgewise_locality, _estimate_cost
    declare_properties = _declare_two_path_properties

    def on_empty(self, graph: Graph) -> ArrayLike:
        return self.evaluate_count(0) * math.comb(graph.n, 2)

    def change(self, g: Adjacency, i: int, j: int) -> float:
        return _compute_nonedgewise_change(self, g, i, j)


class dsp(CountHistogramTerm):
    """The number of pairs, adjacent or not, with exactly k shared partners, for one k or several.

    Args:
        k: One number of shared partners or several.
    """

    locality, cost = _build_dyadwise_locality, _estimate_cost
    declare_properties = _declare_two_path_properties

    def on_empty(self, graph: Graph) -> ArrayLike:
        return self.evaluate_count(0) * math.comb(graph.n, 2)

    def change(self, g: Adjacency, i: int, j: int) -> float:
        return _compute_dyadwise_change(self, g, i, j)


class gwesp(GeometricallyWeightedTerm):
    """e^decay · Σ_k [1 − (1 − e^−decay)^k] · esp(k). At decay 0, the number of edges in a triangle.

    Args:
        decay: The decay, which is 0 or more.
    """

    needs_triangles = True
    locality, cost = _build_edgewise_locality, _estimate_cost

    def change(self, g: Adjacency, i: int, j: int) -> float:
        return _compute_edgewise_change(self, g, i, j)


class gwnsp(GeometricallyWeightedTerm):
    """e^decay · Σ_k [1 − (1 − e^−decay)^k] · nsp(k). At decay 0, the number of pairs at distance 2.

    Args:
        decay: The decay, which is 0 or more.
    """

    locality, cost = _build_nonedgewise_locality, _estimate_cost
    declare_properties = _declare_two_path_properties

    def change(self, g: Adjacency, i: int, j: int) -> float:
        return _compute_nonedgewise_change(self, g, i, j)


class gwdsp(GeometricallyWeightedTerm):
    """e^decay · Σ_k [1 − (1 − e^−decay)^k] · dsp(k), which is gwesp + gwnsp.

    Args:
        decay: The decay, which is 0 or more.
    """

    locality, cost = _build_dyadwise_locality, _estimate_cost
    declare_properties = _declare_two_path_properties

    def change(self, g: Adjacency, i: int, j: int) -> float:
        return _compute_dyadwise_change(self, g, i, j)


class transitiveties(gwesp):
    """The number of edges that lie in a triangle. It equals `gwesp(0)`."""

    decay: float = prepared()  # 0

    @classmethod
    def from_formula(cls, attr: Any = None, diff: Any = False, levels: Any = None) -> Term:
        if diff is not False:
            raise InputError(f"{cls.__name__} has no diff, as in ergm. Use terms.within_species.")
        return restrict_to_species(cls(), attr, levels)

    def names(self) -> list[str]:
        return [type(self).__name__]


class cyclicalties(transitiveties):
    """`transitiveties`, which it equals in an undirected graph."""

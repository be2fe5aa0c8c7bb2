"""Induced paths on four nodes."""

from gibbsgraph.compiled.jit import inline
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.terms.base.locality import Between, End, Locality
from gibbsgraph.terms.base.term import StructuralTerm


@inline
def _count_paths_through_neighbours(g: Adjacency, i: int, j: int, any_shared: bool) -> int:
    """The part of the change that comes from edges k–l, where k is adjacent to i but not to j.

    If l is adjacent to neither, j–i–k–l becomes an induced path. If l is adjacent to j alone, i–k–l–j stops
    being one. If l is adjacent to both, k–i–l–j has a chord, so the caller's count is corrected.
    """
    paths = 0
    for k in g.neighbours(i):
        if any_shared and g.bonded(k, j):
            continue
        to_i, to_j = g.shared_partners(k, i), g.shared_partners(k, j)
        to_both = 0
        if any_shared and to_i and to_j:
            for other in g.neighbours(k):
                to_both += g.bonded(other, i) & g.bonded(other, j)
        to_neither = g.degree[k] - 1 - to_i - to_j + to_both
        paths += to_neither - (to_j - to_both) + to_both
    return paths


def get_far_path_range(a: End, b: End) -> Between:
    """Bound the number of three-edge paths that a new edge between far nodes creates."""
    in_middle = a.degree * b.degree
    return Between(in_middle, in_middle + (a.degree + b.degree) * (a.largest_degree - 1))


class four_lines(StructuralTerm):
    """The number of induced paths a–b–c–d, which have no other edge among them. Each is a dihedral angle."""

    def change(self, g: Adjacency, i: int, j: int) -> float:
        shared = g.shared_partners(i, j)
        only_i, only_j = g.degree[i] - shared, g.degree[j] - shared
        paths = only_i * only_j - shared * (
            only_i + only_j
        )  # k–i–j–l is created; k–i–(shared)–j is destroyed
        if only_i:
            paths += _count_paths_through_neighbours(g, i, j, shared > 0)
        if only_j:
            paths += _count_paths_through_neighbours(g, j, i, shared > 0)
        return paths

    def locality(self) -> Locality:
        return Locality(reach=1, span=3, far=get_far_path_range)

    def cost(self, degree: float) -> float:
        return degree + degree**2 / 8

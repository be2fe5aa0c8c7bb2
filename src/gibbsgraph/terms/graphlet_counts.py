"""Graphlets: the connected induced subgraphs on two, three and four nodes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gibbsgraph.compiled.arrays import Int64s
from gibbsgraph.compiled.jit import inline, kernel
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.terms.base.locality import Between, End, Locality
from gibbsgraph.terms.base.quantity import prepared, validate_integers
from gibbsgraph.terms.base.term import StructuralTerm, Term
from gibbsgraph.terms.induced_paths import get_far_path_range

EDGE, TWO_PATH, TRIANGLE, LINE, CLAW, SQUARE, PAW, DIAMOND, CLIQUE = range(9)


@inline
def _count_side_edges(g: Adjacency, i: int, j: int) -> tuple[int, int, int]:
    """Count the edges of the neighbours of i alone: all, to neighbours of i, and to neighbours of j."""
    edge_count = to_i = to_j = 0
    for k in g.neighbours(i):
        if not g.bonded(j, k):
            edge_count += g.degree[k] - 1
            to_i += g.shared_partners(k, i)
            to_j += g.shared_partners(k, j)
    return edge_count, to_i, to_j


class graphlets(StructuralTerm):
    """The number of induced copies of graphlet k, for one k or several, in Pržulj's numbering.

    0 is the edge, 1 the open two-path, 2 the triangle, 3 the four-line, 4 the claw, 5 the square,
    6 the triangle with a tail, 7 the square with one chord, and 8 the clique of four.

    Args:
        k: One graphlet number or several. The default is all.
    """

    ergm_name = "graphletCount"
    arguments_in_names = ("k",)
    k: int | Sequence[int] = tuple(range(9))
    indices: Int64s = prepared()
    on_four_nodes: bool = prepared()
    changes: Int64s = prepared()  # by graphlet

    def __post_init__(self) -> None:
        self.k = validate_integers("k of graphlets", self.k, maximum=CLIQUE)

    @classmethod
    def from_formula(cls, g: Any = range(9)) -> Term:
        return cls(g)

    def prepare(self, graph: Graph) -> None:
        self.indices, self.on_four_nodes, self.changes = (
            np.array(self.k),
            np.max(self.k) >= LINE,
            np.zeros(9, int),
        )

    def names(self) -> list[str]:
        return [f"graphlet.{k}.Count" for k in self.indices]

    def change(self, g: Adjacency, i: int, j: int) -> None:
        shared = g.shared_partners(i, j)
        self.changes[EDGE] = 1
        self.changes[TWO_PATH] = g.degree[i] + g.degree[j] - 3 * shared
        self.changes[TRIANGLE] = shared
        if self.on_four_nodes:
            self._count_four_node_graphlets(g, i, j, shared)
        for index, k in enumerate(self.indices):
            self.add(index, self.changes[k])

    @kernel
    def _count_four_node_graphlets(self, g: Adjacency, i: int, j: int, shared: int) -> None:
        """Classify the other pair by whether it is adjacent, and by what each of its nodes is to i and j.

        A node is shared (adjacent to both), a side (adjacent to one), or far (adjacent to neither).
        """
        shared_ends = shared_near = shared_shared = 0
        if shared:
            for k in g.neighbours(i if g.degree[i] < g.degree[j] else j):
                if g.bonded(i, k) and g.bonded(j, k):
                    shared_ends += g.degree[k] - 2
                    shared_near += g.shared_partners(k, i) + g.shared_partners(k, j)
                    for other in g.neighbours(k):
                        shared_shared += g.bonded(i, other) & g.bonded(j, other)
        shared_side = shared_near - 2 * shared_shared
        shared_far = shared_ends - shared_side - shared_shared
        shared_shared //= 2
        ends_i, near_i, across_i = _count_side_edges(g, i, j)
        ends_j, near_j, across_j = _count_side_edges(g, j, i)
        same_side = (near_i + near_j - shared_side) // 2
        across = (across_i + across_j - shared_side) // 2
        side_far = ends_i + ends_j - 2 * same_side - 2 * across - shared_side

        only_i, only_j = g.degree[i] - shared, g.degree[j] - shared
        open_across = only_i * only_j - across
        open_same_side = (only_i * (only_i - 1) + only_j * (only_j - 1)) // 2 - same_side
        open_shared_side = shared * (only_i + only_j) - shared_side
        open_shared = shared * (shared - 1) // 2 - shared_shared
        self.changes[LINE] = open_across + side_far - across - open_shared_side
        self.changes[CLAW] = open_same_side - shared_far
        self.changes[SQUARE] = across - open_shared
        self.changes[PAW] = same_side + open_shared_side + shared_far - shared_side
        self.changes[DIAMOND] = shared_side + open_shared - shared_shared
        self.changes[CLIQUE] = shared_shared

    def locality(self) -> Locality:
        def far(a: End, b: End) -> Between:
            ranges = np.zeros((9, 2))
            ranges[EDGE], ranges[TWO_PATH], ranges[LINE] = 1, a.degree + b.degree, get_far_path_range(a, b)
            ranges[CLAW] = ranges[PAW] = 0, math.comb(a.degree, 2) + math.comb(b.degree, 2)
            return Between(*ranges[self.indices].T)

        return Locality(reach=int(self.on_four_nodes), span=2 + self.on_four_nodes, far=far)

    def cost(self, degree: float) -> float:
        return degree + degree**2 / 4 if np.max(self.k) >= LINE else degree / 8

"""Terms of connected components. A change may search a whole component, so they are slow on large ones."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gibbsgraph.compiled.arrays import Floats
from gibbsgraph.compiled.jit import inline, kernel
from gibbsgraph.errors import InputError
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.bidirectional_search import BreadthFirstSearch, advance_until_meeting, complete_search
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.terms.base.locality import Between, End, Locality
from gibbsgraph.terms.base.quantity import prepared
from gibbsgraph.terms.base.syntax import format_r_number
from gibbsgraph.terms.base.term import StructuralTerm, Term


class dimers(StructuralTerm):
    """The number of components of two nodes."""

    def change(self, g: Adjacency, i: int, j: int) -> float:
        change = int(g.degree[i] + g.degree[j] == 0)
        for node in i, j:
            if g.degree[node] == 1:
                change -= g.degree[g.neighbours(node)[0]] == 1
        return change

    def locality(self) -> Locality:
        def far(a: End, b: End) -> Between:
            new_dimers = int(a.degree + b.degree == 0)
            return Between(new_dimers - (a.degree == 1) - (b.degree == 1), new_dimers)

        return Locality(reach=1, far=far)

    def cost(self, degree: float) -> float:
        return 0


class isolatededges(dimers):
    """`dimers`, under the name that ergm itself gives it."""


class _ComponentSearchTerm(StructuralTerm, abstract=True):
    from_i: BreadthFirstSearch = prepared()
    from_j: BreadthFirstSearch = prepared()

    def prepare(self, graph: Graph) -> None:
        self.from_i, self.from_j = BreadthFirstSearch(graph.n), BreadthFirstSearch(graph.n)

    @kernel
    def are_connected(self, g: Adjacency, i: int, j: int) -> bool:
        self.from_i.start_from(i)
        self.from_j.start_from(j)
        return advance_until_meeting(self.from_i, self.from_j, g)

    def cost(self, degree: float) -> float:
        return 50 * degree


class components(_ComponentSearchTerm):
    """The number of connected components, including isolated nodes."""

    def on_empty(self, graph: Graph) -> ArrayLike:
        return graph.n

    def change(self, g: Adjacency, i: int, j: int) -> float:
        return 0 if self.are_connected(g, i, j) else -1


class component_size_sum(_ComponentSearchTerm):
    """Σ size^power over components, or with `log`, Σ (ln size)^power.

    Args:
        power: The exponent.
        log: Whether to take the logarithm of each size first.
    """

    ergm_name = "compsizesum"
    power: float = 2.0
    log: bool = False
    size_weights: Floats = prepared()  # by size

    @classmethod
    def from_formula(cls, log: Any = False, power: Any = 2.0) -> Term:
        return cls(power, log)

    def prepare(self, graph: Graph) -> None:
        super().prepare(graph)
        sizes = np.arange(1.0, graph.n + 1)
        with np.errstate(over="ignore", divide="ignore"):
            self.size_weights = np.concatenate([[0.0], (np.log(sizes) if self.log else sizes) ** self.power])
        if not math.isfinite(self.size_weights.max()):
            raise InputError(f"{self} is infinite for some size of component. Choose another power.")

    def names(self) -> list[str]:
        return [f"compsizesum{'.log' if self.log else ''}.pow.{format_r_number(self.power)}"]

    def on_empty(self, graph: Graph) -> ArrayLike:
        return graph.n * self.size_weights[1]

    def change(self, g: Adjacency, i: int, j: int) -> float:
        if self.are_connected(g, i, j):
            return 0
        a, b = complete_search(self.from_i, self.from_j, g), complete_search(self.from_j, self.from_i, g)
        return self.size_weights[a + b] - self.size_weights[a] - self.size_weights[b]


class bridges(_ComponentSearchTerm):
    """The number of edges whose removal would split a component."""

    def change(self, g: Adjacency, i: int, j: int) -> float:
        """A new edge is a bridge, or else it bypasses all the bridges between its nodes.

        To count those, find one path. Then search again, never stepping along it towards the other end.
        Wherever a search is exhausted, the next edge of the path is a bridge.
        """
        if not self.are_connected(g, i, j):
            return 1
        a, b = self.from_i, self.from_j
        self._exclude_path_edge(a.last, b.last)
        while a.last != i:
            self._exclude_path_edge(a.parent[a.last], a.last)
            a.last = a.parent[a.last]
        while b.last != j:
            self._exclude_path_edge(b.last, b.parent[b.last])
            b.last = b.parent[b.last]
        bypassed, has_met = 0, self.are_connected(g, i, j)
        while not has_met:
            bypassed += 1
            exhausted, other = (a, b) if a.is_exhausted() else (b, a)
            while exhausted.parent[exhausted.last] >= 0:  # advance `last` along the path
                exhausted.last = exhausted.excluded_neighbour[exhausted.last]
            if other.parent[exhausted.last] >= 0:
                break
            exhausted.reach(exhausted.last, exhausted.last)
            has_met = advance_until_meeting(a, b, g)
        while i != j:
            successor = a.excluded_neighbour[i]
            a.excluded_neighbour[i] = b.excluded_neighbour[successor] = -1
            i = successor
        return -bypassed

    @inline
    def _exclude_path_edge(self, nearer_i: int, nearer_j: int) -> None:
        self.from_i.excluded_neighbour[nearer_i], self.from_j.excluded_neighbour[nearer_j] = (
            nearer_j,
            nearer_i,
        )

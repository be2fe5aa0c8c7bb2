"""Dyads and triads of directed graphs."""

import itertools
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gibbsgraph.compiled.arrays import Int32s
from gibbsgraph.compiled.jit import inline
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.cover import count_two_paths, get_receiver, has_arc
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.terms.base.directed import DirectedTerm
from gibbsgraph.terms.base.quantity import prepared, validate_integers
from gibbsgraph.terms.base.species import invert_selection

# One member of each class of triads, in the order of Holland and Leinhardt. "ab" is the arc from a to b.
TRIADS = {
    "003": "",
    "012": "ab",
    "102": "ab ba",
    "021D": "ba bc",
    "021U": "ab cb",
    "021C": "ab bc",
    "111D": "ab ba cb",
    "111U": "ab ba bc",
    "030T": "ab bc ac",
    "030C": "ab bc ca",
    "201": "ab ba bc cb",
    "120D": "ba bc ac ca",
    "120U": "ab cb ac ca",
    "120C": "ab bc ac ca",
    "210": "ab bc cb ac ca",
    "300": "ab ba bc cb ac ca",
}
_TRIAD_BITS = "ab", "ba", "ac", "ca", "bc", "cb"


class _DyadTerm(DirectedTerm, abstract=True):
    def cost(self, degree: float) -> float:
        return 0


class _TriadTerm(DirectedTerm, abstract=True):
    def cost(self, degree: float) -> float:
        return degree


class mutual(_DyadTerm):
    """The number of pairs with an arc in each direction."""

    reads_reverse_only = True

    def change_arc(self, g: Adjacency, tail: int, head: int) -> float:
        return has_arc(g, head, tail)


class asymmetric(_DyadTerm):
    """The number of pairs with an arc in exactly one direction."""

    reads_reverse_only = True

    def change_arc(self, g: Adjacency, tail: int, head: int) -> float:
        return 1 - 2 * has_arc(g, head, tail)


class node_mutual_degrees(_DyadTerm):
    """For each node, the number of nodes to which it is joined in both directions."""

    dimension = "node"

    def count(self) -> int:
        return len(self.node_indices)

    def change_arc(self, g: Adjacency, tail: int, head: int) -> None:
        if has_arc(g, head, tail):
            self.add(tail, 1.0)
            self.add(head, 1.0)


@inline
def _get_total_degree(g: Adjacency, node: int) -> int:
    return g.degree[node] + g.degree[get_receiver(g, node)]


class _directed_isolates(_DyadTerm):
    """The number of nodes with no arc in either direction."""

    variant_of = "isolates"

    def on_empty(self, graph: Graph) -> ArrayLike:
        return graph.n

    def change_arc(self, g: Adjacency, tail: int, head: int) -> float:
        return -int(_get_total_degree(g, tail) == 0) - int(_get_total_degree(g, head) == 0)

    def names(self) -> list[str]:
        return ["isolates"]


class _directed_twopath(_DyadTerm):
    """The number of paths i → j → k with i ≠ k."""

    variant_of = "twopath"

    def names(self) -> list[str]:
        return ["twopath"]

    def change_arc(self, g: Adjacency, tail: int, head: int) -> float:
        return g.degree[head] + g.degree[get_receiver(g, tail)] - 2 * has_arc(g, head, tail)


@inline
def _count_transitive_triples(g: Adjacency, tail: int, head: int) -> int:
    shared_predecessors = g.shared_partners(get_receiver(g, tail), get_receiver(g, head))
    return count_two_paths(g, tail, head) + g.shared_partners(tail, head) + shared_predecessors


class ttriple(_TriadTerm):
    """The number of transitive triples: i → j, j → k and i → k."""

    def change_arc(self, g: Adjacency, tail: int, head: int) -> float:
        return _count_transitive_triples(g, tail, head)


class ctriple(_TriadTerm):
    """The number of cyclic triples: i → j, j → k and k → i."""

    def change_arc(self, g: Adjacency, tail: int, head: int) -> float:
        return count_two_paths(g, head, tail)


class _directed_triangles(_TriadTerm):
    """ttriple + ctriple."""

    variant_of = "triangles"

    def names(self) -> list[str]:
        return ["triangle"]

    def change_arc(self, g: Adjacency, tail: int, head: int) -> float:
        return _count_transitive_triples(g, tail, head) + count_two_paths(g, head, tail)


class _directed_triadcensus(_TriadTerm):
    """The number of triads of each class. `k` lists classes by name, or by number from 0 to 15."""

    variant_of = "triadcensus"
    arguments_in_names = ("k",)
    k: Any = None
    value_index: Int32s = prepared()  # by the code of a triad

    def prepare(self, graph: Graph) -> None:
        names = list(TRIADS)
        if self.k is None or self.k is True:
            self.selected = list(range(self.k is None, len(names)))
        else:
            numbers = [names.index(k) if k in names else k for k in np.ravel(np.array(self.k, object))]
            self.selected = validate_integers("k of triadcensus", numbers, maximum=len(names) - 1)
        self.value_index = invert_selection(self.selected, len(names))[_classify_triad_codes()]

    def names(self) -> list[str]:
        return [f"triadcensus.{list(TRIADS)[index]}" for index in self.selected]

    def on_empty(self, graph: Graph) -> ArrayLike:
        return np.equal(self.selected, 0) * float(math.comb(graph.n, 3))

    def change_arc(self, g: Adjacency, tail: int, head: int) -> None:
        n, count, code = g.n >> 1, 0, 2 * has_arc(g, head, tail)
        for bit, row in ((4, tail), (8, n + tail), (16, head), (32, n + head)):
            for neighbour in g.neighbours(row):
                third = neighbour - n * (neighbour >= n)
                if third != tail and third != head:
                    g.queue[count] = third
                    count += g.mark[third] == 0
                    g.mark[third] |= bit
        for index in range(count):
            self._move_triads(code | g.mark[g.queue[index]], 1)
            g.mark[g.queue[index]] = 0
        self._move_triads(code, n - 2 - count)

    @inline
    def _move_triads(self, code: int, count: int) -> None:
        """Record that `count` triads with this `code` gain the arc from a to b."""
        if self.value_index[code] >= 0:
            self.add(self.value_index[code], -float(count))
        if self.value_index[code | 1] >= 0:
            self.add(self.value_index[code | 1], float(count))


def _classify_triad_codes() -> Int32s:
    """Return the index in TRIADS of each code, whose bits are the arcs of _TRIAD_BITS."""
    classes = np.zeros(64, np.int32)
    for index, arcs in enumerate(TRIADS.values()):
        for order in itertools.permutations("abc"):
            permuted = arcs.translate(str.maketrans("abc", "".join(order))).split()
            classes[sum(1 << _TRIAD_BITS.index(arc) for arc in permuted)] = index
    return classes

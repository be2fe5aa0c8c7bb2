"""Breadth-first searches from two nodes at once. In a random graph they meet after about √N nodes."""

import numpy as np

from gibbsgraph.compiled.arrays import Int32s, get_slice
from gibbsgraph.compiled.jit import inline, kernel
from gibbsgraph.compiled.structs import Struct
from gibbsgraph.graphs.adjacency import Adjacency


class BreadthFirstSearch(Struct):
    """One of the two searches."""

    queue: Int32s
    visited_count: int
    expanded_count: int
    parent: Int32s  # by node: its parent in the search tree, or −1 if it is unvisited
    excluded_neighbour: Int32s  # by node: a neighbour that the search may not step to, or −1
    last: int  # its node of the edge on which the two searches met

    def __init__(self, n: int) -> None:
        self.queue, self.parent, self.excluded_neighbour = (np.full(n, -1, np.int32) for _ in range(3))

    @kernel
    def start_from(self, node: int) -> None:
        for visited in get_slice(self.queue, 0, self.visited_count):
            self.parent[visited] = -1
        self.visited_count = self.expanded_count = 0
        self.reach(node, node)

    @inline
    def reach(self, node: int, parent: int) -> None:
        self.parent[node], self.queue[self.visited_count] = parent, node
        self.visited_count += 1

    @inline
    def is_exhausted(self) -> bool:
        return self.expanded_count == self.visited_count


@inline
def _expand_next_node(search: BreadthFirstSearch, other: BreadthFirstSearch, g: Adjacency) -> bool:
    """Expand the next node in the queue, and return whether that met the other search."""
    node = search.queue[search.expanded_count]
    search.expanded_count += 1
    for k in g.neighbours(node):
        if search.parent[k] < 0 and k != search.excluded_neighbour[node]:
            if other.parent[k] >= 0:
                search.last, other.last = node, k
                return True
            search.reach(k, node)
    return False


@kernel
def advance_until_meeting(a: BreadthFirstSearch, b: BreadthFirstSearch, g: Adjacency) -> bool:
    """Advance until the searches meet or one is exhausted, and return whether they met."""
    while not (a.is_exhausted() or b.is_exhausted()):
        smaller, larger = (a, b) if a.visited_count <= b.visited_count else (b, a)
        if _expand_next_node(smaller, larger, g):
            return True
    return False


@kernel
def complete_search(search: BreadthFirstSearch, other: BreadthFirstSearch, g: Adjacency) -> int:
    """Exhaust a search that cannot meet `other`, and return the size of its component."""
    while not search.is_exhausted():
        _expand_next_node(search, other, g)
    return search.visited_count

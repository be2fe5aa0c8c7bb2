"""Directed graphs as undirected ones, so that one engine serves both.

The *double cover* of a directed graph on N nodes is a two-mode graph on N senders and N receivers. The arc
from i to j is the edge (i, N + j), and the pairs (i, N + i) are excluded. A job converts its input with
`to_cover`, and the graphs that it returns with `from_cover`. Both return any other graph unchanged.
"""

from functools import cached_property
from typing import Any

import numpy as np

from gibbsgraph import limits
from gibbsgraph.compiled.jit import inline
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.graphs.immutable import freeze_array


class DoubleCover(Graph):
    """The double cover of a directed graph. A sender and its receiver share their label and attributes."""

    def __init__(self, digraph: Graph) -> None:
        limits.NODES.check(2 * digraph.n)
        self.digraph = digraph  # gives the nodes; `with_edges` does not update its edges
        self.n, self.labels = 2 * digraph.n, tuple(digraph.labels) * 2
        self.edges = freeze_array(digraph.edges + np.array([0, digraph.n]))
        self.missing = freeze_array(digraph.missing + np.array([0, digraph.n]))
        self.bipartite = freeze_array(np.arange(self.n) >= digraph.n)
        self.attributes = {name: freeze_array(np.tile(v, 2)) for name, v in digraph.attributes.items()}

    @property
    def kind(self) -> str:
        return "directed"

    @cached_property
    def dyad_attributes(self) -> dict[str, Any]:  # type: ignore[override]
        zeros = np.broadcast_to(0.0, (self.digraph.n,) * 2)
        matrices = self.digraph.dyad_attributes
        return {name: freeze_array(np.block([[zeros, m], [m.T, zeros]])) for name, m in matrices.items()}


def to_cover(graph: Graph) -> Graph:
    """Return the double cover of `graph` if it is directed, and otherwise `graph`."""
    return DoubleCover(graph) if graph.directed else graph


def from_cover(graph: Graph) -> Graph:
    """Return the directed graph of a double cover, and any other `graph` unchanged."""
    if not isinstance(graph, DoubleCover):
        return graph
    offset = np.array([0, graph.digraph.n])
    digraph = graph.digraph.with_edges(graph.edges - offset)
    digraph.missing = freeze_array(graph.missing - offset)
    return digraph


def count_pairs(graph: Graph) -> int:
    """Return the number of edges that a graph of this kind can have on the nodes of `graph`."""
    if graph.bipartite is None:
        return graph.n * (graph.n - 1) // (1 if graph.directed else 2)
    second_count = int(graph.bipartite.sum())
    return (graph.n - second_count) * (second_count - isinstance(graph, DoubleCover))


@inline
def get_arc(g: Adjacency, i: int, j: int) -> tuple[int, int]:
    """Return the tail and the head of the arc that is the edge (i, j) of the double cover `g`."""
    return min(i, j), max(i, j) - (g.n >> 1)


@inline
def get_receiver(g: Adjacency, node: int) -> int:
    """Return the node of the double cover `g` whose neighbours are the predecessors of `node`."""
    return node + (g.n >> 1)


@inline
def has_arc(g: Adjacency, tail: int, head: int) -> bool:
    """Return whether the double cover `g` has the arc from `tail` to `head`."""
    return g.bonded(tail, head + (g.n >> 1))


@inline
def count_two_paths(g: Adjacency, start: int, stop: int) -> int:
    """Return the number of nodes k with the arcs `start` → k and k → `stop`."""
    n, count = g.n >> 1, 0
    if g.degree[start] < g.degree[n + stop]:
        for receiver in g.neighbours(start):
            count += g.bonded(n + stop, receiver - n)
    else:
        for sender in g.neighbours(n + stop):
            count += g.bonded(start, n + sender)
    return count

"""The base of terms of directed graphs, which hides the double cover that the engines work on."""

import copy
from typing import ClassVar, Self

import numpy as np

from gibbsgraph.compiled.arrays import Int32s, get_slice
from gibbsgraph.compiled.jit import inline, kernel
from gibbsgraph.compiled.structs import interpreted, virtual
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.cover import get_arc, get_receiver, has_arc
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.terms.base.quantity import prepared
from gibbsgraph.terms.base.term import Term

_NODE_METHODS = "has_arc", "successors", "predecessors"


class DirectedTerm(Term, abstract=True):
    """A statistic of directed graphs, defined by its change when one arc is added.

    A subclass defines `change_arc` in place of `change`, and reads the graph only through `has_arc`,
    `successors` and `predecessors`. `prepare` and `on_empty` are given the directed graph.
    """

    graph_kinds = ("directed",)
    uses_cover = False
    reads_reverse_only: ClassVar[bool] = False  # whether no arc but the reverse one affects a change
    defining_methods = ("change_arc",)
    user_callable_methods = Term.user_callable_methods | dict.fromkeys(_NODE_METHODS, "node_indices")

    node_indices: Int32s = prepared()  # only its length is used, to check a user's indices
    successor_pool: Int32s = prepared()  # laid out as the graph's `neighbour_pool`

    def bind(self, graph: Graph) -> Self:
        term = copy.copy(self)
        term.node_indices = np.zeros(self._get_nodes(graph).n, np.int32)
        term.successor_pool = np.zeros(0, np.int32)
        return super(DirectedTerm, term).bind(graph)

    def locality(self) -> None:
        """Return None, as a `Locality` describes undirected graphs only. Do not override it."""

    @virtual
    def change_arc(self, g: Adjacency, tail: int, head: int) -> float | None:
        """Compute the change statistic. This method is compiled.

        Args:
            g: The graph without the arc, to be passed to `has_arc`, `successors` and `predecessors`.
            tail: The node that sends the new arc.
            head: The node that receives it.

        Returns:
            The change, if the term has one value. With several values, call `add` for each instead.
        """

    def change(self, g: Adjacency, i: int, j: int) -> float | None:
        tail, head = get_arc(g, i, j)
        is_arc = 0 <= head < len(self.node_indices) and tail < len(self.node_indices) and tail != head
        return self.change_arc(g, tail, head) if is_arc else 0.0

    @inline
    def has_arc(self, g: Adjacency, tail: int, head: int) -> bool:
        """Test for an arc, from compiled code.

        Args:
            g: The graph.
            tail: The sender.
            head: The receiver.

        Returns:
            Whether `tail` sends an arc to `head`.
        """
        return has_arc(g, tail, head)

    @inline
    def predecessors(self, g: Adjacency, node: int) -> Int32s:
        """List the senders of a node's incoming arcs, from compiled code.

        Args:
            g: The graph.
            node: The receiver.

        Returns:
            A read-only view, in no particular order. Its length is the in-degree.
        """
        return g.neighbours(get_receiver(g, node))

    @kernel
    def successors(self, g: Adjacency, node: int) -> Int32s:
        """List the receivers of a node's outgoing arcs, from compiled code.

        Args:
            g: The graph.
            node: The sender.

        Returns:
            A read-only view, in no particular order. Its length is the out-degree.
        """
        if len(self.successor_pool) < len(g.neighbour_pool):
            self._grow_pool(len(g.neighbour_pool))
        for index, receiver in enumerate(g.neighbours(node)):
            self.successor_pool[g.row_start[node] + index] = receiver - (g.n >> 1)
        return get_slice(self.successor_pool, g.row_start[node], g.degree[node])

    @interpreted
    def _grow_pool(self, size: int) -> None:
        self.successor_pool = np.zeros(size, np.int32)

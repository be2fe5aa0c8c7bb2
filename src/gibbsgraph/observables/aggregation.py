"""What an aggregation experiment measures: the mass in aggregates and in fibrils, and fibril lengths."""

import math
from typing import Any

import numpy as np

from gibbsgraph.compiled.arrays import Floats, Int32s
from gibbsgraph.compiled.jit import inline, kernel
from gibbsgraph.compiled.structs import Struct
from gibbsgraph.errors import validate_integer
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.components import compute_component_sizes
from gibbsgraph.graphs.fibrils import KINDS
from gibbsgraph.graphs.graph import Graph, as_graph
from gibbsgraph.observables.balls import Ball, build_fibril_ball
from gibbsgraph.observables.base.observable import Observable
from gibbsgraph.terms.base.quantity import prepared


class aggregate_fraction(Observable):
    """The fraction of all nodes that are in components of at least `min_size` nodes.

    Args:
        min_size: The size of the smallest aggregate. Unless it is 2, it is appended to the value's name.
    """

    arguments_in_names = ("min_size",)
    min_size: int = 2

    def __post_init__(self) -> None:
        self.min_size = validate_integer("min_size", self.min_size, minimum=1)

    def names(self) -> list[str]:
        return ["aggregate_fraction" + ("" if self.min_size == 2 else f".{self.min_size}")]

    def measure(self, g: Adjacency) -> float:
        node_count = 0
        for size in compute_component_sizes(g):
            node_count += size if size >= self.min_size else 0
        return node_count / g.n


class FibrilFinder(Struct):
    """A fibril is a connected set of interior nodes of one kind, together with the ball of each.

    Kinds are indices into `KINDS`, and −1 means none.
    """

    balls: list[Ball]
    strand_counts: Int32s  # by kind
    interior_kind: Int32s  # by node
    node_kind: Int32s  # by node: its interior kind, or else the lowest kind of a fibril that contains it
    last_fibril: Int32s  # by node: the last fibril that counted it
    is_queued: Int32s
    queue: Int32s

    fibril_count: int
    fibril_kind: Int32s
    fibril_size: Int32s
    interior_count: Int32s
    fibril_length: Floats

    def __init__(self, n: int) -> None:
        self.balls = [build_fibril_ball(kind) for kind in KINDS]
        self.strand_counts = np.array([stacking.strands for stacking in KINDS.values()])
        self.interior_kind, self.node_kind, self.last_fibril, self.is_queued = np.zeros((4, n), np.int32)
        self.queue, self.fibril_kind, self.fibril_size, self.interior_count = np.zeros((4, n), np.int32)
        self.fibril_length = np.zeros(n)

    @kernel
    def find_fibrils(self, g: Adjacency) -> None:
        for node in range(g.n):
            self.interior_kind[node] = self.last_fibril[node] = -1
            self.is_queued[node] = 0
            for kind, ball in enumerate(self.balls):
                if ball.matches_at(g, node):
                    self.interior_kind[node] = kind
            self.node_kind[node] = self.interior_kind[node]
        self.fibril_count = 0
        for node in range(g.n):
            if self.interior_kind[node] >= 0 and not self.is_queued[node]:
                self._collect_fibril(g, node, self.fibril_count)
                self.fibril_count += 1

    @inline
    def _collect_fibril(self, g: Adjacency, root: int, fibril: int) -> None:
        kind = self.fibril_kind[fibril] = self.interior_kind[root]
        self.queue[0], self.is_queued[root], self.fibril_size[fibril] = root, 1, 0
        head, count = 0, 1
        while head < count:
            for neighbour in g.neighbours(self.queue[head]):
                if self.interior_kind[neighbour] == kind and not self.is_queued[neighbour]:
                    self.queue[count], self.is_queued[neighbour] = neighbour, 1
                    count += 1
                self._count_node(neighbour, fibril)
                for node in g.neighbours(neighbour):
                    self._count_node(node, fibril)
            head += 1
        self.interior_count[fibril] = count
        self.fibril_length[fibril] = self.fibril_size[fibril] / self.strand_counts[kind]

    @inline
    def _count_node(self, node: int, fibril: int) -> None:
        self.fibril_size[fibril] += self.last_fibril[node] != fibril
        self.last_fibril[node], kind = fibril, self.fibril_kind[fibril]
        if self.interior_kind[node] < 0 and not 0 <= self.node_kind[node] < kind:
            self.node_kind[node] = kind


class fibril_mass(Observable):
    """The fraction of nodes in fibrils of any kind, with their ends; their count; and their mean length."""

    provides = ("fibril_mass_fraction", "fibril_count", "mean_fibril_length")
    finder: FibrilFinder = prepared()

    def prepare(self, graph: Graph) -> None:
        self.finder = FibrilFinder(graph.n)

    def measure(self, g: Adjacency) -> None:
        finder = self.finder
        finder.find_fibrils(g)
        node_count, total_length = 0, 0.0
        for kind in finder.node_kind:
            node_count += kind >= 0
        for fibril in range(finder.fibril_count):
            total_length += finder.fibril_length[fibril]
        self.values[0], self.values[1] = node_count / g.n, finder.fibril_count
        self.values[2] = total_length / finder.fibril_count if finder.fibril_count else math.nan


def classify_nodes(graph: Any) -> Any:
    """Find the fibril type of each node.

    Args:
        graph: A graph of any supported type.

    Returns:
        A DataFrame by node label. `kind` is categorical, and is NaN for a node in no fibril. `interior` says
        whether the node meets the ball rule itself, and is False at the ends of a fibril.

    Examples:
        >>> from gibbsgraph import fibrils
        >>> classify_nodes(fibrils.build("1-ribbon", layers=5))["interior"].tolist()
        [False, False, True, False, False]
    """
    import pandas as pd

    finder = _run_finder(graph := as_graph(graph))
    columns = {"kind": _convert_kinds(finder.node_kind), "interior": finder.interior_kind >= 0}
    return pd.DataFrame(columns, pd.Index(graph.labels, name="node", tupleize_cols=False))


def list_fibrils(graph: Any) -> Any:
    """List the fibrils of a graph, with their lengths.

    Args:
        graph: A graph of any supported type.

    Returns:
        A DataFrame with a row for each fibril: its `kind`, its number of `nodes`, its `length` in layers, and
        whether it is a `ring`. A defect ends a fibril, and the nodes beside one may count in two fibrils.

    Examples:
        >>> from gibbsgraph import fibrils
        >>> list_fibrils(fibrils.build("3-prism", layers=7)).values.tolist()
        [['3-prism', 21, 7.0, False]]
    """
    import pandas as pd

    finder = _run_finder(as_graph(graph))
    rows = slice(finder.fibril_count)
    sizes = finder.fibril_size[rows].astype(np.int64)
    columns = {"kind": _convert_kinds(finder.fibril_kind[rows]), "nodes": sizes}
    columns |= {"length": finder.fibril_length[rows], "ring": finder.interior_count[rows] == sizes}
    return pd.DataFrame(columns).rename_axis("fibril")


def _run_finder(graph: Graph) -> FibrilFinder:
    g, finder = Adjacency(graph.n), FibrilFinder(graph.n)
    g.load(graph.edges)
    finder.find_fibrils(g)
    return finder


def _convert_kinds(indices: Int32s) -> Any:
    import pandas as pd

    return pd.Categorical.from_codes(indices, pd.Index(list(KINDS)))

"""The public graph: simple, labelled and immutable."""

from __future__ import annotations

import copy
import numbers
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gibbsgraph import limits
from gibbsgraph.errors import InputError, validate_bool, validate_integer
from gibbsgraph.graphs.alignment import (
    align_frames,
    align_pair_values,
    align_values,
    format_labels,
    is_pandas,
)
from gibbsgraph.graphs.immutable import freeze_array
from gibbsgraph.graphs.modes import MODE_ATTRIBUTE, check_modes, validate_modes


class Graph:
    """A simple graph, undirected by default, whose nodes have the indices 0 to n − 1.

    Args:
        n: The number of nodes.
        edges: Pairs of node indices. In a directed graph, (i, j) is the arc from i to j.
        attributes: One value for each node, by name. A Series or a mapping is aligned with `labels`.
        dyad_attributes: An n × n matrix, by name, which is symmetric unless the graph is directed. A
            DataFrame is aligned with `labels`.
        labels: The labels that identify the nodes in files, in other libraries and in other graphs.
            By default they are the indices.
        directed: Whether the edges are arcs.
        bipartite: For a two-mode graph, whether each node is in the second mode, or the number of nodes in
            the first.
        missing: Pairs of node indices whose state was not observed. `fit` allows for them. Everything else
            sees the observed edges only.

    Attributes:
        has_all_nodes: False if the graph was read from an edge list, which omits isolated nodes.

    Raises:
        InputError: If an edge is invalid or repeated, a label is repeated, or an attribute does not have a
            value for each node.

    Examples:
        >>> Graph(4, [(1, 0), (1, 2)]).degrees
        array([1, 2, 1, 0])
    """

    has_all_nodes = True
    directed = False
    bipartite: Any = None
    missing: NDArray[np.int64] = freeze_array(np.zeros((0, 2), np.int64))

    def __init__(
        self,
        n: int,
        edges: Any = (),
        attributes: Mapping[str, ArrayLike] | None = None,
        dyad_attributes: Mapping[str, ArrayLike] | None = None,
        labels: Sequence[Hashable] | None = None,
        *,
        directed: bool = False,
        bipartite: Any = None,
        missing: Any = None,
    ) -> None:
        self.n = validate_integer("The number of nodes", n, minimum=1)
        limits.NODES.check(self.n)
        self.labels = _validate_labels(self.n, labels)
        self.directed = validate_bool("directed", directed)
        if bipartite is not None and bipartite is not False:
            if directed:
                raise InputError(
                    "A graph cannot be both directed and two-mode. Drop the directions, or rename the "
                    "attribute that gives the modes and pass it to the model as blocks."
                )
            self.bipartite = validate_modes(self.labels, bipartite)
        self.edges = self._validate_pairs(edges)
        if missing is not None:
            self.missing = _validate_missing(self, missing)
        self.attributes = {
            name: _validate_attribute(self.labels, name, _drop_shared_index(values, labels))
            for name, values in ({} if attributes is None else attributes).items()
        }
        self.dyad_attributes = {
            name: _validate_dyad_attribute(self.labels, name, values, self.directed)
            for name, values in (dyad_attributes or {}).items()
        }

    def _validate_pairs(self, pairs: Any) -> NDArray[np.int64]:
        pairs = _validate_edges(self.labels, pairs, self.directed)
        if self.bipartite is not None:
            check_modes(self.labels, self.bipartite, pairs)
        return pairs

    @property
    def kind(self) -> str:
        """One of "undirected", "two-mode" and "directed"."""
        return "directed" if self.directed else "undirected" if self.bipartite is None else "two-mode"

    @cached_property
    def degrees(self) -> NDArray[np.int64]:
        """The number of edges at each node, in either direction."""
        return freeze_array(np.bincount(self.edges.ravel(), minlength=self.n))

    @property
    def out_degrees(self) -> NDArray[np.int64]:
        """The number of arcs that each node sends. In an undirected graph it is `degrees`."""
        return np.bincount(self.edges[:, 0], minlength=self.n) if self.directed else self.degrees

    @property
    def in_degrees(self) -> NDArray[np.int64]:
        """The number of arcs that each node receives. In an undirected graph it is `degrees`."""
        return np.bincount(self.edges[:, 1], minlength=self.n) if self.directed else self.degrees

    def with_edges(self, edges: Any) -> Graph:
        """Return a graph with the same nodes, labels and attributes, and other edges. No pair is missing.

        Args:
            edges: Pairs of node indices.

        Returns:
            The new graph.

        Raises:
            InputError: If an edge is invalid or repeated.
        """
        other = copy.copy(self)
        other.__dict__.pop("degrees", None)
        other.__dict__.pop("missing", None)
        other.edges, other.has_all_nodes = self._validate_pairs(edges), True
        return other

    def reorder_nodes(self, order: ArrayLike) -> Graph:
        """Return the same labelled graph with its nodes in another order.

        Args:
            order: For each node of the result, its index in this graph.

        Returns:
            A graph in which every label keeps its edges and attributes.

        Raises:
            InputError: If `order` is not a permutation of 0 to n − 1.
        """
        order = np.asarray(order)
        if order.dtype.kind not in "iu" or not np.array_equal(np.sort(order), np.arange(self.n)):
            raise InputError(f"order must list each node index from 0 to {self.n - 1} once.")
        if np.array_equal(order, np.arange(self.n)):
            return self
        other = copy.copy(self)
        other.bipartite = None if self.bipartite is None else freeze_array(self.bipartite[order])
        other = other.with_edges(np.argsort(order)[self.edges])
        other.has_all_nodes = self.has_all_nodes
        other.missing = other._validate_pairs(np.argsort(order)[self.missing])
        other.labels = tuple(self.labels[index] for index in order.tolist())
        other.attributes = {name: freeze_array(values[order]) for name, values in self.attributes.items()}
        other.dyad_attributes = {
            name: freeze_array(matrix[np.ix_(order, order)]) for name, matrix in self.dyad_attributes.items()
        }
        return other

    def to_networkx(self) -> Any:
        """Convert to networkx.

        Returns:
            A `networkx.Graph` or `DiGraph` whose nodes are the labels, with the node attributes. The modes
            of a two-mode graph are the attribute `bipartite`.
        """
        import networkx as nx

        columns = {name: values.tolist() for name, values in get_exported_attributes(self).items()}
        result = nx.DiGraph() if self.directed else nx.Graph()
        result.add_nodes_from(
            (label, {name: column[node] for name, column in columns.items()})
            for node, label in enumerate(self.labels)
        )
        result.add_edges_from((self.labels[i], self.labels[j]) for i, j in self.edges.tolist())
        return result

    def to_scipy(self) -> Any:
        """Convert to SciPy.

        Returns:
            The adjacency matrix, as a sparse array. An arc goes from its row to its column.
        """
        from scipy import sparse

        rows, columns = (self.edges if self.directed else np.concatenate([self.edges, self.edges[:, ::-1]])).T
        return sparse.csr_array((np.ones(len(rows), np.int64), (rows, columns)), shape=(self.n, self.n))

    def to_igraph(self) -> Any:
        """Convert to igraph.

        Returns:
            An `igraph.Graph` with the node attributes, the labels as `name`, and any modes as `type`.
        """
        import igraph

        columns = {name: values.tolist() for name, values in self.attributes.items()}
        columns |= {} if isinstance(self.labels, range) else {"name": list(self.labels)}
        columns |= {} if self.bipartite is None else {"type": self.bipartite.tolist()}
        return igraph.Graph(self.n, self.edges.tolist(), self.directed, vertex_attrs=columns)

    @staticmethod
    def from_matrix(
        matrix: Any, *, directed: bool = False, bipartite: bool = False, threshold: float | None = None
    ) -> Graph:
        """Convert a NumPy or SciPy matrix.

        Args:
            matrix: The adjacency matrix, or the incidence matrix of a two-mode graph.
            directed: Whether each entry is an arc from its row to its column.
            bipartite: Whether the rows are the nodes of the first mode, and the columns those of the second.
            threshold: A pair is an edge if its value is above this.

        Returns:
            The graph.

        Raises:
            InputError: If the matrix is invalid or ambiguous, or has a self-loop.
        """
        from gibbsgraph.graphs.conversion import convert_matrix

        return convert_matrix(matrix, directed, bipartite, threshold)

    @staticmethod
    def from_networkx(graph: Any) -> Graph:
        """Convert a networkx graph.

        Args:
            graph: The networkx graph. Its nodes become the labels.

        Returns:
            The graph, with each attribute for which every node has a number or a string. It is two-mode
            if the attribute `bipartite` is 0 at one end of every edge and 1 at the other.

        Raises:
            InputError: If the graph has a self-loop or a repeated edge.
        """
        from gibbsgraph.graphs.conversion import convert_networkx

        return convert_networkx(graph)

    @staticmethod
    def from_pandas(
        table: Any,
        *,
        nodes: Any = None,
        columns: Sequence[str | int | None] | None = None,
        threshold: float | None = None,
        symmetrize: bool = False,
        directed: bool = False,
        bipartite: bool = False,
    ) -> Graph:
        """Convert a DataFrame by the rules that `read_graph` applies to a table.

        Args:
            table: An adjacency matrix, or a table with one edge in each row.
            nodes: A DataFrame with one row for each node, a list of labels or a node count.
            columns: The names or positions of the two endpoint columns, and optionally of the value column.
            threshold: A pair is an edge if its value is above this.
            symmetrize: Whether to make an edge of every arc.
            directed: Whether each row or entry is an arc.
            bipartite: Whether the two endpoint columns, or the rows and columns of a matrix, are two modes.

        Returns:
            The graph.

        Raises:
            InputError: If the table is invalid or ambiguous.
        """
        from gibbsgraph.graphs.conversion import convert_data_frame

        return convert_data_frame(table, nodes, columns, threshold, symmetrize, directed, bipartite)

    def __eq__(self, other: object) -> bool:
        """Return whether both graphs have the same node count and the same edges or arcs, by node index."""
        if not isinstance(other, Graph) or (self.n, self.directed) != (other.n, other.directed):
            return False
        return np.array_equal(self.edges, other.edges)

    def __hash__(self) -> int:
        return hash((self.n, self.edges.tobytes()))

    def __repr__(self) -> str:
        names = ", ".join(map(str, [*self.attributes, *self.dyad_attributes]))
        missing = f", {len(self.missing):,} missing pairs" if len(self.missing) else ""
        kind = "" if self.kind == "undirected" else f"{self.kind}, "
        sizes = f"{self.n:,} nodes, {len(self.edges):,} edges{missing}"
        return f"<Graph: {kind}{sizes}{'; ' + names if names else ''}>"


def get_exported_attributes(graph: Graph) -> dict[str, NDArray[Any]]:
    """Return the node attributes, with the modes of a two-mode graph as one more."""
    return graph.attributes | (
        {} if graph.bipartite is None else {MODE_ATTRIBUTE: graph.bipartite.astype(int)}
    )


def as_graph(graph: Any, *, allow_directed: bool = False) -> Graph:
    """Return a `Graph` from itself, a networkx or igraph graph, a NumPy or SciPy matrix, or a DataFrame."""
    if not isinstance(graph, Graph):
        from gibbsgraph.graphs.conversion import convert_graph  # imports this module

        graph = convert_graph(graph)
    if graph.directed and not allow_directed:
        raise InputError(
            "This function does not support directed graphs. To drop the directions, read the file with "
            "symmetrize=True, or pass graph.to_networkx().to_undirected()."
        )
    return graph


def as_nodes(nodes: Any) -> Graph:
    """Return a `Graph` from a node count, or from any form of graph."""
    if isinstance(nodes, numbers.Real):
        return Graph(nodes)  # type: ignore[arg-type]
    return as_graph(nodes, allow_directed=True)


def is_graph_collection(source: Any) -> bool:
    """Return whether `source` is a sequence or an iterator of graphs, or a stack of adjacency matrices."""
    if isinstance(source, np.ndarray):
        return source.ndim == 3 or (source.ndim == 1 and source.dtype == object)
    return isinstance(source, Sequence | Iterator) and not isinstance(source, str)


def as_graphs(source: Any, *, allow_directed: bool = False) -> list[Graph]:
    """Return one graph or many as a list, in which graphs with the same labels have the same node order."""
    sources = source if is_graph_collection(source) else [source]
    graphs = [as_graph(graph, allow_directed=allow_directed) for graph in sources]
    if not graphs:
        raise InputError("The list of graphs is empty. Give at least one.")
    if len(kinds := sorted({graph.kind for graph in graphs})) > 1:
        raise InputError(f"Some graphs are {kinds[0]} and some are {kinds[1]}. Give graphs of one kind.")
    return align_frames(graphs)


def find_missing_values(values: Sequence[Any]) -> list[int]:
    """Return the indices of values that are not numbers or strings, of "", and of NaN among strings."""
    is_text = any(isinstance(value, str) for value in values)
    return [
        index
        for index, value in enumerate(values)
        if not isinstance(value, str | numbers.Real | np.bool_)
        or (is_text and (value != value or value == ""))
    ]


def _validate_labels(n: int, labels: Any) -> Sequence[Hashable]:
    if labels is None:
        return range(n)
    labels = tuple(labels.tolist() if hasattr(labels, "tolist") else labels)
    if not len(labels) == len(set(labels)) == n:
        raise InputError(f"labels must give each of the {n} nodes a name of its own.")
    return labels


def _validate_edges(labels: Sequence[Hashable], edges: Any, directed: bool) -> NDArray[np.int64]:
    """Return the edges as sorted rows (i, j), with i < j unless they are `directed`."""
    n = len(labels)
    try:
        pairs = np.asarray(edges if hasattr(edges, "__array__") else list(edges))
    except (TypeError, ValueError):
        pairs = np.array([None])
    if pairs.size == 0:
        return freeze_array(np.zeros((0, 2), np.int64))
    if pairs.shape[1:] != (2,) or pairs.dtype.kind not in "iuf" or (pairs != np.trunc(pairs)).any():
        raise InputError(
            "edges must be pairs of node numbers, such as [(0, 1), (1, 2)]. "
            "For named nodes, use Graph.from_networkx or Graph.from_pandas."
        )
    limits.EDGES.check(len(pairs))
    low, high = np.minimum(*pairs.T), np.maximum(*pairs.T)
    if (is_outside := (low < 0) | (high >= n)).any():
        edge = tuple(pairs[is_outside.argmax()].tolist())
        raise InputError(f"The edge {edge} is out of range: the nodes are numbered 0 to {n - 1}.")
    if (is_loop := low == high).any():
        label = labels[int(low[is_loop.argmax()])]
        raise InputError(
            f"The edge {label, label} is a self-loop, which a simple graph cannot have. Remove it."
        )
    first, second = pairs.T if directed else (low, high)
    codes = np.sort(first.astype(np.int64) * n + second.astype(np.int64))
    if len(repeated := codes[1:][codes[1:] == codes[:-1]]):
        i, j = divmod(int(repeated[0]), n)
        raise InputError(f"The edge {labels[i], labels[j]} is listed twice. List each pair once.")
    return freeze_array(np.column_stack(np.divmod(codes, n)))


def _validate_missing(graph: Graph, missing: Any) -> NDArray[np.int64]:
    try:
        pairs = graph._validate_pairs(missing)
    except InputError as error:
        raise error.add_prefix("missing: ") from None
    for i, j in pairs[np.isin(pairs @ [graph.n, 1], graph.edges @ [graph.n, 1])]:
        raise InputError(
            f"The pair {graph.labels[i], graph.labels[j]} is both an edge and missing. List it as only one."
        )
    return pairs


def _drop_shared_index(values: Any, labels: Any) -> Any:
    """If the labels and an attribute are columns of one DataFrame, their rows already correspond."""
    if is_pandas(values, "Series") and is_pandas(labels, "Series") and values.index.equals(labels.index):
        return values.to_numpy()
    return values


def _validate_attribute(labels: Sequence[Hashable], name: str, values: Any) -> NDArray[Any]:
    values = align_values(values, labels, f"The attribute {name!r}")
    if np.ma.is_masked(values):
        values = values.tolist()  # with None for a masked value
    # NumPy would convert NaN in a list of strings to the string "nan".
    column = np.array(values, None if isinstance(values, np.ndarray) else object)
    if column.shape != (len(labels),):
        raise InputError(
            f"The attribute {name!r} needs one value for each of {len(labels)} nodes, not {column.shape}."
        )
    if column.dtype == object:
        if missing := find_missing_values(column.tolist()):
            raise InputError(
                f"The attribute {name!r} is missing, or is not a number or a string, at the node "
                f"{format_labels([labels[index] for index in missing])}. Give each node a value."
            )
        column = np.array(column.tolist())
    if column.dtype.kind not in "biufU":
        raise InputError(f"The attribute {name!r} must hold numbers or strings, with none missing.")
    return freeze_array(column)


def _validate_dyad_attribute(
    labels: Sequence[Hashable], name: str, values: Any, directed: bool
) -> NDArray[np.float64]:
    n, matrix = len(labels), np.array(align_pair_values(values, labels, f"The dyad attribute {name!r}"))
    if matrix.shape != (n, n) or matrix.dtype.kind not in "biuf" or not np.isfinite(matrix).all():
        raise InputError(f"The dyad attribute {name!r} must be a {n} × {n} matrix of finite numbers.")
    if directed:
        return freeze_array(matrix.astype(float))
    if not np.allclose(matrix, matrix.T, rtol=1e-12, atol=0):
        raise InputError(f"The dyad attribute {name!r} is not symmetric. Pass (matrix + matrix.T) / 2.")
    return freeze_array((matrix.astype(float) + matrix.T) / 2)

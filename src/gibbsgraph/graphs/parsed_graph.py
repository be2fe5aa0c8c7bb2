"""The nodes and pairs that an input lists, and the simple graph that they make."""

import math
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gibbsgraph import limits
from gibbsgraph.errors import Argument, InputError, validate_bool, validate_finite
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.graphs.modes import find_declared_modes

MIN_WEIGHTED_FRACTION = 0.9  # of all pairs: rounding turns some correlations or distances into 0


@dataclass
class ParsedGraph:
    """The result of every reader.

    Attributes:
        labels: The labels of the nodes. A range means that the input only numbers them.
        pairs: Two indices into `labels` for each listed pair.
        directed: Whether a pair is an arc, for all pairs or for each.
        values: The value of each pair, if the input has values. NaN is a missing value.
        is_matrix: Whether the pairs are entries of a matrix.
        has_all_nodes: False for an edge list, which omits isolated nodes.
        declares_edges: Whether each pair is an edge whatever its value, as in GraphML.
        declares_direction: Whether the graph is directed even if every arc has a mirror entry.
        modes: Whether each node is in the second mode, if the input is known to have two.
        attributes: The node attributes.
        notes: Sentences for a `GraphFileWarning`.
    """

    labels: Sequence[Hashable]
    pairs: ArrayLike
    directed: ArrayLike = False
    values: ArrayLike | None = None
    is_matrix: bool = False
    has_all_nodes: bool = True
    declares_edges: bool = False
    declares_direction: bool = False
    modes: NDArray[np.bool_] | None = None
    attributes: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def build_graph(
        self, symmetrize: bool = False, threshold: float | None = None, directed: bool = False
    ) -> Graph:
        """Return the graph. Self-loops are dropped and repeated edges merged, and `notes` counts them."""
        n = len(self.labels)
        if not n:
            raise InputError(
                "The input is empty: it lists no edges and no nodes.",
                "List its nodes in {}.",
                Argument("nodes"),
            )
        i, j = np.asarray(self.pairs, np.int64).reshape(-1, 2).T
        is_edge = self.select_edges(threshold)
        self._add_count_note("Dropped", (is_edge & (i == j)).sum(), "self-loop")
        is_edge &= i != j
        i, j, is_arc = i[is_edge], j[is_edge], np.broadcast_to(self.directed, is_edge.shape)[is_edge]
        arcs, reverse_arcs = i * n + j, j * n + i
        if validate_bool("directed", directed) and symmetrize:
            raise InputError("directed keeps the directions, and symmetrize drops them. Give only one.")
        directed = not symmetrize and (directed or self._detect_direction(arcs, reverse_arcs, is_arc))
        if directed:
            if is_arc.any() or self.declares_edges or self.is_matrix:  # an undirected edge is two arcs
                arcs = np.concatenate([arcs, reverse_arcs[~is_arc]])
            codes = _sort_unique(arcs)
            self._add_count_note("Merged", len(arcs) - len(codes), "repeated arc")
        else:
            codes = self._merge_edges(arcs, reverse_arcs, is_arc)
        edges, modes = np.column_stack(np.divmod(codes, n)), self.modes
        if modes is None:
            modes = find_declared_modes(self.attributes, edges, allow_type=self.declares_edges)
        is_default = all(type(label) is int and label == index for index, label in enumerate(self.labels))
        labels = None if is_default else self.labels
        graph = Graph(n, edges, self.attributes, labels=labels, directed=directed, bipartite=modes)
        graph.has_all_nodes = self.has_all_nodes
        return graph

    def _detect_direction(
        self, arcs: NDArray[np.int64], reverse_arcs: NDArray[np.int64], is_arc: NDArray[np.bool_]
    ) -> bool:
        """Return whether the input declares arcs, of which one has no mirror entry."""
        if self.declares_direction or not is_arc.any():
            return self.declares_direction
        is_one_way = is_arc & ~_is_in(reverse_arcs, np.concatenate([arcs, reverse_arcs[~is_arc]]))
        if is_one_way.any() and (self.is_matrix or not is_arc.all()):
            source, target = (
                self.labels[k] for k in divmod(int(arcs[is_one_way.argmax()]), len(self.labels))
            )
            cause = "The matrix is not symmetric" if self.is_matrix else "Some edges are directed"
            raise InputError(
                f"{cause}: {source!r} to {target!r} has no mirror entry ({is_one_way.sum():,} one-way "
                "in all).",
                "Pass {} to keep the directions, or {} to make an edge of every arc.",
                Argument("directed", True),
                Argument("symmetrize", True),
            )
        return bool(is_one_way.any())

    def _merge_edges(
        self, arcs: NDArray[np.int64], reverse_arcs: NDArray[np.int64], is_arc: NDArray[np.bool_]
    ) -> NDArray[np.int64]:
        pairs = np.minimum(arcs, reverse_arcs)
        edges = _sort_unique(pairs)
        mirror_count = len(_sort_unique(arcs)) - len(edges)
        if mirror_count < len(edges):  # a mirror entry is a repeat, unless it is an arc or all edges have one
            mirror_count = len(_sort_unique(arcs[is_arc])) - len(_sort_unique(pairs[is_arc]))
        self._add_count_note("Merged", len(pairs) - len(edges) - mirror_count, "repeated edge")
        return edges

    def split_modes(self) -> None:
        """Make the first nodes of the pairs one mode, and the second nodes the other."""
        if self.modes is not None:
            return
        if self.is_matrix or self.declares_edges:
            raise InputError(
                "bipartite applies to tables and arrays. In other formats, give the nodes an attribute named "
                "bipartite, which is 0 or 1."
            )
        pairs = np.asarray(self.pairs, np.int64).reshape(-1, 2)
        (first, i), (second, j) = (np.unique(column, return_inverse=True) for column in pairs.T)
        if unused := sorted(set(range(len(self.labels))).difference(first.tolist(), second.tolist())):
            raise InputError(
                f"The node {self.labels[unused[0]]!r} has no edge, so its mode is unknown. In place of the "
                "option, give a node table with a column named bipartite, which is 0 or 1."
            )
        self.labels = join_mode_labels(
            *([self.labels[k] for k in nodes.tolist()] for nodes in (first, second))
        )
        self.pairs, self.directed = np.column_stack([i, j + len(first)]), False
        self.modes = np.arange(len(self.labels)) >= len(first)

    def select_edges(self, threshold: float | None) -> NDArray[np.bool_]:
        """Return whether each pair is an edge: its value is not 0 or missing, and is above `threshold`."""
        pairs = np.asarray(self.pairs, np.int64).reshape(-1, 2)
        values = np.asarray([] if self.values is None else self.values, float)
        if threshold is not None and len(pairs) and np.isnan(values).all():
            raise InputError(
                "threshold was given, but the edges have no weights.",
                "Omit it, or give the column of weights in a table as the third entry of {}.",
                Argument("columns"),
            )
        if self.values is None or (self.declares_edges and threshold is None):
            return np.ones(len(pairs), bool)
        is_edge = (values != 0) & ~np.isnan(values)
        if threshold is not None:
            return is_edge & (values > validate_finite("threshold", threshold))
        is_proper_edge = is_edge & (pairs[:, 0] != pairs[:, 1])
        if cause := self._describe_weights(pairs[is_proper_edge], values[is_proper_edge]):
            raise InputError(
                f"{cause}, so it is not clear which pairs are edges.",
                "Pass {} to keep the pairs with a value above it, or convert the values to 0 and 1, as in "
                "`distances < cutoff`.",
                Argument("threshold"),
            )
        if not self.is_matrix:
            self._add_count_note("Left out", (~is_edge).sum(), "row", " whose value is 0, false or missing")
        return is_edge

    def set_nodes(self, labels: Sequence[Hashable], indices: NDArray[np.int64]) -> None:
        """Replace the nodes with a complete list, given the index in it of each present node."""
        if self.modes is not None:
            if len(labels) > len(indices):
                raise InputError(
                    "The node table has nodes without an edge, whose mode is unknown. In place of the option "
                    "bipartite, give the table a column of that name, which is 0 or 1."
                )
            self.modes = self.modes[np.argsort(indices)]
        self.pairs = indices[np.asarray(self.pairs, np.int64)]
        order = np.argsort(indices).tolist()
        self.attributes = {
            name: [values[index] for index in order] for name, values in self.attributes.items()
        }
        self.labels, self.has_all_nodes = labels, True

    def add_attributes(self, columns: Mapping[str, Mapping[int, Any]]) -> None:
        """Add the attributes, given by name and then by node index, for which every node has a value."""
        n = len(self.labels)
        for name, column in columns.items():
            values: list[Any] = (
                [column.get(node) for node in range(n)] if len(column) >= n else list(column.values())
            )
            is_text = any(
                not isinstance(value, float | int | np.number | np.bool_ | None)
                or (isinstance(value, int) and abs(value) >= 2**63)
                for value in values
            )
            present_count = sum(not _is_missing(value, is_text) for value in values)
            if present_count == n:
                if is_text:
                    values = list(map(str, values))
                    limits.ATTRIBUTE_TEXT.check(n * max(map(len, values)))
                self.attributes[name] = values
            elif present_count:
                self.notes.append(f"Left out the attribute {name!r}, which {n - present_count:,} nodes lack.")

    def set_names(self, names: Sequence[Any]) -> None:
        """Label the nodes by these names in place of their ids, if no two are the same."""
        texts = list(map(str, names))
        name, count = Counter(texts).most_common(1)[0]
        if count == 1:
            self.labels = texts
        else:
            self.add_attributes({"label": dict(enumerate(texts))})
            self.notes.append(f"{count:,} nodes are named {name!r}, so the nodes are labelled by their ids.")

    def _describe_weights(self, pairs: NDArray[np.int64], values: NDArray[np.float64]) -> str:
        """Return why the non-zero values need a threshold, or an empty string."""
        n = len(self.labels)
        if (values < 0).any():
            return "The values are signed"
        # A list of the 3 or 6 edges of a small complete graph is more likely meant as it stands.
        is_small = self.modes is None and n < (3 if self.is_matrix else 5)
        possible_count = math.comb(n, 2) if self.modes is None else self.modes.sum() * (~self.modes).sum()
        required_count = possible_count * (MIN_WEIGHTED_FRACTION if (values % 1).any() else 1)
        if is_small or not len(values) or len(values) < required_count or not np.ptp(values):
            return ""
        pair_count = len(_sort_unique(pairs.min(axis=1) * n + pairs.max(axis=1)))
        if pair_count < required_count:
            return ""
        return f"{'Every' if pair_count == possible_count else 'Nearly every'} pair of nodes has a weight"

    def _add_count_note(self, verb: str, count: int, noun: str, suffix: str = "") -> None:
        if count:
            self.notes.append(f"{verb} {count:,} {noun}{'s' * int(count > 1)}{suffix}.")


def join_mode_labels(first: Sequence[Hashable], second: Sequence[Hashable]) -> list[Hashable]:
    """Return the labels of both modes. If the modes share a label, all get the prefix `b1.` or `b2.`."""
    if set(map(str, first)).isdisjoint(map(str, second)):
        return [*first, *second]
    return [*(f"b1.{label}" for label in first), *(f"b2.{label}" for label in second)]


def resolve_ids(
    ids: Sequence[str], endpoints: Sequence[str], directed: ArrayLike, weights: ArrayLike
) -> ParsedGraph:
    """Return a graph from the ids of its nodes, and the two ids of each of its edges in turn."""
    index_of = {node_id: index for index, node_id in enumerate(ids)}
    if len(index_of) < len(ids):
        raise InputError(f"The node {Counter(ids).most_common(1)[0][0]!r} is declared twice. Keep one.")
    try:
        pairs = np.array([index_of[endpoint] for endpoint in endpoints], np.int64)
    except KeyError as error:
        raise InputError(f"An edge names the node {error}, which is not declared. Add that node.") from None
    return ParsedGraph(ids, pairs, directed, fill_weights(weights), declares_edges=True)


def fill_weights(weights: ArrayLike) -> NDArray[np.float64] | None:
    """Return the weights of declared edges with the usual default of 1 for NaN, or None if all are NaN."""
    weights = np.asarray(weights, float)
    return None if np.isnan(weights).all() else np.where(np.isnan(weights), 1.0, weights)


def _is_missing(value: Any, is_text: bool) -> bool:
    """NaN stays in a numeric attribute, where each term that reads it raises an error."""
    return value is None or (is_text and (value == "" or value != value))


def _sort_unique(codes: NDArray[np.int64]) -> NDArray[np.int64]:
    """As np.unique, whose hash table is many times slower than a sort on a million codes."""
    codes = np.sort(codes)
    return codes[np.diff(codes, prepend=-1) != 0]


def _is_in(codes: NDArray[np.int64], others: NDArray[np.int64]) -> NDArray[np.bool_]:
    others = np.sort(others)
    return others.take(np.searchsorted(others, codes), mode="clip") == codes

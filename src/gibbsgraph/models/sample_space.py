"""The set of graphs on which a model is a distribution."""

from __future__ import annotations

from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gibbsgraph.compiled.arrays import Int32s, Int32Table
from gibbsgraph.errors import InputError, validate_choice, validate_integer
from gibbsgraph.graphs.alignment import align_graph, align_values
from gibbsgraph.graphs.cover import DoubleCover, from_cover, to_cover
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.graphs.immutable import Immutable, freeze_array
from gibbsgraph.graphs.pair_set import PairSampler, PairSet, decode_pairs, encode_pairs
from gibbsgraph.graphs.realize import has_unique_realization, has_unique_two_mode_realization
from gibbsgraph.models.restrictions import PAIR_LISTS, NodeIndices, resolve_blocks, validate_pairs

_PAIR_RESTRICTIONS = "fixed", "forbidden", "free", "blocks"
_DIRECTED_BOUNDS = "max_out_degree", "max_in_degree"
RESTRICTIONS = _PAIR_RESTRICTIONS + _DIRECTED_BOUNDS
_CONSERVED_QUANTITIES = {"edges": lambda graph: len(graph.edges), "degrees": lambda graph: graph.degrees}


class SampleSpace(Immutable):
    """The graphs that meet a model's constraints. A pair of nodes is *free* if its state may change.

    The arguments are those of `Model`. `fixed_edges` are the edges that are not free. For directed
    graphs, `graph` and all nodes, pairs and degrees are those of the double cover.
    """

    graph: Graph
    node_count: int
    max_degree: Any
    conserve: str | None
    free_pairs: PairSet
    fixed_edges: Int32Table
    _restrictions: dict[str, Any]

    def __init__(
        self,
        graph: Graph,
        max_degree: ArrayLike | None = None,
        conserve: str | None = None,
        *,
        fixed: Any = None,
        forbidden: Any = None,
        free: Any = None,
        blocks: Any = None,
        max_out_degree: ArrayLike | None = None,
        max_in_degree: ArrayLike | None = None,
    ) -> None:
        if conserve is not None:
            validate_choice("conserved quantity", conserve, _CONSERVED_QUANTITIES)
        pair_lists = {"fixed": fixed, "forbidden": forbidden, "free": free}
        if isinstance(graph, DoubleCover):  # a job may give pairs of the cover, beside the model's own arcs
            pair_lists = {
                k: np.mod(v, graph.digraph.n).view(NodeIndices)
                for k, v in pair_lists.items()
                if v is not None
            }
        graph, cover = from_cover(graph), to_cover(graph)
        bounds = dict(zip(_DIRECTED_BOUNDS, (max_out_degree, max_in_degree), strict=True))
        bounds = {
            k: _validate_degree_bound(k, bound, graph) for k, bound in bounds.items() if bound is not None
        }
        if graph.directed and max_degree is not None:
            raise InputError("max_degree is for undirected graphs. Give max_out_degree and max_in_degree.")
        if bounds and not graph.directed:
            raise InputError(f"{min(bounds)} is for directed graphs. Give max_degree.")
        self._set_attributes(
            graph=cover,
            node_count=cover.n,
            max_degree=_validate_degree_bound("max_degree", max_degree, graph),
            conserve=conserve,
        )
        self._restrict_pairs(graph, pair_lists, blocks)
        self._restrictions.update(bounds)
        if conserve:
            self.check_graph(graph, "The model's graph")
            self._check_irreducibility()
        elif len(self.fixed_edges):
            self.check_graph(self.build_minimal_graph(), "The graph of the fixed edges")

    def _restrict_pairs(self, graph: Graph, pair_lists: dict[str, Any], blocks: Any) -> None:
        cover, n = self.graph, self.node_count
        restrictions: dict[str, Any] = {
            name: validate_pairs(name, pairs, graph)
            for name, pairs in pair_lists.items()
            if pairs is not None
        }
        pairs = {name: rows + np.array([0, n - graph.n]) for name, rows in restrictions.items()}
        node_class, has_block = np.zeros(n, np.int64), np.ones((1, 1), bool)
        if blocks is not None:
            restrictions["blocks"], node_class, is_listed = resolve_blocks(blocks, cover)
            has_block = ~is_listed if graph.directed else ~(is_listed | is_listed.T)
        if cover.bipartite is not None:
            node_class, has_block = 2 * node_class + cover.bipartite, np.kron(has_block, [[0, 1], [0, 0]])
            has_block |= has_block.T
        fixed, forbidden = (encode_pairs(pairs.get(name, ()), n) for name in ("fixed", "forbidden"))
        if len(conflicts := decode_pairs(np.intersect1d(fixed, forbidden), n)):
            raise InputError(f"The pair {self._format_pair(conflicts[0])} is both fixed and forbidden.")
        loops = np.arange(n - graph.n) * (n + 1) + graph.n  # the codes of (i, N + i) in a double cover
        excluded = decode_pairs(np.concatenate([fixed, forbidden, loops]), n)
        free_pairs = PairSet(node_class, has_block, pairs.get("free"), excluded)
        if restrictions:
            retained = encode_pairs(cover.edges[~free_pairs.contains(*cover.edges.T)], n)
            fixed = np.union1d(fixed, np.setdiff1d(retained, forbidden))
        self._set_attributes(
            free_pairs=free_pairs, fixed_edges=decode_pairs(fixed, n), _restrictions=restrictions
        )

    def _check_irreducibility(self) -> None:
        """Swaps and relocations of single edges do not connect these spaces."""
        if self.pair_restrictions and (self.conserve == "degrees" or self.is_bounded):
            bound = " and a degree bound" * (self.conserve == "edges")
            raise InputError(
                f"With conserve={self.conserve!r}{bound}, the moves cannot reach every graph that "
                f"{self.pair_restrictions[0]}= allows. Leave out one of these arguments."
            )

    @property
    def restrictions(self) -> MappingProxyType[str, Any]:
        """The validated values of the arguments in `RESTRICTIONS` that were given."""
        values: dict[str, Any] = {
            k: dict(v) if k == "blocks" else freeze_array(v) for k, v in self._restrictions.items()
        }
        return MappingProxyType({k: v.view(NodeIndices) if k in PAIR_LISTS else v for k, v in values.items()})

    @property
    def pair_restrictions(self) -> list[str]:
        """The names of the arguments that keep pairs from changing."""
        return [name for name in _PAIR_RESTRICTIONS if name in self._restrictions]

    @property
    def is_bounded(self) -> bool:
        """Whether a degree bound was given."""
        return self.max_degree is not None or any(name in self._restrictions for name in _DIRECTED_BOUNDS)

    @property
    def is_restricted(self) -> bool:
        """Whether some pair is not free, as in every two-mode or directed graph."""
        return (
            self.graph.kind != "undirected" or self.pair_count < self.node_count * (self.node_count - 1) // 2
        )

    @property
    def degree_bounds(self) -> Int32s:
        """A new array of each node's maximum degree. An unbounded node has N, which no degree reaches."""
        n = self.node_count
        if self.graph.kind == "directed":
            halves = [np.full(n // 2, self._restrictions.get(name, n)) for name in _DIRECTED_BOUNDS]
            return np.minimum(np.concatenate(halves), n).astype(np.int32)
        return np.full(n, n if self.max_degree is None else np.minimum(self.max_degree, n), np.int32)

    @property
    def pair_count(self) -> int:
        """The number of free pairs."""
        return self.free_pairs.count

    def is_free(self, i: ArrayLike, j: ArrayLike) -> NDArray[np.bool_]:
        """Return whether the pairs of node indices `i` and `j` are free. The arguments are broadcast."""
        return self.free_pairs.contains(i, j)

    def list_pairs(self) -> Int32Table:
        """Return the free pairs as rows (i, j) with i < j, in lexicographic order."""
        return self.free_pairs.list_pairs()

    def create_pair_sampler(self) -> PairSampler:
        """Return the free pairs in the form that compiled code tests and draws."""
        return PairSampler(self.free_pairs, self.graph.kind)

    def build_minimal_graph(self) -> Graph:
        """Return the graph in which no free pair is an edge. It need not have the conserved quantity."""
        return self.graph.with_edges(self.fixed_edges)

    def has_one_graph(self) -> bool:
        """Return True if the space provably holds one graph only."""
        bounds, degrees = self.degree_bounds, self.graph.degrees
        if self.is_restricted:
            free_edge_count = len(self.graph.edges) - len(self.fixed_edges)
            modes, is_directed = self.graph.bipartite, self.graph.kind == "directed"
            if self.conserve == "degrees" and modes is not None:
                return has_unique_two_mode_realization(degrees[~modes], degrees[modes], is_directed)
            if self.conserve:
                return free_edge_count in (0, self.pair_count)
            return (
                not self.pair_count or int(np.count_nonzero(bounds > self.build_minimal_graph().degrees)) < 2
            )
        connectable_count = int(np.count_nonzero(bounds))
        if not self.conserve:
            return connectable_count < 2
        is_empty_or_full = degrees.sum() in (0, np.minimum(bounds, max(connectable_count - 1, 0)).sum())
        return (self.conserve == "degrees" or is_empty_or_full) and has_unique_realization(degrees)

    @property
    def distinguishes_nodes(self) -> bool:
        """Whether an attribute or a constraint could treat two nodes differently."""
        has_attributes = bool(self.graph.attributes or self.graph.dyad_attributes)
        is_restricted = bool(self._restrictions) or self.graph.kind == "two-mode"
        return has_attributes or is_restricted or np.ndim(self.max_degree) > 0 or self.conserve == "degrees"

    def check_graph(self, graph: Any, role: str = "The graph") -> Graph:
        """Return `graph` as a `Graph`, if it is in the space.

        Args:
            graph: A graph of any supported type.
            role: The subject of the error message.

        Returns:
            The converted graph, with its nodes in the order of the model.

        Raises:
            InputError: If the graph has other nodes, or violates a constraint.
        """
        if not (isinstance(graph, Graph) and graph.labels is self.graph.labels):
            graph = from_cover(graph) if isinstance(graph, Graph) else graph
            graph = align_graph(
                graph, from_cover(self.graph), role, exchangeable=not self.distinguishes_nodes
            )
        graph = to_cover(graph)
        bounds = self.degree_bounds
        if len(violations := np.flatnonzero(graph.degrees > bounds)):
            node = violations[0]
            raise InputError(
                f"{role} breaks the degree bound: node {graph.labels[node]!r} has {graph.degrees[node]} "
                f"edges, and may have {bounds[node]}. Remove edges, or raise max_degree."
            )
        if self.conserve:
            get_quantity = _CONSERVED_QUANTITIES[self.conserve]
            if not np.array_equal(get_quantity(graph), get_quantity(self.graph)):
                raise InputError(f"{role} does not have the {self.conserve} that the model conserves.")
        if self.is_restricted:
            self._check_fixed_pairs(graph, role)
        return graph

    def _check_fixed_pairs(self, graph: Graph, role: str) -> None:
        n = self.node_count
        actual = encode_pairs(graph.edges[~self.is_free(*graph.edges.T)], n)
        expected = encode_pairs(self.fixed_edges, n)
        if len(absent := decode_pairs(np.setdiff1d(expected, actual), n)):
            raise InputError(f"{role} lacks the fixed edge {self._format_pair(absent[0])}. Add it.")
        if len(extra := decode_pairs(np.setdiff1d(actual, expected), n)):
            raise InputError(
                f"{role} has the edge {self._format_pair(extra[0])}, which the model forbids. Remove it."
            )

    def _format_pair(self, pair: Int32s) -> str:
        return repr(tuple(self.graph.labels[node] for node in pair))

    def format_constraints(self) -> list[str]:
        """Return one short phrase for each constraint."""
        phrases = [] if self.graph.kind == "undirected" else [self.graph.kind]
        for name, title in zip(_DIRECTED_BOUNDS, ("out", "in"), strict=True):
            if (bound := self._restrictions.get(name)) is not None:
                phrases.append(f"{title}-degree bounds" if np.ndim(bound) else f"{title}-degrees ≤ {bound}")
        if self.max_degree is not None:
            phrases.append("degree bounds" if np.ndim(self.max_degree) else f"degrees ≤ {self.max_degree}")
        if self.conserve:
            phrases.append(f"fixed {self.conserve}")
        if self.pair_restrictions:
            phrases.append(f"{self.pair_count:,} free pairs")
        return phrases

    def __repr__(self) -> str:
        phrases = [f"{from_cover(self.graph).n:,} nodes", *self.format_constraints()]
        return f"<SampleSpace: {', '.join(phrases)}>"


def _validate_degree_bound(name: str, max_degree: Any, graph: Graph) -> Any:
    max_degree = align_values(max_degree, graph.labels, name)
    if np.ndim(max_degree) == 0:
        return None if max_degree is None else validate_integer(name, max_degree)
    bounds = np.array(max_degree)
    if (
        bounds.shape != (graph.n,)
        or bounds.dtype.kind not in "iuf"
        or not ((bounds >= 0) & (bounds % 1 == 0)).all()
    ):
        raise InputError(f"{name} must be one whole number, or one for each of the {graph.n} nodes.")
    return np.minimum(bounds, graph.n).astype(np.int64)

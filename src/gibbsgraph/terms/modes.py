"""Terms of the nodes of one mode: `b1` and `b2` of a two-mode graph, and senders and receivers.

The double cover of a directed graph is a two-mode graph, so one class serves both kinds. Most are an
undirected term in which the nodes of the other mode belong to no species.
"""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from gibbsgraph.compiled.arrays import Int32s, Int64s
from gibbsgraph.compiled.jit import inline
from gibbsgraph.errors import InputError
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.terms.attributes import nodefactor, sociality
from gibbsgraph.terms.base.attribute_values import AttributeSpec
from gibbsgraph.terms.base.declarations import TermProperties
from gibbsgraph.terms.base.locality import End, Locality
from gibbsgraph.terms.base.profiles import CountHistogramTerm, GeometricallyWeightedTerm
from gibbsgraph.terms.base.quantity import prepared, validate_integers
from gibbsgraph.terms.base.species import SortKey, get_species
from gibbsgraph.terms.base.syntax import format_r_number
from gibbsgraph.terms.base.term import Term
from gibbsgraph.terms.covariates import nodecov
from gibbsgraph.terms.mixing import nodemix, select_cells
from gibbsgraph.terms.stars import compute_binomial

_TWO_MODE, _DIRECTED = ("two-mode",), ("directed",)


def _select_mode(graph: Graph, mode: int) -> Graph:
    """Return the nodes of one mode, with their labels and attributes."""
    nodes = np.flatnonzero(graph.bipartite == mode)
    attributes = {name: values[nodes] for name, values in graph.attributes.items()}
    return Graph(len(nodes), (), attributes, labels=[graph.labels[node] for node in nodes.tolist()])


def _scatter_values(values: np.ndarray, graph: Graph, mode: int, fill: int) -> np.ndarray:
    """Return `values` at the nodes of one mode, and `fill` at the others."""
    result = np.full(graph.n, fill, values.dtype)
    result[graph.bipartite == mode] = values
    return result


def _prepare_mode(term: Any, graph: Graph) -> None:
    term.is_counted = (graph.bipartite == term.mode).astype(np.int32)


def _declare_mode_properties(term: Any) -> TermProperties:
    return TermProperties(component_additive=True, node_data=[term.is_counted])


def _build_degree_locality(term: Any) -> Locality:
    """Return the locality of Σ `term.evaluate_count`(degree) over the counted nodes."""

    def far(*ends: End) -> Any:
        return sum(e.kind * (term.evaluate_count(e.degree + 1) - term.evaluate_count(e.degree)) for e in ends)

    return Locality(reach=0, far=far, kinds=term.is_counted)


def _get_zero_cost(_: Any, degree: float) -> float:
    return 0


class _ModeStars(Term, abstract=True):
    mode: ClassVar[int]
    arguments_in_names = ("k",)
    k: int | Sequence[int]
    sizes: Int64s = prepared()
    is_counted: Int32s = prepared()
    cost, locality, declare_properties = _get_zero_cost, _build_degree_locality, _declare_mode_properties

    def __post_init__(self) -> None:
        self.k = validate_integers(f"k of {type(self).__name__}", self.k, minimum=1)

    def prepare(self, graph: Graph) -> None:
        _prepare_mode(self, graph)
        self.sizes = np.array(self.k)

    def names(self) -> list[str]:
        return [f"{type(self).__name__}{k}" for k in self.sizes]

    def evaluate_count(self, count: int) -> Any:
        return np.array([float(math.comb(count, k)) for k in self.sizes])

    def change(self, g: Adjacency, i: int, j: int) -> None:
        for index, k in enumerate(self.sizes):
            self.add(index, compute_binomial(g.degree[i if self.is_counted[i] else j], k - 1))


class _ModeHistogram(CountHistogramTerm, abstract=True):
    mode: ClassVar[int]
    is_counted: Int32s = prepared()
    cost, locality, declare_properties = _get_zero_cost, _build_degree_locality, _declare_mode_properties

    def prepare(self, graph: Graph) -> None:
        super().prepare(graph)
        _prepare_mode(self, graph)

    def on_empty(self, graph: Graph) -> ArrayLike:
        return self.evaluate_count(0) * self.is_counted.sum()

    def change(self, g: Adjacency, i: int, j: int) -> float:
        return self.increment_count(g.degree[i if self.is_counted[i] else j], 1.0)


class _ModeWeights(GeometricallyWeightedTerm, abstract=True):
    mode: ClassVar[int]
    is_counted: Int32s = prepared()
    cost, locality, declare_properties = _get_zero_cost, _build_degree_locality, _declare_mode_properties

    def prepare(self, graph: Graph) -> None:
        super().prepare(graph)
        _prepare_mode(self, graph)

    def names(self) -> list[str]:
        return [f"{type(self).__name__.removesuffix('ree')}.fixed.{format_r_number(self.decay)}"]

    def change(self, g: Adjacency, i: int, j: int) -> float:
        return self.increment_count(g.degree[i if self.is_counted[i] else j], 1.0)


@inline
def _compute_partner_change(term: Any, g: Adjacency, i: int, j: int) -> float:
    node, partner = (i, j) if term.is_counted[i] else (j, i)
    change = 0.0
    for k in g.neighbours(partner):
        change += term.increment_count(g.shared_partners(node, k), 1.0)
    return change


def _build_partner_locality(term: Any) -> Locality:
    def far(*ends: End) -> Any:
        return sum((1 - e.kind) * e.degree for e in ends) * (term.evaluate_count(1) - term.evaluate_count(0))

    return Locality(reach=1, span=3, far=far, kinds=term.is_counted)


def _declare_partner_properties(term: Any) -> TermProperties:
    return TermProperties(node_data=[term.is_counted], prefers_square_move=True)


def _estimate_partner_cost(_: Any, degree: float) -> float:
    return degree + degree**2 / 8


class _ModePartnerHistogram(_ModeHistogram, abstract=True):
    cost, locality = _estimate_partner_cost, _build_partner_locality
    declare_properties = _declare_partner_properties

    def on_empty(self, graph: Graph) -> ArrayLike:
        return self.evaluate_count(0) * math.comb(self.is_counted.sum(), 2)

    def change(self, g: Adjacency, i: int, j: int) -> float:
        return _compute_partner_change(self, g, i, j)


class _ModePartnerWeights(_ModeWeights, abstract=True):
    cost, locality = _estimate_partner_cost, _build_partner_locality
    declare_properties = _declare_partner_properties

    def change(self, g: Adjacency, i: int, j: int) -> float:
        return _compute_partner_change(self, g, i, j)


class _ModeConcurrent(Term, abstract=True):
    mode: ClassVar[int]
    is_counted: Int32s = prepared()
    cost, locality, declare_properties = _get_zero_cost, _build_degree_locality, _declare_mode_properties
    prepare = _prepare_mode

    def evaluate_count(self, count: int) -> float:
        return float(count >= 2)

    def change(self, g: Adjacency, i: int, j: int) -> float:
        return g.degree[i if self.is_counted[i] else j] == 1


class _ModeFactor(nodefactor, abstract=True):
    mode: ClassVar[int]

    def list_known_levels(self, graphs: Sequence[Graph], key: SortKey) -> Any:
        return super().list_known_levels(_list_level_sources(graphs, self.mode), key)

    def prepare(self, graph: Graph) -> None:
        super().prepare(_select_mode(graph, self.mode))
        self.species = _scatter_values(self.species, graph, self.mode, -1)

    def names(self) -> list[str]:
        return [name.replace("nodefactor", type(self).__name__, 1) for name in super().names()]


def _list_level_sources(graphs: Sequence[Graph], mode: int) -> list[Graph]:
    return [_select_mode(graph, mode) if graph.kind == "two-mode" else graph for graph in graphs]


class _ModeSociality(sociality, abstract=True):
    mode: ClassVar[int]

    @classmethod
    def from_formula(cls, *, nodes: Any = -1) -> Term:  # type: ignore[override]
        return cls(nodes)

    def prepare(self, graph: Graph) -> None:
        super().prepare(_select_mode(graph, self.mode))
        self.species = _scatter_values(self.species, graph, self.mode, -1)
        if graph.kind == "two-mode":
            self._selected = np.flatnonzero(graph.bipartite == self.mode)[self._selected].tolist()

    def names(self) -> list[str]:
        return [f"{type(self).__name__}{node + 1}" for node in self._selected]


class _ModeCovariate(nodecov, abstract=True):
    mode: ClassVar[int]

    def prepare(self, graph: Graph) -> None:
        super().prepare(_select_mode(graph, self.mode))
        self.x = _scatter_values(self.x, graph, self.mode, 0)


class _ModeMatch(Term, abstract=True):
    mode: ClassVar[int]
    attr: AttributeSpec
    species: Int32s = prepared()

    def prepare(self, graph: Graph) -> None:
        codes, _, self._name = get_species(_select_mode(graph, self.mode), self.attr)
        self.species = _scatter_values(codes, graph, self.mode, -1)

    def names(self) -> list[str]:
        return [f"{type(self).__name__}.{self._name}"]

    def change(self, g: Adjacency, i: int, j: int) -> float:
        node, partner = (i, j) if self.species[i] >= 0 else (j, i)
        count = 0
        for k in g.neighbours(partner):
            count += self.species[k] == self.species[node]
        return count

    def locality(self) -> Locality:
        return Locality(reach=0)

    def cost(self, degree: float) -> float:
        return degree


class _ordered_nodemix(nodemix):
    """For each species of the first mode and each of the second, the number of edges between them."""

    graph_kinds, variant_of = _TWO_MODE + _DIRECTED, "nodemix"

    def prepare(self, graph: Graph) -> None:
        if graph.kind == "two-mode" and self.levels is not None:
            raise InputError("On a two-mode graph, nodemix does not take levels. Select pairs with levels2.")
        (first, rows, self._name), (second, columns, _) = (
            get_species(_select_mode(graph, mode), self.attr, self.levels, self.known_levels)
            for mode in (0, 1)
        )
        table, cells = select_cells(rows, columns, self.levels2, self._name)
        self.labels = [f"{a}.{b}" for a, b in cells]
        self.species = _scatter_values(first, graph, 0, -1)
        self.species[graph.bipartite] = np.where(second < 0, -1, second + len(rows))
        self.value_index = np.block(
            [[np.full((len(rows),) * 2, -1), table], [table.T, np.full((len(columns),) * 2, -1)]]
        )


class b1star(_ModeStars):
    """Σ C(number of edges, k) over the nodes of the first mode, for one k or several."""

    graph_kinds, mode = _TWO_MODE, 0


class b2star(_ModeStars):
    """Σ C(number of edges, k) over the nodes of the second mode, for one k or several."""

    graph_kinds, mode = _TWO_MODE, 1


class ostar(_ModeStars):
    """Σ C(number of outgoing arcs, k) over the nodes, for one k or several."""

    graph_kinds, mode = _DIRECTED, 0


class istar(_ModeStars):
    """Σ C(number of incoming arcs, k) over the nodes, for one k or several."""

    graph_kinds, mode = _DIRECTED, 1


class b1degree(_ModeHistogram):
    """The number of nodes of the first mode with exactly k edges, for one k or several."""

    graph_kinds, mode = _TWO_MODE, 0


class b2degree(_ModeHistogram):
    """The number of nodes of the second mode with exactly k edges, for one k or several."""

    graph_kinds, mode = _TWO_MODE, 1


class odegree(_ModeHistogram):
    """The number of nodes with exactly k outgoing arcs, for one k or several."""

    graph_kinds, mode = _DIRECTED, 0


class idegree(_ModeHistogram):
    """The number of nodes with exactly k incoming arcs, for one k or several."""

    graph_kinds, mode = _DIRECTED, 1


class gwb1degree(_ModeWeights):
    """e^decay · Σ_k [1 − (1 − e^−decay)^k] · b1degree(k)."""

    graph_kinds, mode = _TWO_MODE, 0


class gwb2degree(_ModeWeights):
    """e^decay · Σ_k [1 − (1 − e^−decay)^k] · b2degree(k)."""

    graph_kinds, mode = _TWO_MODE, 1


class gwodegree(_ModeWeights):
    """e^decay · Σ_k [1 − (1 − e^−decay)^k] · odegree(k)."""

    graph_kinds, mode = _DIRECTED, 0


class gwidegree(_ModeWeights):
    """e^decay · Σ_k [1 − (1 − e^−decay)^k] · idegree(k)."""

    graph_kinds, mode = _DIRECTED, 1


class b1factor(_ModeFactor):
    """For each species, the number of edges of its nodes of the first mode, as in `nodefactor`."""

    graph_kinds, mode = _TWO_MODE, 0


class b2factor(_ModeFactor):
    """For each species, the number of edges of its nodes of the second mode, as in `nodefactor`."""

    graph_kinds, mode = _TWO_MODE, 1


class nodeofactor(_ModeFactor):
    """For each species, the number of outgoing arcs of its nodes, as in `nodefactor`."""

    graph_kinds, mode = _DIRECTED, 0


class nodeifactor(_ModeFactor):
    """For each species, the number of incoming arcs of its nodes, as in `nodefactor`."""

    graph_kinds, mode = _DIRECTED, 1


class b1cov(_ModeCovariate):
    """Σ x · (number of edges) over the nodes of the first mode, for the numeric attribute x."""

    graph_kinds, mode = _TWO_MODE, 0


class b2cov(_ModeCovariate):
    """Σ x · (number of edges) over the nodes of the second mode, for the numeric attribute x."""

    graph_kinds, mode = _TWO_MODE, 1


class nodeocov(_ModeCovariate):
    """Σ x · (number of outgoing arcs) over the nodes, for the numeric attribute x."""

    graph_kinds, mode = _DIRECTED, 0


class nodeicov(_ModeCovariate):
    """Σ x · (number of incoming arcs) over the nodes, for the numeric attribute x."""

    graph_kinds, mode = _DIRECTED, 1


class b1sociality(_ModeSociality):
    """The number of edges of each of the selected nodes of the first mode, as in `sociality`."""

    graph_kinds, mode = _TWO_MODE, 0


class b2sociality(_ModeSociality):
    """The number of edges of each of the selected nodes of the second mode, as in `sociality`."""

    graph_kinds, mode = _TWO_MODE, 1


class sender(_ModeSociality):
    """The number of outgoing arcs of each of the selected nodes, as in `sociality`."""

    graph_kinds, mode = _DIRECTED, 0


class receiver(_ModeSociality):
    """The number of incoming arcs of each of the selected nodes, as in `sociality`."""

    graph_kinds, mode = _DIRECTED, 1


class b1concurrent(_ModeConcurrent):
    """The number of nodes of the first mode with two or more edges."""

    graph_kinds, mode = _TWO_MODE, 0


class b2concurrent(_ModeConcurrent):
    """The number of nodes of the second mode with two or more edges."""

    graph_kinds, mode = _TWO_MODE, 1


class b1dsp(_ModePartnerHistogram):
    """The number of pairs of nodes of the first mode with exactly k shared partners."""

    graph_kinds, mode = _TWO_MODE, 0


class b2dsp(_ModePartnerHistogram):
    """The number of pairs of nodes of the second mode with exactly k shared partners."""

    graph_kinds, mode = _TWO_MODE, 1


class gwb1dsp(_ModePartnerWeights):
    """e^decay · Σ_k [1 − (1 − e^−decay)^k] · b1dsp(k)."""

    graph_kinds, mode = _TWO_MODE, 0


class gwb2dsp(_ModePartnerWeights):
    """e^decay · Σ_k [1 − (1 − e^−decay)^k] · b2dsp(k)."""

    graph_kinds, mode = _TWO_MODE, 1


class b1nodematch(_ModeMatch):
    """The number of two-paths whose ends are nodes of the first mode and have the same species."""

    graph_kinds, mode = _TWO_MODE, 0


class b2nodematch(_ModeMatch):
    """The number of two-paths whose ends are nodes of the second mode and have the same species."""

    graph_kinds, mode = _TWO_MODE, 1

"""Shared partners in directed graphs.

`type` says which nodes k are the shared partners of the ordered pair (i, j):

- "OTP": i → k → j
- "ITP": j → k → i
- "RTP": i ↔ k ↔ j
- "OSP": i → k and j → k
- "ISP": k → i and k → j
"""

from typing import Any, ClassVar

from numpy.typing import ArrayLike

from gibbsgraph.compiled.jit import inline, kernel
from gibbsgraph.errors import validate_choice
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.cover import count_two_paths, get_arc, get_receiver, has_arc
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.terms.base.declarations import TermProperties
from gibbsgraph.terms.base.profiles import CountHistogramTerm, CurvedTermError, GeometricallyWeightedTerm
from gibbsgraph.terms.base.quantity import prepared
from gibbsgraph.terms.base.syntax import format_r_number
from gibbsgraph.terms.base.term import Term

_TYPES = "OTP", "ITP", "RTP", "OSP", "ISP"
_OTP, _ITP, _RTP, _OSP, _ISP = range(len(_TYPES))
_SCOPES = {"esp": (True, False), "dsp": (True, True), "nsp": (False, True)}  # (arcs, other pairs) counted


@inline
def _is_mutual(g: Adjacency, i: int, j: int) -> bool:
    return has_arc(g, i, j) and has_arc(g, j, i)


@kernel
def _count_partners(g: Adjacency, type_index: int, i: int, j: int) -> int:
    if type_index == _OTP:
        return count_two_paths(g, i, j)
    if type_index == _ITP:
        return count_two_paths(g, j, i)
    if type_index == _OSP:
        return g.shared_partners(i, j)
    if type_index == _ISP:
        return g.shared_partners(get_receiver(g, i), get_receiver(g, j))
    count = 0
    for k in g.neighbours(get_receiver(g, i)):
        count += has_arc(g, i, k) and _is_mutual(g, j, k)
    return count


@inline
def _increment_pair(term: Any, g: Adjacency, i: int, j: int) -> float:
    """Record one more partner of (i, j): of (j, i) for ITP, and of both for the symmetric types."""
    times = 0
    if term.type_index != _ITP:
        times += term.counts_arcs if has_arc(g, i, j) else term.counts_other_pairs
    if term.type_index != _OTP:
        times += term.counts_arcs if has_arc(g, j, i) else term.counts_other_pairs
    if not times:
        return 0.0
    type_index = _OTP if term.type_index == _ITP else term.type_index
    return term.increment_count(_count_partners(g, type_index, i, j), float(times))


@inline
def _compute_change(term: Any, g: Adjacency, i: int, j: int) -> float:
    tail, head = get_arc(g, i, j)
    n, type_index, change = g.n >> 1, term.type_index, 0.0
    if term.counts_arcs != term.counts_other_pairs:
        change += term.add_count(_count_partners(g, type_index, tail, head), 2.0 * term.counts_arcs - 1.0)
    if type_index == _RTP and not has_arc(g, head, tail):
        return change
    if type_index != _ISP:  # head becomes a partner of tail and k
        for neighbour in g.neighbours(n + head if type_index == _OSP else head):
            k = neighbour - n * (neighbour >= n)
            if k != tail and (type_index != _RTP or has_arc(g, k, head)):
                change += _increment_pair(term, g, tail, k)
    if type_index != _OSP:  # tail becomes a partner of k and head
        for neighbour in g.neighbours(tail if type_index == _ISP else n + tail):
            k = neighbour - n * (neighbour >= n)
            if k != head and (type_index != _RTP or has_arc(g, tail, k)):
                change += _increment_pair(term, g, k, head)
    return change


def _prepare_scope(term: Any) -> None:
    term.type_index = _TYPES.index(validate_choice("type of shared partner", term.type, _TYPES))
    term.counts_arcs, term.counts_other_pairs = _SCOPES[term.scope]


def _estimate_cost(term: Any, degree: float) -> float:
    return degree + degree**2 / (1 if term.counts_other_pairs else 4)


def _declare_no_properties(_: Any) -> TermProperties:
    return TermProperties()


class _PartnerHistogram(CountHistogramTerm, abstract=True):
    graph_kinds = ("directed",)
    scope: ClassVar[str]
    type: str = "OTP"
    type_index: int = prepared()
    counts_arcs: bool = prepared()
    counts_other_pairs: bool = prepared()
    cost, declare_properties = _estimate_cost, _declare_no_properties

    def prepare(self, graph: Graph) -> None:
        super().prepare(graph)
        _prepare_scope(self)

    def names(self) -> list[str]:
        return [f"{self.scope}.{self.type}{k}" for k in self.k]  # type: ignore[union-attr]

    def on_empty(self, graph: Graph) -> ArrayLike:
        return self.evaluate_count(0) * self.counts_other_pairs * (graph.n // 2) * (graph.n // 2 - 1)

    def change(self, g: Adjacency, i: int, j: int) -> float:
        return _compute_change(self, g, i, j)


class _WeightedPartners(GeometricallyWeightedTerm, abstract=True):
    graph_kinds = ("directed",)
    scope: ClassVar[str]
    type: str = "OTP"
    type_index: int = prepared()
    counts_arcs: bool = prepared()
    counts_other_pairs: bool = prepared()
    cost, declare_properties = _estimate_cost, _declare_no_properties

    @classmethod
    def from_formula(
        cls, decay: Any = None, fixed: Any = False, cutoff: Any = None, type: Any = "OTP"
    ) -> Term:
        try:
            return cls(super().from_formula(decay, fixed).decay, type)
        except CurvedTermError as error:
            error.term = cls(error.term.decay, type)
            raise

    def prepare(self, graph: Graph) -> None:
        super().prepare(graph)
        _prepare_scope(self)

    def names(self) -> list[str]:
        return [f"gw{self.scope}.{self.type}.fixed.{format_r_number(self.decay)}"]

    def change(self, g: Adjacency, i: int, j: int) -> float:
        return _compute_change(self, g, i, j)


class desp(_PartnerHistogram):
    """The number of arcs with exactly k shared partners of one `type`, for one k or several."""

    scope, variant_of = "esp", "esp"


class ddsp(_PartnerHistogram):
    """The number of ordered pairs with exactly k shared partners of one `type`."""

    scope, variant_of = "dsp", "dsp"


class dnsp(_PartnerHistogram):
    """The number of ordered pairs that are not arcs and have exactly k shared partners of one `type`."""

    scope, variant_of = "nsp", "nsp"


class dgwesp(_WeightedPartners):
    """e^decay · Σ_k [1 − (1 − e^−decay)^k] · desp(k, type)."""

    scope, variant_of = "esp", "gwesp"


class dgwdsp(_WeightedPartners):
    """e^decay · Σ_k [1 − (1 − e^−decay)^k] · ddsp(k, type)."""

    scope, variant_of = "dsp", "gwdsp"


class dgwnsp(_WeightedPartners):
    """e^decay · Σ_k [1 − (1 − e^−decay)^k] · dnsp(k, type)."""

    scope, variant_of = "nsp", "gwnsp"


class _directed_transitiveties(_WeightedPartners):
    """The number of arcs i → j with a path i → k → j."""

    scope, variant_of = "esp", "transitiveties"
    decay: float = 0.0

    def names(self) -> list[str]:
        return ["transitiveties"]


class _directed_cyclicalties(_directed_transitiveties):
    """The number of arcs i → j with a path j → k → i."""

    variant_of = "cyclicalties"
    type: str = "ITP"

    def names(self) -> list[str]:
        return ["cyclicalties"]

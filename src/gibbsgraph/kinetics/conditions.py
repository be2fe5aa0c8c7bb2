"""Conditions on a graph that end a trajectory, such as "largest_component >= 50"."""

import math
import re
from typing import Any

import numpy as np

from gibbsgraph.compiled.arrays import FloatTable, Int32Table, Int64s
from gibbsgraph.compiled.jit import inline, kernel
from gibbsgraph.compiled.structs import Struct, virtual
from gibbsgraph.errors import InputError, validate_choice, validate_finite
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.connectivity import Connectivity
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.observables.base.observer import Observer
from gibbsgraph.parallel import CancellationToken
from gibbsgraph.terms.base.term import Term
from gibbsgraph.terms.base.tracker import StatisticTracker
from gibbsgraph.terms.clustering import transitivity
from gibbsgraph.terms.stars import edges

_RANGES = {
    ">=": lambda value: (value, math.inf),
    "<=": lambda value: (-math.inf, value),
    "==": lambda value: (value, value),
    ">": lambda value: (math.nextafter(value, math.inf), math.inf),
    "<": lambda value: (-math.inf, math.nextafter(value, -math.inf)),
}
_EQUIVALENT_TERMS = {"edges": edges(), "transitivity": transitivity()}  # of observables, and faster to track
_COMPARISON = re.compile(r"([^<>]*)(>=|<=|==|>|<)([^<>=]*)")


class Condition(Struct):
    """Met when `get_value` is from `low` to `high`. The base class is never met."""

    low: float
    high: float

    @virtual
    def record_toggle(self, g: Adjacency, i: int, j: int, sign: float) -> None:
        """Record an edge that is about to be added (`sign` +1) or was just removed (−1)."""

    @virtual
    def get_value(self, g: Adjacency) -> float:
        return math.nan

    @inline
    def is_met(self, g: Adjacency) -> bool:
        return self.low <= self.get_value(g) <= self.high


class _TermCondition(Condition):
    """A condition on a term, which is tracked with one change statistic per event."""

    tracker: StatisticTracker

    def __init__(self, term: Term, graph: Graph, start: np.ndarray) -> None:
        self.tracker, g = StatisticTracker([term], graph), Adjacency(graph.n)
        g.load(start)
        self.tracker.recount(g, Adjacency(graph.n))

    def record_toggle(self, g: Adjacency, i: int, j: int, sign: float) -> None:
        self.tracker.record_toggle(g, i, j, sign)
        self.tracker.update_derived()
        self.tracker.end_transaction(True)

    def get_value(self, g: Adjacency) -> float:
        return self.tracker.terms[0].current[0]


class _LargestComponentCondition(Condition):
    """A condition on the size of the largest component, which is tracked on a copy of the graph."""

    connectivity: Connectivity
    component_counts: Int64s  # by size
    largest: int
    pair: Int32Table
    sizes: Int32Table
    cancellation: CancellationToken  # never requested

    def __init__(self, n: int, start: np.ndarray) -> None:
        self.connectivity, self.cancellation = Connectivity(n), CancellationToken()
        self.component_counts, self.largest = np.zeros(n + 1, np.int64), 1
        self.component_counts[1] = n
        self.pair, self.sizes = np.zeros((2, 1, 2), np.int32)
        self._add_edges(np.array(start, np.int32))

    @kernel
    def _add_edges(self, edges: Int32Table) -> None:
        for edge in range(len(edges)):
            self._toggle_pair(edges[edge, 0], edges[edge, 1], 1)

    @kernel
    def _toggle_pair(self, i: int, j: int, sign: int) -> None:
        self.pair[0, 0], self.pair[0, 1] = i, j
        self.connectivity.toggle_all(self.pair, self.sizes, self.cancellation)
        a, b = self.sizes[0, 0], self.sizes[0, 1]
        if b:
            self.component_counts[a] -= sign
            self.component_counts[b] -= sign
            self.component_counts[a + b] += sign
            self.largest = max(self.largest, a + b)
            while not self.component_counts[self.largest]:
                self.largest -= 1

    def record_toggle(self, g: Adjacency, i: int, j: int, sign: float) -> None:
        self._toggle_pair(i, j, int(sign))

    def get_value(self, g: Adjacency) -> float:
        return self.largest


class _ObservableCondition(Condition):
    """A condition on an observable, which is measured on the whole graph after each event."""

    observer: Observer
    row: FloatTable
    column: int

    def __init__(self, observer: Observer, column: int) -> None:
        self.observer, self.row, self.column = observer, observer.allocate_table(1), column

    def get_value(self, g: Adjacency) -> float:
        self.observer.record(g, self.row, 0)
        return self.row[0, self.column]


def build_condition(until: Any, graph: Graph, start: np.ndarray, name: str = "until") -> Condition:
    """Build the condition `until`, for a trajectory on the nodes of `graph` from the edges `start`.

    `name` is the argument that an error message names.
    """
    if until is None:
        return Condition()
    observe, comparison, value = parse_condition(until)
    is_undirected = graph.kind != "directed"  # the shortcuts do not know of a double cover
    has_term = is_undirected and isinstance(observe, str)
    observer = Observer(_EQUIVALENT_TERMS.get(observe, observe) if has_term else observe, graph)
    column, source = observer.variables[observer.asked[0]] if len(observer.asked) == 1 else (None, None)
    if not isinstance(column, int):
        raise InputError(f"{name} must give one number, but {observe!r} has none or several.")
    condition: Condition
    if isinstance(source, Term):
        condition = _TermCondition(source, graph, start)
    elif is_undirected and observe == "largest_component":
        condition = _LargestComponentCondition(graph.n, start)
    else:
        condition = _ObservableCondition(observer, column)
    condition.low, condition.high = _RANGES[validate_choice("comparison", comparison, _RANGES)](value)
    return condition


def parse_condition(until: Any) -> tuple[Any, str, float]:
    if isinstance(until, tuple | list) and len(until) == 3:
        return until[0], until[1], validate_finite("The value of a condition", until[2])
    if isinstance(until, str) and (match := _COMPARISON.fullmatch(until)):
        try:
            return parse_condition((match[1].strip(), match[2], float(match[3])))
        except ValueError:
            pass
    raise InputError(
        f"until must look like 'largest_component >= 50' or (terms.triangles(), '>', 10), not {until!r}."
    )

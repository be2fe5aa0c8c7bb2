"""Products of dyad-independent terms: ergm's `a:b`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gibbsgraph import limits
from gibbsgraph.errors import InputError
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.terms.base.declarations import TermProperties
from gibbsgraph.terms.base.locality import Between, End, Locality
from gibbsgraph.terms.base.properties import combine_node_data, contains_user_code, get_bound_properties
from gibbsgraph.terms.base.quantity import ALL_GRAPH_KINDS, prepared
from gibbsgraph.terms.base.term import Term
from gibbsgraph.terms.base.tracker import StatisticTracker


class interaction(Term):
    """For each value a of `first` and b of `second`, Σ over edges of (change in a) · (change in b).

    The values of `first` vary fastest, as in ergm.

    Args:
        first: A dyad-independent term, or a list of them.
        second: Another such term or list.
    """

    graph_kinds = ALL_GRAPH_KINDS
    first: Any
    second: Any
    first_tracker: StatisticTracker = prepared()
    second_tracker: StatisticTracker = prepared()
    first_count: int = prepared()

    def __post_init__(self) -> None:
        self.first, self.second = (
            list(side) if isinstance(side, list | tuple) else [side] for side in (self.first, self.second)
        )
        if not (self.first and self.second and all(isinstance(t, Term) for t in self.first + self.second)):
            raise InputError(
                f"interaction takes two terms or lists of terms, not {self.first}, {self.second}."
            )

    def prepare(self, graph: Graph) -> None:
        self.first_tracker = StatisticTracker(self.first, graph)
        self.second_tracker = StatisticTracker(self.second, graph)
        self._factors = self.first_tracker.terms + self.second_tracker.terms
        for term in self._factors:
            if not get_bound_properties(term).dyad_independent:
                raise InputError(
                    f"An interaction needs terms that declare dyad_independent, and {term} does not. To "
                    "count it on some edges only, use F() or terms.filtered."
                )
        self.first_count = len(self.first_tracker.values())
        limits.TERM_VALUES.check(self.first_count * len(self.second_tracker.values()))

    def names(self) -> list[str]:
        first, second = (
            [name for term in tracker.terms for name in term.get_value_names()]
            for tracker in (self.first_tracker, self.second_tracker)
        )
        return [f"{a}:{b}" for b in second for a in first]

    def change(self, g: Adjacency, i: int, j: int) -> None:
        self.first_tracker.record_toggle(g, i, j, 1.0)
        self.second_tracker.record_toggle(g, i, j, 1.0)
        second_offset = 0
        for second in self.second_tracker.terms:
            for b in second.get_changed_indices():
                offset = (second_offset + b) * self.first_count
                for first in self.first_tracker.terms:
                    for a in first.get_changed_indices():
                        self.add(offset + a, first.proposed[a] * second.proposed[b])
                    offset += len(first.current)
            second_offset += len(second.current)
        self.first_tracker.end_transaction(False)
        self.second_tracker.end_transaction(False)

    def locality(self) -> Locality:
        first, second = (_compute_ranges(t.terms) for t in (self.first_tracker, self.second_tracker))
        if not (np.isfinite(first).all() and np.isfinite(second).all()):
            return Locality(reach=0)
        products = np.array([np.outer(b, a).ravel() for a in first for b in second])
        return Locality(reach=0, far=Between(products.min(axis=0), products.max(axis=0)))

    def cost(self, degree: float) -> float:
        return 4

    def declare_properties(self) -> TermProperties:
        return TermProperties(
            dyad_independent=True,
            component_additive=all(get_bound_properties(term).component_additive for term in self._factors),
            node_data=combine_node_data(self._factors),
        )


def _compute_ranges(terms: Sequence[Term]) -> np.ndarray:
    """Return the minimum and maximum change of each value of bound dyad-independent terms, as two rows."""
    ranges = []
    for term in terms:
        locality = None if contains_user_code(term) else term.locality()
        if locality is None or locality.far is None:
            ranges.append(np.outer([-np.inf, np.inf], np.ones(term.count())))
            continue
        ends = [End(0, kind, 0) for kind in np.unique([0] if locality.kinds is None else locality.kinds)]
        far = np.array([locality.get_far_range(a, b, term.count()) for a in ends for b in ends])
        ranges.append(np.array([far[:, 0].min(axis=0), far[:, 1].max(axis=0)]))
    return np.hstack(ranges)

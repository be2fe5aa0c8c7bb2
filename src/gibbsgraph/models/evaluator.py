"""A model's log weight, q(g) = −H(g)/kT + ln h(g), tracked by compiled code."""

import math
from typing import Any

import numpy as np

from gibbsgraph.compiled.jit import inline, kernel
from gibbsgraph.compiled.structs import Struct, interpreted
from gibbsgraph.errors import InputError
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.models.model import Model
from gibbsgraph.terms.base.properties import contains_user_code
from gibbsgraph.terms.base.term import Derived, Term, nan_to_zero
from gibbsgraph.terms.base.tracker import StatisticTracker
from gibbsgraph.terms.stars import edges


class LogWeightEvaluator(Struct):
    """Computes the change in q as edges are added and removed. Every engine evaluates graphs through it.

    A transaction is any number of calls of `record_toggle`, then `compute_nonlinear_delta`, then
    `end_transaction`. The change in q is the sum of what the first two return. If the model `is_linear`,
    `record_toggle` alone suffices and keeps no state.
    """

    per_edge: float
    linear: list[Term]
    is_linear: bool
    tracker: StatisticTracker  # the derived terms

    def __init__(self, model: Model) -> None:
        theta = {term: values.copy() for term, values in model.theta.items() if values.any()}
        self.per_edge = float(np.sum(theta.pop(edges(), 0.0)))
        linear = [term for term in theta if not isinstance(term, Derived)]
        derived = [term for term in theta if isinstance(term, Derived)]
        self.linear = [term.bind(model.graph) for term in linear]
        self.tracker = StatisticTracker(derived, model.graph)
        self.is_linear = not derived
        for term, bound_term in zip(linear + derived, self.linear + self.tracker.terms, strict=True):
            bound_term.theta = theta[term]

    def reset(self, g: Adjacency) -> float:
        """Start to track `g`, and return its q."""
        total: Any = sum(term.theta @ term.start for term in self.linear)
        total += self.compute_linear_total(g, Adjacency(g.n))
        if not self.is_linear:
            self.tracker.recount(g, Adjacency(g.n))
            total += sum(term.theta @ np.nan_to_num(term.current) for term in self.tracker.terms)
        return float(total)

    def cost(self, degree: float) -> float:
        """Estimate how many nodes one `record_toggle` visits among nodes of this `degree`."""
        return sum(term.cost(degree) for term in self.linear + self.tracker.terms)

    @kernel
    def compute_linear_total(self, g: Adjacency, scratch: Adjacency) -> float:
        """Return the linear terms' change in q from the empty graph to `g`, which is rebuilt in `scratch`."""
        total = 0.0
        scratch.clear()
        for edge in range(g.edge_count):
            i, j = g.half_edge_node[2 * edge], g.half_edge_node[2 * edge + 1]
            total += self.compute_linear_delta(scratch, i, j)
            scratch.add(i, j)
        return total

    @inline
    def compute_linear_delta(self, g: Adjacency, i: int, j: int) -> float:
        """Return the linear terms' change in q on adding the edge (i, j), which `g` must not have."""
        total = self.per_edge
        for index in range(len(self.linear)):
            term = self.linear[index]
            term.delta_log_weight = 0.0
            returned: float = term.change(g, i, j)  # type: ignore[assignment]
            total += returned * term.theta[0] + term.delta_log_weight
        if not math.isfinite(total):  # one test for all terms, as a test for each costs 0.7 ns a term
            self._raise_non_finite_change()
        return total

    @interpreted
    def _raise_non_finite_change(self) -> None:
        suspects = list(filter(contains_user_code, self.linear)) or self.linear
        if len(suspects) == 1:
            suspects[0].raise_non_finite_change()
        raise InputError(f"The change of one of {suspects} is not finite. Test each with check_term.")

    @inline
    def record_toggle(self, g: Adjacency, i: int, j: int, sign: float) -> float:
        """Return the linear change in q for an edge about to be added (`sign` +1) or just removed (−1)."""
        if not self.is_linear:
            self.tracker.record_toggle(g, i, j, sign)
        return sign * self.compute_linear_delta(g, i, j)

    @inline
    def compute_nonlinear_delta(self) -> float:
        """Return the derived terms' change in q over all the toggles of this transaction."""
        return 0.0 if self.is_linear else self._compute_derived_delta()

    @inline
    def end_transaction(self, keep: bool) -> None:
        """Commit the transaction if `keep` is true, and otherwise roll it back."""
        if not self.is_linear:
            self.tracker.end_transaction(keep)

    @kernel
    def _compute_derived_delta(self) -> float:
        self.tracker.update_derived()
        total = 0.0
        for term in self.tracker.terms:
            for k in term.get_changed_indices():
                total += term.theta[k] * (nan_to_zero(term.proposed[k]) - nan_to_zero(term.current[k]))
        return total

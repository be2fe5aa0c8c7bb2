"""Keeping the values of terms up to date as a graph changes."""

from collections.abc import Sequence

import numpy as np

from gibbsgraph.compiled.arrays import Floats
from gibbsgraph.compiled.jit import kernel
from gibbsgraph.compiled.structs import Struct
from gibbsgraph.errors import InputError
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.graph import Graph, as_graph
from gibbsgraph.parallel import CancellationToken
from gibbsgraph.terms.base.quantity import prepared
from gibbsgraph.terms.base.term import Derived, Term


class CancellableTerm(Term, abstract=True):
    """A term for which one call of `change` can take seconds, so it polls for cancellation itself."""

    is_cancellable: bool = prepared()
    cancellation: CancellationToken = prepared()  # set only if `is_cancellable`

    def set_cancellation(self, token: CancellationToken) -> None:
        """Let `change` return early, with a meaningless value, once `token` is requested."""
        self.cancellation, self.is_cancellable = token, True


class StatisticTracker(Struct):
    """The values of some terms on one graph.

    A transaction is `record_toggle` for each pair, then `update_derived`, then `end_transaction`.
    """

    terms: list[Term]  # in the requested order
    plain: list[Term]
    derived: list[Derived]  # each after its dependencies
    tracked_terms: list[Term]  # plain and derived
    is_cancellable: bool
    cancellation: CancellationToken  # set only if `is_cancellable`

    def __init__(self, terms: Sequence[Term], graph: Graph) -> None:
        graph = as_graph(graph)  # refuses a directed graph whose job has not moved to its double cover
        bound: dict[Term, Term] = {}

        def bind_once(term: Term) -> Term:
            if term not in bound:
                copy = term.bind(graph)
                copy.sign = 1.0
                if isinstance(copy, Derived):
                    dependencies = copy.get_dependencies()
                    if not (
                        isinstance(dependencies, list) and all(isinstance(d, Term) for d in dependencies)
                    ):
                        raise InputError(f"get_dependencies() of {term} must return a list of terms.")
                    copy.dependencies = list(map(bind_once, dependencies))
                bound[term] = copy
            return bound[term]

        self.terms = [bind_once(term) for term in terms]
        self.tracked_terms = list(bound.values())
        self.plain = [term for term in self.tracked_terms if not isinstance(term, Derived)]
        self.derived = [term for term in self.tracked_terms if isinstance(term, Derived)]

    def set_cancellation(self, token: CancellationToken) -> None:
        """Let `recount` return early, with meaningless values, once `token` is requested."""
        self.cancellation, self.is_cancellable = token, True
        for term in self.plain:
            if isinstance(term, CancellableTerm):
                term.set_cancellation(token)

    def values(self) -> Floats:
        return np.concatenate([[], *(term.current for term in self.terms)])

    @kernel
    def record_toggle(self, g: Adjacency, i: int, j: int, sign: float) -> None:
        """Record an edge that is about to be added (`sign` = +1) or has just been removed (−1)."""
        for term in self.plain:
            term.sign = sign
            change = term.change(g, i, j)
            if change:
                term.add(0, change)

    @kernel
    def update_derived(self) -> None:
        """Update the proposed values of the derived terms from those of their dependencies."""
        for term in self.derived:
            if term.update():
                raise InputError(
                    "update() of a Derived term returned a number. Rename it to compute_value()."
                )

    @kernel
    def end_transaction(self, keep: bool) -> None:
        """Commit the proposed values if `keep` is true, and otherwise roll them back."""
        for term in self.tracked_terms:
            for k in term.get_changed_indices():
                term.current[k] = term.proposed[k] = term.proposed[k] if keep else term.current[k]
                term.is_value_changed[k] = 0
            term.changed_value_count = 0

    @kernel
    def recount(self, g: Adjacency, scratch: Adjacency) -> None:
        """Recompute the values on `g`, by building it edge by edge in `scratch`."""
        for term in self.plain:
            for k in range(len(term.start)):
                term.current[k] = 0.0
                term.set_proposed(k, term.start[k])
        for derived in self.derived:
            for k in range(len(derived.start)):
                derived.current[k] = derived.proposed[k] = derived.start[k]
        scratch.clear()
        for edge in range(g.edge_count):
            i, j = g.half_edge_node[2 * edge], g.half_edge_node[2 * edge + 1]
            self.record_toggle(scratch, i, j, 1.0)
            scratch.add(i, j)
            if self.is_cancellable and self.cancellation.requested:
                break
        self.update_derived()
        self.end_transaction(True)

"""Any term, counted on a subgraph: on the edges within species, or on those that pass a filter."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeGuard

import numpy as np

from gibbsgraph.compiled.arrays import Floats, Int32s, get_slice
from gibbsgraph.compiled.jit import inline, kernel
from gibbsgraph.errors import InputError, validate_choice
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.terms.base.attribute_values import AttributeSpec
from gibbsgraph.terms.base.declarations import TermProperties
from gibbsgraph.terms.base.locality import Between, End, Locality
from gibbsgraph.terms.base.properties import combine_node_data, contains_user_code, get_bound_properties
from gibbsgraph.terms.base.quantity import optional_argument, prepared
from gibbsgraph.terms.base.species import Levels, SortKey, get_species, is_selection, list_levels
from gibbsgraph.terms.base.syntax import COMPARISONS, format_r_number
from gibbsgraph.terms.base.term import Derived, Term
from gibbsgraph.terms.base.tracker import StatisticTracker


class _SubgraphTerm(Term, abstract=True):
    """Evaluates `term` on a private copy of the subgraph.

    No engine tells a term which moves were accepted. So before each evaluation the copy is synchronized
    with the graph, but only as far from the pair as the term's locality reaches.
    """

    term: Any
    tracker: StatisticTracker = prepared()
    subgraph: Adjacency = prepared()
    reach: int = prepared()
    reads_all_nodes: bool = prepared()
    needs_shared_partner: bool = prepared()  # whether the change is `far_change` for a pair with none
    far_change: Floats = prepared()
    visited: Int32s = prepared()
    is_visited: Int32s = prepared()
    # An edge is in the subgraph if its change in the condition is accepted. Without a condition, that change
    # is 1 within a species and 0 otherwise.
    species: Int32s = prepared()
    species_stride: int = prepared()  # the number of values of each species, or 0 if they share all
    conditions: list[Term] = prepared()  # none or one
    cutoff: float = prepared()
    accepts: Int32s = prepared()  # whether to accept a change below, equal to and above `cutoff`

    def __post_init__(self) -> None:
        if not isinstance(self.term, Term) or isinstance(self.term, Derived):
            raise InputError(
                f"{type(self).__name__} takes a term with a change statistic, such as terms.triangles(), "
                f"not {self.term!r}."
            )

    def prepare(self, graph: Graph) -> None:
        self.tracker, self.subgraph = StatisticTracker([self.term], graph), Adjacency(graph.n)
        self.visited, self.is_visited = (np.zeros(graph.n, np.int32) for _ in range(2))
        self.conditions, self.cutoff, self.accepts = [], 0.0, np.array([0, 0, 1], np.int32)
        self._inner = self.tracker.terms[0]
        self._locality = None if contains_user_code(self.term) else self._inner.locality()  # it is unchecked
        self.reach = graph.n if self._locality is None else self._locality.reach
        self.reads_all_nodes = not (self._locality or get_bound_properties(self._inner).component_additive)
        if self._locality and self._locality.span == 2 and _is_constant(self._locality.far):
            self.needs_shared_partner = True
            self.far_change = np.zeros(self._inner.count()) + self._locality.far

    def on_empty(self, graph: Graph) -> Floats:
        return np.resize(self._inner.start, self.count())

    def change(self, g: Adjacency, i: int, j: int) -> None:
        if not self._is_included(g, i, j):
            return
        inner, offset = self.tracker.terms[0], self.species_stride and self.species_stride * self.species[i]
        if self.needs_shared_partner and not g.shared_partners(i, j):
            for k in range(len(self.far_change)):
                self.add(offset + k, self.far_change[k])
            return
        self._synchronize_neighbourhood(g, i, j)
        self.tracker.record_toggle(self.subgraph, i, j, 1.0)
        for k in inner.get_changed_indices():
            self.add(offset + k, inner.proposed[k])
        self.tracker.end_transaction(False)

    @inline
    def _is_included(self, g: Adjacency, i: int, j: int) -> bool:
        if len(self.conditions) == 0:
            value = 1.0 * ((self.species[i] == self.species[j]) & (self.species[i] >= 0))
        else:
            condition = self.conditions[0]
            condition.delta_log_weight = 0.0  # its coefficient is 1
            returned: float = condition.change(g, i, j)  # type: ignore[assignment]
            value = returned + condition.delta_log_weight
        return self.accepts[int(value >= self.cutoff) + int(value > self.cutoff)] != 0

    @kernel
    def _synchronize_neighbourhood(self, g: Adjacency, i: int, j: int) -> None:
        """Synchronize the edges of every node within `reach` steps of i or j, by breadth-first search."""
        if self.reads_all_nodes:
            for node in range(g.n):
                self._synchronize_node(g, node)
            return
        if self.reach == 0:
            self._synchronize_node(g, i)
            self._synchronize_node(g, j)
            return
        self.visited[0], self.visited[1], self.is_visited[i], self.is_visited[j] = i, j, 1, 1
        start, end, distance = 0, 2, 0
        while start < end:
            frontier, start = get_slice(self.visited, start, end - start), end
            for node in frontier:
                self._synchronize_node(g, node)
                if distance < self.reach:
                    for k in self.subgraph.neighbours(node):
                        if not self.is_visited[k]:
                            self.visited[end], self.is_visited[k] = k, 1
                            end += 1
            distance += 1
        for node in get_slice(self.visited, 0, end):
            self.is_visited[node] = 0

    @kernel
    def _synchronize_node(self, g: Adjacency, node: int) -> None:
        subgraph, degree, present_count = self.subgraph, 0, 0
        for k in g.neighbours(node):  # it has no branch, as the outcomes are unpredictable
            is_included = self._is_included(g, node, k)
            degree += is_included
            present_count += is_included & subgraph.bonded(node, k)
        if present_count < degree:
            for k in g.neighbours(node):
                if self._is_included(g, node, k) and not subgraph.bonded(node, k):
                    subgraph.add(node, k)
        position = subgraph.degree[node]
        while subgraph.degree[node] > degree:  # removal fills a position from the end of the row
            position -= 1
            if not g.bonded(node, subgraph.neighbours(node)[position]):
                subgraph.remove(subgraph.get_half_edges(node)[position])

    def locality(self) -> Locality | None:
        inner, count = self._locality, self._inner.count()
        if inner is None or inner.far is None:
            return inner
        get_range = functools.cache(functools.partial(inner.get_far_range, count=count))

        def far(a: End, b: End) -> Between:
            """Return the range over all degrees in the subgraph. It includes 0, for an excluded pair."""
            degrees = itertools.product(*(range(end.degree * callable(inner.far) + 1) for end in (a, b)))
            ranges = np.array([get_range(a._replace(degree=x), b._replace(degree=y)) for x, y in degrees])
            low, high = ranges[:, 0].min(axis=0, initial=0), ranges[:, 1].max(axis=0, initial=0)
            return Between(np.resize(low, self.count()), np.resize(high, self.count()))

        return Locality(inner.reach, inner.span, far, inner.kinds)

    def cost(self, degree: float) -> float:
        return self.term.cost(degree) + 2 * degree


def _is_constant(far: Any) -> TypeGuard[float | Floats]:
    return not (far is None or callable(far) or isinstance(far, Between))


class within_species(_SubgraphTerm):
    """A term, counted on the subgraph of the edges that join two nodes of one species.

    Args:
        term: Any term that is not derived.
        attr: The attribute that gives the species.
        diff: Whether each species has its own values.
        levels: The species to count.
        pool_others: Whether the other species count as one more species, as in ergm's `kstar`.
        known_levels: The species that `levels` selects from, if not those of the graph.

    >>> from gibbsgraph import Graph, statistics, terms
    >>> star = Graph(4, [(0, 1), (0, 2), (0, 3)], {"kind": list("aaab")})
    >>> statistics(star, within_species(terms.kstars(2), "kind")).to_dict()
    {'kstar2.kind': 1.0}
    """

    attr: AttributeSpec
    diff: bool = False
    levels: Levels = None
    pool_others: bool = optional_argument(False)
    known_levels: Sequence[str] | None = optional_argument()

    def list_known_levels(self, graphs: Sequence[Graph], key: SortKey) -> Any:
        """Return the `known_levels` for `graphs`, or None if the values do not depend on them."""
        return list_levels(graphs, self.attr, key) if self.diff or is_selection(self.levels) else None

    def prepare(self, graph: Graph) -> None:
        super().prepare(graph)
        codes, self.labels, self._name = get_species(graph, self.attr, self.levels, self.known_levels)
        if self.diff and (self.pool_others or self._inner.start.any()):
            raise InputError(f"{self} needs diff=False: it pools species, or is not 0 on an empty graph.")
        self.species = np.where(codes < 0, len(self.labels), codes) if self.pool_others else codes
        self.species_stride = self._inner.count() * self.diff

    def names(self) -> list[str]:
        inner: Any = self._inner
        stems = (
            inner.get_homophily_names() if hasattr(inner, "get_homophily_names") else inner.get_value_names()
        )
        suffixes = [f".{label}" for label in self.labels] if self.diff else [""]
        return [f"{stem}.{self._name}{suffix}" for suffix in suffixes for stem in stems]

    def declare_properties(self) -> TermProperties:
        inner, node_data = get_bound_properties(self._inner), combine_node_data([self._inner])
        return replace(inner, node_data=None if node_data is None else [*node_data, self.species])


class filtered(_SubgraphTerm):
    """A term, counted on the subgraph of the edges that pass a test: ergm's `F()`.

    An edge passes if its change in `condition` stands in the relation `comparison` to `threshold`.

    Args:
        term: Any term that is not derived.
        condition: A dyad-independent term with one value.
        comparison: "==", "!=", "<", "<=", ">" or ">=".
        threshold: The number to compare with.
        label: The text for the test in the names of the values.
    """

    condition: Any
    comparison: str = "!="
    threshold: float = 0.0
    label: str | None = optional_argument()

    def prepare(self, graph: Graph) -> None:
        super().prepare(graph)
        condition = self.condition.bind(graph) if isinstance(self.condition, Term) else None
        if not (condition and condition.count() == 1 and get_bound_properties(condition).dyad_independent):
            raise InputError(
                f"A filter needs a term that has one value and is dyad_independent, not {self.condition!r}."
            )
        condition.theta = np.ones(1)
        self._condition, self.cutoff = condition, self.threshold
        if condition.get_declared_name() == "nodematch":  # inlined, as it is the usual filter
            self.species = vars(condition)["species"]
        else:
            self.conditions = [condition]
        comparison = validate_choice("comparison", self.comparison, COMPARISONS)
        accepts = ["<" in comparison, "=" in comparison, ">" in comparison]
        self.accepts = np.array([True, False, True] if comparison == "!=" else accepts)

    def names(self) -> list[str]:
        test = f"{self._condition.names()[0]}{self.comparison}{format_r_number(self.threshold)}"
        return [f"F({self.label or test})~{name}" for name in self._inner.get_value_names()]

    def declare_properties(self) -> TermProperties:
        inner, condition = map(get_bound_properties, (self._inner, self._condition))
        return replace(
            inner,
            component_additive=inner.component_additive and condition.component_additive,
            node_data=combine_node_data([self._inner, self._condition]),
        )


def restrict_to_species(
    term: Term, attr: Any, levels: Levels, diff: Any = False, pool_others: bool = True
) -> Term:
    """Apply the arguments by which ergm restricts a term to edges within species. `attr` may be None."""
    if attr is None:
        return term
    return within_species(term, attr, diff, levels, pool_others=pool_others and is_selection(levels))

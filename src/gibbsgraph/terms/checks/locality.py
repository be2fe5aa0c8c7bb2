"""Tests of a term's declared `locality` against its `change`."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from gibbsgraph.compiled.arrays import FloatTable, Int32s
from gibbsgraph.errors import InputError
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.graph import Graph, as_graph
from gibbsgraph.terms.base.changes import compute_toggle_changes
from gibbsgraph.terms.base.locality import End, Locality
from gibbsgraph.terms.base.properties import contains_user_code
from gibbsgraph.terms.base.term import Derived, Term
from gibbsgraph.terms.checks.trials import MAX_HUB_DEGREE, TermTester, format_edges

SAMPLE_NODES = 14  # the nodes whose pairs are tested on one random graph
SAMPLE_TOGGLES = 24  # the pairs that are toggled on one random graph
_ROUNDING = 1e-9


def check_locality(term: Term, graph: Any) -> None:
    """Raise an `InputError` if the term's `locality` is false on this graph.

    Every pair is tested against every other, so give it sparse graphs of one or two dozen nodes.

    >>> from gibbsgraph import Graph, terms
    >>> check_locality(terms.triangles(), Graph(5, [(0, 1), (1, 2), (2, 3)]))
    """
    graph = as_graph(graph)
    tester = TermTester(term, graph, np.random.default_rng(0))
    if locality := get_locality(tester.tracker.terms[0]):
        _check_graph(tester, locality, graph.edges, np.arange(graph.n), toggle_count=None)


def check_locality_on_random_graphs(term: Term, graph: Graph, degree_bounds: Int32s | None = None) -> None:
    """Test a term's `locality` on small random graphs over the nodes of `graph`, which may be many."""
    tester = TermTester(term, graph, np.random.default_rng(0), degree_bounds)
    if locality := get_locality(tester.tracker.terms[0]):
        for edges, nodes in _iterate_test_graphs(tester, locality.get_node_types(tester.graph.n)):
            _check_graph(tester, locality, tester.apply_bounds(edges), nodes, SAMPLE_TOGGLES)


def get_checked_locality(term: Term, graph: Graph, degree_bounds: Int32s) -> Locality | None:
    """Return the locality of `term` on the nodes of `graph`. That of a user's term is tested first."""
    locality = get_locality(term.bind(graph))
    if locality and contains_user_code(term):
        check_locality_on_random_graphs(term, graph, degree_bounds)
    return locality


def get_locality(bound: Term) -> Locality | None:
    """Return the validated result of a bound term's `locality`. A derived term has none."""
    locality = None if isinstance(bound, Derived) else bound.locality()
    if not isinstance(locality, Locality | None):
        raise InputError(f"locality of {bound} must return a Locality or None, not {locality!r}.")
    return locality


def _iterate_test_graphs(
    tester: TermTester, node_types: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield edge lists, each with the nodes whose pairs are to be tested."""
    random, n = tester.random, tester.graph.n
    weights = 1 / np.bincount(node_types)[node_types]  # so that rare types are tested too
    size = min(n, SAMPLE_NODES)
    pairs = np.column_stack(np.triu_indices(size, 1))
    is_path = pairs[:, 1] == pairs[:, 0] + 1
    is_short = pairs[:, 1] <= pairs[:, 0] + 3  # gives dense graphs with long distances
    for density in 0, 0.08, 0.15, 0.25, 0.4:
        for backbone, probability in (
            (False, density),
            (is_path, density / 4),
            (is_path, 2 * density * is_short),
        ):
            nodes = random.choice(n, size, replace=False, p=weights / weights.sum())
            yield (
                random.permutation(nodes[pairs[backbone | (random.random(len(pairs)) < probability)]]),
                nodes,
            )
    nodes = np.lexsort([random.random(n), -tester.degree_bounds])
    max_degree = min(int(tester.degree_bounds.max()) - 1, n - 2, MAX_HUB_DEGREE)
    for degree in sorted({min(max_degree, limit) for limit in (8, 32, MAX_HUB_DEGREE)} - {0, -1}):
        leaves = np.arange(2, min(n, 2 + 2 * degree))  # of two stars, with the centres 0 and 1
        yield nodes[np.column_stack([(leaves - 2) // degree, leaves])], np.unique([*nodes[:4], nodes[-1]])


def _check_graph(
    tester: TermTester, locality: Locality, edges: np.ndarray, nodes: np.ndarray, toggle_count: int | None
) -> None:
    """Test the pairs among `nodes`, against `toggle_count` toggles of such pairs or against all."""
    from scipy.sparse.csgraph import shortest_path

    g, term = tester.g, tester.term
    g.load(edges)
    involved = np.union1d(nodes, edges)
    local = Graph(len(involved), np.searchsorted(involved, edges))
    distance = shortest_path(local.to_scipy(), unweighted=True)
    pairs = nodes[np.column_stack(np.triu_indices(len(nodes), 1))]
    local_pairs = np.searchsorted(involved, pairs)
    is_edge = distance[*local_pairs.T] == 1
    changes = _compute_changes(tester, pairs, is_edge)
    is_allowed = ~np.isnan(changes).any(axis=1)
    if locality.far is not None:
        is_far = (distance[*local_pairs.T] > locality.span) & is_allowed
        _check_far(tester, locality, edges, pairs[is_far], changes[is_far])
    for toggled in tester.random.permutation(np.flatnonzero(is_allowed))[:toggle_count]:
        steps = distance[local_pairs[toggled]].min(axis=0)[local_pairs].min(axis=1)
        distant = np.flatnonzero(steps > locality.reach)
        i, j = pairs[toggled].tolist()
        _toggle_pair(g, i, j)
        difference = np.abs(_compute_changes(tester, pairs[distant], is_edge[distant]) - changes[distant])
        _toggle_pair(g, i, j)
        for index in distant[(difference > _ROUNDING * (1 + np.abs(changes[distant]))).any(axis=1)]:
            raise InputError(
                f"{term} declares reach={locality.reach}, but its change for {tuple(pairs[index].tolist())} "
                f"depends on the pair {(i, j)}, which is {steps[index]:g} steps away. Raise reach, or "
                f"remove locality. The edges are {format_edges(edges)}."
            )


def _toggle_pair(g: Adjacency, i: int, j: int) -> None:
    if (half_edge := g.find_half_edge(i, j)) >= 0:
        g.remove(half_edge)
    else:
        g.add(i, j)


def _check_far(
    tester: TermTester, locality: Locality, edges: np.ndarray, pairs: np.ndarray, changes: FloatTable
) -> None:
    node_types, degrees = locality.get_node_types(tester.graph.n), tester.g.degree
    largest = int(degrees.max())
    for pair, change in zip(pairs.tolist(), changes, strict=True):
        tolerance = _ROUNDING * (1 + np.abs(change))
        for a, b in itertools.permutations(End(int(degrees[k]), int(node_types[k]), largest) for k in pair):
            low, high = locality.get_far_range(a, b, len(change))
            if not ((low - tolerance <= change) & (change <= high + tolerance)).all():
                raise InputError(
                    f"{tester.term} declares that the far pair {tuple(pair)} changes it by {low} to {high}, "
                    f"but the change is {change}. Widen far, or raise span. "
                    f"The edges are {format_edges(edges)}."
                )


def _compute_changes(tester: TermTester, pairs: np.ndarray, is_edge: np.ndarray) -> FloatTable:
    """Return `change` for each pair of `tester.g`, or NaN if a degree bound forbids its edge."""
    is_allowed = is_edge | (tester.g.degree[pairs] < tester.degree_bounds[pairs]).all(axis=1)
    is_allowed &= tester.is_valid_pair(pairs)
    rows = np.pad(pairs[is_allowed], ((0, 0), (0, 1))).astype(np.int32)
    toggle_changes = np.zeros((len(rows), len(tester.tracker.values())))
    compute_toggle_changes(tester.tracker, tester.g, rows, toggle_changes)
    changes = np.full((len(pairs), toggle_changes.shape[1]), np.nan)
    changes[is_allowed] = toggle_changes * (1 - 2 * rows[:, 2:])
    return changes

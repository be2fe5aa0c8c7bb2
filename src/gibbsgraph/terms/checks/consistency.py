"""Tests that a term's changes are those of one statistic."""

import hashlib
import json
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from gibbsgraph.compiled.arrays import Int32s
from gibbsgraph.compiled.random import Seed, derive_seed
from gibbsgraph.errors import InputError, validate_integer
from gibbsgraph.graphs.cover import from_cover
from gibbsgraph.graphs.graph import Graph, as_nodes
from gibbsgraph.terms.base.term import Derived, Term
from gibbsgraph.terms.checks.declarations import check_properties
from gibbsgraph.terms.checks.locality import check_locality_on_random_graphs
from gibbsgraph.terms.checks.trials import TermTester, are_close, format_edges

# Sweeps and fits build many models on one graph. An entry lasts as long as its graph.
_PASSED_CHECKS: weakref.WeakValueDictionary[Any, Graph] = weakref.WeakValueDictionary()


def check_term(
    term: Term,
    nodes: Any = 16,
    count: Callable[[Graph], Any] | None = None,
    trials: int = 300,
    seed: Seed = 0,
) -> None:
    """Test a term on random graphs.

    The changes of a sound term add up to the same finite values in any order of the edges. It does not
    modify the graph, and its `locality` and `declare_properties` are true.

    Args:
        term: The term to test.
        nodes: A node count, or a graph with the attributes that the term needs.
        count: A plain function from a `Graph` to the term's values. Without it, a term that is consistent
            but counts the wrong thing will pass.
        trials: The number of random graphs.
        seed: The seed of the random graphs.

    Raises:
        InputError: If the term is not sound. The message gives a small counterexample.

    >>> from gibbsgraph import terms
    >>> check_term(terms.kstars(2), count=lambda g: sum(g.degrees * (g.degrees - 1) / 2))
    """
    if not isinstance(term, Term):
        raise InputError(f"check_term takes a term, such as my_term(), not {term!r}.")
    graph = as_nodes(nodes)
    tester = TermTester(term, graph, np.random.default_rng(derive_seed(seed)))
    _check_values(tester, validate_integer("trials", trials, minimum=1), count)
    check_properties(tester)
    check_locality_on_random_graphs(term, graph)


def check_consistency(term: Term, graph: Graph, degree_bounds: Int32s | None = None) -> None:
    """Test the values and declared properties of a term, on graphs that respect `degree_bounds`."""
    bounds_digest = None if degree_bounds is None else hashlib.sha256(degree_bounds.tobytes()).digest()
    key = type(term), json.dumps(term.describe(), default=repr), id(graph), bounds_digest
    if key not in _PASSED_CHECKS:
        tester = TermTester(term, graph, np.random.default_rng(0), degree_bounds)
        _check_values(tester, trials=60)
        check_properties(tester)
        _PASSED_CHECKS[key] = graph


def _check_values(tester: TermTester, trials: int, count: Callable[[Graph], Any] | None = None) -> None:
    for edges in [*tester.iterate_dense_graphs(trials), *tester.iterate_hub_graphs()]:
        reordered = tester.random.permuted(tester.random.permutation(edges), axis=1)
        values, reordered_values = tester.compute_values(edges), tester.compute_values(reordered)
        if not are_close(values, reordered_values):
            raise tester.make_error(
                f"its changes add up to {values}, but in the order {format_edges(reordered)} to "
                f"{reordered_values}. So change() is not the change in any one statistic. It must be "
                "symmetric in i and j, and count everything that the new edge creates and destroys.",
                edges,
            )
        if count and not are_close(
            values, expected := np.ravel(count(from_cover(tester.graph.with_edges(edges))))
        ):
            advice = "Check change()" if len(edges) else "Give the values on the empty graph in on_empty()"
            raise tester.make_error(f"its value is {values}, but count gives {expected}. {advice}.", edges)
        if isinstance(tester.term, Derived):
            _check_incremental_updates(tester, edges, values)


def _check_incremental_updates(tester: TermTester, edges: np.ndarray, expected: np.ndarray) -> None:
    """Check that one transaction for each edge gives the same values as one transaction for all."""
    tester.compute_values(edges[:0])
    for i, j in edges.tolist():
        tester.tracker.record_toggle(tester.g, i, j, 1.0)
        tester.g.add(i, j)
        tester.tracker.update_derived()
        tester.tracker.end_transaction(True)
    if not are_close(expected, actual := tester.tracker.values()):
        raise tester.make_error(
            f"its value is {expected} after one update, but {actual} after one update for each edge. "
            "It must be a function of the proposed values of its dependencies.",
            edges,
        )

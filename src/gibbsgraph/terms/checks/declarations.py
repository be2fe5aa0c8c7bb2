"""Tests of the `TermProperties` that a term declares, on random graphs."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from gibbsgraph.errors import InputError
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.terms.base.properties import classify_nodes, get_properties
from gibbsgraph.terms.base.term import Derived, Term
from gibbsgraph.terms.checks.trials import TermTester, are_close, format_edges

TRIAL_COUNT = 40


def check_properties(tester: TermTester) -> None:
    """Raise an `InputError` with a counterexample if a declared property is false."""
    properties = get_properties(tester.term, tester.graph)
    if properties.dyad_independent:
        if isinstance(tester.term, Derived):
            raise InputError(f"{tester.term} is Derived, so it cannot declare dyad_independent. Use a Term.")
        for edges in _list_test_graphs(tester):
            is_first = tester.random.random(len(edges)) < 0.5
            _check_sum(tester, edges[is_first], edges[~is_first], "dyad_independent")
    if properties.component_additive:
        for edges in _list_test_graphs(tester):
            is_first = (tester.random.random(tester.graph.n) < 0.5)[edges]
            _check_sum(tester, edges[is_first.all(1)], edges[~is_first.any(1)], "component_additive")
        _check_independence_of_node_count(tester)
    if properties.node_data is not None:
        _check_exchangeability(tester, properties.node_data)


def check_node_data(
    term: Term, graph: Graph, node_data: Sequence[ArrayLike], random: np.random.Generator
) -> None:
    """Raise an `InputError` if `term` is found to distinguish nodes that agree in `node_data`."""
    _check_exchangeability(TermTester(term, graph, random), node_data)


def _list_test_graphs(tester: TermTester) -> list[np.ndarray]:
    return [*tester.iterate_dense_graphs(TRIAL_COUNT), *tester.iterate_hub_graphs()]


def _check_sum(tester: TermTester, first: np.ndarray, second: np.ndarray, property_name: str) -> None:
    """Check that the changes from two sets of edges add up."""
    union = np.concatenate([first, second])
    empty, a, b, actual = (np.nan_to_num(tester.compute_values(e)) for e in (union[:0], first, second, union))
    if not are_close(actual + empty, a + b):
        raise tester.make_error(
            f"its value is {actual}, but it declares {property_name}, which implies {a + b - empty}. "
            "Remove that declaration.",
            union,
        )


def _check_independence_of_node_count(tester: TermTester) -> None:
    """Check that extra isolated nodes leave the changes as they are, if the term accepts more nodes."""
    graph = tester.graph
    attributes = {name: np.resize(values, graph.n + 7) for name, values in graph.attributes.items()}
    try:
        larger = TermTester(tester.term, Graph(graph.n + 7, attributes=attributes), tester.random)
    except (ValueError, LookupError):  # it has per-node arguments or dyad attributes
        return
    for edges in tester.iterate_dense_graphs(TRIAL_COUNT // 4):
        try:
            expected, actual = (
                np.nan_to_num(each.compute_values(edges)) - np.nan_to_num(each.compute_values(edges[:0]))
                for each in (tester, larger)
            )
        except InputError:
            return
        if actual.shape == expected.shape and not are_close(actual, expected):
            raise tester.make_error(
                f"its changes add up to {expected}, but with 7 more isolated nodes to {actual}. "
                "Remove the declaration component_additive.",
                edges,
            )


def _check_exchangeability(tester: TermTester, node_data: Sequence[ArrayLike]) -> None:
    n = tester.graph.n
    classes = classify_nodes(n, [*node_data, tester.degree_bounds])
    for edges in _list_test_graphs(tester):
        image = np.empty(n, np.int64)
        image[np.argsort(classes, kind="stable")] = np.lexsort([tester.random.random(n), classes])
        expected, actual = tester.compute_values(edges), tester.compute_values(image[edges])
        if not are_close(expected, actual[image] if tester.term.dimension == "node" else actual):
            raise tester.make_error(
                f"its value is {expected}, but with the edges {format_edges(image[edges])}, on nodes of the "
                f"same node_data, it is {actual}. List every per-node array that it reads in node_data.",
                edges,
            )

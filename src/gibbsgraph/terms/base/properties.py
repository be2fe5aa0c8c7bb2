"""Queries of the properties that terms declare, and the classes of exchangeable nodes that they imply."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gibbsgraph.compiled.arrays import Int64s
from gibbsgraph.errors import InputError
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.terms.base.declarations import TermProperties
from gibbsgraph.terms.base.term import Term


def get_properties(term: Term, graph: Graph) -> TermProperties:
    """Return the properties that `term` declares on the nodes of `graph`."""
    return get_bound_properties(term.bind(graph))


def get_bound_properties(bound: Term) -> TermProperties:
    """Return the properties that a bound term declares.

    A user's subclass of a built-in term may compute anything, so it inherits no declaration but the hint.
    """
    properties = bound.declare_properties()
    if not isinstance(properties, TermProperties):
        raise InputError(f"declare_properties() of {bound} must return TermProperties, not {properties!r}.")
    owner: Any = next(base for base in type(bound).__mro__ if "declare_properties" in vars(base))
    if bound.is_user_defined and issubclass(owner, Term) and not owner.is_user_defined:
        return TermProperties(prefers_square_move=properties.prefers_square_move)
    return properties


def contains_user_code(value: Any) -> bool:
    """Return whether `value` is a user's term, or a term or list that has one among its arguments."""
    if isinstance(value, Term):
        return value.is_user_defined or any(map(contains_user_code, value.arguments().values()))
    is_term_list = isinstance(value, list) and bool(value) and isinstance(value[0], Term)
    return is_term_list and any(map(contains_user_code, value))


def combine_node_data(bound_terms: Iterable[Term]) -> list[ArrayLike] | None:
    """Return the `node_data` of a term that reports functions of the values of `bound_terms`."""
    node_data: list[ArrayLike] = []
    for term in bound_terms:
        data = get_bound_properties(term).node_data
        if data is None or term.dimension == "node":
            return None
        node_data += data
    return node_data


def classify_nodes(n: int, node_data: Iterable[ArrayLike]) -> Int64s:
    """Number the classes of nodes that agree in all of `node_data`, in order of their first node."""
    classes = np.zeros(n, np.int64)
    for data in map(np.asarray, node_data):
        if data.shape[:1] != (n,):
            raise InputError(
                f"Each array in node_data needs {n} entries, one for each node, not {data.shape}."
            )
        codes = np.unique(data, return_inverse=True, axis=0 if data.ndim > 1 else None)[1]
        classes = np.unique(classes * n + codes.ravel(), return_inverse=True)[1]
    first_nodes = np.unique(classes, return_index=True)[1]
    return np.argsort(np.argsort(first_nodes))[classes]


def find_node_classes(
    theta: Mapping[Term, ArrayLike], graph: Graph, extra: Iterable[ArrayLike] = (), infer: bool = False
) -> Int64s:
    """Partition the nodes so that a permutation within classes leaves the weight of every graph unchanged.

    Args:
        theta: The coefficients of each term.
        graph: Supplies the node count and attributes.
        extra: Other per-node arrays that distinguish nodes, such as degree bounds.
        infer: How to treat a term that declares no `node_data`. If false, each node is its own class. If
            true, its per-node arrays are taken as its data if they pass a test on random graphs. That test
            can miss a special node, so use `infer` only in heuristics.

    Returns:
        The class of each node, numbered from 0 in order of first appearance.
    """
    node_data = list(extra)
    for term, coefficients in theta.items():
        if not np.any(coefficients):
            continue
        bound = term.bind(graph)
        data = get_bound_properties(bound).node_data
        if data is None:
            data = _infer_node_data(term, graph) if infer else [np.arange(graph.n)]
        node_data += data
        if bound.dimension == "node":
            node_data.append(np.broadcast_to(coefficients, graph.n))
    return classify_nodes(graph.n, node_data)


def _infer_node_data(term: Term, graph: Graph) -> list[ArrayLike]:
    from gibbsgraph.terms.checks.declarations import check_node_data  # which imports this module

    arrays: list[ArrayLike] = [
        value
        for name, value in vars(term.bind(graph)).items()
        if isinstance(value, np.ndarray) and value.shape[:1] == (graph.n,) and not name.startswith("_")
        if not value.dtype.hasobject
    ]
    try:
        check_node_data(term, graph, arrays, np.random.default_rng(0))
    except InputError:
        return [np.arange(graph.n)]
    return arrays

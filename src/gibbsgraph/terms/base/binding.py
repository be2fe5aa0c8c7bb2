"""Keeping each coefficient with its level or node when a Hamiltonian is applied to a graph."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gibbsgraph.graphs.alignment import align_values, find_labels, has_labels
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.terms.base.collation import get_collation_key, get_format_1_key
from gibbsgraph.terms.base.hamiltonian import Hamiltonian
from gibbsgraph.terms.base.labelled import attach_labels, get_axes
from gibbsgraph.terms.base.term import Term


def pin_levels(term: Term, graphs: Sequence[Graph]) -> Term:
    """Return a term that has the same values, those of the pooled levels, on each of `graphs`."""

    def find_levels(part: Any) -> Any:
        pooled = part.list_known_levels(graphs, get_collation_key)
        is_shared = all(part.list_known_levels([graph], get_collation_key) == pooled for graph in graphs)
        return None if is_shared else pooled

    return _set_known_levels(term, find_levels) if len(graphs) > 1 else term


def transfer_hamiltonian(hamiltonian: Hamiltonian, source: Graph, destination: Graph) -> Hamiltonian:
    """Return the Hamiltonian that keeps the coefficients of the levels and nodes of `source`."""

    def find_levels(part: Any) -> Any:
        old, new = (part.list_known_levels([graph], get_collation_key) for graph in (source, destination))
        return None if old == new else old

    result = Hamiltonian()
    for term, energy in hamiltonian.energies.items():
        if term.dimension == "node" and source.n == destination.n and source.labels != destination.labels:
            order = find_labels(source.labels, destination.labels)
            energy = energy.reorder_values(order) if (order >= 0).all() else energy
        result += _set_known_levels(term, find_levels) * energy
    return result


def pin_level_order(term: Term, graph: Graph, is_stored: bool) -> Term:
    """List the levels explicitly if their order differs between storage format 1 and the present collation.

    Args:
        term: A term that is about to be stored, or that has just been loaded.
        graph: The graph of its model.
        is_stored: Whether it has been loaded, so that unlisted levels have the order of format 1.
    """

    def find_levels(part: Any) -> Any:
        old, new = (part.list_known_levels([graph], key) for key in (get_format_1_key, get_collation_key))
        return None if old == new else old if is_stored else new

    return _set_known_levels(term, find_levels)


def align_hamiltonian(hamiltonian: Hamiltonian, graph: Graph) -> Hamiltonian:
    """Order labelled coefficients as the values of their terms: by node, level or statistic name."""
    energies = dict(hamiltonian.energies)
    for term, energy in hamiltonian.energies.items():
        if energy.labels is not None:
            positions = attach_labels(np.arange(len(energy.labels)), [energy.labels])
            order = align_term_values(positions, term.bind(graph), graph, f"The coefficient of {term}")
            energies[term] = energy.reorder_values(order)
    return Hamiltonian(energies)


def align_term_values(values: Any, bound: Term, graph: Graph, name: str, fill: Any = None) -> Any:
    """Order labelled `values`, one for each value of a bound term. Unlabelled ones are returned unchanged."""
    if not has_labels(values):
        return values
    labels, kind = list[Any](bound.get_value_names()), "statistic"
    if (find_labels(get_axes(values)[0].tolist(), labels) < 0).all():
        if bound.dimension:
            labels, kind = (
                list(graph.labels if bound.dimension == "node" else range(len(labels))),
                bound.dimension,
            )
        elif not bound.is_user_defined and len(levels := getattr(bound, "labels", [])) == len(labels):
            labels, kind = levels, "level"
        elif not bound.is_user_defined and np.size(k := getattr(bound, "k", ())) == len(labels):
            labels, kind = list(k), "value of k"
    return align_values(values, labels, name, kind, fill=fill)


def _set_known_levels(value: Any, find_levels: Callable[[Any], Any]) -> Any:
    """Copy a term, with the result of `find_levels` as the `known_levels` of each part that has none."""
    if isinstance(value, list) and _holds_terms(value):
        return [_set_known_levels(item, find_levels) for item in value]
    if not isinstance(value, Term):
        return value
    arguments = {name: _set_known_levels(item, find_levels) for name, item in value.arguments().items()}
    is_unpinned = hasattr(value, "list_known_levels") and "known_levels" not in arguments
    if is_unpinned and (levels := find_levels(value)) is not None:
        return type(value)(**arguments, known_levels=levels)
    original = value.arguments()
    is_changed = any(_holds_terms(item) and item != original[name] for name, item in arguments.items())
    return type(value)(**arguments) if is_changed else value


def _holds_terms(value: Any) -> bool:
    return isinstance(value[0] if isinstance(value, list) and value else value, Term)

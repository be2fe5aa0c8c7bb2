"""The exchangeable nodes of a model, and the small pool of nodes on which clusters are evaluated."""

import contextlib
import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from gibbsgraph import limits
from gibbsgraph.compiled.arrays import Floats, Int64s
from gibbsgraph.errors import InputError
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.models.model import Model
from gibbsgraph.terms.base.hamiltonian import Energy, Hamiltonian
from gibbsgraph.terms.base.properties import find_node_classes, get_properties
from gibbsgraph.terms.base.term import Term

MAX_ATTRIBUTE_LEVELS = 50  # an attribute with more values is not treated as a factor
MAX_COEFFICIENT = 1e4  # beyond this, sums of log weights lose the digits that means need


class SelectionError(InputError):
    """A term cannot be evaluated on a selection of the model's nodes."""


class Species:
    """A partition of the nodes of `graph` into species, numbered from 0."""

    def __init__(self, graph: Graph, node_species: Int64s) -> None:
        self.graph, self.node_species = graph, node_species
        self.counts = np.bincount(node_species)
        self.representatives = np.unique(node_species, return_index=True)[1]
        # A selection of nodes must contain every level of a factor, or terms would number them differently.
        levels = (np.unique(values, return_index=True)[1] for values in graph.attributes.values())
        self._level_nodes = [nodes for nodes in levels if len(nodes) <= MAX_ATTRIBUTE_LEVELS]

    def list_pool_nodes(self, capacities: Int64s) -> Int64s:
        """Return `capacities[s]` copies of a node of each species s in turn, then nodes that stay unused."""
        return np.concatenate([np.repeat(self.representatives, capacities), *self._level_nodes])

    def scale_counts(self, n: int) -> Int64s:
        """Return the counts of the species among `n` nodes, rounded by largest remainder."""
        counts, remainders = np.divmod(self.counts * n, self.graph.n)
        counts[np.argsort(-remainders, kind="stable")[: n - counts.sum()]] += 1
        return counts

    def list_scaled_nodes(self, n: int) -> Int64s:
        """Return `n` nodes, with repetition, whose species have the counts of `scale_counts`."""
        members = (np.flatnonzero(self.node_species == species) for species in range(len(self.counts)))
        selections = [
            nodes[np.arange(count) * len(nodes) // max(count, 1)]
            for nodes, count in zip(members, self.scale_counts(n), strict=True)
        ]
        return np.sort(np.concatenate(selections))

    def scale_graph(self, n: int) -> tuple[Graph, Int64s]:
        """Return a graph on the nodes of `list_scaled_nodes`, and the species of each."""
        if n == self.graph.n:
            return self.graph, self.node_species
        nodes = self.list_scaled_nodes(n)
        return select_nodes(self.graph, nodes), self.node_species[nodes]

    def compute_monomer_values(self, evaluate_empty: Callable[[Int64s], Any]) -> Floats:
        """Return what an isolated node of each species adds to an additive function of a list of nodes."""
        nodes = self.list_pool_nodes(np.full_like(self.counts, 2))
        values = [evaluate_empty(np.append(nodes, node)) for node in self.representatives]
        return np.array(values) - evaluate_empty(nodes)


def find_species(model: Model) -> Species:
    """Return the species of `model`, or raise InputError if cluster weights do not apply to it."""
    if model.conserve or model.sample_space.is_restricted:
        raise InputError(
            "Cluster weights need an undirected model in which every pair is free and nothing is conserved."
        )
    for term, energy in model.hamiltonian.energies.items():
        if _has_energy(energy) and not get_properties(term, model.graph).component_additive:
            raise InputError(
                f"Cluster weights need a Hamiltonian that is a sum over components, and {term} does not "
                "declare component_additive."
            )
    coefficients = (
        energy.fixed / model.kT + energy.thermal for energy in model.hamiltonian.energies.values()
    )
    if not all(np.all(np.abs(values) <= MAX_COEFFICIENT) for values in coefficients):
        raise InputError(f"Cluster weights need coefficients of at most {MAX_COEFFICIENT:g} in magnitude.")
    extra = [model.degree_bounds] if np.ndim(model.max_degree) else []
    parts = [
        find_node_classes({t: getattr(e, part) for t, e in model.hamiltonian.energies.items()}, model.graph)
        for part in ("fixed", "thermal")
    ]
    node_species = find_node_classes({}, model.graph, [*extra, *parts])
    limits.CLUSTER_SPECIES.check(node_species.max() + 1)
    return Species(model.graph, node_species)


def select_nodes(graph: Graph, nodes: Int64s) -> Graph:
    """Return an empty graph whose node i has the attributes of `nodes[i]`."""
    return Graph(len(nodes), attributes={name: values[nodes] for name, values in graph.attributes.items()})


def select_term(term: Term, graph: Graph, nodes: Int64s) -> Term:
    """Return the term that treats node i of `select_nodes(graph, nodes)` as `term` treats `nodes[i]`."""
    expected = [np.asarray(data)[nodes] for data in get_properties(term, graph).node_data or ()]
    if not expected:
        return term
    per_node = {
        name: np.asarray(value)[nodes]
        for name, value in term.arguments().items()
        if name != "levels" and np.shape(value) == (graph.n,)
    }
    selected = dataclasses.replace(term, **per_node)  # type: ignore[type-var]
    actual: Any = ()
    with contextlib.suppress(InputError):
        actual = get_properties(selected, select_nodes(graph, nodes)).node_data or ()
    if len(actual) != len(expected) or not all(map(np.array_equal, actual, expected)):
        raise SelectionError(
            f"Cluster weights need the node data of {term} to come from attributes or arguments."
        )
    return selected


def select_hamiltonian(hamiltonian: Hamiltonian, graph: Graph, nodes: Int64s) -> Hamiltonian:
    """Return `hamiltonian` for `select_nodes(graph, nodes)`."""
    selected = Hamiltonian()
    for term, energy in hamiltonian.energies.items():
        if term.dimension == "node":
            energy = Energy(
                *(np.broadcast_to(part, graph.n)[nodes] for part in (energy.fixed, energy.thermal))
            )
        if _has_energy(energy):
            selected += Hamiltonian({select_term(term, graph, nodes): energy})
    return selected


def _has_energy(energy: Energy) -> bool:
    return bool(np.any(energy.fixed) or np.any(energy.thermal))


def scale_model(model: Model, species: Species, n: int, **changes: Any) -> tuple[Model, Int64s]:
    """Return `model` on `n` nodes with the same proportions of species, and the species of each node."""
    if n == model.n:
        return model.replace(**changes), species.node_species
    nodes = species.list_scaled_nodes(n)
    changes["hamiltonian"] = select_hamiltonian(
        changes.get("hamiltonian", model.hamiltonian), model.graph, nodes
    )
    max_degree = model.max_degree[nodes] if np.ndim(model.max_degree) else model.max_degree
    scaled = model.replace(nodes=select_nodes(model.graph, nodes), max_degree=max_degree, **changes)
    return scaled, species.node_species[nodes]

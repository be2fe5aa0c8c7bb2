"""Features that a degree-preserving shuffle also keeps exactly, each as the values of a term."""

import re
from typing import NamedTuple

import numpy as np

from gibbsgraph import terms
from gibbsgraph.compiled.arrays import Floats, FloatTable
from gibbsgraph.errors import InputError
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.mcmc.moves.closing_swap import ClosingSwap
from gibbsgraph.mcmc.moves.dyad_swap import DyadSwap
from gibbsgraph.mcmc.moves.joint_swap import JointSwap
from gibbsgraph.mcmc.moves.move import Move
from gibbsgraph.mcmc.moves.swap import Swap
from gibbsgraph.observables.base.statistics import statistics
from gibbsgraph.terms.base.attribute_values import read_numeric_attribute
from gibbsgraph.terms.base.properties import classify_nodes
from gibbsgraph.terms.base.quantity import prepared
from gibbsgraph.terms.base.species import get_species
from gibbsgraph.terms.base.term import Term

CONSTRAINT_EXAMPLES = {
    "reciprocity": "reciprocity",
    "connected": "connected",
    "mixing": "mixing('grade')",
    "edge_lengths": "edge_lengths('x', 'y')",
}
LENGTH_BINS = 10
_CALL = re.compile(r"\s*(\w+)\s*(?:\((.*)\))?\s*")
_ARGUMENT = re.compile(r"""'([^']*)'|"([^"]*)"|([^,\s]+)""")


class Constraint(NamedTuple):
    """A feature, such as `mixing('grade')`, split into its name and its node attributes."""

    name: str
    attributes: tuple[str, ...]

    def __str__(self) -> str:
        return self.name + (f"({', '.join(map(repr, self.attributes))})" if self.attributes else "")

    def build_term(self, graph: Graph) -> Term:
        """Return the term whose values on `graph` every draw must have."""
        if self.name == "mixing":
            return terms.nodemix(list(self.attributes), levels2=True)
        if self.name == "edge_lengths":
            lengths = _compute_lengths(_read_positions(graph, self.attributes), graph.edges)
            return _edge_length_counts(list(self.attributes), _choose_bin_edges(lengths).tolist())
        if (graph.kind == "directed") != (self.name == "reciprocity"):
            raise InputError(f"{self.name!r} cannot be preserved in {graph.kind} graphs. Leave it out.")
        if self.name == "reciprocity":
            return terms.node_mutual_degrees()
        if (count := int(statistics(graph, "components").item())) > 1:
            raise InputError(
                f"'connected' cannot be preserved, as the network has {count:,} components. Pass its largest."
            )
        return terms.components()

    def create_move(self, graph: Graph) -> Move:
        """Return a move that the constraint often accepts."""
        if self.name == "reciprocity":
            return DyadSwap()
        if self.name == "mixing":
            return JointSwap(classify_with_modes(graph, get_species(graph, list(self.attributes)).codes))
        return ClosingSwap() if self.name == "edge_lengths" and graph.kind == "undirected" else Swap()


def parse_constraint(feature: object) -> Constraint | None:
    """Return the constraint that an entry of `preserve` names, or None."""
    match = _CALL.fullmatch(feature) if isinstance(feature, str) else None
    if not match or match[1] not in CONSTRAINT_EXAMPLES:
        return None
    attributes, example = (
        tuple(map("".join, _ARGUMENT.findall(match[2] or ""))),
        CONSTRAINT_EXAMPLES[match[1]],
    )
    if bool(attributes) != ("(" in example):
        raise InputError(f"Cannot preserve {feature!r}. Write it as in {example!r}.")
    return Constraint(match[1], attributes)


def classify_with_modes(graph: Graph, values: np.ndarray) -> np.ndarray:
    """Number the classes of nodes that agree in `values` and in their mode."""
    return classify_nodes(graph.n, [values] if graph.bipartite is None else [values, graph.bipartite])


class _edge_length_counts(Term):
    """The number of edges in each bin of Euclidean length, and below and above all bins."""

    graph_kinds = ("undirected", "two-mode", "directed")
    dimension = "length"
    attributes: list[str]
    bin_edges: Floats
    positions: FloatTable = prepared()

    def prepare(self, graph: Graph) -> None:
        self.positions = _read_positions(graph, tuple(self.attributes))

    def count(self) -> int:
        return len(self.bin_edges) + 1

    def change(self, g: Adjacency, i: int, j: int) -> None:
        square, index = 0.0, 0
        for axis in range(self.positions.shape[1]):
            square += (self.positions[i, axis] - self.positions[j, axis]) ** 2
        for bin_edge in self.bin_edges:
            index += square > bin_edge * bin_edge
        self.add(index, 1.0)


def _read_positions(graph: Graph, attributes: tuple[str, ...]) -> FloatTable:
    return np.column_stack([read_numeric_attribute(graph, name)[0] for name in attributes])


def _compute_lengths(positions: FloatTable, edges: np.ndarray) -> Floats:
    return np.linalg.norm(positions[edges[:, 0]] - positions[edges[:, 1]], axis=1)


def _choose_bin_edges(lengths: Floats) -> Floats:
    """Return the quantiles of `lengths`, shifted so that rounding cannot move a length to another bin."""
    quantiles = np.quantile(lengths if len(lengths) else [0.0], np.linspace(0, 1, LENGTH_BINS + 1))
    return np.unique([quantiles[0] * (1 - 1e-9), *quantiles[1:] * (1 + 1e-9)])

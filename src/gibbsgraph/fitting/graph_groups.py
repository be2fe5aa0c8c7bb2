"""The data of a fit, in groups of graphs that one model describes."""

import copy
from collections import UserDict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from gibbsgraph import limits
from gibbsgraph.compiled.arrays import Floats, FloatTable
from gibbsgraph.errors import InputError
from gibbsgraph.fitting.family import Family
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.models.model import Model
from gibbsgraph.models.restrictions import NodeIndices
from gibbsgraph.terms.base.term import Term
from gibbsgraph.terms.base.tracker import StatisticTracker


class GraphGroup(NamedTuple):
    """Like graphs: they share their size, missing pairs, conserved quantity and the attributes in use.

    The log-likelihood of a fit is the sum over groups of `weight` · (θ · `observed` − ln Z). A graph
    with missing pairs also has a *conditional* group of weight −1, in which only those pairs are free: the
    probability of the observed pairs is the ratio of the two partition functions.
    """

    family: Family
    graphs: Sequence[Graph]
    values: FloatTable  # of the family's `recorded_terms`, by graph
    frame_indices: Sequence[int]  # of the graphs in the input
    weight: int  # the number of graphs, or −1

    @classmethod
    def measure(
        cls, family: Family, graphs: Sequence[Graph], frame_indices: Sequence[int] | None = None
    ) -> "GraphGroup":
        return cls(family, graphs, family.measure(graphs), frame_indices or range(len(graphs)), len(graphs))

    @property
    def observed(self) -> Floats:
        """The mean statistics of the free parameters."""
        return self.family.project_values(self.values.mean(axis=0))

    @property
    def is_conditional(self) -> bool:
        return self.weight < 0

    @property
    def missing(self) -> np.ndarray:
        """The pairs whose state is unknown in every graph of the group."""
        return self.graphs[0].missing

    @property
    def observed_pair_count(self) -> int:
        """The number of free pairs in one graph whose state is known."""
        space = self.family.base.sample_space
        return space.pair_count - int(space.is_free(*self.missing.T).sum())

    def restrict_to_observed_pairs(self) -> Family:
        """Return the family in which the missing pairs are absent, and not free."""
        if not len(self.missing):
            return self.family
        base = self.family.base
        forbidden = np.concatenate(
            [base.sample_space.restrictions.get("forbidden", self.missing[:0]), self.missing]
        )
        return self.family.with_base(base.replace(forbidden=np.unique(forbidden, axis=0).view(NodeIndices)))

    def linearize_at(self, theta: Floats) -> "GraphGroup":
        """Return the group with its statistics at the decays in `theta`."""
        if not self.family.is_curved:
            return self
        family = self.family.linearize_at(theta)
        return self._replace(family=family, values=family.measure(self.graphs))


def group_graphs_by_model(
    graphs: list[Graph], terms: list[Term], build_base: Callable[[Graph], Model], curved: Collection[int] = ()
) -> list[GraphGroup]:
    """Return the groups of like graphs, in the order of their first members."""
    first_base = build_base(graphs[0])
    used_names = _find_used_attributes([*terms, *first_base.hamiltonian.energies], graphs[0])
    indices_by_key: dict[Any, list[int]] = {}
    for index, graph in enumerate(graphs):
        attributes = {**graph.attributes, **graph.dyad_attributes}
        conserved = {"edges": len(graph.edges), "degrees": graph.degrees}.get(first_base.conserve or "", 0)
        arrays = [
            np.asarray(conserved),
            graph.missing,
            np.asarray(graph.bipartite, bool),
            *(np.asarray(attributes.get(name, 0)) for name in used_names),
        ]
        indices_by_key.setdefault((graph.n, *((a.dtype, a.tobytes()) for a in arrays)), []).append(index)
    groups: list[GraphGroup] = []
    for indices in indices_by_key.values():
        family = Family(terms, build_base(graphs[indices[0]]), curved)
        limits.FREE_COEFFICIENTS.check(len(family.names))
        if groups and family.names != groups[0].family.names:
            raise InputError(
                f"The terms give {groups[0].family.names} on graph 0, but {family.names} on graph "
                f"{indices[0]}. Choose levels that every graph has."
            )
        if family.base.conserve and len(graphs[indices[0]].missing):
            raise InputError(
                f"Graph {indices[0]} has missing pairs, so its {family.base.conserve} are unknown and "
                "cannot be conserved. Leave out conserve."
            )
        members = [graphs[index] for index in indices]
        for index in indices:  # like graphs may differ in their labels
            family.base.check_graph(family.base.graph.with_edges(graphs[index].edges), f"Graph {index}")
        groups.append(GraphGroup.measure(family, members, indices))
    return groups


def add_conditional_groups(groups: Sequence[GraphGroup]) -> list[GraphGroup]:
    """Return the groups, each followed by the conditional groups of its graphs."""
    result = []
    for group in groups:
        result.append(group)
        base = group.family.base
        free = group.missing[base.sample_space.is_free(*group.missing.T)]
        for index, graph in enumerate(group.graphs) if len(free) else ():
            family = group.family.with_base(base.replace(nodes=graph, free=free.view(NodeIndices)))
            result.append(
                GraphGroup(family, [graph], group.values[[index]], [group.frame_indices[index]], -1)
            )
    return result


def remove_pairs(graph: Graph, pairs: np.ndarray) -> Graph:
    """Return `graph` without the edges among `pairs`, which are rows (i, j) with i < j."""
    if not len(pairs):
        return graph
    return graph.with_edges(graph.edges[~np.isin(graph.edges @ [graph.n, 1], pairs @ [graph.n, 1])])


def count_frames(groups: Sequence[GraphGroup]) -> int:
    return sum(group.weight for group in groups if not group.is_conditional)


def count_pairs(groups: Sequence[GraphGroup]) -> int:
    """Return the number of observed free pairs in all graphs."""
    return sum(group.weight * group.observed_pair_count for group in groups if not group.is_conditional)


def compute_pooled_mean(groups: Sequence[GraphGroup], values: Iterable[Any]) -> Any:
    """Return the mean per frame of a quantity that is given for each group."""
    weights = np.array([group.weight for group in groups]) / count_frames(groups)
    return np.tensordot(weights, values if isinstance(values, np.ndarray) else list(values), 1)


class _AccessLog(UserDict[str, Any]):
    def __init__(self, values: Mapping[str, Any], used_names: set[str]) -> None:
        self.data, self.used_names = dict(values), used_names

    def __getitem__(self, name: str) -> Any:
        self.used_names.add(name)
        return self.data[name]


def _find_used_attributes(terms: list[Term], graph: Graph) -> set[str]:
    """Frames often carry other attributes, such as positions, which must not split their group."""
    used_names: set[str] = set()
    logged = copy.copy(graph)
    for name in "attributes", "dyad_attributes":
        vars(logged)[name] = _AccessLog(getattr(graph, name), used_names)
    StatisticTracker(terms, logged)
    return used_names

"""Draws from a model on the nodes of each graph that is compared with it."""

import math
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from gibbsgraph.compiled.random import Seed, derive_seed
from gibbsgraph.equilibrium.sample import sample
from gibbsgraph.errors import ConvergenceError, InputError, validate_integer
from gibbsgraph.graphs.alignment import align_graph, find_labels
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.models.model import Model
from gibbsgraph.observables.base.tables import get_node_key, reads_attributes

CHAIN_COUNT = 2
DEFAULT_DRAWS = 200


class ModelDraws:
    """Samples once for each distinct set of nodes, conserved quantity and set of missing pairs."""

    def __init__(
        self,
        model: Model,
        draws: int = DEFAULT_DRAWS,
        seed: Seed = None,
        workers: int | None = None,
        progress: bool = False,
    ) -> None:
        self.model, self.seed, self.workers, self.progress = model, derive_seed(seed), workers, progress
        self.draws_per_chain = math.ceil(validate_integer("draws", draws, minimum=2) / CHAIN_COUNT)
        is_restricted = bool(model.sample_space.restrictions)  # blocks are defined by attributes
        self._reads_attributes = is_restricted or reads_attributes(list(model.theta), model.graph)
        self._cache: dict[Hashable, Sequence[Graph]] = {}

    def get_key(self, graph: Graph) -> Hashable:
        """Return a key that is equal for graphs that have the same ensemble."""
        conserved = {"edges": len(graph.edges), "degrees": (graph.in_degrees, graph.out_degrees)}
        quantity = np.asarray(conserved.get(self.model.conserve or "", 0))
        return get_node_key(graph, self._reads_attributes), quantity.tobytes(), graph.missing.tobytes()

    def draw_graphs(self, graph: Graph) -> Sequence[Graph]:
        """Return the ensemble for `graph`. Its missing pairs are absent from the draws too."""
        if (key := self.get_key(graph)) not in self._cache:
            self._cache[key] = self._sample_graphs(graph)
        graphs = self._cache[key]
        if set(graphs[0].labels) == set(graph.labels):
            return graphs
        return [graph.with_edges(member.edges) for member in graphs]  # the model does not tell nodes apart

    def _sample_graphs(self, graph: Graph) -> Sequence[Graph]:
        nodes = self.model.graph
        if graph.kind != nodes.kind:
            raise InputError(f"The model is of {nodes.kind} graphs, and this one is {graph.kind}.")
        if set(graph.labels) == set(nodes.labels):
            graph = align_graph(graph, nodes, "The graph")
        options: Any = {"observe": "edges", "workers": self.workers, "progress": self.progress}
        seed = derive_seed(self.seed, "comparison", graph.n, len(graph.edges) if self.model.conserve else 0)
        try:
            run = sample(self.model.replace(nodes=graph), self.draws_per_chain, CHAIN_COUNT, seed, **options)
        except ConvergenceError as error:
            raise ConvergenceError(f"The model could not be sampled. {error.reason}", error.run) from error
        if not len(graph.missing):
            return run.graphs
        missing_codes = graph.missing @ [graph.n, 1]
        return [g.with_edges(g.edges[~np.isin(g.edges @ [g.n, 1], missing_codes)]) for g in run.graphs]


def add_isolated_nodes(frame: Graph, nodes: Graph) -> Graph:
    """Return an edge list on the model's nodes with the isolated nodes that it omits, and else `frame`."""
    if frame.has_all_nodes or (find_labels(nodes.labels, frame.labels) < 0).any():
        return frame
    return align_graph(frame, nodes, "The graph")


def convert_fit(ensemble: Any, workers: int | None) -> Any:
    """Return `ModelDraws` for a `Fit`, with the fit's seed. Return any other ensemble unchanged."""
    if not hasattr(ensemble, "coef") or not hasattr(ensemble, "problem"):  # `fitting` imports this module
        return ensemble
    if ensemble.problem:
        raise ConvergenceError(f"This fit was refused. {ensemble.problem}")
    return ModelDraws(ensemble.model, seed=int(ensemble.data.attrs["seed"]), workers=workers)

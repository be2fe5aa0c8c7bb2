"""Exact distributions of small models, by enumerating every graph."""

from __future__ import annotations

from typing import Any

import numpy as np

from gibbsgraph import limits
from gibbsgraph.compiled.arrays import Floats, FloatTable, Int32Table, Int64s
from gibbsgraph.compiled.jit import kernel
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.cover import from_cover
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.models.evaluator import LogWeightEvaluator
from gibbsgraph.models.model import Model, as_model, from_cover_model
from gibbsgraph.observables.base.observer import Observer

CHUNK_SIZE = 1 << 14


def exact(model: Model) -> Exact:
    """Enumerate every graph of a small model.

    Args:
        model: a model of at most 7 nodes, or of at most 21 free pairs.

    Returns:
        The exact distribution.

    Raises:
        LimitError: if the model is larger.

    Examples:
        >>> import gibbsgraph as gg
        >>> exact(gg.Model.from_ergm("edges", [0.0], 4)).mean("edges").round(9).to_dict()
        {'edges': 3.0}
    """
    return Exact(as_model(model, allow_restricted=True))


class Exact:
    """Every graph that a model allows, as `codes`, with its `log_weights` and `probabilities`; and `log_z`.

    Bit k of a code is set if the graph has the k-th free pair, in the order of
    `itertools.combinations(range(n), 2)`, or of `itertools.permutations` if the graphs are directed.
    """

    def __init__(self, model: Model) -> None:
        space = model.sample_space
        if not space.is_restricted:
            limits.ENUMERATED_NODES.check(model.n)
        limits.ENUMERATED_PAIRS.check(space.pair_count)
        self.model, self._space, self._pairs = from_cover_model(model), space, space.list_pairs()
        self.codes = self._list_allowed_codes()
        self.log_weights = np.zeros(len(self.codes))
        g, evaluator = self._load_fixed_edges(), LogWeightEvaluator(model)
        base_log_weight = evaluator.reset(g)
        for start in range(0, len(self.codes), CHUNK_SIZE):
            chunk = slice(start, start + CHUNK_SIZE)
            _compute_log_weights(g, evaluator, self._pairs, self.codes[chunk], self.log_weights[chunk])
        self.log_weights += base_log_weight
        relative = np.exp(self.log_weights - self.log_weights.max())
        self.log_z = float(self.log_weights.max() + np.log(relative.sum()))
        self.probabilities = relative / relative.sum()

    def _load_fixed_edges(self) -> Adjacency:
        g = Adjacency(self._space.node_count)
        g.load(self._space.fixed_edges)
        return g

    def _list_allowed_codes(self) -> Int64s:
        space, codes = self._space, np.arange(1 << len(self._pairs))
        bounds = space.graph.degrees if space.conserve == "degrees" else space.degree_bounds
        capacities = bounds - space.build_minimal_graph().degrees
        for node in np.unique(self._pairs):
            mask = sum(1 << k for k, pair in enumerate(self._pairs) if node in pair)
            codes = codes[np.bitwise_count(codes & mask) <= capacities[node]]
        free_edge_count = len(space.graph.edges) - len(space.fixed_edges)
        return codes[np.bitwise_count(codes) == free_edge_count] if space.conserve else codes

    def graph(self, index: int) -> Graph:
        """Decode one graph.

        Args:
            index: its index in `codes`.

        Returns:
            The graph of `codes[index]`.
        """
        present = (self.codes[index] >> np.arange(len(self._pairs))) & 1
        return from_cover(
            self._space.graph.with_edges(np.vstack([self._space.fixed_edges, self._pairs[present == 1]]))
        )

    def mean(self, observe: Any = None) -> Any:
        """Compute exact expected values.

        Args:
            observe: observable names, formulas or terms, as for `sample`.

        Returns:
            A pandas Series by observable. Each mean is over the graphs on which the observable is defined.
        """
        observer, g = Observer(observe, self._space.graph), self._load_fixed_edges()
        total, defined_probability = np.zeros(observer.width), np.zeros(observer.width)
        for start in range(0, len(self.codes), CHUNK_SIZE):
            codes, probabilities = (
                self.codes[start : start + CHUNK_SIZE],
                self.probabilities[start : start + CHUNK_SIZE],
            )
            table = observer.allocate_table(len(codes))
            _record_observables(g, observer, self._pairs, codes, table)
            total += probabilities @ np.nan_to_num(table)
            defined_probability += probabilities @ ~np.isnan(table)
        return observer.to_series(
            np.divide(
                total, defined_probability, out=np.full_like(total, np.nan), where=defined_probability > 0
            )
        )

    def __repr__(self) -> str:
        return f"<Exact: {len(self.codes):,} graphs, ln Z = {self.log_z:.6g}>"


@kernel
def _compute_log_weights(
    g: Adjacency, evaluator: LogWeightEvaluator, pairs: Int32Table, codes: Int64s, log_weights: Floats
) -> None:
    """Build each graph from `g`, in a transaction that is then rolled back."""
    fixed_count = g.edge_count
    for index, code in enumerate(codes):
        for k in range(len(pairs)):
            if code >> k & 1:
                log_weights[index] += evaluator.record_toggle(g, pairs[k, 0], pairs[k, 1], 1.0)
                g.add(pairs[k, 0], pairs[k, 1])
        log_weights[index] += evaluator.compute_nonlinear_delta()
        evaluator.end_transaction(False)
        _truncate_edges(g, fixed_count)


@kernel
def _record_observables(
    g: Adjacency, observer: Observer, pairs: Int32Table, codes: Int64s, table: FloatTable
) -> None:
    fixed_count = g.edge_count
    for index, code in enumerate(codes):
        for k in range(len(pairs)):
            if code >> k & 1:
                g.add(pairs[k, 0], pairs[k, 1])
        observer.record(g, table, index)
        _truncate_edges(g, fixed_count)


@kernel
def _truncate_edges(g: Adjacency, edge_count: int) -> None:
    while g.edge_count > edge_count:
        g.remove(2 * g.edge_count - 2)

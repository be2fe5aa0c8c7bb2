"""Lists of clusters, and their evaluation by the terms and observables of the package."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gibbsgraph.compiled.arrays import Floats, FloatTable, Int32Table, Int64s
from gibbsgraph.compiled.jit import inline, kernel
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.models.evaluator import LogWeightEvaluator
from gibbsgraph.models.model import Model
from gibbsgraph.observables.base.observer import Observer

ENUMERATED = -1  # in place of the index of a walk


class ClusterRecords(NamedTuple):
    """Clusters on the nodes of a pool. A cluster uses the first slots of each of its species."""

    bins: Int64s
    walks: Int64s  # the walk that sampled each cluster, or ENUMERATED
    edge_counts: Int64s
    ends: Int32Table  # the edges of all clusters in turn

    @property
    def edge_starts(self) -> Int64s:
        """The first row of `ends` of each cluster, and then the number of rows."""
        return np.append(0, np.cumsum(self.edge_counts))

    @classmethod
    def concatenate(cls, parts: Sequence[ClusterRecords]) -> ClusterRecords:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def select(self, is_selected: np.ndarray) -> ClusterRecords:
        ends = self.ends[np.repeat(is_selected, self.edge_counts)]
        return ClusterRecords(
            self.bins[is_selected], self.walks[is_selected], self.edge_counts[is_selected], ends
        )

    def compute_log_weights(self, pool_model: Model) -> Floats:
        """Return the log weight of each cluster, less that of the empty graph."""
        g, evaluator, log_weights = (
            Adjacency(pool_model.n),
            LogWeightEvaluator(pool_model),
            np.zeros(len(self.bins)),
        )
        evaluator.reset(g)
        _compute_log_weights(g, evaluator, self.ends, self.edge_starts, log_weights)
        return log_weights

    def record_observables(self, observer: Observer, pool_size: int) -> FloatTable:
        """Return a row of `observer` for each cluster, less the row of the empty graph."""
        table = observer.allocate_table(len(self.bins) + 1)
        _record_observables(Adjacency(pool_size), observer, self.ends, np.append(0, self.edge_starts), table)
        return table[1:] - table[0]


@kernel
def _compute_log_weights(
    g: Adjacency, evaluator: LogWeightEvaluator, ends: Int32Table, edge_starts: Int64s, log_weights: Floats
) -> None:
    for index in range(len(log_weights)):
        remove_edges(g)
        for edge in range(edge_starts[index], edge_starts[index + 1]):
            log_weights[index] += evaluator.record_toggle(g, ends[edge, 0], ends[edge, 1], 1.0)
            g.add(ends[edge, 0], ends[edge, 1])
        log_weights[index] += evaluator.compute_nonlinear_delta()
        evaluator.end_transaction(False)


@kernel
def _record_observables(
    g: Adjacency, observer: Observer, ends: Int32Table, edge_starts: Int64s, table: FloatTable
) -> None:
    for index in range(len(table)):
        remove_edges(g)
        for edge in range(edge_starts[index], edge_starts[index + 1]):
            g.add(ends[edge, 0], ends[edge, 1])
        observer.record(g, table, index)


@inline
def remove_edges(g: Adjacency) -> None:
    """Unlike `g.clear()`, this takes time in proportion to the cluster and not to the pool."""
    while g.edge_count:
        g.remove(2 * g.edge_count - 2)

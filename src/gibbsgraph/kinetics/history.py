"""The events of a trajectory, in 16 bytes each."""

import math
from typing import NamedTuple

import numpy as np

from gibbsgraph import limits
from gibbsgraph.compiled.arrays import Floats, Int32s, Int32Table
from gibbsgraph.compiled.jit import inline, kernel
from gibbsgraph.compiled.structs import Struct, interpreted
from gibbsgraph.graphs.graph import Graph


class Events(NamedTuple):
    """The events of one replica. A pair (i, j) has i < j if the edge forms, and i > j if it dissolves.

    Waiting times are stored separately, as logarithms, so that a short one is not lost in a large sum.
    """

    pairs: Int32Table
    log_waits: Floats
    frame_times: Floats | None = None  # for observed events, the time of the frame that shows each

    def formed(self) -> np.ndarray:
        return self.pairs[:, 0] < self.pairs[:, 1]

    def times(self) -> Floats:
        """Return the time of each event, bit for bit as the event loop computed it."""
        if self.frame_times is not None:
            return self.frame_times
        times = np.array(self.log_waits, float)
        _accumulate_times(times)
        return times


def encode_pairs(pairs: np.ndarray, n: int) -> np.ndarray:
    """Return i · n + j for each pair, with i < j."""
    return np.minimum(*pairs.T).astype(np.int64) * n + np.maximum(*pairs.T)


def apply_toggles(graph: Graph, pairs: Int32Table) -> Graph:
    """Return `graph` after each of `pairs` has been toggled."""
    codes, repeats = np.unique(
        encode_pairs(np.concatenate([graph.edges, pairs]), graph.n), return_counts=True
    )
    return graph.with_edges(np.column_stack(np.divmod(codes[repeats % 2 == 1], graph.n)))


class History(Struct):
    """A growing buffer of `Events`. The replicas of a run share `limits.KEPT_EVENTS`."""

    is_enabled: bool
    count: int
    nodes: Int32s
    log_waits: Floats

    def __init__(self, is_enabled: bool, replicas: int = 1) -> None:
        self.is_enabled, self.replicas = is_enabled, replicas
        self.nodes, self.log_waits = np.zeros(0, np.int32), np.zeros(0)

    def events(self) -> Events:
        return Events(self.nodes[: 2 * self.count].reshape(-1, 2).copy(), self.log_waits[: self.count].copy())

    @inline
    def append_event(self, i: int, j: int, formed: bool, log_wait: float) -> None:
        if self.is_enabled:
            if self.count == len(self.log_waits):
                self._grow_buffers()
            if (i < j) != formed:
                i, j = j, i
            self.nodes[2 * self.count], self.nodes[2 * self.count + 1] = i, j
            self.log_waits[self.count] = log_wait
            self.count += 1

    @interpreted
    def _grow_buffers(self) -> None:
        limits.KEPT_EVENTS.check((self.count + 1) * self.replicas)
        capacity = min(2 * self.count + 1024, limits.KEPT_EVENTS.maximum // self.replicas)
        nodes, log_waits = np.zeros(2 * capacity, np.int32), np.zeros(capacity)
        nodes[: 2 * self.count], log_waits[: self.count] = self.nodes, self.log_waits
        self.nodes, self.log_waits = nodes, log_waits


@kernel
def _accumulate_times(values: Floats) -> None:
    time = 0.0
    for index in range(len(values)):
        time += math.exp(values[index])
        values[index] = time

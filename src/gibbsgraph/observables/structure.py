"""The distributions by which a network is compared with an ensemble: partners, distances and cores."""

import numpy as np

from gibbsgraph.compiled.arrays import Floats, Int32s, Int64s, count_ones
from gibbsgraph.compiled.jit import kernel
from gibbsgraph.compiled.structs import Struct
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.observables.base.observable import Observable
from gibbsgraph.observables.degrees import Histogram
from gibbsgraph.parallel import CancellationToken
from gibbsgraph.terms.base.quantity import prepared

MAX_SOURCES = 2048  # in a larger graph, distances are measured from this many nodes, always the same ones
# Arbitrary. A small seed could also have shuffled the user's nodes, and would then select the first of them.
_SOURCE_SEED = 0x6C8E9CF570932BD5


class shared_partner_distribution(Histogram):
    """The number of edges with each number of shared partners.

    Args:
        largest: The last bin, which also counts all larger values. None means no limit.
    """

    dimension = "shared_partners"
    largest: int | None = None

    def prepare(self, graph: Graph) -> None:
        self.limit_bins(self.largest, graph.n - 1)

    def measure(self, g: Adjacency) -> None:
        for edge in range(g.edge_count):
            shared = g.shared_partners(g.half_edge_node[2 * edge], g.half_edge_node[2 * edge + 1])
            self.values[min(shared, self.bins - 1)] += 1


class _ParallelSearches(Struct):
    """Breadth-first searches, 64 at a time: bit b of a node's words belongs to the search from source b."""

    sources: Int32s
    seen: Int64s
    leaving: Int64s
    arriving: Int64s
    frontier: Int32s
    pairs: Floats  # by distance
    cancellation: CancellationToken

    def __init__(self, n: int) -> None:
        self.sources = np.random.default_rng(_SOURCE_SEED).permutation(n)[:MAX_SOURCES].astype(np.int32)
        self.seen, self.leaving, self.arriving = (np.zeros(n, np.int64) for _ in range(3))
        self.frontier, self.pairs = np.zeros(n, np.int32), np.zeros(n + 1)
        self.cancellation = CancellationToken()

    @kernel
    def count_pairs(self, g: Adjacency) -> None:
        for distance in range(len(self.pairs)):
            self.pairs[distance] = 0.0
        for first in range(0, len(self.sources), 64):
            for i in range(g.n):
                self.seen[i] = 0
            width, distance = min(64, len(self.sources) - first), 0
            for bit in range(width):
                i = self.frontier[bit] = self.sources[first + bit]
                self.seen[i] = self.leaving[i] = 1 << bit
            while width and not self.cancellation.requested:
                distance += 1
                width = self._advance_frontier(g, width, distance)
        for distance in range(len(self.pairs)):
            self.pairs[distance] *= g.n / (2 * len(self.sources))

    @kernel
    def _advance_frontier(self, g: Adjacency, width: int, distance: int) -> int:
        """Move every search one step on, and return the size of the new frontier."""
        reached = 0
        for index in range(width):
            searches = self.leaving[self.frontier[index]]
            for k in g.neighbours(self.frontier[index]):
                new = searches & ~self.seen[k]
                if new:
                    if not self.arriving[k]:
                        g.queue[reached] = k
                        reached += 1
                    self.arriving[k] |= new
                    self.seen[k] |= new
        for index in range(reached):
            k = self.frontier[index] = g.queue[index]
            self.pairs[distance] += count_ones(self.arriving[k])
            self.leaving[k], self.arriving[k] = self.arriving[k], 0
        return reached


class distance_distribution(Histogram):
    """The number of connected pairs at each distance. Above 2,048 nodes it is estimated from 2,048 sources.

    Args:
        largest: The last bin, which also counts all larger values. None means no limit.
    """

    dimension = "distance"
    largest: int | None = None
    searches: _ParallelSearches = prepared()

    def prepare(self, graph: Graph) -> None:
        self.limit_bins(self.largest, graph.n - 1)
        self.searches = _ParallelSearches(graph.n)

    def set_cancellation(self, token: CancellationToken) -> None:
        self.searches.cancellation = token

    def measure(self, g: Adjacency) -> None:
        self.searches.count_pairs(g)
        for distance, pairs in enumerate(self.searches.pairs):
            self.values[min(distance, self.bins - 1)] += pairs


class mean_distance(Observable):
    """The mean of `distance_distribution`. It is NaN without an edge."""

    searches: _ParallelSearches = prepared()

    def prepare(self, graph: Graph) -> None:
        self.searches = _ParallelSearches(graph.n)

    def set_cancellation(self, token: CancellationToken) -> None:
        self.searches.cancellation = token

    def measure(self, g: Adjacency) -> float:
        self.searches.count_pairs(g)
        steps = connected = 0.0
        for distance, pairs in enumerate(self.searches.pairs):
            steps += distance * pairs
            connected += pairs
        return steps / connected


@kernel
def _compute_core_numbers(g: Adjacency, core: Int32s) -> None:
    """Fill in each node's core number, by removing nodes of degree 0, then of at most 1, and so on."""
    for i in range(g.n):
        core[i] = g.degree[i]  # until the node is removed, this is the degree that it has left
    queued = removed = k = 0
    while removed < g.n:
        next_k = g.n
        for i in range(g.n):
            if core[i] == k:
                g.queue[queued] = i
                queued += 1
        while removed < queued:
            for other in g.neighbours(g.queue[removed]):
                if core[other] > k:
                    core[other] -= 1
                    if core[other] == k:
                        g.queue[queued] = other
                        queued += 1
            removed += 1
        for remaining in core:
            next_k = min(next_k, remaining if remaining > k else next_k)
        k = next_k


class core_distribution(Histogram):
    """The number of nodes of each core number: the largest k whose k-core contains the node.

    Args:
        largest: The last bin, which also counts all larger values. None means no limit.
    """

    dimension = "core"
    largest: int | None = None
    core: Int32s = prepared()

    def prepare(self, graph: Graph) -> None:
        self.limit_bins(self.largest, graph.n - 1)
        self.core = np.zeros(graph.n, np.int32)

    def measure(self, g: Adjacency) -> None:
        _compute_core_numbers(g, self.core)
        for k in self.core:
            self.values[min(k, self.bins - 1)] += 1


class innermost_core(Observable):
    """The largest k for which there is a k-core, and the number of nodes in it."""

    provides = ("deepest_core", "deepest_core_size")
    core: Int32s = prepared()

    def prepare(self, graph: Graph) -> None:
        self.core = np.zeros(graph.n, np.int32)

    def measure(self, g: Adjacency) -> None:
        _compute_core_numbers(g, self.core)
        for k in self.core:
            if k > self.values[0]:
                self.values[0], self.values[1] = k, 0
            self.values[1] += k == self.values[0]

"""Observables that follow from the degrees."""

from gibbsgraph.compiled.jit import kernel
from gibbsgraph.errors import validate_integer
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.cover import count_pairs
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.observables.base.observable import Observable
from gibbsgraph.terms.base.quantity import prepared


@kernel
def count_two_stars(g: Adjacency) -> int:
    ordered_pairs = 0
    for i in range(g.n):
        ordered_pairs += g.degree[i] * (g.degree[i] - 1)
    return ordered_pairs // 2


class bonding(Observable):
    """Edges; edges / possible edges; nodes with no edge; and two-stars / N."""

    provides = ("edges", "density", "monomers", "two_stars_per_vertex")
    pair_count: float = prepared()

    def prepare(self, graph: Graph) -> None:
        self.pair_count = count_pairs(graph)

    def measure(self, g: Adjacency) -> None:
        monomers = 0
        for i in range(g.n):
            monomers += g.degree[i] == 0
        self.values[0] = g.edge_count
        self.values[1] = g.edge_count / self.pair_count
        self.values[2] = monomers
        self.values[3] = count_two_stars(g) / g.n


class Histogram(Observable, abstract=True):
    """Counts in the bins 0, 1, 2 and so on. The last bin holds all that lie beyond it."""

    bins: int = prepared()

    def limit_bins(self, largest: int | None, possible: int) -> None:
        self.bins = 1 + (possible if largest is None else min(validate_integer("largest", largest), possible))

    def count(self) -> int:
        return self.bins


class degree_distribution(Histogram):
    """The number of nodes of each degree.

    Args:
        largest: The last bin, which also counts all larger values. None means no limit.
    """

    dimension = "degree"
    largest: int | None = None

    def prepare(self, graph: Graph) -> None:
        self.limit_bins(self.largest, graph.n - 1)

    def measure(self, g: Adjacency) -> None:
        for i in range(g.n):
            self.values[min(g.degree[i], self.bins - 1)] += 1

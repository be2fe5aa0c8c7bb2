"""Random test graphs, and the checked evaluation of a term on them."""

import itertools
from collections.abc import Iterator

import numpy as np

from gibbsgraph.compiled.arrays import Floats, Int32s
from gibbsgraph.errors import InputError
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.cover import from_cover, to_cover
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.terms.base.term import Term
from gibbsgraph.terms.base.tracker import StatisticTracker

MAX_DENSE_NODES = 12  # the number of nodes with edges in a dense test graph
MAX_HUB_DEGREE = 256


class TermTester:
    """Evaluates one term on graphs over the nodes of `graph` that respect `degree_bounds`."""

    def __init__(
        self, term: Term, graph: Graph, random: np.random.Generator, degree_bounds: Int32s | None = None
    ) -> None:
        graph = to_cover(graph)
        self.term, self.graph, self.random = term, graph, random
        self.degree_bounds = np.full(graph.n, graph.n) if degree_bounds is None else degree_bounds
        self.tracker = StatisticTracker([term], graph)
        self.g, self.scratch = Adjacency(graph.n), Adjacency(graph.n)

    def make_error(self, cause: str, edges: np.ndarray) -> InputError:
        """Return the error for a counterexample."""
        graph = from_cover(self.graph)
        edges = np.sort(edges) % graph.n if graph.directed else edges
        return InputError(
            f"{self.term} is not sound: with the edges {format_edges(edges)} on {graph.n} nodes, {cause}"
        )

    def compute_values(self, edges: np.ndarray) -> Floats:
        """Sum the term's changes over `edges`, in their order."""
        self.g.load(edges)
        try:
            self.tracker.recount(self.g, self.scratch)
        except (IndexError, InputError) as error:
            degree = self.g.degree.max()
            advice = f" The largest degree is {degree}: handle it, or lower max_degree." * bool(degree > 2)
            raise self.make_error(f"{str(error).rstrip('.')}.{advice}", edges) from error
        if self.scratch.mark.any() or not np.array_equal(self.scratch.degree, self.g.degree):
            raise self.make_error("it writes to the graph. Use a prepared array as work space.", edges)
        if not all(np.isfinite(term.current).all() for term in self.tracker.plain):
            raise self.make_error("its value is not finite. Check on_empty(), and look for overflow.", edges)
        if any(np.isinf(term.current).any() for term in self.tracker.derived):
            raise self.make_error("its value is infinite. Return NaN where it is undefined.", edges)
        return self.tracker.values()

    def iterate_dense_graphs(self, count: int) -> Iterator[np.ndarray]:
        """Yield edge lists of growing size and any density, so that the first counterexample is small."""
        for trial in range(count):
            size = min(self.graph.n, 3 + (MAX_DENSE_NODES - 2) * trial // count)
            yield self.draw_edges(size, self.random.integers(min(trial, size * size // 2) + 1))

    def iterate_hub_graphs(self) -> Iterator[np.ndarray]:
        """Yield graphs in which two hubs share their neighbours, up to the largest allowed degree."""
        nodes = np.lexsort([self.random.random(self.graph.n), -self.degree_bounds])
        max_degree = min(int(self.degree_bounds.max()), self.graph.n - 1, MAX_HUB_DEGREE)
        for degree in sorted({min(max_degree, limit) for limit in (16, 64, MAX_HUB_DEGREE)}):
            spokes = itertools.product(range(2), range(1, degree + 1))
            pairs = np.array([pair for pair in spokes if pair[0] != pair[1]], int).reshape(-1, 2)
            yield self.random.permutation(self.apply_bounds(nodes[pairs]))

    def draw_edges(self, node_count: int, edge_count: int | np.integer) -> np.ndarray:
        """Draw up to `edge_count` edges, in random order, among `node_count` random nodes."""
        pairs = self.random.permutation(np.column_stack(np.triu_indices(node_count, 1)))[:edge_count]
        return self.apply_bounds(self.random.choice(self.graph.n, node_count, replace=False)[pairs])

    def is_valid_pair(self, pairs: np.ndarray) -> np.ndarray:
        """Return whether each pair can be an edge in a graph of this kind."""
        modes, (i, j) = self.graph.bipartite, pairs.T
        if modes is None:
            return np.ones(len(pairs), bool)
        return (modes[i] != modes[j]) & ((self.graph.kind != "directed") | (abs(i - j) != self.graph.n // 2))

    def apply_bounds(self, edges: np.ndarray) -> np.ndarray:
        """Drop each edge that would exceed a degree bound, given the edges before it."""
        edges = edges[self.is_valid_pair(edges)]
        capacity = {node: int(self.degree_bounds[node]) for node in edges.ravel().tolist()}
        is_allowed = np.zeros(len(edges), bool)
        for index, (i, j) in enumerate(edges.tolist()):
            if capacity[i] and capacity[j]:
                capacity[i], capacity[j], is_allowed[index] = capacity[i] - 1, capacity[j] - 1, True
        return edges[is_allowed]


def are_close(a: np.ndarray, b: np.ndarray) -> bool:
    """Return whether two vectors of values are equal up to rounding. NaN equals NaN."""
    scale = np.abs(np.nan_to_num(a)).max(initial=1.0)
    return a.shape == b.shape and np.allclose(a, b, rtol=0, atol=1e-8 * scale, equal_nan=True)


def format_edges(edges: np.ndarray, limit: int = 40) -> str:
    """Format the first `limit` edges for an error message."""
    return str(edges[:limit].tolist()) + (f" and {len(edges) - limit} more" if len(edges) > limit else "")

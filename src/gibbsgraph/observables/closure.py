"""Observables of triangles."""

from gibbsgraph.compiled.arrays import prefetch
from gibbsgraph.compiled.jit import inline
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.observables.base.observable import Observable
from gibbsgraph.observables.degrees import count_two_stars

MIN_PREFETCH_NODES = 30_000  # a smaller graph fits the processor's cache
PREFETCH_DISTANCE = 16  # half-edges


@inline
def _prefetch_edge(g: Adjacency, edge: int) -> None:
    """Start to load what later edges need: first the location of a row, and then the row."""
    last = 2 * g.edge_count - 1
    for half_edge in range(2 * edge, 2 * edge + 2):
        node = g.half_edge_node[min(half_edge + 2 * PREFETCH_DISTANCE, last)]
        prefetch(g.degree, node)
        prefetch(g.row_start, node)
        prefetch(g.neighbour_pool, g.row_start[g.half_edge_node[min(half_edge + PREFETCH_DISTANCE, last)]])


class closure(Observable):
    """Triangles / N; 3 · triangles / two-stars, which is NaN without a two-star; and edges in no triangle."""

    provides = ("triangles_per_vertex", "transitivity", "unbuttressed_edges")

    def measure(self, g: Adjacency) -> None:
        corners = unbuttressed = 0
        for edge in range(g.edge_count):
            if g.n > MIN_PREFETCH_NODES:
                _prefetch_edge(g, edge)
            shared = g.shared_partners(g.half_edge_node[2 * edge], g.half_edge_node[2 * edge + 1])
            corners += shared
            unbuttressed += shared == 0
        self.values[0] = corners // 3 / g.n
        self.values[1] = corners / count_two_stars(g)
        self.values[2] = unbuttressed

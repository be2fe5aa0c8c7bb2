"""The change in the values of terms when each pair of a graph is toggled."""

from collections.abc import Iterator

import numpy as np

from gibbsgraph.compiled.arrays import FloatTable, Int32Table
from gibbsgraph.compiled.jit import kernel
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.terms.base.term import nan_to_zero
from gibbsgraph.terms.base.tracker import StatisticTracker

MAX_BLOCK_VALUES = 2**18


def iterate_toggle_changes(
    tracker: StatisticTracker, graph: Graph
) -> Iterator[tuple[Int32Table, FloatTable]]:
    """Yield blocks of rows (i, j, has_edge), in the order of `itertools.combinations`, and their changes."""
    g = Adjacency(graph.n)
    g.load(graph.edges)
    tracker.recount(g, Adjacency(graph.n))
    width = len(tracker.values())
    nodes = np.arange(graph.n)
    stride = max(1, MAX_BLOCK_VALUES // (graph.n * max(width, 1)))
    for first in range(0, graph.n - 1, stride):
        i, j = np.nonzero(nodes[first : first + stride, None] < nodes)
        pairs = np.column_stack([first + i, j, 0 * j]).astype(np.int32)
        changes = np.zeros((len(pairs), width))
        compute_toggle_changes(tracker, g, pairs, changes)
        yield pairs, changes


@kernel
def compute_toggle_changes(
    tracker: StatisticTracker, g: Adjacency, pairs: Int32Table, changes: FloatTable
) -> None:
    """Fill in `changes`, initially zero, and the third column of `pairs`. `tracker` must track `g`."""
    for row in range(len(pairs)):
        i, j = pairs[row, 0], pairs[row, 1]
        has_edge = pairs[row, 2] = g.bonded(i, j)
        if has_edge:
            g.remove(g.find_half_edge(i, j))
        tracker.record_toggle(g, i, j, -1.0 if has_edge else 1.0)
        tracker.update_derived()
        column = 0
        for term in tracker.terms:
            for k in term.get_changed_indices():
                changes[row, column + k] = nan_to_zero(term.proposed[k]) - nan_to_zero(term.current[k])
            column += len(term.current)
        tracker.end_transaction(False)
        if has_edge:
            g.add(i, j)

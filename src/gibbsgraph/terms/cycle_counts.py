"""Cycles. A new edge closes one k-cycle for each path of k − 1 edges between its nodes."""

from collections.abc import Sequence

import numpy as np

from gibbsgraph.compiled.arrays import Int32s, Int64s, get_slice
from gibbsgraph.compiled.jit import inline, kernel
from gibbsgraph.compiled.structs import virtual
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.terms.base.declarations import TermProperties
from gibbsgraph.terms.base.locality import Locality
from gibbsgraph.terms.base.quantity import prepared, validate_integers
from gibbsgraph.terms.base.tracker import CancellableTerm

MAX_CYCLE_LENGTH = 7
CHUNK_SIZE = 4
ON_PATH = 1 << 30  # subtracted from the mark of a node on the path; exceeds any degree


@inline
def _get_neighbour_chunk(g: Adjacency, node: int, index: int) -> Int32s:
    """Return CHUNK_SIZE entries of a node's row. The caller must mask those past its degree.

    A loop of fixed length avoids a branch misprediction at the end of each short row.
    """
    return get_slice(g.neighbour_pool, g.row_start[node] + index, CHUNK_SIZE)


@inline
def _mark_neighbours(g: Adjacency, node: int, amount: int) -> None:
    index, degree = 0, g.degree[node]
    while index < degree:
        for k in _get_neighbour_chunk(g, node, index):
            g.mark[k] += amount * (index < degree)
            index += 1


@inline
def _set_on_path(g: Adjacency, node: int, target: int, sign: int) -> None:
    """Add a node to the path (`sign` = +1), excluding it from paths to `target`, or remove it (−1)."""
    g.mark[node] -= sign * ON_PATH
    if g.bonded(target, node):
        _mark_neighbours(g, node, -sign)


@inline
def _count_three_paths(g: Adjacency, node: int) -> int:
    """Count the paths of three edges from `node`, the end of the current path, to the target."""
    path_count, index, degree = 0, 0, g.degree[node]
    while index < degree:
        for k in _get_neighbour_chunk(g, node, index):
            path_count += max(g.mark[k], 0) * (index < degree)
            index += 1
    return path_count


class cycles(CancellableTerm):
    """The number of cycles on k distinct nodes, with or without chords, for one k or several from 3 to 7.

    Args:
        k: One cycle length or several.
    """

    ergm_name = "cycle"
    arguments_in_names = ("k",)
    k: int | Sequence[int]
    lengths: Int64s = prepared()
    longest: int = prepared()
    cycle_counts: Int64s = prepared()  # by length

    def __post_init__(self) -> None:
        self.k = validate_integers("k of cycles", self.k, minimum=3, maximum=MAX_CYCLE_LENGTH)

    def prepare(self, graph: Graph) -> None:
        self.lengths, self.longest, self.cycle_counts = (
            np.array(self.k),
            np.max(self.k),
            np.zeros(MAX_CYCLE_LENGTH + 1, int),
        )

    def names(self) -> list[str]:
        return [f"cycle{k}" for k in self.lengths]

    def change(self, g: Adjacency, i: int, j: int) -> None:
        if g.degree[i] > g.degree[j]:
            i, j = j, i
        if not g.degree[i]:
            return
        if self.longest > 4:
            self._count_paths(g, i, j)
        else:
            self.cycle_counts[3], self.cycle_counts[4] = g.shared_partners(i, j), 0
            for k in g.neighbours(i):
                self.cycle_counts[4] += g.shared_partners(k, j)
        for index, k in enumerate(self.lengths):
            self.add(index, self.cycle_counts[k])

    @kernel
    def _count_paths(self, g: Adjacency, i: int, target: int) -> None:
        """Enumerate paths i–a–b–c. A node's mark counts its two-paths to `target` that avoid the path."""
        for k in g.neighbours(target):
            _mark_neighbours(g, k, 1)
        self.cycle_counts[3] = g.mark[i]
        g.mark[i] -= ON_PATH
        g.mark[target] -= ON_PATH
        self.cycle_counts[4] = _count_three_paths(g, i)
        count5 = count6 = count7 = 0
        longest = self.longest
        for a in g.neighbours(i):
            _set_on_path(g, a, target, 1)
            count5 += _count_three_paths(g, a)
            for b in g.neighbours(a):
                if longest == 6 and not g.bonded(target, b):  # the usual case, in which b blocks no path
                    count6 += _count_three_paths(g, b) * (g.mark[b] >= 0)
                elif longest > 5 and g.mark[b] >= 0:
                    _set_on_path(g, b, target, 1)
                    count6 += _count_three_paths(g, b)
                    if longest > 6:
                        for c in g.neighbours(b):
                            if g.mark[c] >= 0:
                                _set_on_path(g, c, target, 1)
                                count7 += _count_three_paths(g, c)
                                _set_on_path(g, c, target, -1)
                    _set_on_path(g, b, target, -1)
            _set_on_path(g, a, target, -1)
            if self.is_cancellable and self._is_cancelled():
                break
        self.cycle_counts[5], self.cycle_counts[6], self.cycle_counts[7] = count5, count6, count7
        for k in g.neighbours(target):
            _mark_neighbours(g, k, -1)
        g.mark[i] = g.mark[target] = 0

    @virtual
    def _is_cancelled(self) -> float | None:
        """Read the token. The virtual call stops the compiler from hoisting the read out of a loop."""
        return self.cancellation.requested

    def locality(self) -> Locality:
        return Locality(reach=self.longest // 2 - 1, span=self.longest - 1, far=0)

    def cost(self, degree: float) -> float:
        longest = np.max(self.k)
        return degree + degree**2 / 8 if longest <= 4 else 2 * degree**2 + degree ** (longest - 3)

    def declare_properties(self) -> TermProperties:
        return TermProperties(component_additive=True, node_data=(), prefers_square_move=True)

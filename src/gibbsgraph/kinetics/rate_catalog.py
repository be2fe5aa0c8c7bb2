"""The rate catalog: the rates of near pairs, which are adjacent or joined by a short path."""

import numpy as np

from gibbsgraph import limits
from gibbsgraph.compiled.arrays import Floats, Int32s, Int64s, get_slice, prefetch
from gibbsgraph.compiled.jit import inline, kernel
from gibbsgraph.compiled.random import Random
from gibbsgraph.compiled.structs import Struct, interpreted
from gibbsgraph.kinetics.dynamics import UNBOUNDED, Dynamics
from gibbsgraph.kinetics.rate_evaluator import RateEvaluator
from gibbsgraph.kinetics.sum_tree import SumTree, draw_weighted_index

_UNREACHED = 1 << 20
_CACHED_NODES = 4096  # above this node count, memory latency dominates and prefetching pays


class RateCatalog(Struct):
    """Each node has a row of partners and rates. A pair belongs to the row with the higher `row_version`.

    Rebuilding a row therefore takes over its pairs without modifying other rows. Their entries for that node
    become stale: a stale entry counts in the total until it is drawn, and is then rejected and removed.
    """

    evaluator: RateEvaluator
    reach: int
    span: int
    tree: SumTree  # of the rows' totals
    row_version: Int64s
    last_row_version: int

    row_start: Int32s
    row_length: Int32s
    row_capacity: Int32s
    partners: Int32s
    rates: Floats
    pool_used: int

    # With terms of component sizes, a row stores the rate 0 for an edge, and `ComponentRates` draws edges.
    defers_dissolution: bool
    dissolution_deltas: Floats  # by edge: Δ without those terms

    affected: Int32s
    ball: Int32s
    is_visited: Int32s
    path_ends: Int32s
    distances_from_i: Int32s  # `_UNREACHED` between events
    distances_from_j: Int32s

    def __init__(self, dynamics: Dynamics, evaluator: RateEvaluator) -> None:
        n, reach, span = evaluator.g.n, dynamics.reach, dynamics.span
        self.defers_dissolution, self.dissolution_deltas = dynamics.has_size_terms, np.zeros(0)
        if span == UNBOUNDED:
            limits.LISTED_PAIRS.check(n * n)
        self.evaluator, self.reach, self.span, self.tree = evaluator, reach, span, SumTree(n)
        self.row_version = np.zeros(n, np.int64)
        self.row_start, self.row_length, self.row_capacity = (np.zeros(n, np.int32) for _ in range(3))
        self.affected, self.ball, self.is_visited = (np.zeros(n + 1, np.int32) for _ in range(3))
        size = n + 1 if dynamics.max_path_length else 0
        self.path_ends, self.distances_from_i, self.distances_from_j = np.full(
            (3, size), _UNREACHED, np.int32
        )
        self.partners, self.rates = np.zeros(16 * n, np.int32), np.zeros(16 * n)
        self.rebuild_rows()

    @kernel
    def rebuild_rows(self) -> None:
        for node in range(self.evaluator.g.n):
            self.affected[node] = node
        self._rebuild_affected_rows(self.evaluator.g.n)

    @inline
    def update(self, i: int, j: int) -> None:
        """Recompute the rates that a toggle of (i, j) can have changed."""
        if self.reach == UNBOUNDED:
            self.rebuild_rows()
        else:
            self.affected[0], self.affected[1] = i, j
            self._rebuild_affected_rows(
                self._expand_ball(self.affected, 2, self.reach, False) if self.reach else 2
            )
            if self.evaluator.paths.max_length > 2 * self.reach + 2:
                self._update_path_ends(i, j)

    @inline
    def prefetch_node(self, i: int) -> None:
        """Prefetch the data that an event at node i reads."""
        g, start = self.evaluator.g, self.row_start[i]
        if g.n > _CACHED_NODES:
            prefetch(g.row_capacity, i)
            prefetch(self.row_version, i)
            prefetch(self.row_capacity, i)
            prefetch(self.row_length, i)
            prefetch(g.degree, i)
            prefetch(g.max_degree, i)
            prefetch(g.neighbour_pool, g.row_start[i])
            prefetch(g.end_pool, g.row_start[i])
            prefetch(self.tree.sums, self.tree.first_leaf + i)
            for cache_line in range(2):
                prefetch(self.partners, start + 16 * cache_line)
            for cache_line in range(3):
                prefetch(self.rates, start + 8 * cache_line)

    @inline
    def prefetch_neighbours(self, i: int) -> None:
        """Prefetch the adjacency rows of the neighbours of node i."""
        g = self.evaluator.g
        if g.n > _CACHED_NODES:
            for other in g.neighbours(i):
                prefetch(g.degree, other)
                prefetch(self.is_visited, other)
                prefetch(g.neighbour_pool, g.row_start[other])

    @inline
    def contains_pair(self, i: int, j: int) -> bool:
        """Return whether the free pair of the unsaturated nodes i and j is near."""
        if self.row_version[i] < self.row_version[j]:
            i, j = j, i
        is_contained = False
        for partner in get_slice(self.partners, self.row_start[i], self.row_length[i]):
            is_contained |= partner == j
        return is_contained

    @inline
    def propose_pair(self, random: Random) -> tuple[int, int, float]:
        """Draw a pair in proportion to its stored rate. Return it with that rate, or with 0 if stale."""
        i = self.tree.draw_leaf(random)
        self.prefetch_node(i)
        self.prefetch_neighbours(i)
        index = draw_weighted_index(
            self.rates, self.row_start[i], self.row_length[i], self.tree.get_weight(i), random
        )
        j = int(self.partners[index])
        self.prefetch_node(j)
        if self.row_version[i] > self.row_version[j]:
            return i, j, self.rates[index]
        self._remove_stale_entries(i)
        return i, j, 0.0

    @kernel
    def _remove_stale_entries(self, i: int) -> None:
        start = write_index = int(self.row_start[i])
        total = 0.0
        for index in range(start, start + self.row_length[i]):
            j, rate = self.partners[index], self.rates[index]
            is_current = self.row_version[i] > self.row_version[j]
            self.partners[write_index], self.rates[write_index] = j, rate
            write_index += is_current
            total += rate * is_current
        self.row_length[i] = write_index - start
        self.tree.set_weight(i, total)

    @kernel
    def _rebuild_affected_rows(self, count: int) -> None:
        """Rebuild the rows of `affected[:count]`. Versions descend, so that no pair is stored twice."""
        if self.defers_dissolution and len(self.dissolution_deltas) < self.evaluator.g.edge_count:
            self._grow_dissolution_deltas()
        self.last_row_version += count
        for index in range(count):
            self.row_version[self.affected[index]] = self.last_row_version - index
        for index in range(count):
            self._rebuild_row(self.affected[index])

    @inline
    def _rebuild_row(self, i: int) -> None:
        evaluator, g = self.evaluator, self.evaluator.g
        span = self.span if g.is_unsaturated(i) else 1
        self.ball[0] = i
        size = self._expand_ball(self.ball, 1, max(span, 1), span == UNBOUNDED)
        if size - 1 > self.row_capacity[i]:
            self._grow_row(i, min(size + size // 4 + 4, g.n - 1))
        if g.n > _CACHED_NODES:
            for j in get_slice(self.ball, 0, size):
                prefetch(self.row_version, j)
                prefetch(g.degree, j)
                prefetch(g.max_degree, j)
                prefetch(g.neighbour_pool, g.row_start[j])
                prefetch(g.neighbour_pool, g.row_start[j] + 15)
        start = write_index = int(self.row_start[i])
        total, degree, row_version = 0.0, g.degree[i], self.row_version[i]
        if evaluator.paths.max_length:
            evaluator.paths.count_paths(i)
        for index in range(1, size):
            j = self.ball[index]
            is_allowed = (index <= degree or g.is_unsaturated(j)) and evaluator.free_pairs.contains(i, j)
            if self.row_version[j] < row_version and is_allowed:
                rate = self._evaluate_pair(i, j, g.get_half_edges(i)[index - 1] if index <= degree else -1)
                self.partners[write_index], self.rates[write_index] = j, rate
                total += rate
                write_index += 1
        self.row_length[i] = write_index - start
        self.tree.set_weight(i, total)

    @inline
    def _evaluate_pair(self, i: int, j: int, half_edge: int) -> float:
        """Return the rate to store. `half_edge` is −1 for an absent edge. Paths must be counted from i."""
        evaluator, paths = self.evaluator, self.evaluator.paths
        if half_edge < 0:
            delta = evaluator.compute_add_delta(i, j)
            if paths.max_length:
                delta += paths.compute_delta(evaluator.formation_path_theta, j)
            return evaluator.compute_rate(delta, True)
        delta = evaluator.compute_remove_delta(i, j)
        if paths.max_length:
            delta -= paths.compute_delta(evaluator.dissolution_path_theta, j)
        if self.defers_dissolution:
            self.dissolution_deltas[half_edge >> 1] = delta
            return 0.0
        return evaluator.compute_rate(delta, False)

    @kernel
    def _update_path_ends(self, i: int, j: int) -> None:
        """Recompute, in place, the pairs beyond `reach` that a counted path through (i, j) can join."""
        max_distance = self.evaluator.paths.max_length - self.reach - 2
        count = self._measure_distances(i, self.distances_from_i, max_distance, 0)
        count = self._measure_distances(j, self.distances_from_j, max_distance, count)
        for node in get_slice(self.path_ends, 0, count):
            if min(self.distances_from_i[node], self.distances_from_j[node]) > self.reach:
                self._update_row_in_place(node)
        for node in get_slice(self.path_ends, 0, count):
            self.distances_from_i[node] = self.distances_from_j[node] = _UNREACHED

    @inline
    def _measure_distances(self, source: int, distances: Int32s, max_distance: int, count: int) -> int:
        """Fill in `distances`, and extend `path_ends[:count]` with the new nodes. Return the new count."""
        queue, head, size = self.ball, 0, 1
        queue[0], distances[source] = source, 0
        while head < size:
            node = queue[head]
            head += 1
            self.path_ends[count] = node
            count += max(self.distances_from_i[node], self.distances_from_j[node]) == _UNREACHED
            if distances[node] < max_distance:
                for neighbour in self.evaluator.g.neighbours(node):
                    if distances[neighbour] == _UNREACHED:
                        queue[size], distances[neighbour] = neighbour, distances[node] + 1
                        size += 1
        return count

    @inline
    def _update_row_in_place(self, node: int) -> None:
        g, paths = self.evaluator.g, self.evaluator.paths
        from_i, from_j, start = self.distances_from_i, self.distances_from_j, self.row_start[node]
        total, is_changed = 0.0, False
        for index in range(start, start + self.row_length[node]):
            partner = self.partners[index]
            length = min(from_i[node] + from_j[partner], from_j[node] + from_i[partner]) + 1
            if length <= paths.max_length and self.row_version[partner] < self.row_version[node]:
                if not is_changed:
                    paths.count_paths(node)
                    is_changed = True
                self.rates[index] = self._evaluate_pair(node, partner, g.find_half_edge(node, partner))
            total += self.rates[index]
        if is_changed:
            self.tree.set_weight(node, total)

    @inline
    def _expand_ball(self, nodes: Int32s, count: int, steps: int, include_all: bool) -> int:
        """Extend `nodes[:count]` breadth-first to distance `steps`. Return the new count."""
        g, is_visited, head = self.evaluator.g, self.is_visited, 0
        for index in range(count):
            is_visited[nodes[index]] = 1
        for _ in range(steps):
            layer_end = count
            for index in range(head, count if g.n > _CACHED_NODES else 0):
                prefetch(g.neighbour_pool, g.row_start[nodes[index]])
            while head < layer_end and count < g.n:
                for other in g.neighbours(nodes[head]):
                    nodes[count] = other
                    count += 1 - is_visited[other]
                    is_visited[other] = 1
                head += 1
        for other in range(g.n if include_all else 0):
            nodes[count] = other
            count += 1 - is_visited[other]
        for index in range(count):
            is_visited[nodes[index]] = 0
        return count

    @kernel
    def _grow_row(self, i: int, capacity: int) -> None:
        self.row_capacity[i] = self.row_length[i] = 0
        if self.pool_used + capacity > len(self.rates):
            self._compact_pool(capacity)
        self.row_start[i], self.row_capacity[i] = self.pool_used, capacity
        self.pool_used += capacity

    @interpreted
    def _grow_dissolution_deltas(self) -> None:
        self.dissolution_deltas = np.pad(self.dissolution_deltas, (0, self.evaluator.g.edge_count))

    @interpreted
    def _compact_pool(self, extra_capacity: int) -> None:
        """Copy the rows, without gaps, into a pool of twice the required capacity."""
        self.pool_used = int(self.row_capacity.sum())
        limits.LISTED_PAIRS.check(self.pool_used + extra_capacity)
        start, length = np.cumsum(self.row_capacity) - self.row_capacity, self.row_length
        offsets = np.arange(length.sum()) - np.repeat(np.cumsum(length) - length, length)
        old, new = (np.repeat(starts, length) + offsets for starts in (self.row_start, start))
        size = 2 * (self.pool_used + extra_capacity)
        partners, rates = np.zeros(size, np.int32), np.zeros(size)
        partners[new], rates[new] = self.partners[old], self.rates[old]
        self.row_start, self.partners, self.rates = start.astype(np.int32), partners, rates

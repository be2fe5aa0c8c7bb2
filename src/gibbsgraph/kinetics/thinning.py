"""Thinning: far pairs are proposed at an upper bound on their rate, and accepted at the true rate."""

import math

import numpy as np

from gibbsgraph.compiled.arrays import Floats, FloatTable, Int64s
from gibbsgraph.compiled.jit import inline, kernel
from gibbsgraph.compiled.random import Random
from gibbsgraph.compiled.structs import Struct, interpreted
from gibbsgraph.kinetics.component_rates import ComponentRates
from gibbsgraph.kinetics.dynamics import UNBOUNDED, Dynamics
from gibbsgraph.kinetics.node_classes import NodeClasses
from gibbsgraph.kinetics.rate_catalog import RateCatalog
from gibbsgraph.kinetics.rate_evaluator import RateEvaluator
from gibbsgraph.kinetics.sum_tree import draw_weighted_index

_PATH_STEPS_PER_PAIR = 16  # steps of a path search that cost as much as evaluating one pair
_EAGER_CLASS_COUNT = 16  # with at most this many classes, all bounds are computed at the start


class ThinningSampler(Struct):
    """The pairs between two node classes form a *block*, and share an upper bound on their rate.

    A bound can be very loose, as when every pair of its block is near. So once the rejections have cost
    as much as its pairs, the block is *enumerated*: the exact total of its rates replaces the bound until
    the next event. An event therefore never costs much more than evaluating every pair.
    """

    evaluator: RateEvaluator
    near: RateCatalog
    components: ComponentRates
    classes: NodeClasses
    is_enabled: bool
    total: float
    rejection_cost: int  # since the last event, in evaluations of a pair
    enumerating_x: int
    enumerating_y: int
    rows_to_enumerate: int

    # Upper bounds on Δ for the class pairs that have been occupied together, and NaN for the others.
    bound_index: Int64s  # the row and column of each class, or −1
    delta_bounds: FloatTable

    # By the indices x and y of two classes in `classes.occupied`. For y ≤ x, their block is x(x + 1)/2 + y.
    sizes: Floats
    size_classes: Int64s  # of their nodes' components
    row_totals: Floats
    rate_upper_bounds: Floats
    weights: Floats
    enumerated_count: int
    enumerated_blocks: Int64s
    enumerated_log_totals: Floats  # by block
    selected_pairs: Int64s  # by block: i · N + j of the pair selected by enumeration, or −1

    def __init__(self, dynamics: Dynamics, components: ComponentRates) -> None:
        self.dynamics, self.components = dynamics, components
        self.evaluator, self.near = components.evaluator, components.near
        self.is_enabled = dynamics.span != UNBOUNDED
        if self.is_enabled:
            self._classify_nodes()
            self.rescale_rates()

    @inline
    def update(self, i: int, j: int) -> None:
        """Update the classes and the weights after a toggle of (i, j)."""
        if not self.is_enabled:
            return
        self._discard_enumerations()
        g = self.evaluator.g
        if max(g.degree[i], g.degree[j]) > self.classes.max_degree:
            self._classify_nodes()
            self._refresh_rate_bounds()
        else:
            is_changed = self.classes.reclassify_node(i) | self.classes.reclassify_node(j)
            for node in self.components.get_retyped_nodes():
                self.classes.reclassify_node(node)
            if is_changed or self.components.retyped_count:
                self._refresh_rate_bounds()
        self._sum_weights()

    @kernel
    def reset(self) -> None:
        """Update the classes and the weights after any change of the graph."""
        if not self.is_enabled:
            return
        self._discard_enumerations()
        g, max_degree = self.evaluator.g, 0
        for i in range(g.n):
            max_degree = max(max_degree, g.degree[i])
        if max_degree > self.classes.max_degree:
            self._classify_nodes()
        for i in range(g.n):
            self.classes.reclassify_node(i)
        self.rescale_rates()

    @inline
    def _discard_enumerations(self) -> None:
        for index in range(self.enumerated_count):
            self.selected_pairs[self.enumerated_blocks[index]] = -1
        self.enumerated_count = self.rejection_cost = 0

    @kernel
    def rescale_rates(self) -> None:
        """Recompute the weights after a change of `evaluator.offset`."""
        if self.is_enabled:
            self._refresh_rate_bounds()
            self._sum_weights()

    @kernel
    def compute_max_log_rate(self) -> float:
        """Return the largest log bound or enumerated log total of a block, without the offset."""
        max_log_rate, block = -math.inf, 0
        for x in range(self.classes.occupied_count if self.is_enabled else 0):
            for y in range(x + 1):
                if self.selected_pairs[block] >= 0:
                    max_log_rate = max(max_log_rate, self.enumerated_log_totals[block])
                elif self._count_pairs(x, y):
                    max_log_rate = max(
                        max_log_rate, self.evaluator.compute_log_rate(self._get_delta_bound(x, y), True)
                    )
                block += 1
        return max_log_rate

    @kernel
    def propose_pair(self, random: Random) -> tuple[int, int, bool]:
        """Return a candidate pair, and whether thinning accepts it."""
        classes, evaluator = self.classes, self.evaluator
        x = draw_weighted_index(self.row_totals, 0, classes.occupied_count, self.total, random)
        first = x * (x + 1) >> 1
        block = draw_weighted_index(self.weights, first, x + 1, self.row_totals[x], random)
        if self.selected_pairs[block] >= 0:
            return (
                self.selected_pairs[block] // evaluator.g.n,
                self.selected_pairs[block] % evaluator.g.n,
                True,
            )
        y = block - first
        a, b = classes.occupied[x], classes.occupied[y]
        index, other_index = (
            random.draw_integer(classes.get_size(a)),
            random.draw_integer(classes.get_size(b) - (x == y)),
        )
        i, j = (
            classes.get_member(a, index),
            classes.get_member(b, other_index + (x == y and other_index >= index)),
        )
        self.near.prefetch_node(i)
        self.near.prefetch_node(j)
        path_cost = 0
        if evaluator.free_pairs.contains(i, j) and not self.near.contains_pair(i, j):
            delta = evaluator.compute_add_delta(i, j) + self.components.compute_merge_delta(i, j)
            if delta > self._get_delta_bound(x, y) + 1e-9:
                evaluator.raise_locality_error(i, j)
            threshold = random.draw_uniform() * self.rate_upper_bounds[block]
            if threshold < evaluator.compute_rate(delta, True):
                if not evaluator.paths.max_length:
                    return i, j, True
                evaluator.paths.count_paths(i)  # the paths of a far pair can only lower its rate
                delta += evaluator.paths.compute_delta(evaluator.formation_path_theta, j)
                if threshold < evaluator.compute_rate(delta, True):
                    return i, j, True
                path_cost = evaluator.paths.step_count // _PATH_STEPS_PER_PAIR
        self.rejection_cost += 1 + path_cost
        enumeration_cost = int(self._count_pairs(x, y)) + classes.get_size(a) * path_cost
        if self.rejection_cost >= enumeration_cost:
            self.rejection_cost -= enumeration_cost
            self.enumerating_x, self.enumerating_y, self.rows_to_enumerate = x, y, classes.get_size(a)
            self.selected_pairs[block], self.enumerated_log_totals[block] = 0, -math.inf
        return i, j, False

    @kernel
    def enumerate_block_row(self, random: Random) -> None:
        """Evaluate one node's pairs in the current block, and select one by weighted reservoir sampling."""
        classes, evaluator, x, y = self.classes, self.evaluator, self.enumerating_x, self.enumerating_y
        block, other_class = (x * (x + 1) >> 1) + y, classes.occupied[y]
        self.rows_to_enumerate -= 1
        i = classes.get_member(classes.occupied[x], self.rows_to_enumerate)
        if evaluator.paths.max_length:
            evaluator.paths.count_paths(i)
        for index in range(self.rows_to_enumerate if x == y else classes.get_size(other_class)):
            j = classes.get_member(other_class, index)
            if evaluator.free_pairs.contains(i, j) and not self.near.contains_pair(i, j):
                delta = evaluator.compute_add_delta(i, j) + self.components.compute_merge_delta(i, j)
                if evaluator.paths.max_length:
                    delta += evaluator.paths.compute_delta(evaluator.formation_path_theta, j)
                log_rate = evaluator.compute_log_rate(delta, True)
                self.enumerated_log_totals[block] = np.logaddexp(self.enumerated_log_totals[block], log_rate)
                if random.draw_uniform() < math.exp(log_rate - self.enumerated_log_totals[block]):
                    self.selected_pairs[block] = i * evaluator.g.n + j
        if not self.rows_to_enumerate:
            self.enumerated_blocks[self.enumerated_count] = block
            self.enumerated_count += 1
            self._sum_weights()

    @inline
    def _count_pairs(self, x: int, y: int) -> float:
        return self.sizes[x] * (self.sizes[y] if x != y else (self.sizes[x] - 1) / 2)

    @inline
    def _get_delta_bound(self, x: int, y: int) -> float:
        occupied = self.classes.occupied
        bound = self.delta_bounds[self.bound_index[occupied[x]], self.bound_index[occupied[y]]]
        if self.components.is_enabled:
            bound += self.components.get_merge_bound(self.size_classes[x], self.size_classes[y])
        return bound

    @kernel
    def _sum_weights(self) -> None:
        total, block = 0.0, 0
        for x in range(self.classes.occupied_count):
            self.sizes[x] = self.classes.get_size(self.classes.occupied[x])
            row_total = 0.0
            for y in range(x + 1):
                weight = self.rate_upper_bounds[block] * self._count_pairs(x, y)
                if self.enumerated_count and self.selected_pairs[block] >= 0:
                    weight = math.exp(self.enumerated_log_totals[block] - self.evaluator.offset)
                self.weights[block] = weight
                row_total += weight
                block += 1
            self.row_totals[x] = row_total
            total += row_total
        self.total = total

    @kernel
    def _refresh_rate_bounds(self) -> None:
        block = 0
        for x in range(self.classes.occupied_count):
            if x >= len(self.sizes) or self.bound_index[self.classes.occupied[x]] < 0:
                self._compute_missing_bounds()
            if self.components.is_enabled:
                classes_per_size = self.components.base_type_count * (self.classes.max_degree + 2)
                self.size_classes[x] = self.classes.occupied[x] // classes_per_size
            for y in range(x + 1):
                if math.isnan(self._get_delta_bound(x, y)):
                    self._compute_missing_bounds()
                # The cap keeps an empty block at weight 0. Any other block at the cap forces a new offset.
                self.rate_upper_bounds[block] = min(
                    self.evaluator.compute_rate(self._get_delta_bound(x, y), True), 1e290
                )
                block += 1

    @interpreted
    def _classify_nodes(self) -> None:
        self.classes = NodeClasses(self.evaluator.g, self.components.node_types, self.components.type_count)
        self.bound_index, self.delta_bounds = np.full(len(self.classes.occupied), -1), np.zeros((0, 0))
        self._allocate_blocks(_EAGER_CLASS_COUNT)
        if len(self.bound_index) <= _EAGER_CLASS_COUNT:
            self._fill_delta_bounds(np.arange(len(self.bound_index) - 1))

    def _allocate_blocks(self, capacity: int) -> None:
        blocks = capacity * (capacity + 1) // 2
        self.sizes, self.row_totals = np.zeros(capacity), np.zeros(capacity)
        self.size_classes = np.zeros(capacity, np.int64)
        self.rate_upper_bounds, self.weights, self.enumerated_log_totals = (
            np.zeros(blocks) for _ in range(3)
        )
        self.enumerated_blocks, self.selected_pairs = np.zeros(blocks, np.int64), np.full(blocks, -1)

    @interpreted
    def _compute_missing_bounds(self) -> None:
        """Allocate blocks for the occupied classes, and compute the bounds that are missing."""
        occupied = self.classes.occupied[: self.classes.occupied_count]
        if len(occupied) > len(self.sizes):
            rate_upper_bounds, size_classes = self.rate_upper_bounds, self.size_classes
            self._allocate_blocks(2 * len(occupied))
            self.rate_upper_bounds[: len(rate_upper_bounds)] = rate_upper_bounds
            self.size_classes[: len(size_classes)] = size_classes
        self._fill_delta_bounds(occupied)

    def _fill_delta_bounds(self, class_indices: np.ndarray) -> None:
        new = class_indices[self.bound_index[class_indices] < 0]
        self.bound_index[new] = self.bound_index.max() + 1 + np.arange(len(new))
        if (count := self.bound_index.max() + 1) > len(self.delta_bounds):
            previous, self.delta_bounds = self.delta_bounds, np.full((count + count // 2 + 8,) * 2, np.nan)
            self.delta_bounds[: len(previous), : len(previous)] = previous
        indices, base_type_count = self.bound_index[class_indices].tolist(), self.components.base_type_count
        ends = [self.classes.describe_class(index, base_type_count) for index in class_indices.tolist()]
        delta_bounds = self.delta_bounds
        for x, y in np.argwhere(np.tril(np.isnan(delta_bounds[np.ix_(indices, indices)]))).tolist():
            delta_bounds[indices[x], indices[y]] = delta_bounds[indices[y], indices[x]] = (
                self.dynamics.compute_far_bound(ends[x], ends[y])
            )

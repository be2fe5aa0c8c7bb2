"""Rates under a log weight that has a term for the size of each component.

Such a term changes only if an event merges two components or splits one. Near pairs share a component, so
their formation rates do not depend on it. Dissolution rates are summed here, by component. Far pairs are
thinned with a bound for each two *size classes*: class k holds the sizes from 2^k to 2^(k + 1) − 1.
"""

import math

import numpy as np

from gibbsgraph.compiled.arrays import Floats, FloatTable, Int32s, Int64s, get_slice
from gibbsgraph.compiled.jit import inline, kernel
from gibbsgraph.compiled.random import Random
from gibbsgraph.compiled.structs import Struct
from gibbsgraph.kinetics.dynamics import Dynamics
from gibbsgraph.kinetics.rate_catalog import RateCatalog
from gibbsgraph.kinetics.rate_evaluator import RateEvaluator
from gibbsgraph.kinetics.sum_tree import SumTree

_BOUND_STEP = 0.25  # bounds are rounded up to a multiple of this, so that the rate cache holds them


@inline
def _get_size_class(size: int) -> int:
    size_class = 0
    while size >> size_class > 1:
        size_class += 1
    return size_class


class ComponentRates(Struct):
    """After each event, a depth-first search of the components at its ends finds their bridges.

    A component is identified by the root of its last search.
    """

    evaluator: RateEvaluator
    near: RateCatalog
    is_enabled: bool
    formation_weights: Floats  # the log weight of a component, by size
    dissolution_weights: Floats
    log_weight: float  # the sum of `formation_weights` over components, as `evaluator` includes it
    tree: SumTree  # the total dissolution rate, by root

    # By node.
    root: Int32s
    next_node: Int32s  # in the same component, or −1
    parent: Int32s  # in the search tree
    subtree_size: Int32s
    preorder: Int64s  # continues to count from one search to the next
    low: Int64s  # the lowest `preorder` that a back edge from the subtree reaches
    cursor: Int32s
    last_preorder: int

    base_type_count: int
    node_types: Int64s  # size class · `base_type_count` + the type in `Dynamics`
    retyped_nodes: Int32s  # in the last update
    retyped_count: int
    component_counts: Int64s  # by size class
    merge_bounds: FloatTable  # by two size classes. NaN until it is needed

    def __init__(self, dynamics: Dynamics, near: RateCatalog) -> None:
        self.evaluator, self.near, self.is_enabled = near.evaluator, near, dynamics.has_size_terms
        n = dynamics.model.n if self.is_enabled else 0
        self.formation_weights, self.dissolution_weights = (
            part.size_weights if len(part.size_weights) else np.zeros(n + 1) for part in dynamics.parts
        )
        self.tree = SumTree(n)
        self.root, self.next_node, self.parent = np.zeros((3, n), np.int32)
        self.subtree_size, self.cursor, self.retyped_nodes = np.zeros((3, n), np.int32)
        self.preorder, self.low = np.zeros((2, n), np.int64)
        self.base_type_count, self.node_types = dynamics.node_types.max() + 1, dynamics.node_types.copy()
        class_count = max(n.bit_length(), 1)
        self.component_counts = np.zeros(class_count, np.int64)
        self.merge_bounds = np.full((class_count, class_count), np.nan)
        self.rebuild_components()

    @property
    def type_count(self) -> int:
        return self.base_type_count * len(self.component_counts)

    @kernel
    def rebuild_components(self) -> None:
        """Search the whole graph."""
        if not self.is_enabled:
            return
        self.evaluator.log_weight -= self.log_weight
        self.log_weight, self.retyped_count, last_preorder = 0.0, 0, self.last_preorder
        for size_class in range(len(self.component_counts)):
            self.component_counts[size_class] = 0
        for node in range(len(self.root)):
            if self.preorder[node] <= last_preorder:
                self._add_component(node)
            else:
                self.tree.set_weight(node, 0.0)

    @kernel
    def update(self, i: int, j: int) -> None:
        """Search the components of i and j, after a toggle of that pair and the update of `near`."""
        self.retyped_count, last_preorder = 0, self.last_preorder
        self._remove_component(self.root[i])
        if self.root[j] != self.root[i]:
            self._remove_component(self.root[j])
        self._add_component(i)
        if self.preorder[j] <= last_preorder:
            self._add_component(j)

    @inline
    def compute_merge_delta(self, i: int, j: int) -> float:
        """Return the part of Δ for adding the edge (i, j) that comes from component sizes."""
        if not self.is_enabled or self.root[i] == self.root[j]:
            return 0.0
        a, b = self.subtree_size[self.root[i]], self.subtree_size[self.root[j]]
        return self.formation_weights[a + b] - self.formation_weights[a] - self.formation_weights[b]

    @inline
    def get_merge_bound(self, class_a: int, class_b: int) -> float:
        """Return an upper bound on `compute_merge_delta` between two occupied size classes."""
        if class_a == class_b and self.component_counts[class_a] < 2:
            return 0.0
        if math.isnan(self.merge_bounds[class_a, class_b]):
            self._compute_merge_bound(class_a, class_b)
        return self.merge_bounds[class_a, class_b]

    @kernel
    def _compute_merge_bound(self, class_a: int, class_b: int) -> None:
        weights, n = self.formation_weights, len(self.root)
        bound = 0.0 if class_a == class_b > 0 else -math.inf  # a pair within a component has 0
        for a in range(1 << class_a, min(2 << class_a, n)):
            for b in range(1 << class_b, min(2 << class_b, n - a + 1)):
                bound = max(bound, weights[a + b] - weights[a] - weights[b])
        self.merge_bounds[class_a, class_b] = np.ceil(bound / _BOUND_STEP) * _BOUND_STEP

    @kernel
    def draw_edge(self, random: Random) -> int:
        """Draw an edge in proportion to its dissolution rate, and return one of its half-edges."""
        node = self.tree.draw_leaf(random)
        g, size = self.evaluator.g, self.subtree_size[node]
        threshold, total, selected = random.draw_uniform() * self.tree.get_weight(node), 0.0, -1
        while node >= 0 and total <= threshold:
            for half_edge in g.get_half_edges(node):
                if not half_edge & 1 and total <= threshold:
                    rate = self._compute_dissolution_rate(half_edge, size)
                    total, selected = total + rate, half_edge if rate else selected
            node = self.next_node[node]
        return selected

    @inline
    def _compute_dissolution_rate(self, half_edge: int, size: int) -> float:
        g, weights = self.evaluator.g, self.dissolution_weights
        delta = self.near.dissolution_deltas[half_edge >> 1]
        i, j = g.half_edge_node[half_edge], g.half_edge_node[half_edge ^ 1]
        if not self.evaluator.free_pairs.contains(i, j):
            return 0.0
        later = i if self.preorder[i] > self.preorder[j] else j
        if self.low[later] == self.preorder[later]:  # a bridge
            delta += (
                weights[self.subtree_size[later]] + weights[size - self.subtree_size[later]] - weights[size]
            )
        return self.evaluator.compute_rate(delta, False)

    @inline
    def _count_component(self, size: int, sign: int) -> None:
        self.component_counts[_get_size_class(size)] += sign
        self.log_weight += sign * self.formation_weights[size]
        self.evaluator.log_weight += sign * self.formation_weights[size]

    @inline
    def _remove_component(self, root: int) -> None:
        self._count_component(self.subtree_size[root], -1)
        self.tree.set_weight(root, 0.0)

    @kernel
    def _add_component(self, root: int) -> None:
        self._search_component(root)
        g, size, total, node = self.evaluator.g, self.subtree_size[root], 0.0, root
        self._count_component(size, 1)
        first_type = _get_size_class(size) * self.base_type_count
        while node >= 0:
            if not first_type <= self.node_types[node] < first_type + self.base_type_count:
                self.node_types[node] = first_type + self.node_types[node] % self.base_type_count
                self.retyped_nodes[self.retyped_count] = node
                self.retyped_count += 1
            for half_edge in g.get_half_edges(node):
                if not half_edge & 1:
                    total += self._compute_dissolution_rate(half_edge, size)
            node = self.next_node[node]
        self.tree.set_weight(root, total)

    @inline
    def _search_component(self, root: int) -> None:
        """Tarjan's search. The edge from a node to its parent is a bridge if its `low` is its `preorder`."""
        g, first_preorder = self.evaluator.g, self.last_preorder + 1
        self._visit_node(root, -1, root)
        node = last_node = root
        while node >= 0:
            parent = self.parent[node]
            if self.cursor[node] == g.degree[node]:
                if parent >= 0:
                    self.low[parent] = min(self.low[parent], self.low[node])
                    self.subtree_size[parent] += self.subtree_size[node]
                node = parent
                continue
            neighbour = g.neighbours(node)[self.cursor[node]]
            self.cursor[node] += 1
            if self.preorder[neighbour] < first_preorder:
                self._visit_node(neighbour, node, root)
                self.next_node[last_node] = neighbour
                node = last_node = neighbour
            elif neighbour != parent:
                self.low[node] = min(self.low[node], self.preorder[neighbour])

    @inline
    def _visit_node(self, node: int, parent: int, root: int) -> None:
        self.last_preorder += 1
        self.preorder[node] = self.low[node] = self.last_preorder
        self.root[node], self.parent[node], self.next_node[node] = root, parent, -1
        self.subtree_size[node], self.cursor[node] = 1, 0

    @inline
    def get_retyped_nodes(self) -> Int32s:
        return get_slice(self.retyped_nodes, 0, self.retyped_count)

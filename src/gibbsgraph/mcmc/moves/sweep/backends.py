"""The two graphs that a sweep can run on. They have the same methods, and its loop is compiled for each."""

import math

import numpy as np

from gibbsgraph.compiled.arrays import (
    ROW_WIDTH,
    Floats,
    Int32s,
    allocate_aligned,
    count_ones,
    find_in_row,
    get_slice,
    intersect_rows,
    prefetch,
)
from gibbsgraph.compiled.jit import inline, kernel
from gibbsgraph.compiled.random import Random
from gibbsgraph.compiled.structs import Struct
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.mcmc.chain_state import ChainState
from gibbsgraph.models.evaluator import LogWeightEvaluator

MAX_LOG_FACTOR = 60.0  # keeps every product of factors finite and positive


class GeneralGraph(Struct):
    """The chain's own graph, for any terms, degrees, sample space and bias."""

    state: ChainState
    degree: Int32s

    def __init__(self, state: ChainState) -> None:
        self.state, self.degree = state, state.g.degree

    @inline
    def prefetch_node(self, node: int) -> None:
        prefetch(self.state.g.row_start, node)

    @inline
    def get_neighbour(self, node: int, index: int) -> int:
        return self.state.g.neighbours(node)[index]

    @inline
    def can_add_edge(self, i: int, j: int) -> bool:
        g = self.state.g
        return g.is_unsaturated(i) and g.is_unsaturated(j) and not g.bonded(i, j)

    @inline
    def find_shared_partners(self, i: int, j: int) -> Int32s:
        g = self.state.g
        return g.common_neighbours(i, j) if g.shared_partners(i, j) else get_slice(g.queue, 0, 0)

    @inline
    def propose_add_edge(self, i: int, j: int, shared_count: int, birth_rate: float, scale: float) -> bool:
        return self.state.propose_add_edge(i, j, scale / birth_rate)

    @inline
    def propose_remove_edge(self, i: int, j: int, shared_count: int, birth_rate: float, scale: float) -> bool:
        return self.state.propose_remove_edge(self.state.g.find_half_edge(i, j), birth_rate / scale)


class MarkovGraph(Struct):
    """A copy of a graph with degrees up to `ROW_WIDTH`, under a model of `terms.base.markov`.

    Each node's neighbours fill one vector register, and an edge's weight is a product of three table entries.
    It has no edge list, and calls no term.
    """

    random: Random
    rows: Int32s  # an unused entry of node i holds ~i, which occurs in no other row
    degree: Int32s
    shared_partners: Int32s
    triangle_count: int
    toggle_count: int

    probe: Adjacency
    node_log_weights: Floats  # by degree
    triangle_log_weight: float
    degree_factors: Floats  # by the degree of an endpoint without the edge; 0 at the maximum degree
    triangle_factors: Floats  # by the number of shared partners

    def __init__(self, state: ChainState, n: int) -> None:
        """Allocate rows for `n` nodes, which is 0 if the graph will not be used."""
        self.random, self.probe = state.random, Adjacency(ROW_WIDTH + 2)
        self.rows, self.degree = allocate_aligned(n * ROW_WIDTH, np.int32), np.zeros(n, np.int32)
        self.shared_partners = np.zeros(ROW_WIDTH, np.int32)
        self.node_log_weights, self.degree_factors, self.triangle_factors = np.zeros((3, ROW_WIDTH + 1))

    @kernel
    def tabulate_weights(self, evaluator: LogWeightEvaluator, max_degree: int) -> bool:
        """Evaluate the model on a growing star. Return whether all factors are within `MAX_LOG_FACTOR`."""
        star = self.probe
        star.clear()
        leaf_log_weight = evaluator.compute_linear_delta(star, 0, 1) / 2
        largest = self.triangle_log_weight = 0.0
        for degree in range(ROW_WIDTH + 1):
            self.degree_factors[degree] = 0.0
        for degree in range(max_degree):
            log_factor = evaluator.compute_linear_delta(star, 0, degree + 1) - leaf_log_weight
            star.add(0, degree + 1)
            self.degree_factors[degree], largest = math.exp(log_factor), max(largest, abs(log_factor))
            self.node_log_weights[degree + 1] = self.node_log_weights[degree] + log_factor
        if max_degree >= 2:
            open_log_weight = 2 * (self.node_log_weights[2] - self.node_log_weights[1])
            self.triangle_log_weight = evaluator.compute_linear_delta(star, 1, 2) - open_log_weight
        for count in range(ROW_WIDTH + 1):
            self.triangle_factors[count] = math.exp(count * self.triangle_log_weight)
        return max(largest, abs(self.triangle_log_weight)) < MAX_LOG_FACTOR

    @kernel
    def copy_graph(self, g: Adjacency) -> None:
        """Become a copy of `g`, whose degrees must be at most `ROW_WIDTH`."""
        for node in range(g.n):
            self.degree[node] = 0
            for index in range(ROW_WIDTH):
                self.rows[ROW_WIDTH * node + index] = ~node
        self.triangle_count = 0
        for edge in range(g.edge_count):
            i, j = g.half_edge_node[2 * edge], g.half_edge_node[2 * edge + 1]
            self.triangle_count += len(self.find_shared_partners(i, j))
            self._attach_neighbour(i, j)
            self._attach_neighbour(j, i)

    @inline
    def prefetch_node(self, node: int) -> None:
        prefetch(self.rows, ROW_WIDTH * node)
        prefetch(self.degree, node)

    @inline
    def get_neighbour(self, node: int, index: int) -> int:
        return self.rows[ROW_WIDTH * node + index]

    @inline
    def can_add_edge(self, i: int, j: int) -> bool:
        return find_in_row(self.rows, ROW_WIDTH * i, j) >= ROW_WIDTH

    @inline
    def find_shared_partners(self, i: int, j: int) -> Int32s:
        matches, count = intersect_rows(self.rows, ROW_WIDTH * i, ROW_WIDTH * j), 0
        if self.degree[j] > ROW_WIDTH // 2:
            matches |= intersect_rows(self.rows, ROW_WIDTH * i, ROW_WIDTH * j + ROW_WIDTH // 2)
        while matches:
            self.shared_partners[count] = self.get_neighbour(i, count_ones(~matches & (matches - 1)))
            count, matches = count + 1, matches & (matches - 1)
        return get_slice(self.shared_partners, 0, count)

    @inline
    def propose_add_edge(self, i: int, j: int, shared_count: int, birth_rate: float, scale: float) -> bool:
        weight = scale * self._compute_weight(self.degree[i], self.degree[j], shared_count)
        if self.random.draw_uniform() * birth_rate >= weight:
            return False
        self._attach_neighbour(i, j)
        self._attach_neighbour(j, i)
        self.triangle_count += shared_count
        self.toggle_count += 1
        return True

    @inline
    def propose_remove_edge(self, i: int, j: int, shared_count: int, birth_rate: float, scale: float) -> bool:
        weight = scale * self._compute_weight(self.degree[i] - 1, self.degree[j] - 1, shared_count)
        if weight > birth_rate and self.random.draw_uniform() * weight >= birth_rate:
            return False
        self._detach_neighbour(i, j)
        self._detach_neighbour(j, i)
        self.triangle_count -= shared_count
        self.toggle_count += 1
        return True

    @inline
    def _compute_weight(self, degree_i: int, degree_j: int, shared_count: int) -> float:
        weight = self.degree_factors[degree_i] * self.degree_factors[degree_j]
        return weight * self.triangle_factors[shared_count] if shared_count else weight

    @inline
    def _attach_neighbour(self, node: int, neighbour: int) -> None:
        degree = self.degree[node]
        self.rows[ROW_WIDTH * node + degree], self.degree[node] = neighbour, degree + 1

    @inline
    def _detach_neighbour(self, node: int, neighbour: int) -> None:
        start, degree = ROW_WIDTH * node, self.degree[node] - 1
        self.rows[start + find_in_row(self.rows, start, neighbour)] = self.rows[start + degree]
        self.rows[start + degree], self.degree[node] = ~node, degree

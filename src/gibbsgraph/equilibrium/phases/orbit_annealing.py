"""Simulated annealing of a small graph that is invariant under a rotation.

Position p lies on strand p // period. The rotation moves each position one step along its strand, and a hub
is a strand of one fixed position. A move toggles whole orbits of edges, which shrinks the search from all
graphs to a few bits. Period 1 imposes no symmetry.
"""

import math

import numpy as np

from gibbsgraph.compiled.arrays import Int32s, Int32Table
from gibbsgraph.compiled.jit import inline, kernel
from gibbsgraph.compiled.structs import Struct
from gibbsgraph.mcmc.bias import Bias
from gibbsgraph.mcmc.chain_state import ChainState
from gibbsgraph.models.model import Model
from gibbsgraph.parallel import CancellationToken, get_cancellation_token

MAX_POSITIONS = 64
HOT_FRACTION, FREE_FRACTION = 0.1, 0.15  # of the steps: first at infinite temperature, last at any density
COOLING_RANGE = 300.0  # the ratio of the first finite temperature to the last


class OrbitAnnealer(Struct):
    state: ChainState
    nodes: Int32s  # by position
    positions: Int32s  # by node
    bounds: Int32s  # by position
    period: int
    strand_positions: int  # a position past these is the hub
    max_shift: int  # along the strands, of an edge
    edge_field: float  # added to the log weight of each edge
    best_edges: Int32Table
    best_count: int
    best_log_weight: float

    def __init__(self, model: Model, edge_field: float, seed: np.random.SeedSequence) -> None:
        self.state = ChainState(model, np.zeros((0, 2), np.int32), seed)
        self.state.reserve_removals(MAX_POSITIONS * MAX_POSITIONS)
        self.state.bias, self.edge_field = Bias.from_slopes(), edge_field
        self.positions = np.zeros(model.n, np.int32)
        self.best_edges = np.zeros((MAX_POSITIONS * MAX_POSITIONS // 2, 2), np.int32)

    def anneal_graph(
        self, nodes: np.ndarray, bounds: np.ndarray, period: int, max_shift: int, edge_count: int, steps: int
    ) -> tuple[np.ndarray, float]:
        """Return the heaviest edges by position found near `edge_count`, and their relative log weight."""
        self.nodes, self.bounds, self.period, self.max_shift = nodes, bounds, period, max_shift
        self.strand_positions = len(nodes) - len(nodes) % period
        self.positions[nodes] = np.arange(len(nodes))
        self._run_schedule(edge_count, steps, get_cancellation_token())
        return self.best_edges[: self.best_count].copy(), self.best_log_weight

    @kernel
    def _run_schedule(self, edge_count: int, steps: int, cancellation: CancellationToken) -> None:
        state, g = self.state, self.state.g
        empty_log_weight, hot_steps = state.log_weight, int(HOT_FRACTION * steps)
        self.best_count, self.best_log_weight = 0, -math.inf
        best_score, change_sum, change_count, beta = -math.inf, 1.0, 1, 0.0
        for step in range(steps):
            if cancellation.requested:
                break
            if step == hot_steps:
                beta = 0.5 * change_count / change_sum
            beta *= 1 + math.log(COOLING_RANGE) / (steps - hot_steps)
            state.bias.log_weight_slope, state.bias.edge_slope = beta - 1, beta * self.edge_field
            is_free = step >= (1 - FREE_FRACTION) * steps
            low, high = (1, g.n * MAX_POSITIONS) if is_free else (edge_count, 1.25 * edge_count + self.period)
            previous = state.log_weight
            if self._propose_move(int(low), int(high)):
                if step < hot_steps:
                    change_sum, change_count = change_sum + abs(state.log_weight - previous), change_count + 1
                score = state.log_weight + self.edge_field * g.edge_count
                if score > best_score + 1e-9 and 2 * g.edge_count >= len(self.nodes):
                    best_score, self.best_log_weight = score, state.log_weight - empty_log_weight
                    self.best_count = g.edge_count
                    for half_edge in range(2 * g.edge_count):
                        position = self.positions[g.half_edge_node[half_edge]]
                        self.best_edges[half_edge >> 1, half_edge & 1] = position
        while g.edge_count:
            state.remove_edge(2 * g.edge_count - 2)
        state.accept_or_reject(math.inf)

    @kernel
    def _propose_move(self, low: int, high: int) -> bool:
        """Remove an orbit, add one, or both. A move towards the range of edge counts is always accepted."""
        state, g, random = self.state, self.state.g, self.state.random
        initial_count, size = g.edge_count, len(self.nodes)
        first, second = random.draw_integer(size), random.draw_integer(size)
        if random.draw_integer(2):  # close a short path
            second = first
            for _ in range(2 + random.draw_integer(3)):
                second = self._draw_neighbour(second)
        if first == second or not self._is_allowed(first, second):
            return False
        is_valid = True
        if g.bonded(self.nodes[first], self.nodes[second]):
            self._remove_orbit(first, second)
        else:
            removal_mask = random.draw_integer(4)
            first_partner = self._release_partner(first, removal_mask & 1 != 0)
            second_partner = self._release_partner(second, removal_mask & 2 != 0)
            is_valid = self._add_orbit(first, second)
            if is_valid and min(first_partner, second_partner) >= 0 and random.draw_integer(4):
                is_valid = self._add_orbit(first_partner, second_partner)
        excess = max(low - g.edge_count, g.edge_count - high, 0)
        initial_excess = max(low - initial_count, initial_count - high, 0)
        log_ratio = 0.0 if excess == initial_excess else math.inf * (initial_excess - excess)
        return state.accept_or_reject(log_ratio if is_valid else -math.inf)

    @kernel
    def _draw_neighbour(self, position: int) -> int:
        neighbours = self.state.g.neighbours(self.nodes[position])
        if not len(neighbours):
            return position
        return self.positions[neighbours[self.state.random.draw_integer(len(neighbours))]]

    @kernel
    def _release_partner(self, position: int, is_forced: bool) -> int:
        """Remove a random orbit at a saturated position, and return the other end of its edge, or −1."""
        degree = self.state.g.degree[self.nodes[position]]
        if not degree or not (is_forced or degree >= self.bounds[position]):
            return -1
        partner = self._draw_neighbour(position)
        self._remove_orbit(position, partner)
        return partner

    @inline
    def _is_allowed(self, first: int, second: int) -> bool:
        shift = abs(first % self.period - second % self.period)
        return min(shift, self.period - shift) <= self.max_shift

    @inline
    def _rotate_position(self, position: int) -> int:
        if position >= self.strand_positions:
            return position
        return position + 1 - self.period * ((position + 1) % self.period == 0)

    @kernel
    def _remove_orbit(self, first: int, second: int) -> None:
        for _ in range(self.period):
            half_edge = self.state.g.find_half_edge(self.nodes[first], self.nodes[second])
            if half_edge >= 0:
                self.state.remove_edge(half_edge)
            first, second = self._rotate_position(first), self._rotate_position(second)

    @kernel
    def _add_orbit(self, first: int, second: int) -> bool:
        """Return False if the orbit does not fit. The caller then rejects the move."""
        g = self.state.g
        if first == second or not self._is_allowed(first, second):
            return False
        for _ in range(self.period):
            i, j = self.nodes[first], self.nodes[second]
            if not g.bonded(i, j):
                if g.degree[i] >= self.bounds[first] or g.degree[j] >= self.bounds[second]:
                    return False
                self.state.add_edge(i, j)
            first, second = self._rotate_position(first), self._rotate_position(second)
        return True

"""A graph under a process, and the rate at which each of its pairs changes."""

import math

import numpy as np

from gibbsgraph.compiled.arrays import Floats, Int32Table
from gibbsgraph.compiled.jit import inline, kernel
from gibbsgraph.compiled.structs import Struct, interpreted
from gibbsgraph.errors import InputError
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.pair_set import PairSampler
from gibbsgraph.kinetics.dynamics import UNBOUNDED, Dynamics
from gibbsgraph.kinetics.path_counter import PathCounter
from gibbsgraph.kinetics.processes import PROCESSES, Process
from gibbsgraph.models.evaluator import LogWeightEvaluator

_RATE_CACHE_SIZE = 2048


class RateEvaluator(Struct):
    """The true rate of an event is `compute_rate(Δ)` · exp(`compute_log_unit()`).

    `offset` shifts the unit, so that the dominant rates stay within floating-point range. `forming`
    and `breaking` hold the pairwise part of each `Decomposition`; callers add the paths and component sizes.
    """

    g: Adjacency
    free_pairs: PairSampler
    process: Process
    forming: LogWeightEvaluator
    breaking: LogWeightEvaluator
    is_separable: bool  # otherwise `breaking` is `forming`
    paths: PathCounter
    formation_path_theta: Floats
    dissolution_path_theta: Floats
    is_local: bool
    log_weight: float
    log_frequency: float  # ln A
    offset: float
    max_log_rate: float  # the largest `process.compute_log_rate` since `offset` was set

    # A direct-mapped cache from Δ to its rate, as Δ takes few distinct values. Formation has the odd slots.
    cached_deltas: Floats
    cached_rates: Floats

    def __init__(self, dynamics: Dynamics, edges: np.ndarray) -> None:
        self.g = Adjacency(dynamics.model.n, dynamics.degree_bounds)
        self.g.load(edges)
        self.free_pairs = dynamics.model.sample_space.create_pair_sampler()
        self.process, self.log_frequency = (
            PROCESSES[dynamics.process](dynamics.model),
            math.log(dynamics.rate),
        )
        forming, breaking = dynamics.parts
        self.paths = PathCounter(self.g, dynamics.max_path_length)
        self.formation_path_theta, self.dissolution_path_theta = forming.path_theta, breaking.path_theta
        self.breaking = self.forming = LogWeightEvaluator(forming.pairwise)
        self.log_weight = self.forming.reset(self.g)
        if forming.max_path_length:
            self._add_path_weights()
        self.is_local = dynamics.reach != UNBOUNDED
        self.is_separable = dynamics.breaking is not dynamics.forming
        if self.is_separable:
            self.breaking = LogWeightEvaluator(breaking.pairwise)
            self.breaking.reset(self.g)
        self.cached_deltas, self.cached_rates = np.full(_RATE_CACHE_SIZE, np.nan), np.zeros(_RATE_CACHE_SIZE)

    def _add_path_weights(self) -> None:
        """Add the cycles of the graph to `log_weight`, by building it again edge by edge."""
        edges = self.g.edges()
        self.g.clear()
        self._add_edges(edges)

    @kernel
    def _add_edges(self, edges: Int32Table) -> None:
        for edge in range(len(edges)):
            i, j = edges[edge, 0], edges[edge, 1]
            self.paths.count_paths(i)
            self.log_weight += self.paths.compute_delta(self.formation_path_theta, j)
            self.g.add(i, j)

    @inline
    def compute_log_unit(self) -> float:
        return self.log_frequency + self.offset + self.process.compute_log_state_factor(self.log_weight)

    @kernel
    def set_offset(self, offset: float) -> None:
        self.offset, self.max_log_rate = offset, -math.inf
        for slot in range(_RATE_CACHE_SIZE):
            self.cached_deltas[slot] = math.nan

    @inline
    def compute_rate(self, delta: float, is_formation: bool) -> float:
        slot = (2 * int(delta * 61.803) & (_RATE_CACHE_SIZE - 1) if abs(delta) < 1e15 else 0) + is_formation
        if self.cached_deltas[slot] != delta:
            log_rate = self.compute_log_rate(delta, is_formation)
            self.max_log_rate = max(self.max_log_rate, log_rate)
            self.cached_deltas[slot], self.cached_rates[slot] = delta, math.exp(log_rate - self.offset)
        return self.cached_rates[slot]

    @kernel
    def compute_log_rate(self, delta: float, is_formation: bool) -> float:
        if not abs(delta) < math.inf:
            self._raise_undefined_rate()
        return self.process.compute_log_rate(delta, is_formation)

    @inline
    def _evaluate_toggle(self, model: LogWeightEvaluator, i: int, j: int, sign: float, keep: bool) -> float:
        delta = model.record_toggle(self.g, i, j, sign) + model.compute_nonlinear_delta()
        model.end_transaction(keep)
        return delta

    @inline
    def compute_add_delta(self, i: int, j: int) -> float:
        """Return Δ for adding the edge (i, j), which must be absent."""
        return self._evaluate_toggle(self.forming, i, j, 1.0, False)

    @inline
    def compute_remove_delta(self, i: int, j: int) -> float:
        """Return Δ for removing the edge (i, j). The neighbour lists of i and j may be reordered."""
        g = self.g
        if not self.is_local:  # a term may read the edge list
            return self._compute_delta_by_removal(i, j)
        index_in_i, index_in_j = g.hide_neighbour(i, j), g.hide_neighbour(j, i)
        delta = -self.breaking.compute_linear_delta(g, i, j)
        g.restore_neighbour(i, j, index_in_i)
        g.restore_neighbour(j, i, index_in_j)
        return delta

    @kernel
    def _compute_delta_by_removal(self, i: int, j: int) -> float:
        self.g.remove(self.g.find_half_edge(i, j))
        delta = self._evaluate_toggle(self.breaking, i, j, -1.0, False)
        self.g.add(i, j)
        return delta

    @kernel
    def commit_event(self, i: int, j: int, sign: float) -> float:
        """Commit an edge that is about to be added (`sign` +1) or was just removed (−1).

        Returns Δ without the part from component sizes.
        """
        delta = self._evaluate_toggle(self.forming, i, j, sign, True)
        dissolution_delta = (
            self._evaluate_toggle(self.breaking, i, j, sign, True) if self.is_separable else delta
        )
        if self.paths.max_length:
            self.paths.count_paths(i)
            delta += sign * self.paths.compute_delta(self.formation_path_theta, j)
            dissolution_delta += sign * self.paths.compute_delta(self.dissolution_path_theta, j)
        self.log_weight += delta
        return delta if sign > 0 else dissolution_delta

    @kernel
    def fill_log_rates(self, first: int, stop: int, out: Floats) -> int:
        """Write the log rates of the pairs i < j with `first` ≤ i < `stop` to `out`, and return their count.

        It needs a `Dynamics` with `decompose=False`.
        """
        g, count, log_factor = self.g, 0, self.compute_log_unit() - self.offset
        for i in range(first, stop):
            for j in range(i + 1, g.n):
                if not self.free_pairs.contains(i, j):
                    out[count] = -math.inf
                elif g.bonded(i, j):
                    out[count] = log_factor + self.compute_log_rate(self.compute_remove_delta(i, j), False)
                elif g.is_unsaturated(i) and g.is_unsaturated(j):
                    out[count] = log_factor + self.compute_log_rate(self.compute_add_delta(i, j), True)
                else:
                    out[count] = -math.inf
                count += 1
        return count

    @interpreted
    def _raise_undefined_rate(self) -> None:
        raise InputError("A term's change is infinite or NaN, so a rate is undefined. Check the terms.")

    @interpreted
    def raise_locality_error(self, i: int, j: int) -> None:
        raise InputError(
            f"The rate of the pair {(i, j)} contradicts the declared locality of a term. Find the term with "
            "gibbsgraph.terms.checks.locality.check_locality, and correct or remove its locality."
        )

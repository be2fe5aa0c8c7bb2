"""The event loop: Gillespie's direct method, with thinning."""

import math

import numpy as np

from gibbsgraph.compiled.arrays import Int32Table
from gibbsgraph.compiled.jit import inline, kernel
from gibbsgraph.compiled.random import Random
from gibbsgraph.compiled.structs import Struct
from gibbsgraph.kinetics.component_rates import ComponentRates
from gibbsgraph.kinetics.conditions import Condition
from gibbsgraph.kinetics.dynamics import Dynamics
from gibbsgraph.kinetics.history import History
from gibbsgraph.kinetics.rate_catalog import RateCatalog
from gibbsgraph.kinetics.rate_evaluator import RateEvaluator
from gibbsgraph.kinetics.thinning import ThinningSampler
from gibbsgraph.parallel import CancellationToken, get_cancellation_token

_MAX_TOTAL_RATE = 1e200  # if the total is between this and its inverse, a rate that underflows is negligible
NO_LIMIT = 2**63 - 1


class Trajectory(Struct):
    """The complete state of one run of a process. Pausing and resuming does not change its events."""

    evaluator: RateEvaluator
    near: RateCatalog
    components: ComponentRates
    far: ThinningSampler
    random: Random
    history: History
    condition: Condition

    events: int
    proposals: int  # the events, and the candidates that were rejected
    time: float  # of the last event
    is_condition_met: bool
    is_absorbed: bool  # no event is possible

    # The wait from the last event to the next candidate.
    is_wait_drawn: bool
    next_time: float
    log_wait: float
    wait: float  # in the present unit of the rates
    earlier_log_wait: float  # the part that elapsed before that unit was set

    def __init__(
        self,
        dynamics: Dynamics,
        edges: np.ndarray,
        seed: np.random.SeedSequence | Random,
        history: History | None = None,
        condition: Condition | None = None,
    ) -> None:
        self.evaluator = RateEvaluator(dynamics, edges)
        self.random = seed if isinstance(seed, Random) else Random(seed)
        self.near = RateCatalog(dynamics, self.evaluator)
        self.components = ComponentRates(dynamics, self.near)
        self.far = ThinningSampler(dynamics, self.components)
        self.history, self.condition = history or History(False), condition or Condition()
        self.is_condition_met, self.earlier_log_wait = self.condition.is_met(self.evaluator.g), -math.inf

    def switch_dynamics(self, dynamics: Dynamics, time: float) -> "Trajectory":
        """Return the continuation under `dynamics` of this trajectory, which has been advanced to `time`.

        Waiting times are memoryless, so the pending one is discarded.
        """
        successor = Trajectory(dynamics, self.evaluator.g.edges(), self.random, self.history, self.condition)
        successor.events, successor.proposals, successor.time = self.events, self.proposals, self.time
        if time > self.time:
            successor.earlier_log_wait = math.log(time - self.time)
        return successor

    def restart(self, edges: np.ndarray) -> None:
        """Start again at time 0 from `edges`. The random stream continues."""
        self._load_edges(np.array(edges, np.int32))

    @kernel
    def _load_edges(self, edges: Int32Table) -> None:
        g = self.evaluator.g
        while g.edge_count:
            half_edge = 2 * g.edge_count - 1
            self._toggle_pair(g.half_edge_node[half_edge], g.half_edge_node[half_edge ^ 1], half_edge)
        for edge in range(len(edges)):
            self._toggle_pair(edges[edge, 0], edges[edge, 1], -1)
        self._rebuild_rates()
        self.far.reset()
        self.events = self.proposals = self.history.count = 0
        self.time, self.wait, self.earlier_log_wait = 0.0, 0.0, -math.inf
        self.is_wait_drawn = self.is_absorbed = False
        self.is_condition_met = self.condition.is_met(g)

    def advance(self, time: float = math.inf, events: int = NO_LIMIT) -> bool:
        """Run up to `time` and return True. Return False if `events` or the condition is reached first."""
        return self._run_event_loop(time, events, get_cancellation_token())

    @kernel
    def _run_event_loop(self, time: float, events: int, cancellation: CancellationToken) -> bool:
        near, far, random = self.near, self.far, self.random
        while self.events < events and not (self.is_condition_met or cancellation.requested):
            if self.is_absorbed:
                return True
            if far.rows_to_enumerate:
                far.enumerate_block_row(random)
                continue
            component_total = self.components.tree.get_total()
            total = near.tree.get_total() + far.total + component_total
            if not 1 / _MAX_TOTAL_RATE < total < _MAX_TOTAL_RATE:
                self._rescale_rates()
                continue
            if not self.is_wait_drawn:
                self.wait += random.draw_exponential() / total
                self.is_wait_drawn, self.log_wait = True, self._compute_log_wait()
                self.next_time = self.time + math.exp(self.log_wait)
            if self.next_time > time:
                return True
            self.is_wait_drawn = False
            self.proposals += 1
            threshold = random.draw_uniform() * total
            if threshold < far.total:
                i, j, is_accepted = far.propose_pair(random)
                if is_accepted:
                    self._apply_event(i, j)
            elif threshold < far.total + component_total:
                self._dissolve_edge(self.components.draw_edge(random))
            else:
                i, j, stored_rate = near.propose_pair(random)
                if stored_rate:
                    edge_count = self.evaluator.g.edge_count
                    delta = self._apply_event(i, j)
                    rate = self.evaluator.compute_rate(delta, self.evaluator.g.edge_count > edge_count)
                    if abs(rate - stored_rate) > 1e-6 * stored_rate * (1 + abs(delta)):
                        self.evaluator.raise_locality_error(i, j)
        return False

    @inline
    def _dissolve_edge(self, half_edge: int) -> None:
        """Apply an event that `components` has drawn."""
        g, deltas = self.evaluator.g, self.near.dissolution_deltas
        i, j, stored_delta = (
            g.half_edge_node[half_edge],
            g.half_edge_node[half_edge ^ 1],
            deltas[half_edge >> 1],
        )
        deltas[half_edge >> 1] = deltas[g.edge_count - 1]  # the last edge takes the index of the removed one
        if abs(self._apply_event(i, j) - stored_delta) > 1e-6 * (1 + abs(stored_delta)):
            self.evaluator.raise_locality_error(i, j)

    @inline
    def _rebuild_rates(self) -> None:
        self.near.rebuild_rows()
        self.components.rebuild_components()

    @inline
    def _compute_log_wait(self) -> float:
        log_wait = np.log(self.wait) - self.evaluator.compute_log_unit()
        return (
            log_wait if self.earlier_log_wait == -math.inf else np.logaddexp(log_wait, self.earlier_log_wait)
        )

    @kernel
    def _apply_event(self, i: int, j: int) -> float:
        """Toggle (i, j), update all rates, and return Δ."""
        g = self.evaluator.g
        self.near.prefetch_neighbours(i)
        self.near.prefetch_neighbours(j)
        half_edge = g.find_half_edge(i, j)
        self.history.append_event(i, j, half_edge < 0, self.log_wait)
        self.time = self.next_time
        self.events += 1
        self.wait, self.earlier_log_wait = 0.0, -math.inf
        delta = self._toggle_pair(i, j, half_edge)
        self.near.update(i, j)
        if self.components.is_enabled:
            self.components.update(i, j)
        self.far.update(i, j)
        self.is_condition_met = self.condition.is_met(g)
        return delta

    @kernel
    def _toggle_pair(self, i: int, j: int, half_edge: int) -> float:
        """Remove the edge of `half_edge`, or add (i, j) if that is −1, and return Δ. No rate is updated."""
        g, sign = self.evaluator.g, 1.0 if half_edge < 0 else -1.0
        if half_edge >= 0:
            g.remove(half_edge)
        delta = self.evaluator.commit_event(i, j, sign)
        self.condition.record_toggle(g, i, j, sign)
        if half_edge < 0:
            g.add(i, j)
        return delta

    @kernel
    def _rescale_rates(self) -> None:
        """Make the largest rate the unit of all rates."""
        self.wait, self.earlier_log_wait = 0.0, self._compute_log_wait()
        self.evaluator.set_offset(self.evaluator.offset)
        self._rebuild_rates()
        max_log_rate = max(self.evaluator.max_log_rate, self.far.compute_max_log_rate())
        self.is_absorbed = max_log_rate == -math.inf
        if not self.is_absorbed:
            self.evaluator.set_offset(max_log_rate)
            self._rebuild_rates()
            self.far.rescale_rates()

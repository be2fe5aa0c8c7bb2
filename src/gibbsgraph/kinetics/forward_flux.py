"""Direct forward flux sampling (Allen, Warren and ten Wolde, 2005).

The *basin* is the set of graphs whose reaction coordinate is at most `basin_limit`. A *cycle* starts when the
process enters the basin, and ends when it enters again after crossing the first interface, or meets the
target. The mean first-passage time is the mean duration of a cycle over the probability that it succeeds.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from gibbsgraph.compiled.arrays import Floats
from gibbsgraph.compiled.random import derive_seed
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.kinetics.conditions import Condition, build_condition
from gibbsgraph.kinetics.dynamics import Dynamics
from gibbsgraph.kinetics.event_loop import Trajectory
from gibbsgraph.kinetics.history import Events, History
from gibbsgraph.parallel import TaskCancelled, get_cancellation_token

CROSSING_COUNT = 60  # of the first interface, in one repeat
STAGE_PROBABILITY = 0.25  # the intended probability of reaching the next interface
SUCCESS_COUNT = 12  # the intended number of successes in each stage of a repeat
# A pilot stage ends once it has both the successes and the events of one of these pairs.
PILOT_STAGE_LIMITS = (SUCCESS_COUNT, 0), (3, 500_000), (1, 4_000_000)
MAX_TRIAL_COUNT = 600  # in one pilot stage
MAX_STAGE_COUNT = 500


class BudgetExhaustedError(Exception):
    """A sampler has made all the events that it was allowed."""


class Coordinate(NamedTuple):
    """A reaction coordinate: `sign` times a scalar `quantity`, which is that of the target if None."""

    quantity: Any
    sign: float


class Plan(NamedTuple):
    """What the repeats of one estimate share."""

    coordinate: Coordinate
    basin_edges: np.ndarray  # a graph of the metastable state
    basin_limit: float
    interfaces: Floats
    trial_counts: np.ndarray  # from each interface. The last stage leads to the target


class Crossing(NamedTuple):
    """A graph at an interface, and the successful trial that led to it."""

    edges: np.ndarray
    value: float  # of the coordinate. It is infinite at the target
    parent: "Crossing | None" = None
    events: Events | None = None


class Repeat(NamedTuple):
    """One independent estimate."""

    cycle_time: float
    probabilities: Floats  # by stage
    event_count: int
    pathway: tuple[np.ndarray, Events] | None  # the first edges and the events of one success


class _Window(Condition):
    """Met at the target, and where the coordinate is at most `lower` or at least `upper`."""

    target: Condition
    coordinate: Condition
    is_shared: bool  # `coordinate` is `target`
    sign: float
    lower: float
    upper: float
    value: float
    maximum: float  # of `value`, which counts as infinite at the target

    def __init__(self, target: Condition, coordinate: Condition, sign: float) -> None:
        self.target, self.coordinate, self.is_shared, self.sign = (
            target,
            coordinate,
            coordinate is target,
            sign,
        )
        self.low = self.high = 1.0

    def record_toggle(self, g: Adjacency, i: int, j: int, sign: float) -> None:
        self.target.record_toggle(g, i, j, sign)
        if not self.is_shared:
            self.coordinate.record_toggle(g, i, j, sign)

    def get_value(self, g: Adjacency) -> float:
        value = self.target.get_value(g)
        if self.target.low <= value <= self.target.high:
            self.value = math.inf
        else:
            value = self.sign * (value if self.is_shared else self.coordinate.get_value(g))
            self.value = value if value == value else -1e308  # an undefined value is in the basin
        self.maximum = max(self.maximum, self.value)
        return 0.0 if self.lower < self.value < self.upper else 1.0


class FluxSampler:
    """Runs the trials of one task, on one random stream and within `max_events`."""

    def __init__(
        self,
        dynamics: Dynamics,
        until: Any,
        coordinate: Coordinate,
        seed: np.random.SeedSequence,
        max_events: int,
    ) -> None:
        graph, self.max_events, self.event_count = (
            dynamics.model.sample_space.build_minimal_graph(),
            max_events,
            0,
        )
        measure = target = build_condition(until, graph, graph.edges)
        if coordinate.quantity is not None:
            measure = build_condition((coordinate.quantity, ">", 0), graph, graph.edges, "coordinate")
        self.coordinate, self.window = coordinate, _Window(target, measure, coordinate.sign)
        self.trajectory = Trajectory(dynamics, graph.edges, seed, History(False), self.window)
        self.generator = np.random.default_rng(derive_seed(seed, "resampling"))

    def run(
        self,
        edges: np.ndarray | None,
        lower: float = -math.inf,
        upper: float = math.inf,
        events: int | None = None,
    ) -> float:
        """Run from `edges`, or from the current graph, to the end of the window. Return the time taken.

        Afterwards `window.value` is the coordinate, and is infinite at the target.
        """
        trajectory, window = self.trajectory, self.window
        window.lower, window.upper, window.maximum = lower, upper, -math.inf
        if edges is None:
            trajectory.is_condition_met = window.is_met(trajectory.evaluator.g)
        else:
            trajectory.restart(edges)
        start_time, first_event = trajectory.time, trajectory.events
        trajectory.advance(
            events=first_event + min(events or self.max_events, self.max_events - self.event_count)
        )
        self.event_count += max(trajectory.events - first_event, 1)
        if get_cancellation_token().requested:
            raise TaskCancelled
        if self.event_count >= self.max_events or trajectory.is_absorbed:
            raise BudgetExhaustedError
        return trajectory.time - start_time

    def get_edges(self) -> np.ndarray:
        return self.trajectory.evaluator.g.edges()

    def run_direct(self, edges: np.ndarray, keeps_pathway: bool) -> Repeat:
        """Run from `edges` to the target."""
        self.trajectory.history.is_enabled = keeps_pathway
        time = self.run(edges)
        pathway = (edges, self.trajectory.history.events()) if keeps_pathway else None
        return Repeat(time, np.ones(1), self.event_count, pathway)

    def run_repeat(self, plan: Plan, keeps_pathway: bool) -> Repeat:
        """Make one unbiased estimate of the success probability and of the duration of a cycle."""
        crossings, cycle_time = self._collect_crossings(
            plan.basin_edges, plan.basin_limit, plan.interfaces[0]
        )
        self.trajectory.history.is_enabled = keeps_pathway
        probabilities = np.zeros(len(plan.interfaces))
        for stage, upper in enumerate([*plan.interfaces[1:], math.inf]):
            trial_count = int(plan.trial_counts[stage])
            crossings, total_time, _ = self._run_stage(crossings, plan.basin_limit, upper, trial_count)
            cycle_time += probabilities[:stage].prod() * total_time / trial_count
            probabilities[stage] = len(crossings) / trial_count
            if not crossings:
                break
        pathway = _join_trials(crossings[0]) if crossings and keeps_pathway else None
        return Repeat(float(cycle_time), probabilities, self.event_count, pathway)

    def choose_interfaces(self, values: Floats, repeat_events: int) -> tuple[Plan, float] | None:
        """Return a plan and a rough log rate, or None if the trials stop advancing.

        `values` is a sample of the coordinate in the metastable state, which the current graph is in. A
        repeat of the plan should make at most about `repeat_events` events.
        """
        basin_edges, basin_limit = self.get_edges(), float(np.median(values))
        interfaces = [max(float(np.quantile(values, 0.9)), math.nextafter(basin_limit, math.inf))]
        crossings, cycle_time = self._collect_crossings(basin_edges, basin_limit, interfaces[0])
        probabilities: list[float] = []
        trial_costs: list[float] = []
        step = interfaces[0] - basin_limit
        while len(interfaces) < MAX_STAGE_COUNT:
            lowest_value = min(crossing.value for crossing in crossings)
            upper = max(interfaces[-1] + step, math.nextafter(lowest_value, math.inf))
            first_event = self.event_count
            successes, mean_time, maxima = self._run_pilot_stage(crossings, basin_limit, upper)
            if not successes:
                if maxima.max() <= lowest_value:
                    return None
                step = min(step / 2, maxima.max() - interfaces[-1])
                continue
            cycle_time += math.prod(probabilities) * mean_time
            crossings, trial_count = successes, len(maxima)
            probabilities.append(len(successes) / trial_count)
            trial_costs.append((self.event_count - first_event) / trial_count)
            if all(crossing.value == math.inf for crossing in crossings):
                trial_counts = _allocate_trials(np.array(probabilities), np.array(trial_costs), repeat_events)
                plan = Plan(self.coordinate, basin_edges, basin_limit, np.array(interfaces), trial_counts)
                return plan, float(np.log(probabilities).sum() - np.log(cycle_time))
            ratio = math.log(STAGE_PROBABILITY) / math.log(len(successes) / (trial_count + 1))
            step = (upper - interfaces[-1]) * min(max(ratio, 0.5), 2.0)
            interfaces.append(upper)
        return None

    def _run_pilot_stage(
        self, crossings: list[Crossing], basin_limit: float, upper: float
    ) -> tuple[list[Crossing], float, Floats]:
        """Return the successes, the mean time of a trial and the largest coordinate of each trial."""
        successes: list[Crossing] = []
        maxima: list[float] = []
        total_time, first_event = 0.0, self.event_count
        while len(maxima) < MAX_TRIAL_COUNT:
            success, time, (maximum,) = self._run_stage(crossings, basin_limit, upper, 1)
            successes, total_time = successes + success, total_time + time
            maxima.append(maximum)
            event_count = self.event_count - first_event
            if any(len(successes) >= count and event_count >= events for count, events in PILOT_STAGE_LIMITS):
                break
        return successes, total_time / len(maxima), np.array(maxima)

    def _collect_crossings(
        self, edges: np.ndarray, basin_limit: float, interface: float
    ) -> tuple[list[Crossing], float]:
        """Return graphs at the first interface, and the mean time from entering the basin to reaching it."""
        crossings: list[Crossing] = []
        times: list[float] = []
        self.run(edges, lower=basin_limit)
        while len(crossings) < CROSSING_COUNT + CROSSING_COUNT // 4:
            if self.window.value == math.inf:
                self.run(edges, lower=basin_limit)
                continue
            times.append(self.run(None, upper=interface))
            crossings.append(Crossing(self.get_edges(), self.window.value))
            self.run(None, lower=basin_limit)
        # The earlier cycles are a burn-in, as all repeats start from the same graph.
        return crossings[-CROSSING_COUNT:], float(np.mean(times[-CROSSING_COUNT:]))

    def _run_stage(
        self, crossings: list[Crossing], basin_limit: float, upper: float, trial_count: int
    ) -> tuple[list[Crossing], float, Floats]:
        """Return the successes, the total time and the largest coordinate of each trial."""
        successes, total_time, maxima = [], 0.0, np.zeros(trial_count)
        history = self.trajectory.history
        for trial, index in enumerate(np.resize(self.generator.permutation(len(crossings)), trial_count)):
            total_time += self.run(crossings[index].edges, basin_limit, upper)
            maxima[trial] = self.window.maximum
            if self.window.value >= upper:
                parent, events = (crossings[index], history.events()) if history.is_enabled else (None, None)
                successes.append(Crossing(self.get_edges(), self.window.value, parent, events))
        return successes, total_time, maxima


def _allocate_trials(probabilities: Floats, trial_costs: Floats, repeat_events: int) -> np.ndarray:
    """Return the trial counts. The variance is least if they are proportional to √((1 − p) / (p · cost))."""
    shares = np.sqrt(np.maximum(1 - probabilities, 0.25) / (probabilities * trial_costs))
    affordable_counts = shares * repeat_events / (shares @ trial_costs)
    return np.ceil(np.minimum(affordable_counts, SUCCESS_COUNT / probabilities)).astype(int)


def _join_trials(crossing: Crossing) -> tuple[np.ndarray, Events]:
    """Return the graph at the first interface, and all events from there to `crossing`."""
    parts: list[Events] = []
    while crossing.parent and crossing.events:
        parts.insert(0, crossing.events)
        crossing = crossing.parent
    pairs, log_waits = (
        np.concatenate([part.pairs for part in parts]),
        np.concatenate([part.log_waits for part in parts]),
    )
    return crossing.edges, Events(pairs, log_waits)

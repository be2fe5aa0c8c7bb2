"""One replica of `evolve`: its stopping criteria, its run and its record."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gibbsgraph.compiled.arrays import Floats, FloatTable
from gibbsgraph.compiled.structs import Struct
from gibbsgraph.errors import InputError, validate_integer, validate_positive
from gibbsgraph.jobs.records import Record
from gibbsgraph.kinetics.conditions import build_condition
from gibbsgraph.kinetics.event_loop import NO_LIMIT, Trajectory
from gibbsgraph.kinetics.history import History
from gibbsgraph.kinetics.schedule import Segment
from gibbsgraph.kinetics.trajectories import validate_times
from gibbsgraph.observables.base.observer import Observer
from gibbsgraph.parallel import get_cancellation_token, run_checkpointed

# The default observation times. A result keeps the range that its replicas span.
LOG_TIME_GRID = np.concatenate([[0.0], 10.0 ** (np.arange(-3000, 3001) / 10)])


class StopCriteria(NamedTuple):
    time: float
    events: int
    at: Floats

    @classmethod
    def from_arguments(cls, time: Any, events: Any, until: Any, at: Any) -> "StopCriteria":
        times = LOG_TIME_GRID if at is None else validate_times(at)
        if time is None and events is None and until is None:
            if at is None:
                raise InputError(
                    "evolve requires a stopping criterion, but time, events, until and at are all None."
                )
            time = times[-1]
        time = math.inf if time is None else validate_positive("time", time)
        if at is None and time < math.inf:
            times = np.append(times[times < time * (1 - 1e-9)], time)
        elif times[-1] > time:
            raise InputError(f"at ends at {times[-1]:g}, after time={time:g}. Increase time.")
        return cls(time, NO_LIMIT if events is None else validate_integer("events", events), times)


class ReplicaRecord(NamedTuple):
    """The stored result of one replica. A row holds the observables, and then the event count."""

    first: int  # the number of observation times before the first event
    rows: FloatTable  # at the start, at each later time that was reached, and at the end
    ending: str
    time: float
    edges: np.ndarray
    pairs: np.ndarray
    log_waits: Floats


class _ObservationLog(Struct):
    """The rows of a `ReplicaRecord` so far."""

    first: int  # −1 until it is known
    count: int
    rows: FloatTable
    has_reached_time: bool  # the `end_time` of the last call of `run_segment`

    def __init__(self, observer: Observer) -> None:
        self.first, self.rows = -1, np.zeros((16, observer.width + 1))

    def record_observables(self, trajectory: Trajectory, observer: Observer) -> None:
        row = self.count
        if row == len(self.rows):
            self.rows = np.pad(self.rows, [(0, row), (0, 0)])
        if row and self.rows[row - 1, -1] == trajectory.events:
            self.rows[row] = self.rows[row - 1]
        else:
            observer.record(trajectory.evaluator.g, self.rows, row)
            self.rows[row, -1] = trajectory.events
        self.count += 1

    def run_segment(
        self, trajectory: Trajectory, observer: Observer, stops: StopCriteria, end_time: float
    ) -> None:
        """Run up to `end_time` and record observables. After a cancellation, the next call resumes."""
        if self.first < 0:
            self.has_reached_time = trajectory.advance(end_time, min(stops.events, 1))
            if get_cancellation_token().requested or (self.has_reached_time and end_time < stops.time):
                return
            earlier_count = int(np.searchsorted(stops.at, max(trajectory.time, math.ulp(0))))
            self.first = len(stops.at) if self.has_reached_time else earlier_count
        for time in stops.at[self.first + self.count - 1 :]:
            if time > end_time or not trajectory.advance(time, stops.events) or trajectory.is_absorbed:
                break
            self.record_observables(trajectory, observer)
        self.has_reached_time = trajectory.advance(end_time, stops.events) and end_time < math.inf


def run_replica(
    segments: list[Segment],
    stops: StopCriteria,
    observe: Any,
    until: Any,
    history: bool,
    replicas: int,
    running: set[Trajectory],
    edges: np.ndarray,
    seed: np.random.SeedSequence,
) -> Record:
    """Run one replica from `edges`, and return its `ReplicaRecord` as a dict.

    `replicas` share the limit on the events in histories. `running` holds the trajectory while it runs.
    """
    nodes = segments[0].dynamics.model.graph
    condition = build_condition(until, nodes, edges)
    trajectory = Trajectory(segments[0].dynamics, edges, seed, History(history, replicas), condition)
    observer = Observer(observe, nodes)
    log = _ObservationLog(observer)
    log.record_observables(trajectory, observer)
    for index, (start_time, end_time, dynamics) in enumerate(segments):
        if index:
            trajectory = trajectory.switch_dynamics(dynamics, start_time)
        running.add(trajectory)
        run_segment = partial(log.run_segment, trajectory, observer, stops, min(end_time, stops.time))
        run_checkpointed(run_segment, [trajectory, observer, log], ("replica", index))
        running.remove(trajectory)
        if not log.has_reached_time or end_time >= stops.time:
            break
    log.record_observables(trajectory, observer)
    reasons = {
        "stuck": trajectory.is_absorbed,
        "until": trajectory.is_condition_met,
        "time": log.has_reached_time,
    }
    ending = next((reason for reason, is_true in reasons.items() if is_true), "events")
    time = stops.time if log.has_reached_time else trajectory.time
    rows, edges = log.rows[: log.count].copy(), trajectory.evaluator.g.edges()
    events = trajectory.history.events()
    return ReplicaRecord(log.first, rows, ending, time, edges, events.pairs, events.log_waits)._asdict()

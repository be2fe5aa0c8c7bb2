"""The collision rate of observed frames, by the simulated method of moments.

The statistic is the number of pairs that differ between consecutive frames. The rate A only scales time, so
one simulation from a frame, at rate 1, gives that statistic for every A up to a maximum.
"""

import itertools
import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gibbsgraph.compiled.arrays import Floats
from gibbsgraph.compiled.random import Seed, derive_seed
from gibbsgraph.errors import ConvergenceError, InputError, validate_integer
from gibbsgraph.kinetics.dynamics import Dynamics
from gibbsgraph.kinetics.event_loop import Trajectory
from gibbsgraph.kinetics.frames import find_changed_pairs, read_replicas
from gibbsgraph.kinetics.history import History, encode_pairs
from gibbsgraph.kinetics.trajectories import validate_times
from gibbsgraph.models.model import Model
from gibbsgraph.parallel import get_cancellation_token, run_tasks
from gibbsgraph.progress import create_progress_bar

RELATIVE_RATES = np.append(0.0, 2.0 ** (np.arange(-24, 1) / 4))  # fractions of the maximum rate
MIN_CHANGE_COUNT = 5
PILOT_INTERVAL_COUNT = 32
MIN_SIMULATION_COUNT = 400
MAX_EVENTS_PER_CHANGE = 2000  # the most that one simulation makes for each observed change
MAX_BRACKET_STEPS = 20
BATCH_COUNT = 40  # of consecutive intervals, for the variance of the residuals
TASK_COUNT = 8
Z_95 = 1.959964


class RateFit(NamedTuple):
    """An estimate of the collision rate.

    Attributes:
        rate: The estimate of A, per unit of the frames' times.
        se: Its standard error, for the model as given.
        low: The lower limit of the 95% confidence interval.
        high: The upper limit.
        changes: The number of pairs that differ between consecutive frames, in total.
        events: The number of events that the model expects in that time, including the unobserved ones.
    """

    rate: float
    se: float
    low: float
    high: float
    changes: int
    events: float


class _Interval(NamedTuple):
    """The time from one frame to the next."""

    edges: np.ndarray  # of the earlier frame
    duration: float
    change_count: int


class _Moments(NamedTuple):
    """Moments of the number of changed pairs, by interval and then by the rate in `rates`."""

    rates: Floats
    means: np.ndarray
    variances: np.ndarray  # of an observation minus the simulated mean
    events: np.ndarray

    def compute_total(self) -> Floats:
        return np.maximum.accumulate(self.means.sum(axis=0))


def fit_rate(
    model: Model,
    frames: Any,
    times: ArrayLike,
    process: str = "lergm",
    seed: Seed = None,
    *,
    dissolution: Model | float | None = None,
    formation: Model | float | None = None,
    replicas: int | None = None,
    workers: int | None = None,
    progress: bool = False,
) -> RateFit:
    """Estimate the collision rate A of a process from observed frames.

    The estimate is the rate at which simulations from each frame change as many pairs by the time of the next
    frame as were observed. It therefore allows for events that cancel between frames. The frames may be
    correlated, and need not be at equilibrium.

    Args:
        model: The model of the frames, such as `fit.model`.
        frames: A list of graphs, or a list with one such list for each independent run.
        times: The time of each frame, in increasing order and in any unit.
        process: The process, as in `evolve`. The rate holds for this process only.
        seed: Fixes the result for any number of workers.
        dissolution: A model or a constant log rate for dissolution, as in `evolve`.
        formation: A model or a constant log rate for formation, as in `evolve`.
        replicas: Simulations from each frame. By default at least 8, and 400 in total.
        workers: The number of threads. By default, one for each core.
        progress: Whether to show a progress bar.

    Returns:
        The rate, its standard error and its 95% confidence interval.

    Raises:
        InputError: If a frame violates the model's constraints, or fewer than 5 pairs change in total.
        ConvergenceError: If the frames are too far apart in time to bound the rate from above.
    """
    dynamics, seed = Dynamics(model, process, 1.0, formation, dissolution), derive_seed(seed)
    intervals = _build_intervals(dynamics, frames, validate_times(times, "times"))
    change_count = sum(interval.change_count for interval in intervals)
    if change_count < MIN_CHANGE_COUNT:
        raise InputError(
            f"Only {change_count} pairs change between the frames, and a rate needs {MIN_CHANGE_COUNT}.",
            "Give frames from a longer time.",
        )
    if replicas is None:
        replicas = max(8, math.ceil(MIN_SIMULATION_COUNT / len(intervals)))
    replicas = validate_integer("replicas", replicas, minimum=2)

    with create_progress_bar(progress, unit=" intervals") as bar:
        simulator = _Simulator(dynamics, change_count / len(intervals), workers, bar)
        pilot_intervals = intervals[:: math.ceil(len(intervals) / PILOT_INTERVAL_COUNT)]
        pilot_fraction = sum(i.duration for i in pilot_intervals) / sum(i.duration for i in intervals)
        rate = simulator.guess_rate(pilot_intervals, derive_seed(seed, "guess"))
        pilot_replicas = max(2, math.ceil(PILOT_INTERVAL_COUNT / len(pilot_intervals)))
        pilot_seed, pilot_changes = derive_seed(seed, "pilot"), pilot_fraction * change_count
        rate, _ = simulator.solve_rate(pilot_intervals, pilot_changes, rate, pilot_replicas, pilot_seed)
        rate, moments = simulator.solve_rate(intervals, change_count, rate, replicas, seed)
    return _build_fit(rate, moments, np.array([interval.change_count for interval in intervals]))


def _build_intervals(dynamics: Dynamics, frames: Any, times: Floats) -> list[_Interval]:
    intervals = []
    for aligned in read_replicas(frames, len(times)):
        graphs = (dynamics.check_graph(graph, f"Frame {index}") for index, graph in enumerate(aligned))
        for (before, after), duration in zip(itertools.pairwise(graphs), np.diff(times), strict=True):
            intervals.append(_Interval(before.edges, duration, len(find_changed_pairs(before, after))))
    return intervals


class _Simulator:
    """Simulates the intervals between frames."""

    def __init__(self, dynamics: Dynamics, mean_change_count: float, workers: int | None, bar: Any) -> None:
        self.dynamics, self.mean_change_count, self.workers, self.bar = (
            dynamics,
            mean_change_count,
            workers,
            bar,
        )
        self.finished_count = 0

    def guess_rate(self, intervals: Sequence[_Interval], seed: np.random.SeedSequence) -> float:
        """Return the rate at which the number of events would equal the observed number of changes."""

        def simulate_events() -> float:
            trajectory, rates = Trajectory(self.dynamics, intervals[0].edges, seed), []
            event_count = math.ceil(self.mean_change_count)
            for interval in intervals:
                trajectory.restart(interval.edges)
                trajectory.advance(events=event_count)
                rates.append(trajectory.time / event_count * self.mean_change_count / interval.duration)
            return float(np.median(rates))

        (rate,) = run_tasks([simulate_events])
        if not 1e-300 < rate < 1e300:
            raise InputError(f"Under {self.dynamics.process}, the rate is beyond the range of a float.")
        return rate

    def solve_rate(
        self,
        intervals: Sequence[_Interval],
        change_count: float,
        rate: float,
        replicas: int,
        seed: np.random.SeedSequence,
    ) -> tuple[float, _Moments]:
        """Find the rate that gives `change_count` changes, starting near `rate`."""
        for step in range(MAX_BRACKET_STEPS):
            moments = self._compute_moments(intervals, 4 * rate, replicas, derive_seed(seed, "step", step))
            totals, max_rate = moments.compute_total(), moments.rates[-1]
            growth = totals[-1] - np.interp(max_rate / 8, moments.rates, totals)
            if totals[-1] > 0 and growth < 0.05 * totals[-1]:
                break
            rate = float(np.interp(change_count, totals, moments.rates))
            if max_rate / 16 <= rate <= max_rate / 3:
                return rate, moments
        raise _create_saturation_error()

    def _compute_moments(
        self, intervals: Sequence[_Interval], max_rate: float, replicas: int, seed: np.random.SeedSequence
    ) -> _Moments:
        rates, chunk_size = max_rate * RELATIVE_RATES, math.ceil(len(intervals) / TASK_COUNT)
        tasks = [
            partial(
                self._simulate_intervals,
                intervals[start : start + chunk_size],
                rates,
                replicas,
                derive_seed(seed, start),
            )
            for start in range(0, len(intervals), chunk_size)
        ]
        chunks = run_tasks(tasks, self.workers, lambda: self.bar.update(self.finished_count - self.bar.n))
        return _Moments(rates, *np.concatenate(chunks, axis=1))

    def _simulate_intervals(
        self, intervals: Sequence[_Interval], rates: Floats, replicas: int, seed: np.random.SeedSequence
    ) -> np.ndarray:
        """Return the `means`, `variances` and `events` of `_Moments`, stacked."""
        n, moments = self.dynamics.model.n, np.zeros((3, len(intervals), len(rates)))
        trajectory = Trajectory(self.dynamics, intervals[0].edges, seed, History(True))
        changes, event_counts = np.zeros((2, replicas, len(rates)))
        for index, (edges, duration, change_count) in enumerate(intervals):
            max_events = int(MAX_EVENTS_PER_CHANGE * (10 + max(change_count, self.mean_change_count)))
            codes = np.append(encode_pairs(edges, n), n * n)  # sorted, with a sentinel
            for replica in range(replicas):
                trajectory.restart(edges)
                if not trajectory.advance(rates[-1] * duration, max_events):
                    if get_cancellation_token().requested:
                        return moments
                    raise _create_saturation_error()
                events = trajectory.history.events()
                event_codes = encode_pairs(events.pairs, n)
                is_initial_edge = codes[np.searchsorted(codes, event_codes)] == event_codes
                distances = np.append(0, np.cumsum(np.where(events.formed() != is_initial_edge, 1, -1)))
                counts = np.searchsorted(events.times(), rates * duration)
                changes[replica], event_counts[replica] = distances[counts], counts
            variances = changes.var(axis=0, ddof=1) * (1 + 1 / replicas)
            moments[:, index] = changes.mean(axis=0), variances, event_counts.mean(axis=0)
            self.finished_count += 1
        return moments


def _build_fit(rate: float, moments: _Moments, change_counts: np.ndarray) -> RateFit:
    """Compute the errors. Under the model the residuals of the intervals are uncorrelated.

    If batches of consecutive residuals vary more than the model predicts, the errors grow in proportion.
    """
    rates, totals, change_count = moments.rates, moments.compute_total(), int(change_counts.sum())
    variances = moments.variances.sum(axis=0)
    residuals = change_counts - np.array([np.interp(rate, rates, means) for means in moments.means])
    batch_sums = np.array([batch.sum() for batch in np.array_split(residuals, BATCH_COUNT)])
    variances *= max(1.0, batch_sums @ batch_sums / np.interp(rate, rates, variances))
    scores = np.maximum.accumulate((totals - change_count) / np.sqrt(np.maximum(variances, 1e-12)))
    if scores[-1] <= Z_95:
        raise _create_saturation_error()
    low, high = np.exp(np.interp([-Z_95, Z_95], scores[1:], np.log(rates[1:])))
    lower_total, upper_total = np.interp([0.75 * rate, 1.25 * rate], rates, totals)
    se = math.sqrt(np.interp(rate, rates, variances)) * 0.5 * rate / (upper_total - lower_total)
    events = np.interp(rate, rates, moments.events.sum(axis=0))
    return RateFit(rate, float(se), float(low), float(high), change_count, float(events))


def _create_saturation_error() -> ConvergenceError:
    return ConvergenceError(
        "The frames do not bound the rate from above: at higher rates the model changes hardly more pairs "
        "between them than were observed. Give frames that are closer in time, or more of them, and check "
        "that the model fits them."
    )

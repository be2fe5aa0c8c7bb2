"""Rates of rare transitions out of a metastable state."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from gibbsgraph.compiled.arrays import Floats
from gibbsgraph.compiled.random import Seed, derive_seed
from gibbsgraph.errors import ConvergenceError, InputError, validate_positive
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.kinetics.conditions import parse_condition
from gibbsgraph.kinetics.dynamics import Dynamics
from gibbsgraph.kinetics.forward_flux import BudgetExhaustedError, Coordinate, FluxSampler, Plan, Repeat
from gibbsgraph.kinetics.nucleation_result import NucleationRate, replay_pathways
from gibbsgraph.kinetics.tables import create_observer
from gibbsgraph.mcmc.initial_states import build_initial_graphs
from gibbsgraph.models.model import Model
from gibbsgraph.parallel import run_tasks
from gibbsgraph.progress import create_progress_bar
from gibbsgraph.terms.base.term import Term
from gibbsgraph.terms.triads import triangles

EVENT_BUDGET = 300_000_000  # at effort 1
PILOT_BUDGET_FRACTION = 0.15  # for each candidate coordinate
CHEAP_PILOT_FRACTION = 0.01  # if the first pilot succeeds but costs more, no other coordinate is tried
REPEAT_BUDGET_FRACTION = 0.25
SETUP_EVENTS = 5_000  # what the setup of one repeat counts for in the budget
RELAXATION_EVENTS_PER_NODE = 500
MIN_RELAXATION_EVENTS = 20_000
RELAXATION_ATTEMPTS = 3
SAMPLE_COUNT = 400  # of the coordinate, in the metastable state
MIN_RARITY = 5  # a mean first-passage time of fewer relaxation runs is measured directly
MIN_REPEAT_COUNT = 16  # these keep their pathways
MAX_REPEAT_COUNT = 100_000


def estimate_nucleation_rate(
    model: Model,
    until: Any,
    process: str = "lergm",
    rate: float = 1.0,
    start: Any = None,
    seed: Seed = None,
    *,
    coordinate: Any = None,
    precision: float = 0.3,
    effort: float = 1.0,
    observe: Any = None,
    dissolution: Model | float | None = None,
    formation: Model | float | None = None,
    workers: int | None = None,
    progress: bool = False,
) -> NucleationRate:
    """Estimate the rate of a rare transition: one over the mean time until a condition is first met.

    The process relaxes from `start` into a metastable state. Forward flux sampling then carries it to `until`
    across interfaces that a pilot run places. A transition that is not rare is measured by direct runs.

    Args:
        model: The model whose log weight sets the rates.
        until: The condition that marks the transition, as in `evolve`, but not with `==`.
        process: The process, as in `evolve`.
        rate: The collision rate A.
        start: A graph, "empty" or "cliques". By default, "empty".
        seed: Fixes the result for any number of workers.
        coordinate: A scalar observable or term that rises along the transition, or a pair such as
            `("edges", -1)` for one that falls. By default, pilot runs choose among the quantity of `until`,
            the triangles and the largest component.
        precision: The standard error of the log rate at which to stop.
        effort: Multiplies the budget of 300 million events.
        observe: What to measure along the pathways, as in `evolve`.
        dissolution: A model or a constant log rate for dissolution, as in `evolve`.
        formation: A model or a constant log rate for formation, as in `evolve`.
        workers: The number of threads. By default, one for each core.
        progress: Whether to show a progress bar.

    Returns:
        The log rate for the whole system, its standard error, the interfaces and some pathways.

    Raises:
        InputError: If an argument is invalid, or `start` already meets `until`.
        ConvergenceError: If the budget ends before `precision` is reached.
    """
    dynamics, seed = Dynamics(model, process, rate, formation, dissolution), derive_seed(seed)
    precision = validate_positive("precision", precision)
    budget = int(min(validate_positive("effort", effort) * EVENT_BUDGET, 2**62))
    (graph,) = build_initial_graphs(model, ["empty" if start is None else start], 1)
    graph, observer = dynamics.check_graph(graph, "The start"), create_observer(observe, model.graph)
    quantity, comparison, value = parse_condition(until)
    if comparison == "==":
        raise InputError("until must give the direction of the transition. Use >=, >, <= or <, not ==.")
    sign = 1.0 if ">" in comparison else -1.0

    with create_progress_bar(progress, unit=" events", unit_scale=True) as bar:
        estimator = _Estimator(dynamics, until, graph, seed, budget, workers, bar)
        plan = estimator.choose_plan(_list_coordinates(coordinate, quantity, sign))
        repeats = estimator.run_repeats(plan, precision)

    log_rate, se = _pool_repeats(repeats)
    data = xr.Dataset(
        {
            "probability": (("repeat", "stage"), [repeat.probabilities for repeat in repeats]),
            "cycle_time": ("repeat", [repeat.cycle_time for repeat in repeats]),
            "interface": ("stage", plan.coordinate.sign * plan.interfaces if plan else [math.nan]),
        }
    )
    used_quantity = plan.coordinate.quantity if plan and plan.coordinate.quantity is not None else quantity
    data.attrs = {"seed": str(seed.entropy), "until": f"{quantity} {comparison} {value:g}"}
    data.attrs |= {"method": "forward flux" if plan else "direct", "coordinate": str(used_quantity)}
    data.attrs |= {"log_rate": log_rate, "se": se, "events": estimator.count_events(), "problem": ""}
    pathways = [repeat.pathway for repeat in repeats if repeat.pathway]
    if not pathways:
        raise ConvergenceError(f"None of the first {MIN_REPEAT_COUNT} repeats met the condition. {_ADVICE}")
    if not se <= precision:
        data.attrs["problem"] = (
            f"The log rate has the standard error {se:.2g}, above precision={precision:g}."
        )
    result = NucleationRate(data, replay_pathways(dynamics, pathways, observer))
    if not result.converged:
        raise ConvergenceError(f"{result.problem} {_ADVICE}", result)
    return result


_ADVICE = "Raise effort, give a coordinate that measures the nucleus, or set until just beyond the barrier."


def _list_coordinates(coordinate: Any, quantity: Any, sign: float) -> list[Coordinate]:
    """Return the candidates. `quantity` and `sign` are those of the target."""
    if isinstance(coordinate, tuple) and len(coordinate) == 2 and coordinate[1] in (1, -1):
        return [Coordinate(coordinate[0], float(coordinate[1]))]
    if coordinate is not None:
        return [Coordinate(coordinate, 1.0)]
    is_triangles = quantity == (triangles() if isinstance(quantity, Term) else "triangle")
    others = ["triangle"] * (not is_triangles) + ["largest_component"] * (quantity != "largest_component")
    return [Coordinate(None, sign), *(Coordinate(other, sign) for other in others)]


def _pool_repeats(repeats: list[Repeat]) -> tuple[float, float]:
    """Return the log of the ratio estimator of the rate, and its standard error by the delta method."""
    with np.errstate(divide="ignore"):
        log_probabilities = np.log([repeat.probabilities for repeat in repeats]).sum(axis=1)
    times, scale = np.array([repeat.cycle_time for repeat in repeats]), log_probabilities.max()
    if not 0 < times.mean() < math.inf:
        raise InputError("The times of this process are beyond the range of a float. Use another process.")
    if scale == -math.inf:
        return -math.inf, math.inf
    weights = np.exp(log_probabilities - scale)
    residuals = weights / weights.mean() - times / times.mean()
    return scale + math.log(weights.mean() / times.mean()), residuals.std(ddof=1) / math.sqrt(len(repeats))


class _Estimator:
    """Runs the pilots and the repeats, within one budget of events."""

    def __init__(
        self,
        dynamics: Dynamics,
        until: Any,
        start: Graph,
        seed: np.random.SeedSequence,
        budget: int,
        workers: int | None,
        bar: Any,
    ) -> None:
        self.dynamics, self.until, self.start, self.seed = dynamics, until, start, seed
        self.budget, self.workers, self.bar = budget, workers, bar
        self.relaxation_events = max(MIN_RELAXATION_EVENTS, RELAXATION_EVENTS_PER_NODE * start.n)
        self.running: set[FluxSampler] = set()
        self.event_counts: list[int] = []  # of the finished tasks

    def count_events(self) -> int:
        return sum(self.event_counts) + sum(sampler.event_count for sampler in self.running.copy())

    def choose_plan(self, coordinates: list[Coordinate]) -> Plan | None:
        """Return the plan of the best coordinate, or None if direct runs are to be used.

        A coordinate that misses the nucleus usually underestimates the rate, so the highest estimate wins.
        """
        max_events = (
            int(PILOT_BUDGET_FRACTION * self.budget) + 2 * RELAXATION_ATTEMPTS * self.relaxation_events
        )
        tasks = [
            partial(self._run_task, self._run_pilot, coordinate, max_events, "pilot", index)
            for index, coordinate in enumerate(coordinates)
        ]
        pilots = self._run_tasks(tasks[:1])
        is_direct = pilots[0] and not pilots[0][0]
        if not pilots[0] or (not is_direct and self.count_events() < CHEAP_PILOT_FRACTION * self.budget):
            pilots += self._run_tasks(tasks[1:])
        pilots = [pilot for pilot in pilots if pilot]
        if not pilots:
            raise ConvergenceError(
                f"No pilot run reached the condition within {max_events:,} events. {_ADVICE}"
            )
        return max(pilots, key=lambda pilot: pilot[1])[0]

    def _run_pilot(self, sampler: FluxSampler) -> tuple[Plan | None, float] | None:
        """Return a plan, which is None for direct runs, and its rank. Return None if the trials stall."""
        for _ in range(RELAXATION_ATTEMPTS):
            if relaxation := self._sample_metastable_state(sampler):
                break
        else:
            return None, math.inf
        values, time = relaxation
        low, high = np.quantile(values[: SAMPLE_COUNT // 2], [0.01, 0.99])
        if not low <= np.median(values[-SAMPLE_COUNT // 4 :]) <= high:  # it still drifts
            return None, math.inf
        pilot = sampler.choose_interfaces(values, self.budget // (2 * MIN_REPEAT_COUNT))
        return (None, math.inf) if pilot and -pilot[1] < math.log(MIN_RARITY * time) else pilot

    def _sample_metastable_state(self, sampler: FluxSampler) -> tuple[Floats, float] | None:
        """Return the coordinate in the second half of a run, and its duration; or None at the target."""
        time = sampler.run(self.start.edges, events=self.relaxation_events // 2)
        if not sampler.trajectory.events:
            raise InputError("The start already meets until. Give a condition that it does not meet.")
        values = np.zeros(SAMPLE_COUNT)
        for index in range(SAMPLE_COUNT):
            time += sampler.run(None, events=self.relaxation_events // (2 * SAMPLE_COUNT) + index % 2)
            values[index] = sampler.window.value
        return None if values[-1] == math.inf else (values, time)

    def run_repeats(self, plan: Plan | None, precision: float) -> list[Repeat]:
        """Add independent repeats until the standard error is at most `precision` or the budget ends."""
        repeats: list[Repeat] = []
        coordinate, count = plan.coordinate if plan else Coordinate(None, 1.0), MIN_REPEAT_COUNT
        max_events = int(REPEAT_BUDGET_FRACTION * self.budget)

        def run_repeat(index: int, sampler: FluxSampler) -> Repeat:
            keeps_pathway = index < MIN_REPEAT_COUNT
            if plan:
                return sampler.run_repeat(plan, keeps_pathway)
            return sampler.run_direct(self.start.edges, keeps_pathway)

        def run_within_budget(index: int) -> Repeat:
            repeat = self._run_task(partial(run_repeat, index), coordinate, max_events, "repeat", index)
            if not repeat:
                raise ConvergenceError(f"A repeat did not end within {max_events:,} events. {_ADVICE}")
            return repeat

        while count > len(repeats):
            repeats += self._run_tasks([partial(run_within_budget, k) for k in range(len(repeats), count)])
            se, mean_events = _pool_repeats(repeats)[1], np.mean([repeat.event_count for repeat in repeats])
            if se > precision:
                required = len(repeats) * min(2.0, 1.2 * (se / precision) ** 2)
                remaining_events = self.budget - self.count_events() - SETUP_EVENTS * len(repeats)
                affordable = len(repeats) + remaining_events / (mean_events + SETUP_EVENTS)
                count = int(min(required, affordable, MAX_REPEAT_COUNT))
        return repeats

    def _run_task(
        self, task: Callable[[FluxSampler], Any], coordinate: Coordinate, max_events: int, *name: Any
    ) -> Any:
        """Return the result of `task` on a new sampler, or None if it needs more than `max_events`."""
        sampler = FluxSampler(
            self.dynamics, self.until, coordinate, derive_seed(self.seed, *name), max_events
        )
        self.running.add(sampler)
        try:
            return task(sampler)
        except BudgetExhaustedError:
            return None
        finally:
            self.running.remove(sampler)
            self.event_counts.append(sampler.event_count)

    def _run_tasks(self, tasks: list[Any]) -> list[Any]:
        return run_tasks(tasks, self.workers, lambda: self.bar.update(self.count_events() - self.bar.n))

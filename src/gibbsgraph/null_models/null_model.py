"""An ensemble of random graphs that keep chosen features of a network."""

import json
import warnings
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from gibbsgraph import limits
from gibbsgraph.compiled.random import Seed
from gibbsgraph.errors import CondensationWarning, ConvergenceError, validate_integer, validate_positive
from gibbsgraph.io.netcdf import FilePath
from gibbsgraph.jobs.job import Job
from gibbsgraph.jobs.records import Record
from gibbsgraph.null_models.annealing_targets import PROFILE_FEATURES, PROFILE_TOLERANCE_FACTOR
from gibbsgraph.null_models.null_ensemble import NullEnsemble
from gibbsgraph.null_models.plan import Draw, Plan
from gibbsgraph.parallel import run_tasks
from gibbsgraph.progress import create_progress_bar

CONDENSATION_THRESHOLD = 1.5  # times the crowding of the input, or of evenly spread triangles if that is more


def null_model(
    graph: Any,
    preserve: Any = "degrees",
    draws: int = 100,
    seed: Seed = None,
    observe: Any = None,
    workers: int | None = None,
    store: FilePath | None = None,
    *,
    executor: Any = None,
    targets: Mapping[str, Any] | None = None,
    tolerance: float = 0.02,
    effort: float = 1.0,
    progress: bool = False,
) -> NullEnsemble:
    """Draw independent random graphs that preserve chosen features of a network.

    Args:
        graph: A network, or a list of degrees.
        preserve: One or more features. "edges", "expected_degrees", "degrees" and "joint_degrees" sample a
            known distribution. "assortativity", "transitivity", "mean_clustering", "clustering_by_degree"
            and "local_clustering" are annealed, and keep the degrees too, unless another of the first four
            is named. "reciprocity", "connected", "mixing('attribute')" and "edge_lengths('x', 'y')" are kept
            exactly, together with the degrees.
        draws: The number of graphs.
        seed: Fixes each draw, whatever the number of draws and of workers.
        observe: More observables to measure on each draw, as in `sample`.
        workers: The number of threads. The default is all cores.
        store: A file for the result. Draws are kept beside it as they finish, and are never made twice.
        executor: A `concurrent.futures` executor or a Dask client, to make the draws.
        targets: Values for annealed features, in place of the network's own: `{"transitivity": 0.3}`.
        tolerance: The relative error allowed in a scalar feature. A profile is allowed five times as much.
        effort: Multiplies the budget of work.
        progress: Whether to show a progress bar.

    Returns:
        The graphs, with their measurements.

    Raises:
        InputError: If a feature is unknown, or undefined for the network.
        ConvergenceError: If a draw misses a target. It carries the draws so far as `.run`.

    >>> null = null_model([3] * 30, targets={"transitivity": 0.4}, draws=2, seed=1)
    >>> null.data["transitivity"].values
    array([0.4, 0.4])
    """
    draws = validate_integer("draws", draws, minimum=1)
    tolerance, effort = validate_positive("tolerance", tolerance), validate_positive("effort", effort)
    settings = {"graph": graph, "preserve": preserve, "targets": targets, "observe": observe}
    with Job(
        "null_model", seed, settings | {"tolerance": tolerance, "effort": effort}, store, executor
    ) as job:
        (plan,) = run_tasks([partial(Plan, graph, preserve, targets, observe, tolerance, effort, job.seed)])
        limits.NULL_EDGES.check(draws * (len(plan.edges) + 100))
        limits.DENSE_VALUES.check(draws * plan.get_observer().width)
        null = job.write_result(build_ensemble(plan, _collect_draws(job, plan, draws, workers, progress)))
    if null.problem:
        raise ConvergenceError(
            f"{null.problem} No graph may have all these features, or it is hard to find. Preserve less, or "
            f"raise effort from {effort:g} or tolerance from {tolerance:g}.",
            null,
        )
    if null.condensation:
        warnings.warn(null.condensation, CondensationWarning, stacklevel=2)
    return null


def _collect_draws(job: Job, plan: Plan, count: int, workers: int | None, progress: bool) -> list[Draw]:
    """Return the draws up to the first that misses its target, as the ensemble is then refused."""
    index_by_name = {f"draw {index}": index for index in range(count)}
    finished = {index: Draw(**record) for index, record in job.iterate_records(index_by_name)}

    def get_required_count() -> int:
        return min((index + 1 for index, draw in finished.items() if draw.missed), default=count)

    def store_record(name: str, record: Record) -> bool:
        finished[index_by_name[name]] = Draw(**record)
        return bool(record["missed"])

    tasks = (
        (name, partial(_draw_record, plan, index_by_name[name]))
        for name in list(index_by_name)[: get_required_count()]
    )
    with create_progress_bar(progress, total=count, unit=" draws") as bar:
        job.run(tasks, workers, lambda: bar.update(len(finished) - bar.n), store_record)
    return [finished[index] for index in range(get_required_count())]


def _draw_record(plan: Plan, index: int) -> Record:
    return plan.draw(index)._asdict()


def build_ensemble(plan: Plan, draws: list[Draw]) -> NullEnsemble:
    """Build the ensemble of `draws`."""
    data = plan.get_observer().to_dataset(np.stack([draw.row for draw in draws]), ("draw",))
    data = data.assign({name: ("draw", [draw.facts[name] for draw in draws]) for name in draws[0].facts})
    observed = {}
    if plan.has_network:
        observed = (
            plan.get_observer().to_series(plan.measure_graph(plan.edges))[list(plan.reported)].to_dict()
        )
    baseline = np.fmax(observed.get("triangle_crowding", 1.0), 1.0)
    data["condensed"] = ("draw", np.zeros(len(draws), bool))
    if plan.requested.keys() - {"assortativity"}:
        data["condensed"] = data["triangle_crowding"] > CONDENSATION_THRESHOLD * baseline
    for name in plan.requested.keys() & set(PROFILE_FEATURES):
        errors = np.array(run_tasks([partial(plan.compute_profile_errors, name, draws)])[0])
        for column, suffix in enumerate(("worst_error", "worst_index", "outliers")):
            data[f"{name}_{suffix}"] = ("draw", errors[:, column])
    data.attrs = {
        "seed": str(plan.seed.entropy),
        "base": plan.base,
        "constraints": json.dumps(list(map(str, plan.constraints))),
        "swaps": getattr(plan.base_sampler, "steps", 0),
        "tolerance": plan.tolerance,
        "targets": json.dumps(list(plan.targets)),
        "requested": json.dumps({k: None if k in PROFILE_FEATURES else v for k, v in plan.requested.items()}),
        "observed": json.dumps(observed),
        "problem": next(
            (_describe_failure(plan, index, draw) for index, draw in enumerate(draws) if draw.missed), ""
        ),
    }
    return NullEnsemble(data, plan.graph, [draw.edges for draw in draws])


def _describe_failure(plan: Plan, index: int, draw: Draw) -> str:
    values, failures = plan.get_observer().to_series(draw.row), []
    for name in draw.missed:
        if name in PROFILE_FEATURES:
            allowed = PROFILE_TOLERANCE_FACTOR * plan.tolerance
            failures.append(
                f"{name} is off by {draw.facts[f'{name}_miss']:.1%} (at most {allowed:.0%} passes)"
            )
        else:
            failures.append(f"{name} is {values[name]:.4g}, and {plan.requested[name]:.4g} was asked for")
    steps = draw.facts["annealing_steps"]
    return f"Draw {index} missed its target after {steps:,} steps: {'; '.join(failures)}."

"""Sampling a model over a grid of parameters."""

import inspect
import math
import warnings
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from gibbsgraph import limits
from gibbsgraph.compiled.random import Seed, derive_seed
from gibbsgraph.equilibrium.clusters.routes import METHODS, describe_method, share_tables
from gibbsgraph.equilibrium.sample import sample, sample_record
from gibbsgraph.equilibrium.sweep_grid import Point, SweepGrid, derive_point_seed, validate_grid
from gibbsgraph.equilibrium.sweep_layout import build_sweep_layout
from gibbsgraph.equilibrium.sweep_result import POINT_ATTRIBUTES, Sweep
from gibbsgraph.errors import InputError, call_by_name, validate_choice, validate_integer
from gibbsgraph.io.netcdf import FilePath, fill_deferred_variables
from gibbsgraph.io.result import load
from gibbsgraph.jobs.job import Job, Task
from gibbsgraph.jobs.records import Record
from gibbsgraph.jobs.store import read_identity
from gibbsgraph.models.model import Model, as_model
from gibbsgraph.observables.base.observer import Observer
from gibbsgraph.parallel import get_worker_count
from gibbsgraph.progress import create_progress_bar


def sweep(
    model: Model | Callable[..., Model],
    grid: Mapping[str, Any],
    seed: Seed = None,
    executor: Any = None,
    store: FilePath | None = None,
    *,
    workers: int | None = None,
    progress: bool = False,
    **options: Any,
) -> Sweep:
    """Sample at every combination of the values in `grid`.

    A point that does not converge, or that raises an error, is marked in the result, and the sweep continues.
    A point's numbers depend on the seed and its own parameters, and not on the rest of the grid or on where
    it ran.

    Args:
        model: a function that takes the names in `grid` and returns a model, such as `models.motional`. It
            may also be a model, whose arguments the grid then replaces.
        grid: the values of each parameter, as in `{"temperature": [0.1, 0.2]}`.
        seed: fixes the result, whatever the number of workers.
        executor: a `concurrent.futures` executor or a Dask client, to run the points.
        store: a file for the result. Finished points are saved beside it, and are never run twice.
        workers: the number of threads. By default, one for each core.
        progress: show a progress bar.
        **options: arguments of `sample`. The default of `keep` is 1 here.

    Returns:
        The draws at every point.

    Raises:
        InputError: if `grid` or an option is invalid, or a point has no valid model.
        StoreError: if `store` holds a different job.
    """
    build = model.replace if isinstance(model, Model) else model
    if not callable(build):
        raise InputError(f"sweep takes a model, or a function that returns one, not {model!r}.")
    axes, options = validate_grid(grid), _apply_sample_defaults({"keep": 1} | options)
    workers = get_worker_count(workers)
    first_model = as_model(
        call_by_name(build, {name: values[0] for name, values in axes.items()}), allow_restricted=True
    )
    observer = Observer(options["observe"], first_model.graph)
    point_count = math.prod(map(len, axes.values()))
    if clashes := set(grid) & {*observer.asked, *POINT_ATTRIBUTES, "converged", "chain", "draw", "point"}:
        raise InputError(f"The parameter {min(clashes)!r} has the name of a result. Give it another name.")
    draws, chains = (validate_integer(name, options[name], minimum=1) for name in ("draws", "chains"))
    if store is None:
        limits.SWEEP_VALUES.check(
            point_count * chains * draws * len(observer.to_series(observer.allocate_table(1)[0]))
        )
    identity = read_identity(store)
    points = SweepGrid(build, axes, store is None, identity, options["observe"])
    settings = {name: value for name, value in options.items() if name not in ("draws", "method")}
    settings |= describe_method(validate_choice("method", options["method"], METHODS))
    settings["parameters"] = sorted(grid)
    indices = {f"{name} | {draws} draws": index for index, name in enumerate(points.names)}
    options["workers"] = 1 if executor is not None else math.ceil(workers / point_count)
    failures: dict[int, str] = {}
    first_error: list[Exception] = []

    with (
        Job("sweep", seed, settings, store, executor, points.get_reference_point(), identity) as job,
        create_progress_bar(progress, total=point_count, unit=" points", desc="sweep") as bar,
    ):

        def generate_tasks() -> Iterator[tuple[str, Task]]:
            for (name, index), point in zip(indices.items(), points, strict=True):
                if name not in job.finished:
                    yield (
                        name,
                        partial(_sample_point, points.get_model(index, point), point, job.seed, options),
                    )

        def record_failure(name: str, error: Exception) -> None:
            failures[indices[name]] = f"Sampling raised {type(error).__name__}: {error}"
            first_error[:] = first_error or [error]
            bar.update()

        if job.store:
            points.validate_store(job.store)
        bar.update(sum(name in job.finished for name in indices))
        job.run(generate_tasks(), workers, on_record=lambda *_: bar.update(), on_error=record_failure)
        if len(failures) == point_count:
            raise first_error[0]
        groups, blocks = build_sweep_layout(
            points.axes,
            points.node_sets,
            points.node_set_indices,
            partial(job.iterate_records, indices),
            failures,
        )
        if job.store:
            job.store.write_result("Sweep", groups, blocks)
            result = load(job.store.path)
        else:
            result = Sweep(fill_deferred_variables(groups, blocks).pop(""), groups)
    if failures:
        message = (
            f"{len(failures)} of {point_count} points failed, and have no draws. See the sweep's report()."
        )
        warnings.warn(f"{message} First failure: {failures[min(failures)]}", RuntimeWarning, stacklevel=2)
    return result


def _sample_point(model: Model, point: Point, seed: Seed, options: dict[str, Any]) -> Record:
    with share_tables(derive_seed(seed, "clusters")):
        return sample_record(model, derive_point_seed(seed, point), options)


def _apply_sample_defaults(options: dict[str, Any]) -> dict[str, Any]:
    """Return every argument of `sample` that affects a point's result."""
    parameters = inspect.signature(sample).parameters
    job_arguments = {"model", "seed", "workers", "store", "executor", "progress"}
    defaults = {
        name: parameter.default for name, parameter in parameters.items() if name not in job_arguments
    }
    return defaults | {validate_choice("setting", name, defaults): value for name, value in options.items()}

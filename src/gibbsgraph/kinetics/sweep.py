"""Kinetics over a grid of parameters."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from gibbsgraph import limits
from gibbsgraph.compiled.random import Seed
from gibbsgraph.equilibrium.sweep_grid import SweepGrid, derive_point_seed, validate_grid
from gibbsgraph.errors import InputError, call_by_name
from gibbsgraph.io.netcdf import FilePath
from gibbsgraph.jobs.job import Job
from gibbsgraph.jobs.store import read_identity
from gibbsgraph.kinetics.event_loop import Trajectory
from gibbsgraph.kinetics.evolve import collect_records
from gibbsgraph.kinetics.protocol import Protocol
from gibbsgraph.kinetics.sweep_result import TrajectorySweep
from gibbsgraph.kinetics.tables import RESERVED_NAMES
from gibbsgraph.models.model import Model


def sweep_evolve(
    model: Model | Callable[..., Model],
    grid: Mapping[str, Any],
    seed: Seed = None,
    *,
    workers: int | None = None,
    store: FilePath | None = None,
    executor: Any = None,
    progress: bool = False,
    **options: Any,
) -> TrajectorySweep:
    """Run `evolve` at every combination of the values in `grid`.

    The events of a point depend on the seed and its own parameters, and not on the rest of the grid.

    Args:
        model: A model, whose arguments the grid replaces, or a function that takes the names in `grid` and
            returns a model.
        grid: The values of each parameter, as in `{"concentration": [1, 2, 4]}`.
        seed: Fixes the result for any number of workers.
        workers: The number of threads. By default, one for each core.
        store: A file for the result. Replicas are saved beside it as they run, and are never run twice.
        executor: A `concurrent.futures` executor or a Dask client, to run the replicas.
        progress: Whether to show a progress bar.
        **options: Arguments of `evolve`. `history` is False by default. `start` may also be a function that
            takes the model of a point and returns its start.

    Returns:
        The trajectories of all points, on one time axis.

    Raises:
        InputError: If `grid` or an option is invalid, or a point has no valid model.
        StoreError: If `store` holds a different job.
    """
    build = model.replace if isinstance(model, Model) else model
    if not callable(build):
        raise InputError(f"sweep_evolve takes a model, or a function that returns one, not {model!r}.")
    axes = validate_grid(grid)
    limits.KINETIC_SWEEP_POINTS.check(math.prod(map(len, axes.values())))
    identity, start = read_identity(store), options.pop("start", None)
    points = SweepGrid(build, axes, caches_models=True, identity=identity, observe=None)
    if isinstance(options.get("schedule"), Iterator):
        options["schedule"] = list(options["schedule"])
    protocols: list[Protocol] = []
    for point_model in points.models:
        arguments = {"model": point_model, "start": start(point_model) if callable(start) else start}
        protocols.append(call_by_name(Protocol, {"history": False} | options | arguments))
    first = protocols[0]
    if clashes := set(axes) & {*first.observer.asked, *RESERVED_NAMES}:
        raise InputError(f"The parameter {min(clashes)!r} has the name of a result. Give it another name.")
    total_replicas = len(protocols) * first.replicas
    limits.REPLICAS.check(total_replicas)
    limits.DENSE_VALUES.check(sum(protocol.value_count for protocol in protocols))
    checksums = [identity.compute_digest(**protocol.settings) for protocol in protocols]
    settings = first.settings | {"grid": axes, "points": checksums}
    running: set[Trajectory] = set()

    with Job("sweep_evolve", seed, settings, store, executor, identity=identity) as job:
        names = [f"{name}, replica {replica}" for name in points.names for replica in range(first.replicas)]
        tasks = itertools.chain.from_iterable(
            protocol.generate_tasks(derive_point_seed(job.seed, point), running, total_replicas)
            for protocol, point in zip(protocols, points, strict=True)
        )
        records = collect_records(job, names, tasks, running, first.stops.events, workers, progress)
        time_indices = first.select_time_indices(records)
        results = [
            protocol.build_result(records[offset : offset + first.replicas], time_indices, job.seed)
            for protocol, offset in zip(protocols, range(0, total_replicas, first.replicas), strict=True)
        ]
        return job.write_result(TrajectorySweep.from_points(axes, results))

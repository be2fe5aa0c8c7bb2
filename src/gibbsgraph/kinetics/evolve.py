"""Trajectories of a model in continuous time."""

from collections.abc import Iterable, Sequence
from typing import Any

from numpy.typing import ArrayLike

from gibbsgraph.compiled.random import Seed
from gibbsgraph.io.netcdf import FilePath
from gibbsgraph.jobs.job import Job, Task
from gibbsgraph.jobs.records import Record
from gibbsgraph.kinetics.event_loop import NO_LIMIT, Trajectory
from gibbsgraph.kinetics.protocol import Protocol
from gibbsgraph.kinetics.replica import ReplicaRecord
from gibbsgraph.kinetics.trajectories import Trajectories
from gibbsgraph.models.model import Model
from gibbsgraph.progress import create_progress_bar


def evolve(
    model: Model,
    process: str = "lergm",
    rate: float = 1.0,
    start: Any = None,
    time: float | None = None,
    events: int | None = None,
    replicas: int = 1,
    at: ArrayLike | None = None,
    observe: Any = None,
    seed: Seed = None,
    dissolution: Model | float | None = None,
    formation: Model | float | None = None,
    *,
    schedule: Any = None,
    until: Any = None,
    history: bool = True,
    workers: int | None = None,
    store: FilePath | None = None,
    executor: Any = None,
    progress: bool = False,
) -> Trajectories:
    """Simulate edge formation and dissolution exactly, up to the first of `time`, `events` and `until`.

    Args:
        model: The model whose log weight sets the rates.
        process: lergm, mass_action, ci, crsaom, ds, ctergm, cstergm, cdcstergm or cfcstergm.
        rate: The collision rate A, which multiplies every rate.
        start: A graph, "empty" or "cliques", or a list with one for each replica. By default, "empty".
        time: The time at which to stop.
        events: The number of events after which to stop.
        replicas: The number of independent trajectories.
        at: The times at which to observe. By default 0, and then ten in each decade that the run spans.
        observe: Observable names, formulas or terms. By default: edges and the paper's nine observables.
        seed: Fixes the events, for any `workers`, `at` and `observe`.
        dissolution: A second model for cstergm, or a constant log rate for cdcstergm.
        formation: A second model for cstergm, or a constant log rate for cfcstergm.
        schedule: (time, model) pairs, with increasing times. Each model replaces `model` from its time on.
            A dict such as `{"temperature": 0.2}` stands for the previous model with those arguments.
        until: A condition, such as "largest_component >= 50" or `(terms.triangles(), ">", 10)`.
        history: Whether to keep every event, in 16 bytes. If False, memory does not grow with the events.
        workers: The number of threads. By default, one for each core.
        store: A file for the result. Replicas are saved beside it as they run, and are never run twice.
        executor: A `concurrent.futures` executor or a Dask client, to run the replicas.
        progress: Whether to show a progress bar.

    Returns:
        The observables over time, the final graphs and, with `history`, every event.

    Raises:
        InputError: If an argument is invalid, or the model conserves edges or degrees.
        StoreError: If `store` holds a different job.
    """
    protocol = Protocol(
        model,
        process=process,
        rate=rate,
        start=start,
        time=time,
        events=events,
        replicas=replicas,
        at=at,
        observe=observe,
        dissolution=dissolution,
        formation=formation,
        schedule=schedule,
        until=until,
        history=history,
    )
    running: set[Trajectory] = set()
    with Job("evolve", seed, protocol.settings, store, executor) as job:
        names = [f"replica {replica}" for replica in range(protocol.replicas)]
        tasks = protocol.generate_tasks(job.seed, running, protocol.replicas)
        records = collect_records(job, names, tasks, running, protocol.stops.events, workers, progress)
        return job.write_result(
            protocol.build_result(records, protocol.select_time_indices(records), job.seed)
        )


def collect_records(
    job: Job,
    names: Sequence[str],
    tasks: Iterable[Task],
    running: set[Trajectory],
    max_events: int,
    workers: int | None,
    progress: bool,
) -> list[ReplicaRecord]:
    """Run the replicas that `job` has not finished, and return the records in the order of `names`.

    The tasks add their trajectories to `running`, which stays empty under an executor.
    """
    indices = {name: index for index, name in enumerate(names)}
    records = {index: ReplicaRecord(**record) for index, record in job.iterate_records(indices)}
    finished_events = sum(int(record.rows[-1, -1]) for record in records.values())
    total = max_events * len(names) if max_events < NO_LIMIT else None

    with create_progress_bar(progress, total=total, unit=" events", unit_scale=True) as bar:

        def store_record(name: str, record: Record) -> None:
            nonlocal finished_events
            records[indices[name]] = ReplicaRecord(**record)
            finished_events += int(record["rows"][-1, -1])

        def update_progress() -> None:
            trajectories = running.copy()
            clock = min((trajectory.time for trajectory in trajectories), default=0.0)
            bar.set_postfix_str(f"time {clock:.3g}, {len(records)} of {len(names)} done", refresh=False)
            bar.update(finished_events + sum(trajectory.events for trajectory in trajectories) - bar.n)

        job.run(zip(names, tasks, strict=True), workers, update_progress, store_record)
    return [records[index] for index in range(len(names))]

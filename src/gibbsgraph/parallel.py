"""Running tasks on threads. Kernels release the GIL, so the waiting thread can handle Ctrl-C."""

import contextlib
import math
import os
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, TypeVar

from gibbsgraph.compiled.structs import Struct
from gibbsgraph.errors import validate_integer

Result = TypeVar("Result")
CGROUP_ROOT, CGROUP_MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


class TaskCancelled(BaseException):
    """Ends a task whose caller has stopped waiting for it."""


class CancellationToken(Struct):
    """A flag that every long compiled loop polls many times a second."""

    requested: bool


class _TaskContext(threading.local):
    """The state that a task passes to the tasks that it starts."""

    cancellation: CancellationToken | None = None
    checkpoints: Any = None


_thread = _TaskContext()


@contextlib.contextmanager
def override_task_context(**settings: Any) -> Iterator[None]:
    """Set this thread's `cancellation` or `checkpoints` within the block."""
    previous = {name: getattr(_thread, name) for name in settings}
    vars(_thread).update(settings)
    try:
        yield
    finally:
        vars(_thread).update(previous)


def get_cancellation_token() -> CancellationToken:
    """Return the token of the task that is running on this thread."""
    return _thread.cancellation or CancellationToken()


def run_checkpointed(advance: Callable[[], Any], state: Sequence[Struct], name: Any, length: int = 0) -> None:
    """Run a segment of work that a store may pause, save, and resume in another process.

    `advance` must modify nothing but `state`. It returns early when the cancellation token is set, and
    continues when it is called again. `name` identifies the segment within its task. A segment may resume
    from one with the same `name` and a smaller `length`.
    """
    if _thread.checkpoints:
        _thread.checkpoints.run(advance, state, name, length)
    else:
        advance()


def _iterate_cpu_quotas() -> Iterator[float]:
    """Yield the CPU quota, in cores, of each cgroup of this process and of its ancestors (v1 and v2)."""
    groups = [("", "/"), ("cpu", "/")]  # a container may see its own group as the root
    with contextlib.suppress(OSError):
        groups += re.findall(r"^\d+:([^:]*):(/.*)", CGROUP_MEMBERSHIP.read_text(), re.MULTILINE)
    for controllers, group in groups:
        if controllers and "cpu" not in controllers.split(","):
            continue
        names = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]
        for ancestor in Path(group), *Path(group).parents:
            directory = CGROUP_ROOT / controllers / ancestor.relative_to("/")
            with contextlib.suppress(OSError, ValueError):  # without a quota, v2 has "max" and v1 has -1
                quota, period = map(int, " ".join((directory / name).read_text() for name in names).split())
                if quota > 0:
                    yield quota / period


def get_worker_count(workers: int | None) -> int:
    """Return `workers`, or else the number of cores that CPU affinity, cgroups and SLURM allow."""
    if workers is not None:
        return validate_integer("workers", workers, minimum=1)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    cores = min([cores, *map(math.ceil, _iterate_cpu_quotas())])
    with contextlib.suppress(KeyError, ValueError):
        cores = min(cores, int(os.environ["SLURM_CPUS_PER_TASK"]))
    return max(cores, 1)


@contextlib.contextmanager
def open_thread_pool(
    workers: int, executor: ThreadPoolExecutor | None = None
) -> Iterator[Callable[[Callable[[], Any]], Future[Any]]]:
    """Yield a function that submits a task to `executor` or a new pool. On exit, cancel unfinished tasks."""
    is_nested = _thread.cancellation is not None
    pool, run = executor or ThreadPoolExecutor(workers), _Runner()
    try:
        yield lambda task: pool.submit(run, task)
    finally:
        if not is_nested:  # the outer task may still handle an error
            run.cancellation.requested = True
        if not executor:
            pool.shutdown(wait=False, cancel_futures=True)


class _Runner:
    """Runs a task on any thread, with the task context of the thread that created the runner."""

    def __init__(self) -> None:
        self.cancellation, self.checkpoints = get_cancellation_token(), _thread.checkpoints

    def __call__(self, task: Callable[[], Result]) -> Result:
        with override_task_context(cancellation=self.cancellation, checkpoints=self.checkpoints):
            if not self.cancellation.requested:
                result = task()
        if self.cancellation.requested:
            raise TaskCancelled
        return result


def run_tasks(
    tasks: Iterable[Callable[[], Result]], workers: int | None = None, tick: Callable[[], Any] | None = None
) -> list[Result]:
    """Return the results of `tasks`, in order. `tick` is called periodically, to show progress.

    An error in one task, or Ctrl-C, cancels the others. A task may itself call `run_tasks`.
    """
    workers, tick = get_worker_count(workers), tick or (lambda: None)
    if _thread.cancellation and workers == 1:
        return list(map(_Runner(), tasks))
    with open_thread_pool(workers) as submit:
        futures = [submit(task) for task in tasks]
        waiting = set(futures)
        while waiting:
            done, waiting = wait(waiting, timeout=0.1, return_when=FIRST_EXCEPTION)
            for future in done:
                future.result()
            tick()
        return [future.result() for future in futures]

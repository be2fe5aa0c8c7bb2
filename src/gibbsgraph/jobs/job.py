"""A job: named_task tasks that run anywhere, each at most once for a store."""

import contextlib
import hmac
import queue
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import BrokenExecutor, CancelledError, Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from gibbsgraph.compiled.cache import compute_package_fingerprint
from gibbsgraph.compiled.random import Seed, derive_seed
from gibbsgraph.errors import StoreError
from gibbsgraph.io.netcdf import FilePath
from gibbsgraph.io.result import Result
from gibbsgraph.jobs.checkpoints import Checkpoints, get_signing_key
from gibbsgraph.jobs.executors import as_executor, run_serialized_task, serialize_task
from gibbsgraph.jobs.identity import Identity
from gibbsgraph.jobs.records import Record
from gibbsgraph.jobs.store import Store, read_identity
from gibbsgraph.parallel import get_worker_count, open_thread_pool

Task = Callable[[], Record]
AnyResult = TypeVar("AnyResult", bound=Result)
MAX_QUEUED_TASKS, MAX_QUEUED_BYTES = 2000, 256e6  # submitted to an executor at one time


class Job(contextlib.ExitStack):
    """Use it in a `with` block.

    `settings` are all that the tasks' results depend on, besides their names and the seed. A store with
    other settings is refused. If `seed` is None, the job takes that of its store.

    `notes` is JSON data that the store keeps from its first job. Pass `identity` if task names hold
    its digests. A task's name may end in " | " and a variant. Variants fraction their checkpoints.
    """

    def __init__(
        self,
        kind: str,
        seed: Seed,
        settings: Mapping[str, Any],
        store: FilePath | None = None,
        executor: Any = None,
        notes: Any = None,
        identity: Identity | None = None,
    ) -> None:
        super().__init__()
        self.seed, self.store = derive_seed(seed), None
        self.executor: Any = None if executor is None else as_executor(executor)
        self.finished: Any = {}  # the record of each task
        if store is not None:
            identity = identity or read_identity(store)
            self.finished = self.store = Store(store, kind, seed, settings, notes, identity)
            self.enter_context(self.store.open_store())
            self.seed = self.store.seed
            # Workers receive a key that is valid for this job only.
            self._signing_key = hmac.digest(get_signing_key(), self.store.digest.encode(), "sha256")

    def run(
        self,
        tasks: Iterable[tuple[str, Task]],
        workers: int | None = None,
        tick: Callable[[], Any] = lambda: None,
        on_record: Callable[[str, Record], Any] = lambda name, record: None,
        on_error: Callable[[str, Exception], Any] | None = None,
    ) -> None:
        """Run the tasks that are not finished. They are taken from `tasks` a few at a time.

        An error in a task ends the job, unless `on_error` is given. If `on_record`
        returns True, the tasks that come after that one are cancelled.
        """
        if self.store:
            self.store.write_new_code()
        waiting = ((name, task) for name, task in tasks if name not in self.finished)
        running: dict[Future[Record], tuple[str, float]] = {}  # the name, and the fraction of the queue
        done: queue.SimpleQueue[Future[Record]] = queue.SimpleQueue()
        load, has_more_tasks = 0.0, True
        with self._open_submitter(get_worker_count(workers)) as submit:
            try:
                while has_more_tasks or running:
                    if has_more_tasks and load < 1 and done.empty():
                        has_more_tasks = (named_task := next(waiting, None)) is not None
                        if named_task:
                            future, fraction = submit(self._add_checkpoints(*named_task))
                            running[future], load = (named_task[0], fraction), load + fraction
                            future.add_done_callback(done.put)
                        continue
                    with contextlib.suppress(queue.Empty):
                        if (future := done.get(timeout=0.1)) in running:
                            if self._collect_result(running[future][0], future, on_record, on_error):
                                has_more_tasks = False
                                while next(reversed(running)) is not future:
                                    running.popitem()[0].cancel()
                            load -= running.pop(future)[1]
                    if self.store:
                        self.store.write_pending()
                    tick()
            finally:
                for future, (name, _) in reversed(running.items()):
                    if not future.cancel() and future.done() and not future.exception():
                        self.finished[name] = future.result()

    def run_one(self, name: str, task: Task) -> Record:
        """Return the record of a job's only task. With no executor it runs on this thread."""
        if self.executor is not None:
            self.run([(name, task)])
        elif name not in self.finished:
            if self.store:
                self.store.write_new_code()
            record = self.finished[name] = self._add_checkpoints(name, task)()
            return record
        return next(record for _, record in self.iterate_records({name: 0}))

    def iterate_records(self, indices: Mapping[str, int]) -> Iterator[tuple[int, Record]]:
        """Yield the index and the record of each finished task in `indices`, in any order."""
        return ((indices[name], record) for name, record in self.finished.items() if name in indices)

    def write_result(self, result: AnyResult, keep_checkpoints: bool = False) -> AnyResult:
        """Write the result into the store."""
        if self.store:
            self.store.write_result(type(result).__name__, {"": result.data} | result.groups())
            if not keep_checkpoints:
                self.store.delete_checkpoints()
        return result

    def _collect_result(self, name: str, future: Future[Record], on_record: Any, on_error: Any) -> bool:
        try:
            record = self.finished[name] = future.result()
        except (StoreError, BrokenExecutor, CancelledError):
            raise
        except Exception as error:
            if not on_error:
                raise
            on_error(name, error)
            return False
        return on_record(name, record) is True

    def _add_checkpoints(self, name: str, task: Task) -> Task:
        if not self.store:
            return task
        directory = self.store.get_checkpoint_directory(name.rsplit(" | ", 1)[0])
        return partial(_run_with_checkpoints, directory, self._signing_key, task)

    @contextlib.contextmanager
    def _open_submitter(self, workers: int) -> Iterator[Callable[[Task], tuple[Future[Record], float]]]:
        """Yield a function that submits a task, and returns its future and its fraction of the queue."""
        if self.executor is None or isinstance(self.executor, ThreadPoolExecutor):
            with open_thread_pool(workers, self.executor) as submit:
                capacity = 4 * workers if self.executor is None else MAX_QUEUED_TASKS
                yield lambda task: (submit(task), 1 / capacity)
            return

        def submit_serialized(task: Task) -> tuple[Future[Record], float]:
            arguments = serialize_task(task)
            byte_fraction = sum(map(len, arguments)) / MAX_QUEUED_BYTES
            fraction = max(1 / MAX_QUEUED_TASKS, min(byte_fraction, 1 / (4 * workers)))
            return self.executor.submit(run_serialized_task, *arguments), fraction

        yield submit_serialized


def _run_with_checkpoints(directory: Path, signing_key: bytes, task: Task) -> Record:
    if not directory.parents[1].is_dir():  # this worker does not fraction the store's disk
        return task()
    # A checkpoint is the memory of kernels, so only the same source may read it.
    directory = directory.with_name(f"{directory.name}-{compute_package_fingerprint()[:12]}")
    with Checkpoints(directory, signing_key).enable_checkpoints():
        return task()

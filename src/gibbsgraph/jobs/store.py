"""A store on disk: a result file, and beside it a directory of the finished tasks that it is built from."""

import contextlib
import json
import os
import shutil
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from gibbsgraph.compiled.random import Seed, derive_seed
from gibbsgraph.errors import Argument, InputError, StoreError
from gibbsgraph.io.definitions import CodeChecksums
from gibbsgraph.io.netcdf import Block, FilePath, Groups, get_format_attributes, read_groups, write_groups
from gibbsgraph.io.result import get_parts_directory
from gibbsgraph.jobs.identity import Identity
from gibbsgraph.jobs.lock import lock_store
from gibbsgraph.jobs.records import RETRY_ADVICE, Record, compute_checksum, read_records, write_records

MIN_WRITE_INTERVAL = 1.0  # seconds. Tasks that finish within one interval share a file
_STORE = Argument("store")


def read_job_header(directory: Path) -> Record | None:
    """Return the seed and settings in a directory of parts, or None if it holds no work."""
    if not (any(directory.glob("part-*.nc")) or any(directory.glob("checkpoints/*/[!.]*.nc"))):
        return None
    headers, advice = sorted(directory.glob("job-*.nc")), "Restore that file, or choose another path for {}."
    if len(headers) != 1:
        raise StoreError(f"{directory} is damaged: it needs one job-*.nc file.", advice, _STORE)
    try:
        return read_records(headers[0])["job"]
    except StoreError as error:
        raise StoreError(f"{headers[0]} is damaged or unreadable.", advice, _STORE) from error


def read_identity(path: FilePath | None) -> Identity:
    """Return the `Identity` that the store at `path` uses, whether or not the store exists."""
    if path is None:
        return Identity()
    if not isinstance(path, str | os.PathLike) or Path(path).is_dir():
        raise InputError(f"store must be the path of a file, such as 'study.nc', not {path!r}.")
    directory = get_parts_directory(path)
    if not (header := read_job_header(directory)):
        return Identity()
    if "definitions" not in header:
        return Identity(None)
    records = (
        record for file in sorted(directory.glob("code-*.nc")) for record in read_records(file).values()
    )
    return Identity(CodeChecksums(**record) for record in records)


class Store:
    """Use it only within `open_store`, which admits one job at a time."""

    def __init__(
        self,
        path: FilePath,
        kind: str,
        seed: Seed,
        settings: Mapping[str, Any],
        notes: Any,
        identity: Identity,
    ) -> None:
        self.path, self.directory, self.kind = Path(os.path.realpath(path)), get_parts_directory(path), kind
        self._has_explicit_seed, self.seed = seed is not None, derive_seed(seed)
        self.identity, self.settings, self.notes = identity, identity.describe_settings(settings), notes
        self._files: dict[str, Path] = {}  # by task
        self._pending: dict[str, Record] = {}
        self._last_write_time = -MIN_WRITE_INTERVAL

    @contextlib.contextmanager
    def open_store(self) -> Iterator[None]:
        if self.path.exists() and not self.directory.is_dir():
            reason = f"{self.path} exists, and its job cannot be resumed without {self.directory.name}."
            raise StoreError(reason, "Choose another path for {}, or remove the file.", _STORE)
        with lock_store(self.directory, self.path):
            try:
                self._resume_or_create()
                yield
            finally:
                self.write_pending(force=True)

    def _resume_or_create(self) -> None:
        stored = read_job_header(self.directory)
        if stored and not self._has_explicit_seed:
            self.seed = np.random.SeedSequence(stored["seed"], spawn_key=stored["spawn_key"])
        header = {"kind": self.kind, "seed": self.seed.entropy, "spawn_key": list(self.seed.spawn_key)}
        header = json.loads(json.dumps(header | {"settings": self.settings}, default=int))
        if stored:
            self.notes = stored.pop("notes")
            stored.pop("definitions", None)
            self._check_same_job(stored, header)
        self.digest = compute_checksum(json.dumps(stored or header, sort_keys=True).encode())
        if self.path.exists():
            self._check_own_result()
        for pattern in [".*.partial.*"] if stored else [".*.partial.*", "job-*.nc", "code-*.nc"]:
            for stale_path in self.directory.glob(pattern):
                stale_path.unlink()
        if not stored:
            write_records(self.directory, "job", {"job": header | {"notes": self.notes, "definitions": True}})
        for path in sorted(self.directory.glob("part-*.nc")):
            self._files |= dict.fromkeys(read_records(path), path)

    def _check_same_job(self, stored_header: Record, requested_header: Record) -> None:
        stored, requested = (
            {"kind of job": h["kind"], **h["settings"], "seed": h["seed"], "spawn key": h["spawn_key"]}
            for h in (stored_header, requested_header)
        )
        for name in dict.fromkeys([*requested, *stored]):
            if stored.get(name) != requested.get(name):
                values = f" (stored {json.dumps(stored.get(name))}, now {json.dumps(requested.get(name))})"
                raise self.create_mismatch_error(name + (values if len(values) < 110 else ""))

    def create_mismatch_error(self, setting: str) -> StoreError:
        reason = f"{self.path} holds a job that differs in its {setting}."
        return StoreError(reason, "Choose another path for {}, or remove that file and its .parts.", _STORE)

    def _check_own_result(self) -> None:
        try:
            digest = read_groups(self.path)[""].attrs.get("gibbsgraph_job")
        except InputError as error:
            raise StoreError(
                str(error), "Delete it and run this again, to rebuild it from its parts."
            ) from error
        if digest != self.digest:
            advice = "Move it, or choose another path for {}."
            raise StoreError(f"{self.path} was not written by this job.", advice, _STORE)

    def __contains__(self, task: str) -> bool:
        return task in self._files or task in self._pending

    def __iter__(self) -> Iterator[str]:
        return iter([*self._files, *self._pending])

    def __setitem__(self, task: str, record: Record) -> None:
        self._pending[task] = record

    def write_new_code(self) -> None:
        """Record the checksums of users' classes that are new to the store, before any task uses them."""
        if new_code := self.identity.new_code:
            write_records(
                self.directory, "code", {code.bytecode + code.name: code._asdict() for code in new_code}
            )

    def write_pending(self, force: bool = False) -> None:
        if self._pending and (force or time.monotonic() - self._last_write_time >= MIN_WRITE_INTERVAL):
            self._files |= dict.fromkeys(self._pending, write_records(self.directory, "part", self._pending))
            self._pending, self._last_write_time = {}, time.monotonic()

    def items(self) -> Iterator[tuple[str, Record]]:
        """Yield every finished task and its record, reading one file at a time."""
        self.write_pending(force=True)
        for path in dict.fromkeys(self._files.values()):
            yield from (item for item in read_records(path).items() if self._files[item[0]] == path)

    def get_checkpoint_directory(self, name: str) -> Path:
        return self.directory / "checkpoints" / compute_checksum(f"{self.digest} {name}".encode())

    def delete_checkpoints(self) -> None:
        shutil.rmtree(self.directory / "checkpoints", ignore_errors=True)

    def write_result(self, kind: str, groups: Groups, blocks: Iterable[Block] = ()) -> None:
        self.write_pending(force=True)
        root = groups[""].assign_attrs(get_format_attributes(kind), gibbsgraph_job=self.digest)
        try:
            write_groups(self.path, groups | {"": root}, blocks, temporary_directory=self.directory)
        except InputError as error:
            raise StoreError(str(error), RETRY_ADVICE) from error

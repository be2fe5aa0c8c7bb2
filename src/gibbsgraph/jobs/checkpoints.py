"""Checkpoints within one task.

A task is deterministic, so it resumes by running again. Each segment of work that lasted long enough to be
saved is then restored, and the others are repeated. A checkpoint is raw kernel memory, whose indices nothing
checks. So it is signed with the user's secret key, and restored only if the signature is valid.
"""

import contextlib
import hmac
import os
import re
import secrets
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from gibbsgraph.compiled.snapshots import restore_snapshot, take_snapshot
from gibbsgraph.compiled.structs import Struct
from gibbsgraph.jobs.records import compute_checksum, read_records, write_records
from gibbsgraph.parallel import (
    CancellationToken,
    TaskCancelled,
    get_cancellation_token,
    override_task_context,
)

# Seconds between checkpoints. The interval is a fifth of the segment's elapsed time, within these bounds.
MIN_INTERVAL, MAX_INTERVAL = 1.0, 60.0
MIN_INTERVAL_PER_WRITE = 50  # the interval is also at least this multiple of the time of the last write
MIN_SAVED_SECONDS = 1.0  # a finished segment that took less is repeated, and not saved
POLL_SECONDS = 0.1
KEY_BYTES = 32


def get_signing_key() -> bytes:
    """Return this user's secret key. If it cannot be stored, it is valid for this call only."""
    path, key = platformdirs.user_state_path("gibbsgraph") / "checkpoint-key", secrets.token_bytes(KEY_BYTES)
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600), "r+b", buffering=0) as file:
            if len(file.read(KEY_BYTES)) < KEY_BYTES:
                file.write(key)  # if several processes append at once, all read the first key
            file.seek(0)
            return file.read(KEY_BYTES)
    return key


class Checkpoints:
    """Pauses the segments of one task at intervals, and saves their state in `directory`."""

    def __init__(self, directory: Path, signing_key: bytes) -> None:
        self.directory, self.signing_key, self.closed = directory, signing_key, threading.Event()
        self.stored_paths = sorted(directory.glob("[!.]*.nc"))
        # For the pause token of each running segment: the task's cancellation token, and the time to pause.
        self.running: dict[CancellationToken, tuple[CancellationToken, float]] = {}
        self.write_seconds = 0.0

    @contextlib.contextmanager
    def enable_checkpoints(self) -> Iterator[None]:
        """Checkpoint the segments that run in this block."""
        threading.Thread(target=self._poll_deadlines, daemon=True).start()
        try:
            with override_task_context(checkpoints=self):
                yield
        finally:
            self.closed.set()
            self._pause_due_segments()

    def _poll_deadlines(self) -> None:
        while not self.closed.wait(POLL_SECONDS):
            self._pause_due_segments()

    def _pause_due_segments(self) -> None:
        for pause, (cancellation, deadline) in self.running.copy().items():
            if cancellation.requested or self.closed.is_set() or time.monotonic() > deadline:
                pause.requested = True

    def run(self, advance: Callable[[], Any], state: Sequence[Struct], name: Any, length: int) -> None:
        """See `parallel.run_checkpointed`."""
        segment, cancellation = compute_checksum(repr(name).encode()), get_cancellation_token()
        start_time, last_path = time.monotonic(), self._restore_state(state, segment, length)
        while True:
            pause, now = CancellationToken(), time.monotonic()
            interval = min((now - start_time) / 5, MAX_INTERVAL)
            interval = max(MIN_INTERVAL, interval, MIN_INTERVAL_PER_WRITE * self.write_seconds)
            self.running[pause] = cancellation, now + interval
            self._pause_due_segments()
            with override_task_context(cancellation=pause):
                advance()
            del self.running[pause]
            if cancellation.requested or self.closed.is_set():
                raise TaskCancelled
            is_paused = pause.requested
            if is_paused or time.monotonic() - start_time >= MIN_SAVED_SECONDS:
                last_path = self._save_state(state, f"{segment}-{length}", last_path)
            if not is_paused:
                return

    def _restore_state(self, state: Sequence[Struct], segment: str, length: int) -> Path | None:
        """Restore the longest valid checkpoint of at most `length`. Return it if the next one replaces it."""
        matches = ((re.match(rf"{segment}-(\d+)-", path.name), path) for path in self.stored_paths)
        candidates = [(int(match[1]), path) for match, path in matches if match and int(match[1]) <= length]
        for stored_length, path in sorted(candidates, reverse=True):
            record = read_records(path).get("state", {})
            arrays = [np.asarray(record.get(name, 0)) for name in ("shapes", "content")]
            signature = self._compute_signature(f"{segment}-{stored_length}", arrays)
            if record.get("signature") == signature:
                restore_snapshot(state, *arrays)
                return path if stored_length == length else None
            message = f"A checkpoint in {self.directory} is not signed by this user. Its work is repeated."
            warnings.warn(message, RuntimeWarning, stacklevel=1)
        return None

    def _save_state(self, state: Sequence[Struct], prefix: str, last_path: Path | None) -> Path:
        start_time = time.monotonic()
        shapes, content = take_snapshot(state)
        signature = self._compute_signature(prefix, [shapes, content])
        record = {"shapes": shapes, "content": content, "signature": signature}
        path = write_records(self.directory, prefix, {"state": record})
        if last_path and last_path != path:
            last_path.unlink(missing_ok=True)
        self.write_seconds = time.monotonic() - start_time
        return path

    def _compute_signature(self, prefix: str, arrays: list[np.ndarray]) -> str:
        """The name of the directory identifies the job, the task and the package's source."""
        header = self.directory.name, prefix, [(array.dtype.str, array.shape) for array in arrays]
        signature = hmac.new(self.signing_key, repr(header).encode(), "sha256")
        for array in arrays:
            signature.update(array.tobytes())
        return signature.hexdigest()

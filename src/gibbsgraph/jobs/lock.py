"""The lock that gives one job the use of a store."""

import contextlib
import errno
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gibbsgraph.errors import Argument, StoreError

LEASE_SECONDS = 10.0  # a lease that is not renewed for this long belongs to a dead job
_LOCKING_UNSUPPORTED = errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP


@contextlib.contextmanager
def lock_store(directory: Path, result_path: Path) -> Iterator[None]:
    """Create and lock `directory`, or raise a StoreError if a running job has locked it."""
    import filelock

    try:
        directory.mkdir(parents=True, exist_ok=True)
        lock = _acquire_lock(directory)
    except filelock.Timeout:
        advice = "Wait for it, or choose another path for {}."
        raise StoreError(f"Another job is using {result_path}.", advice, Argument("store")) from None
    except OSError as error:
        reason = f"Cannot write {directory}: {error.strerror}."
        raise StoreError(reason, "Choose another path for {}.", Argument("store")) from error
    try:
        yield
    finally:
        lock.release()


def _acquire_lock(directory: Path) -> Any:
    """Take the operating system's lock, which ends with the process, or else a lease."""
    import filelock

    lock: Any = filelock.FileLock(directory / "lock", fallback_to_soft=False)
    try:
        lock.acquire(timeout=0)
    except OSError as error:
        if error.errno not in _LOCKING_UNSUPPORTED:
            raise
        # A plain marker file would outlive a job that died on another host.
        lock = filelock.SoftFileLease(directory / "lease", lease_duration=LEASE_SECONDS)
        lock.acquire(timeout=1.5 * LEASE_SECONDS)
    return lock

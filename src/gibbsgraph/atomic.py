"""Atomic file writes."""

import contextlib
import errno
import os
import secrets
from collections.abc import Iterator
from pathlib import Path

from gibbsgraph.errors import InputError


@contextlib.contextmanager
def write_atomically(path: str | os.PathLike[str], temporary_directory: Path | None = None) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` if the block ends without an error.

    It has the extension of `path`, and is beside it or in `temporary_directory`. Missing directories are
    created, a symbolic link is followed, and a replaced file keeps its permissions.
    """
    target = Path(os.path.realpath(path))
    temporary = (temporary_directory or target.parent) / f".{secrets.token_hex(8)}.partial{target.suffix}"
    try:
        if target.exists() and not target.is_file():
            raise OSError("it is a directory or a device")
        target.parent.mkdir(parents=True, exist_ok=True)
        temporary.touch(0o666, exist_ok=False)
        if target.exists():
            temporary.chmod(target.stat().st_mode)
        yield temporary
        with temporary.open("r+b") as written:
            os.fsync(written.fileno())  # or a power cut could leave the new name on an empty file
        os.replace(temporary, target)
    except OSError as error:
        advice = "Free some space" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "Choose another path"
        raise InputError(f"Cannot write {path}: {error.strerror or error}.", f"{advice}.") from error
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()

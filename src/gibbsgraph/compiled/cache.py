"""Machine code on disk, keyed by a hash of all the source that it was compiled from.

Numba's own cache checks one file for each function, and so would miss an edit to a function that it calls.
"""

import contextlib
import hashlib
import os
import pickle
import re
import sys
import time
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import platformdirs

from gibbsgraph.atomic import write_atomically
from gibbsgraph.errors import InputError

MAX_CACHE_BYTES = 500_000_000
MAX_UNUSED_SECONDS = 30 * 86_400

_CHECKSUM_BYTES = 32  # an entry is a pickle, followed by its SHA-256
_ENTRY_NAME = re.compile(r"[\w.]+-[0-9a-f]{32}")
_IMPORT = re.compile(r"^(?:from|import) (gibbsgraph[\w.]*)(?: import (\([^)]*\)|.*))?", re.MULTILINE)
# Read once, on import, so that code which is already loaded is never stored under the hash of a later edit.
_ROOT = Path(__file__).parents[2]
_SOURCES = {
    ".".join(path.relative_to(_ROOT).with_suffix("").parts).removesuffix(".__init__"): path.read_text("utf-8")
    for path in (_ROOT / "gibbsgraph").rglob("*.py")
}


def get_cache_directory() -> Path:
    """Return `GIBBSGRAPH_CACHE`, or else the user's cache directory."""
    return Path(os.environ.get("GIBBSGRAPH_CACHE") or platformdirs.user_cache_dir("gibbsgraph"))


@cache
def _find_imports(module: str) -> set[str]:
    modules = set()
    for source, names in _IMPORT.findall(_SOURCES[module]):
        modules |= {source, *(f"{source}.{name}" for name in re.findall(r"\w+", names))}
    return modules & _SOURCES.keys()


@cache
def compute_module_fingerprint(module: str) -> str:
    """Return a hash of a module of this package and of its transitive imports from the package."""
    visited, frontier = set(), {module}
    while frontier:
        visited |= frontier
        frontier = set().union(*map(_find_imports, frontier)) - visited
    return hashlib.sha256("\0".join(_SOURCES[name] for name in sorted(visited)).encode()).hexdigest()


@cache
def compute_package_fingerprint() -> str:
    """Return a hash of all the source of this package."""
    return hashlib.sha256(repr(sorted(_SOURCES.items())).encode()).hexdigest()


def is_cacheable(function: Any) -> bool:
    """Return True for the package's own functions. The dependencies of a user's function are unknown."""
    return function.__module__ in _SOURCES and "<locals>" not in function.__qualname__


@cache
def _print_compile_notice() -> None:
    """Explain the delay, once, in a terminal or a notebook."""
    if "ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty()):
        from tqdm import tqdm

        tqdm.write("Compiling. This takes a few seconds, and is cached for later runs.", file=sys.stderr)


def evict_entries(directory: Path) -> None:
    """Delete entries unused for `MAX_UNUSED_SECONDS`, and the least recently used past `MAX_CACHE_BYTES`."""
    entries = []
    for path in directory.iterdir():
        with contextlib.suppress(OSError):  # another process may be evicting too
            if _ENTRY_NAME.fullmatch(path.name):
                entries.append((path.stat(), path))
    total_bytes, cutoff_time = 0, time.time() - MAX_UNUSED_SECONDS
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
        total_bytes += status.st_size
        if status.st_mtime < cutoff_time or total_bytes > MAX_CACHE_BYTES:
            with contextlib.suppress(OSError):
                if _is_entry(path):
                    path.unlink()


def _is_entry(path: Path) -> bool:
    """`GIBBSGRAPH_CACHE` may hold other files, so a matching name is not enough to delete one."""
    with path.open("rb") as file:
        content = file.read() if file.read(1) == pickle.PROTO else b""
    return b"numba.core.funcdesc" in content and b"gibbsgraph" in content


_evict_once = cache(evict_entries)


def _compute_checksum(path: Path, payload: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + payload).digest()


class DiskCache:
    """The entries of one function. A missing or damaged entry is a cache miss, and is then replaced."""

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        self.name = function.__qualname__
        self.function_key = function.__module__, compute_module_fingerprint(function.__module__), options

    def _get_path(self, overload_key: Any) -> Path:
        toolchain = sys.version, numba.__version__, llvmlite.__version__, numba.config.BOUNDSCHECK
        digest = hashlib.sha256(repr((self.function_key, overload_key, toolchain)).encode()).hexdigest()
        return get_cache_directory() / f"{self.name}-{digest[:32]}"

    def load(self, overload_key: Any) -> Any:
        """Return the unpickled entry, or None."""
        path = self._get_path(overload_key)
        with contextlib.suppress(OSError):
            content = path.read_bytes()
            payload = content[:-_CHECKSUM_BYTES]
            if content[-_CHECKSUM_BYTES:] == _compute_checksum(path, payload):
                with contextlib.suppress(OSError):
                    os.utime(path)  # eviction reads the modification time as the time of last use
                with contextlib.suppress(Exception):  # it may name a class that has since been moved
                    return pickle.loads(payload)
        _print_compile_notice()
        return None

    def save(self, overload_key: Any, payload: bytes) -> None:
        """Store a pickle. An unwritable cache is not an error: the next process compiles again."""
        path = self._get_path(overload_key)
        with contextlib.suppress(InputError, OSError):
            with write_atomically(path) as temporary_path:
                temporary_path.write_bytes(payload + _compute_checksum(path, payload))
            _evict_once(path.parent)

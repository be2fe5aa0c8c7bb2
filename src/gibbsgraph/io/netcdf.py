"""Reading and writing netCDF files of several groups, without holding their large arrays in memory."""

import contextlib
import hashlib
import io
import json
import mmap
import numbers
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
import xarray as xr

import gibbsgraph
from gibbsgraph.atomic import write_atomically
from gibbsgraph.errors import InputError
from gibbsgraph.parallel import TaskCancelled, get_cancellation_token, run_tasks

FORMAT_VERSION = 2
MAX_EAGER_BYTES = 4_000_000  # bytes. A larger variable is read on demand
CHUNK_ROWS = 2**15
OPEN_FILE_BLOCKS_REPLACEMENT = os.name == "nt"
_CHECKSUMS = "gibbsgraph_checksums"
FilePath = str | os.PathLike[str]
Groups = dict[str, xr.Dataset]  # by name. The root is ""


class Block(NamedTuple):
    """Some values of a variable from `create_deferred_variable`."""

    group: str
    name: str
    position: Any
    values: np.ndarray


def create_deferred_variable(
    dims: tuple[str, ...], shape: tuple[int, ...], fill: Any, chunks: tuple[int, ...]
) -> xr.Variable:
    """Return a variable that takes no memory, and whose values are written later from blocks."""
    return xr.Variable(dims, np.broadcast_to(fill, shape), encoding={"blank": fill, "chunksizes": chunks})


def fill_deferred_variables(groups: Groups, blocks: Iterable[Block]) -> Groups:
    """Write `blocks` into `groups` in memory, and return `groups`."""
    for group in groups.values():
        for variable in group.variables.values():
            if "blank" in variable.encoding:
                variable.values, variable.encoding = variable.values.copy(), {}
    for block in blocks:
        groups[block.group].variables[block.name].values[block.position] = block.values
    return groups


def get_format_attributes(kind: str) -> dict[str, Any]:
    """Return the root attributes of every file that the package writes."""
    return {
        "gibbsgraph_result": kind,
        "gibbsgraph_format": FORMAT_VERSION,
        "gibbsgraph_version": gibbsgraph.__version__,
    }


def check_format(attrs: Any, path: FilePath) -> None:
    if attrs.get("gibbsgraph_format", 0) > FORMAT_VERSION:
        raise InputError(f"{path} was written by gibbsgraph {attrs['gibbsgraph_version']}. Upgrade to it.")


def write_groups(
    path: FilePath, groups: Groups, blocks: Iterable[Block] = (), temporary_directory: Path | None = None
) -> None:
    """Write a file atomically, with checksums."""

    def write() -> None:
        with write_atomically(path, temporary_directory) as temporary_path, _Sink(temporary_path) as sink:
            _write_file(sink, groups, blocks)
            sink.raise_deferred_error()

    run_tasks([write], workers=1)  # on a thread, so that Ctrl-C cannot interrupt HDF5


class _Sink(io.FileIO):
    """A file that defers write errors to `raise_deferred_error`, as HDF5 crashes after a failed write."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, "r+")
        self.error: OSError | None = None
        self.unwritten: list[tuple[int, bytes]] = []
        self.length = 0

    def raise_deferred_error(self) -> None:
        if self.error:
            raise self.error
        if get_cancellation_token().requested:
            raise TaskCancelled

    def write(self, data: Any) -> int:
        start, remaining = self.tell(), memoryview(data)
        try:
            while remaining and not self.error:
                remaining = remaining[super().write(remaining) :]
        except OSError as error:
            self.error = error
        if self.error:
            self.unwritten.append((start, bytes(data)))
        self.length = max(self.length, self.seek(start + len(data)))
        return len(data)

    def truncate(self, size: Any = None) -> int:
        self.length = size
        try:
            super().truncate(size)
        except OSError as error:
            self.error = error
        return size

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return super().seek(self.length + offset) if whence == os.SEEK_END else super().seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        start, view = self.tell(), memoryview(buffer)
        count = super().readinto(view) or 0
        for offset, data in self.unwritten:
            low, high = max(offset, start), min(offset + len(data), start + len(view))
            if low < high:
                view[low - start : high - start] = data[low - offset : high - offset]
        return len(view) if self.error else count


def _write_file(sink: _Sink, groups: Groups, blocks: Iterable[Block]) -> None:
    import h5netcdf
    import h5py

    blanks = []
    with h5netcdf.File(sink, "w") as file:
        for group_name, group in groups.items():
            stored, group = (
                file.create_group(group_name) if group_name else file,
                _rename_variables(group, _escape_name),
            )
            deferred_names = [
                str(name) for name, variable in group.variables.items() if "blank" in variable.encoding
            ]
            rest = group.drop_vars(deferred_names).drop_encoding()
            rest = rest.assign_attrs({_CHECKSUMS: json.dumps(_compute_checksums(rest))})
            encoding = {
                name: _get_checksum_encoding(v)
                for name, v in rest.variables.items()
                if v.dtype.kind in "iufb"
            }
            # Not `to_netcdf`, which would ask any Dask scheduler that is connected for a lock.
            rest.dump_to_store(xr.backends.H5NetCDFStore(stored, mode="w", lock=False), encoding=encoding)
            for name in deferred_names:
                _create_variable(stored, group, name)
            blanks += [(group_name, name) for name in deferred_names]
            sink.raise_deferred_error()
    with h5py.File(sink, "r+", rdcc_nbytes=2**19) as file:
        opened = {(group_name, unquote(name)): file[f"{group_name}/{name}"] for group_name, name in blanks}
        for block in blocks:
            opened[block.group, block.name][block.position] = block.values
            sink.raise_deferred_error()


def _compute_checksums(group: xr.Dataset) -> dict[str, str]:
    """Return checksums of the attributes and text variables, which Fletcher-32 does not cover."""
    values: dict[str, Any] = {
        f"attribute {name}": str(value) if isinstance(value, str) else float(value)
        for name, value in group.attrs.items()
        if isinstance(value, str | numbers.Real) and not name.startswith("gibbsgraph_")
    }
    for name, variable in group.variables.items():
        if variable.dtype.kind in "OSTU" and variable.size:
            items = variable.values.ravel().tolist()
            if all(isinstance(item, str | bytes) for item in items):
                values[f"variable {name}"] = b"\0".join(map(_encode_text, items))
    return {name: hashlib.sha256(_encode_text(value)).hexdigest()[:16] for name, value in values.items()}


def _encode_text(value: Any) -> bytes:
    return value if isinstance(value, bytes) else str(value).encode(errors="replace")


def _verify_checksums(group: xr.Dataset) -> None:
    """Remove the attribute of checksums, and raise a ValueError if one is wrong. Version 0.1.0 wrote none."""
    if _CHECKSUMS in group.attrs:
        stored, actual = json.loads(group.attrs.pop(_CHECKSUMS)), _compute_checksums(group)
        if names := [name for name in stored if stored[name] != actual.get(name)]:
            raise ValueError(f"the checksum of the {names[0]} is wrong")


def _get_checksum_encoding(variable: xr.Variable) -> dict[str, Any]:
    if not (variable.ndim and variable.size):
        return {}
    rows = max(1, 2 * CHUNK_ROWS * len(variable) // variable.size)
    return {"fletcher32": True, "chunksizes": (min(rows, len(variable)), *variable.shape[1:])}


def _create_variable(stored: Any, group: xr.Dataset, name: str) -> None:
    variable = group.variables[name]
    for dimension, size in variable.sizes.items():
        if dimension not in stored.dimensions:
            stored.dimensions[dimension] = size
    chunks = tuple(map(int, np.clip(variable.shape, 1, variable.encoding["chunksizes"])))
    fill = np.nan if variable.dtype.kind == "f" else None
    declared = stored.create_variable(
        name, variable.dims, variable.dtype, chunks=chunks, fletcher32=True, fillvalue=fill
    )
    if labels := sorted(set(map(str, group[name].coords)) - set(variable.dims)):
        declared.attrs["coordinates"] = " ".join(labels)


@contextlib.contextmanager
def translate_read_errors(path: Any) -> Iterator[None]:
    """Convert the errors of HDF5 to an InputError."""
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, KeyError, RuntimeError) as error:
        raise InputError(f"Cannot read {path}: it is damaged, or is not a netCDF file ({error}).") from error


class _Source(io.BufferedReader):
    """An open file that is pickled by content, so that a result with unread variables can be pickled."""

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        with mmap.mmap(
            self.fileno(), 0, access=mmap.ACCESS_READ
        ) as content:  # this leaves the position alone
            return io.BytesIO, (bytes(content),)

    def __deepcopy__(self, memo: Any) -> "_Source":
        return self


def _open_source(path: FilePath) -> _Source:
    """Open `path`, or a temporary copy where an open file would block the replacement of `path`."""
    if not OPEN_FILE_BLOCKS_REPLACEMENT:
        return _Source(io.FileIO(path))
    with open(path, "rb") as original, tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(original, copy)
        copy.seek(0)
        return _Source(io.FileIO(os.dup(copy.fileno())))  # the copy is deleted when its last handle closes


def read_groups(path: FilePath) -> Groups:
    """Return a file's groups. Large variables are read on demand, even after the file is replaced."""
    with translate_read_errors(path), contextlib.ExitStack() as closing:
        file = closing.enter_context(_open_source(path))
        opened = xr.open_groups(
            file, engine="h5netcdf", decode_times=False, decode_timedelta=False, cache=False
        )
        for group in opened.values():
            closing.callback(group.close)
        check_format(opened["/"].attrs, path)
        variables = [variable for group in opened.values() for variable in group.variables.values()]
        for variable in variables:
            variable.encoding = {"source": str(path)}
            if variable.nbytes <= MAX_EAGER_BYTES:
                variable.load()
        for group in opened.values():
            _verify_checksums(group)
        groups = {name.strip("/"): _rename_variables(group, unquote) for name, group in opened.items()}
        if any(variable.nbytes > MAX_EAGER_BYTES for variable in variables):
            closing.pop_all()
        return groups


def _escape_name(name: str) -> str:
    return name.replace("%", "%25").replace("/", "%2F")  # netCDF reserves the slash for groups


def _rename_variables(data: xr.Dataset, rename: Any) -> xr.Dataset:
    return data.rename({name: rename(name) for name in {*data.variables, *data.dims} if rename(name) != name})

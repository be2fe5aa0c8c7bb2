"""Compiling users' code: again after any edit, with bounds checks, and with readable errors.

Numba freezes the globals that a function reads when it first compiles it. So a user's functions are never
compiled themselves. Copies are, and a digest of all that the copies read tells when to make new ones.
"""

import hashlib
import linecache
import re
from collections.abc import Iterable
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np

from gibbsgraph.compiled.jit import Function, Kernel
from gibbsgraph.compiled.numba_hooks import Dispatcher
from gibbsgraph.errors import InputError

# `UserCodeVersion.digest` is stored in files. It names the package's classes by the modules of format 1.
_PACKAGE_CLASS = re.compile(r"(?<=<class ')(gibbsgraph[\w.]*)\.(\w+)(?='>)")
_STORED_MODULES = {"cycle_counts": "rings", "graphlet_counts": "tetrads", "induced_paths": "lines"}


def _get_stored_class_path(match: re.Match[str]) -> str:
    modules = (_STORED_MODULES.get(name, name) for name in match[1].split(".") if name != "base")
    return ".".join([*modules, match[2]])


def helper(function: Function) -> Function:
    """Let the compiled methods of a term or an observable call this function. Python can still call it too.

    A function in the same file or notebook as its caller needs no decorator.

    Args:
        function: A function that Numba can compile.

    Returns:
        The same function.
    """
    function.is_helper = True  # type: ignore[attr-defined]
    return function


def is_package_module(module: str | None) -> bool:
    return (module or "").startswith("gibbsgraph.")


def get_user_function(value: Any) -> FunctionType | None:
    """Return the Python function behind a plain or decorated one, or None unless a user defined it."""
    if isinstance(value, Kernel | Dispatcher):
        value = value.function if isinstance(value, Kernel) else value.py_func
    return value if isinstance(value, FunctionType) and not is_package_module(value.__module__) else None


class UserCodeVersion:
    """Some methods of a user's class as they are now, with the methods, helpers and globals that they use."""

    def __init__(self, cls: type, roots: Iterable[str]) -> None:
        self.methods: dict[str, FunctionType] = {}
        self.kernels: dict[str, Kernel] = {}
        self._hash = hashlib.sha256()
        self._helpers: dict[FunctionType, Any] = {}
        pending_names = sorted(roots)
        for name in pending_names:
            if name not in self.methods and (function := get_user_function(getattr(cls, name, None))):
                self.methods[name] = self._populate_copy(_copy_without_globals(function), function)
                pending_names += get_referenced_names(function.__code__)
        self.digest = self._hash.hexdigest()

    def _update_hash(self, *values: Any) -> None:
        text = re.sub(" at 0x[0-9a-fA-F]+", "", repr(values))
        self._hash.update(_PACKAGE_CLASS.sub(_get_stored_class_path, text).encode())

    def _populate_copy(self, copy: FunctionType, function: FunctionType) -> FunctionType:
        names = get_referenced_names(function.__code__)

        def visit_value(value: Any) -> Any:
            return self._visit_value(value, function.__module__, names, ())

        self._update_hash(function.__name__)
        visit_value((function.__code__, function.__defaults__))
        for name in names:
            if name in function.__globals__:
                copy.__globals__[name] = visit_value(function.__globals__[name])
        for cell, original in zip(copy.__closure__ or (), function.__closure__ or (), strict=True):
            cell.cell_contents = visit_value(original.cell_contents)
        return copy

    def _visit_value(self, value: Any, module: str, names: list[str], ancestor_ids: tuple[int, ...]) -> Any:
        """Hash `value`, and return its replacement for the copied function."""
        if id(value) in ancestor_ids:
            return value
        ancestor_ids += (id(value),)
        function = get_user_function(value)
        if function and (function is not value or hasattr(value, "is_helper") or value.__module__ == module):
            if function not in self._helpers:
                copy = _copy_without_globals(function)
                self._helpers[function] = numba.njit(copy, boundscheck=True, error_model="numpy")
                self._populate_copy(copy, function)
            self._update_hash(list(self._helpers).index(function))
            return self._helpers[function]
        if isinstance(value, ModuleType):
            self._update_hash(value.__name__)
            used = {name: vars(value)[name] for name in names if name in vars(value)}
            replacements = {
                name: self._visit_value(item, module, names, ancestor_ids) for name, item in used.items()
            }
            if any(replacements[name] is not used[name] for name in used):
                value = ModuleType(value.__name__)
                vars(value).update(replacements)
        elif isinstance(value, CodeType):
            self._update_hash(value.co_code, value.co_names, value.co_varnames)
            self._visit_value(value.co_consts, module, names, ancestor_ids)
        elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
            self._update_hash(value.dtype, value.shape)
            self._hash.update(value.tobytes())
        elif isinstance(value, tuple | list | dict):
            self._update_hash(type(value), len(value), getattr(value, "_fields", None))
            for item in value.items() if isinstance(value, dict) else value:
                self._visit_value(item, module, names, ancestor_ids)
        else:
            self._update_hash(sorted(map(repr, value)) if isinstance(value, set | frozenset) else value)
        return value


def get_referenced_names(code: CodeType) -> list[str]:
    """Return the global and attribute names that `code` uses."""
    inner = (
        name for item in code.co_consts if isinstance(item, CodeType) for name in get_referenced_names(item)
    )
    return list(dict.fromkeys([*code.co_names, *inner]))


def _copy_without_globals(function: FunctionType) -> FunctionType:
    scope = {"__name__": function.__module__, "__builtins__": __builtins__}
    cells = tuple(CellType() for _ in function.__closure__ or ())
    copy = FunctionType(function.__code__, scope, function.__name__, function.__defaults__, cells)
    copy.__qualname__ = function.__qualname__
    return copy


_ADVICE = {
    "Unknown attribute .*Adjacency": (
        "A graph has n, edge_count, degree[i], neighbours(i), bonded(i, j), shared_partners(i, j) and "
        "common_neighbours(i, j)."
    ),
    "Unknown attribute .* of type (?!Module)": (
        "Compiled code sees the fields of a class that are annotated as int, float, bool, or an array such "
        "as gibbsgraph.Floats."
    ),
    "Untyped global name .*'function'": "Mark a function of your own with @gibbsgraph.helper.",
    "Untyped global name .*type of": "A global must be a number, a tuple or a NumPy array.",
    "Invalid use of vector": "Index an array with brackets, as in g.degree[i].",
    "No conversion from": "Return one number, or nothing.",
    "": "Compiled code may use numbers, loops, math and NumPy arrays, as far as Numba supports them.",
}


def create_compile_error(function: Any, error: Exception) -> InputError:
    """Reduce Numba's error to its cause and source line, and add advice."""
    text = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    lines = [line.strip() for line in text.splitlines() if line.strip() and not line.startswith("Failed in")]
    cause = " ".join(lines[: 2 if lines and lines[0].endswith(":") else 1]).rstrip(".")
    location = re.search(r'File "(.+)", line (\d+)', text)
    file, line = (
        location.groups() if location else (function.__code__.co_filename, function.__code__.co_firstlineno)
    )
    advice = next(advice for pattern, advice in _ADVICE.items() if re.search(pattern, cause))
    return InputError(
        f"{function.__qualname__} cannot be compiled: {cause}.\n"
        f"  {file}, line {line}: {linecache.getline(file, int(line)).strip()}\n{advice}"
    )

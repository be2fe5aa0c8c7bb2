"""Kernels: functions that Numba compiles once, for the types in their annotations."""

import functools
import inspect
import threading
import typing
from collections.abc import Callable
from types import MethodType
from typing import Any, Literal, TypeVar, cast

import numpy as np
from numba import types

from gibbsgraph.compiled.arrays import ARRAY_TYPES
from gibbsgraph.compiled.cache import DiskCache, is_cacheable
from gibbsgraph.compiled.numba_hooks import DeclaredDispatcher, SubroutineDispatcher, global_compiler_lock

Function = TypeVar("Function", bound=Callable[..., Any])
Caller = Literal["kernel", "address", "python"]

OPTIONS = {
    "nopython": True,
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}
SCALAR_TYPES = {int: types.int64, float: types.float64, bool: types.boolean, np.uint64: types.uint64}
RETURN_TYPES: dict[Any, Any] = {**SCALAR_TYPES, float | None: types.optional(types.float64)}


def get_numba_type(annotation: Any) -> Any:
    """Return the Numba type for an annotation, or None if there is none."""
    if hasattr(annotation, "compiled_type"):
        return annotation.compiled_type()
    return SCALAR_TYPES.get(annotation) or ARRAY_TYPES.get(annotation)


class CallbackError(Exception):
    """Unwinds compiled code when Python code that it called has raised."""

    cause = threading.local()


class Kernel:
    """A compiled function or method, which Python and other kernels can both call."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        functools.update_wrapper(self, function)
        self.function = function
        self.options = OPTIONS | options
        self.owner: type | None = None
        self.annotations: dict[str, Any] | None = None  # if set, these replace the function's own
        self._dispatchers: dict[Caller, DeclaredDispatcher] = {}

    def __set_name__(self, owner: type, name: str) -> None:
        self.owner = owner

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> str:
        return self.function.__qualname__

    def get_dispatcher(self, caller: Caller = "kernel") -> DeclaredDispatcher:
        """Return the Numba dispatcher for `caller`. Only a Python caller needs the CPython wrapper."""
        if caller not in self._dispatchers:
            with global_compiler_lock:
                self._dispatchers.setdefault(caller, self._create_dispatcher(caller))
        return self._dispatchers[caller]

    def _create_dispatcher(self, caller: Caller) -> DeclaredDispatcher:
        options = self.options | {"no_cpython_wrapper": caller != "python"}
        hints = self.annotations or typing.get_type_hints(self.function, include_extras=True)
        names = list(inspect.signature(self.function).parameters)
        if self.owner:
            hints = hints | {names[0]: self.owner}
        argument_types = tuple(get_numba_type(hints.get(name)) for name in names)
        disk_cache = DiskCache(self.function, options) if is_cacheable(self.function) else None
        dispatcher_class = SubroutineDispatcher if caller == "kernel" and disk_cache else DeclaredDispatcher
        return_type = RETURN_TYPES.get(hints.get("return"))
        dispatcher = dispatcher_class(self.function, options, argument_types, return_type, disk_cache)
        if caller == "python":
            dispatcher.get_compile_result(argument_types)
            dispatcher.disable_compile()
        return dispatcher

    @property
    def _numba_type_(self) -> Any:
        return types.Dispatcher(self.get_dispatcher())

    def get_address(self) -> int:
        """Return the address of the machine code."""
        return self.get_dispatcher("address").get_address()

    def __call__(self, *arguments: Any) -> Any:
        try:
            return self.get_dispatcher("python")(*arguments)
        except CallbackError:
            raise CallbackError.cause.error from None


def kernel(function: Function) -> Function:
    """Compile a function or a method of a `Struct`. It runs without the GIL."""
    return cast(Function, Kernel(function))


def inline(function: Function) -> Function:
    """Compile a kernel that is always inlined. For the few small functions of the innermost loops."""
    return cast(Function, Kernel(function, forceinline=True))

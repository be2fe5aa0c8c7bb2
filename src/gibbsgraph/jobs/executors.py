"""Sending tasks to other processes, with the classes that the user has defined."""

import contextlib
import functools
import inspect
import io
import pickle
import sys
import threading
import typing
from collections.abc import Callable, Iterator
from typing import Any

import cloudpickle

import gibbsgraph
from gibbsgraph.compiled.jit import Kernel
from gibbsgraph.compiled.user_code import is_package_module
from gibbsgraph.errors import InputError
from gibbsgraph.jobs.identity import get_user_classes
from gibbsgraph.parallel import run_tasks
from gibbsgraph.terms.base.quantity import QUANTITY_REGISTRY, Quantity

_CLASS_LOADING_LOCK = threading.Lock()


def as_executor(executor: Any) -> Any:
    """Return an object with the `submit` method of `concurrent.futures`."""
    if hasattr(executor, "get_executor"):
        return executor.get_executor(pure=False)
    if not hasattr(executor, "submit"):
        raise InputError(
            f"executor must be a concurrent.futures executor or a Dask client, not {executor!r}."
        )
    return executor


@contextlib.contextmanager
def connect_dask_client(address: str) -> Iterator[Any]:
    """Connect to a Dask scheduler."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError("A scheduler needs Dask. Install it with: pip install 'gibbsgraph[dask]'") from None
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        yield client


def serialize_task(task: Callable[[], Any]) -> tuple[str, bytes, bytes]:
    """Return the arguments of `run_serialized_task`: `task`, and the users' classes that it needs."""
    content, classes = io.BytesIO(), io.BytesIO()
    try:
        pickler = _TaskPickler(content)
        pickler.dump(task)
        used = pickler.classes + [c for c in get_user_classes() if c.__name__.encode() in content.getvalue()]
        modules = {base.__module__ for cls in used for base in cls.__mro__ if _is_user_class(base)}
        with contextlib.ExitStack() as stack:  # a worker may lack these modules, so send them by value
            for name in (modules & sys.modules.keys()) - cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(sys.modules[name])
                stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
            _ClassPickler(classes).dump(used)
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(f"This job cannot be sent to an executor: {error}.") from error
    return gibbsgraph.__version__, classes.getvalue(), content.getvalue()


def run_serialized_task(version: str, classes: bytes, content: bytes) -> Any:
    """Run a task in a worker. The pickles come from the caller's process, and never from a file."""
    if version != gibbsgraph.__version__:
        raise InputError(f"A worker has gibbsgraph {gibbsgraph.__version__}. Install {version} there too.")
    with _CLASS_LOADING_LOCK:
        user_classes = _load_classes(classes)

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, index: int) -> type:
            return user_classes[index]

    # One thread for the whole task avoids starting one for each of its stages.
    return run_tasks([Unpickler(io.BytesIO(content)).load()], workers=1)[0]


@functools.lru_cache(maxsize=1)
def _load_classes(classes: bytes) -> list[Any]:
    loaded = pickle.loads(classes)
    # Unpickling registers empty placeholders, so register the complete classes again.
    QUANTITY_REGISTRY.update({cls.get_declared_name(): cls for cls in loaded})
    return loaded


def _is_user_class(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, Quantity) and value.is_user_defined


class _TaskPickler(cloudpickle.Pickler):
    """Writes an index instead of each user-defined class."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.classes: list[Any] = []

    def persistent_id(self, value: Any) -> int | None:
        if not _is_user_class(value):
            return None
        self.classes.append(value)
        return self.classes.index(value)


class _ClassPickler(cloudpickle.Pickler):
    """Resolves annotations, whose names a worker lacks, and sends kernels as functions to compile there."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Kernel) and not is_package_module(value.function.__module__):
            value.function.__annotations__ = typing.get_type_hints(value.function, include_extras=True)
            return type(value), (value.function,), {"options": value.options, "owner": value.owner}
        if _is_user_class(value):
            value.__annotations__ = inspect.get_annotations(value, eval_str=True)
        return super().reducer_override(value)

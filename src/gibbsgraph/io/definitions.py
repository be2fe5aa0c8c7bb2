"""Checksums of users' terms and observables, by which stored work detects that one was edited.

Bytecode is compared under the same version of Python, and otherwise the syntax tree of the source.
"""

import ast
import bisect
import dis
import functools
import hashlib
import inspect
import json
import re
import sys
import warnings
from collections.abc import Iterable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from gibbsgraph.compiled.user_code import get_referenced_names, get_user_function, is_package_module
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.terms.base.quantity import Quantity

PYTHON_VERSION = sys.implementation.cache_tag
# These instructions depend on the docstring, or on whether a script or a notebook compiled the function.
_IGNORED_OPCODES = {"NOP", "EXTENDED_ARG", "PUSH_NULL"}
_DATA_TYPES = int | float | complex | str | tuple | list | dict | np.ndarray | np.generic


class CodeChecksums(NamedTuple):
    """The methods and helper functions of one class."""

    name: str
    python: str
    bytecode: str
    source: str | None  # None if it is unavailable, as at the interactive prompt

    def is_same_code(self, other: "CodeChecksums") -> bool:
        """Return True if the code is the same. If that cannot be checked, warn and return True."""
        if self.name != other.name or self.python == other.python:
            return (self.name, self.bytecode) == (other.name, other.bytecode)
        if self.source and other.source:
            return self.source == other.source
        warn_unverified(
            self.name, "it was stored by another version of Python, and its source is unavailable"
        )
        return True


class Definition(NamedTuple):
    """All that determines the values of a user's term or observable, apart from its arguments."""

    code: CodeChecksums
    constants: str  # the globals, closure variables and class attributes that the methods read
    prepared: dict[str, str]  # by field

    def describe_change(self, stored: "Definition") -> str:
        """Return what differs from `stored`, or an empty string."""
        if not self.code.is_same_code(stored.code):
            return "its code"
        fields = [name for name, _ in sorted(self.prepared.items() ^ stored.prepared.items())]
        if fields:
            return f"its prepared field {fields[0]!r}"
        return "a constant that it reads" if self.constants != stored.constants else ""


def warn_unverified(name: str, reason: str) -> None:
    warnings.warn(f"Cannot verify that {name} is unchanged: {reason}.", RuntimeWarning, stacklevel=2)


def compute_definitions(quantities: Iterable[Any], graph: Graph) -> list[Definition]:
    """Return the definition of each user-defined quantity in or under `quantities`, bound to `graph`."""
    definitions = []
    for quantity in quantities:
        if isinstance(quantity, list | tuple):
            definitions += compute_definitions(quantity, graph)
        elif isinstance(quantity, Quantity):
            children = list(quantity.arguments().values())
            if quantity.is_user_defined:
                bound = quantity.bind(graph)
                definitions.append(_DefinitionReader().read_definition(bound))
                children += getattr(bound, "get_dependencies", list)()
            definitions += compute_definitions(children, graph)
    return definitions


class _DefinitionReader:
    """Collects the functions that a class reaches, and reduces the values that they read to plain data."""

    def __init__(self) -> None:
        self.code_objects: list[CodeType] = []
        self.visited: dict[int, Any] = {}  # by id. Holding each object keeps its id unique

    def read_definition(self, bound: Quantity) -> Definition:
        cls = type(bound)
        constants = self._reduce_class(cls)
        names = {name for code in self.code_objects for name in get_referenced_names(code)}
        sources = [_hash_source(code) for code in self.code_objects]
        bytecode = _hash_json([_hash_bytecode(code) for code in self.code_objects])
        code = CodeChecksums(
            cls.__name__, PYTHON_VERSION, bytecode, _hash_json(sources) if all(sources) else None
        )
        package_bases = [base for base in cls.__mro__ if is_package_module(base.__module__)]
        names -= {name for base in package_bases for name in inspect.get_annotations(base)}
        names -= {*bound.arguments(), *_find_uninitialized_fields(cls.prepare)}
        fields = {name: value for name, value in sorted(bound.__getstate__().items()) if name in names}
        prepared = {name: _hash_json(self._reduce_value(value, "", [])) for name, value in fields.items()}
        return Definition(code, _hash_json(constants), prepared)

    def _reduce_class(self, cls: type) -> Any:
        bases = [base for base in cls.__mro__[:-1] if not is_package_module(base.__module__)]
        methods, attributes, names = [], [], set()
        for name, member in [item for base in bases for item in sorted(vars(base).items())]:
            if name.startswith("__") and name != "__post_init__":
                continue
            wrapped = (getattr(member, key, None) for key in ("__func__", "fget"))
            if not (function := get_user_function(next(filter(None, wrapped), member))):
                attributes.append((name, member))
            elif name == "prepare":  # what it reads, such as a path, matters only through the prepared fields
                self._reduce_function(function)
            else:
                methods.append([name, self._reduce_function(function)])
                names.update(get_referenced_names(function.__code__))
        names -= set(getattr(cls, "__dataclass_fields__", ()))  # a default is recorded as an argument
        constants = [item for item in attributes if item[0] in names]
        return [methods, self._reduce_value(constants, cls.__module__, sorted(names))]

    def _reduce_function(self, function: FunctionType) -> Any:
        code = function.__code__
        self.code_objects.append(code)
        names = sorted(get_referenced_names(code))
        values = {
            name: function.__globals__[name] for name in _find_globals(code) & function.__globals__.keys()
        }
        cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
        values |= {name: cell.cell_contents for name, cell in cells if name != "__class__"}
        inputs = [function.__defaults__, function.__kwdefaults__, sorted(values.items())]
        return self._reduce_value(inputs, function.__module__, names)

    def _reduce_value(self, value: Any, module: str, names: list[str]) -> Any:
        """Return plain data for a value that code in `module` reads. The code uses the attributes `names`."""
        if id(value) in self.visited:
            return "cycle"
        self.visited[id(value)] = value
        try:
            return self._reduce_acyclic(value, module, names)
        finally:
            del self.visited[id(value)]

    def _reduce_acyclic(self, value: Any, module: str, names: list[str]) -> Any:
        reduce_item = functools.partial(self._reduce_value, module=module, names=names)
        if function := _get_helper(value, module):
            return self._reduce_function(function)
        if isinstance(value, Quantity):
            return [reduce_item(type(value)), reduce_item(value.arguments())]
        if isinstance(value, type) and issubclass(value, Quantity):
            return value.__name__  # as a dependency, it has a definition of its own
        if isinstance(value, dict):
            return [[reduce_item(key), reduce_item(item)] for key, item in value.items()]
        if isinstance(value, list | tuple):
            return [reduce_item(item) for item in value]
        if isinstance(value, set | frozenset):
            return sorted(map(repr, value))
        if isinstance(value, float | np.generic) or (hasattr(value, "__array__") and not callable(value)):
            array = np.asarray(value)
            return reduce_item(array.tolist()) if array.dtype.hasobject else _hash_array(array)
        if isinstance(value, ModuleType) or getattr(value, "__module__", None) == module:
            members = {name: inspect.getattr_static(value, name, None) for name in names}
            return [
                [name, reduce_item(member)]
                for name, member in members.items()
                if isinstance(member, _DATA_TYPES) or _get_helper(member, module)
            ]
        if callable(value) or isinstance(value, _DATA_TYPES | range | bytes | None):
            return getattr(value, "__name__", None) or re.sub(" at 0x[0-9a-fA-F]+", "", repr(value))
        return type(value).__name__  # such as a logger or a path


def _get_helper(value: Any, module: str) -> FunctionType | None:
    """Return the function behind `value` if compiled code in `module` may call it."""
    function = get_user_function(value)
    is_helper = function and (
        function is not value or hasattr(value, "is_helper") or value.__module__ == module
    )
    return function if is_helper else None


def _hash_json(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:20]


def _hash_array(array: np.ndarray) -> str:
    if array.dtype == np.float64:  # keep 11 digits, as the last bits of exp and log depend on the processor
        array = (np.where(np.isnan(array), np.nan, array).reshape(-1).view(np.uint64) + 2**15) >> 16
    return hashlib.sha256(repr(array.shape).encode() + array.tobytes()).hexdigest()[:20]


def _iterate_instructions(code: CodeType) -> Iterator[dis.Instruction]:
    for instruction in dis.get_instructions(code):
        yield instruction
        if isinstance(instruction.argval, CodeType):
            yield from _iterate_instructions(instruction.argval)


@functools.lru_cache(maxsize=1024)
def _find_globals(code: CodeType) -> set[str]:
    return {item.argval for item in _iterate_instructions(code) if item.opname == "LOAD_GLOBAL"}


def _find_uninitialized_fields(prepare: Any) -> set[str]:
    """Return the fields that `prepare` allocates with `np.empty` and leaves with arbitrary bytes."""
    fields, is_uninitialized = set(), False
    for instruction in dis.get_instructions(prepare):
        if instruction.opname == "STORE_ATTR" and is_uninitialized:
            fields.add(instruction.argval)
        elif instruction.opname == "LOAD_ATTR":
            fields.discard(instruction.argval)
        is_allocation = instruction.argval in ("empty", "empty_like")
        is_uninitialized = is_allocation or (is_uninitialized and not instruction.opname.startswith("STORE"))
    return fields


@functools.lru_cache(maxsize=1024)
def _hash_bytecode(code: CodeType) -> str:
    instructions = [item for item in dis.get_instructions(code) if item.opname not in _IGNORED_OPCODES]
    offsets, rows = [item.offset for item in instructions], [code.co_varnames[: code.co_argcount]]
    for item in instructions:
        operand = item.argval
        if item.opcode in dis.hasjrel:
            operand = bisect.bisect_left(offsets, operand)
        elif isinstance(operand, CodeType):
            operand = _hash_bytecode(operand)
        elif isinstance(operand, frozenset):
            operand = sorted(map(repr, operand))
        rows.append((item.opname.replace("LOAD_METHOD", "LOAD_ATTR"), repr(operand)))
    return _hash_json(rows)


@functools.lru_cache(maxsize=1024)
def _hash_source(code: CodeType) -> str | None:
    try:
        # The `if` permits the indentation of a method.
        source = inspect.getsource(code)
        return _hash_json(_reduce_tree(ast.parse(f"if 1:\n{source}" if source[0].isspace() else source)))
    except (OSError, SyntaxError):
        return None


def _reduce_tree(node: Any) -> Any:
    """Omit docstrings, and the empty fields by which the syntax trees of Python's versions differ."""
    if isinstance(node, list):
        return [
            _reduce_tree(item)
            for item in node
            if not (isinstance(item, ast.Expr) and isinstance(item.value, ast.Constant))
        ]
    if not isinstance(node, ast.AST):
        return repr(node)
    fields = [(name, value) for name, value in ast.iter_fields(node) if value is not None and value != []]
    return [type(node).__name__, *([name, _reduce_tree(value)] for name, value in sorted(fields))]

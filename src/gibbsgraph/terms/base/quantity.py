"""What terms and observables have in common: they are declared as classes, and bound to a set of nodes."""

from __future__ import annotations

import copy
import dataclasses
import inspect
import json
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, Literal, Self

import numpy as np

from gibbsgraph.compiled.arrays import ARRAY_TYPES
from gibbsgraph.compiled.jit import Kernel, get_numba_type
from gibbsgraph.compiled.structs import Struct
from gibbsgraph.compiled.user_code import UserCodeVersion, is_package_module
from gibbsgraph.errors import InputError, validate_bool, validate_choice, validate_finite, validate_integer
from gibbsgraph.graphs.alignment import has_labels, is_pandas
from gibbsgraph.graphs.cover import DoubleCover, to_cover
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.terms.base import labelled

ALL_GRAPH_KINDS: tuple[str, ...] = ("undirected", "two-mode", "directed")
QUANTITY_REGISTRY: dict[str, type[Quantity]] = {}
_VALIDATORS: dict[Any, Any] = {int: validate_integer, float: validate_finite, bool: validate_bool}
_VALIDATORS |= {kind.__name__: check for kind, check in _VALIDATORS.items()}


def prepared(*, init: Literal[False] = False) -> Any:
    """Mark a field that `prepare` fills in, and that is not a constructor argument.

    Args:
        init: Always False. It tells type checkers that the constructor does not take the field.

    Returns:
        A dataclass field.
    """
    return dataclasses.field(init=init)


def optional_argument(default: Any = None, *, kw_only: Literal[True] = True) -> Any:
    """Mark a keyword-only argument that `arguments` omits while it equals `default`.

    Adding one to a term leaves the stored descriptions of that term unchanged.
    """
    return dataclasses.field(default=default, kw_only=kw_only, metadata={"omit_default": True})


class Quantity(Struct):
    """One or several numbers that a graph has. The annotated fields of a subclass are its arguments.

    Fields that are numbers or arrays can be read by compiled methods.
    """

    dimension: ClassVar[str | None] = None  # set if the values form one vector, such as one per node
    defining_methods: ClassVar[tuple[str, ...]]  # a subclass must override one of these
    arguments_in_names: ClassVar[tuple[str, ...]] = ()  # arguments that are fully encoded in `names()`
    graph_kinds: ClassVar[tuple[str, ...]] = ("undirected", "two-mode")  # on which it is defined
    uses_cover: ClassVar[bool] = True  # whether `prepare` is given the double cover of a directed graph

    def __init_subclass__(cls, abstract: bool = False) -> None:
        cls.is_user_defined = not is_package_module(cls.__module__)
        if cls.is_user_defined and "__init__" in vars(cls):  # a term is identified and stored by its fields
            raise InputError(
                f"{cls.__name__} cannot have an __init__. Declare each argument as a field, such as "
                "`k: int`, and do any other work in prepare."
            )
        if cls.is_user_defined and "ergm_name" not in vars(cls):
            cls.ergm_name = None  # type: ignore[attr-defined]  # a subclass does not take its base's name
        if cls.is_user_defined:  # a user's code never sees a double cover
            cls.uses_cover = False
            if {"change", "measure"} & set(cls.defining_methods):
                cls.graph_kinds = Quantity.graph_kinds
        if Quantity not in cls.__bases__:  # the fields of Term and Observable are not arguments
            reserved = {name for base in cls.__mro__[1:] for name in inspect.get_annotations(base)}
            if collisions := reserved.intersection(inspect.get_annotations(cls)) - set(
                getattr(cls, "__dataclass_fields__", ())
            ):
                raise InputError(f"{cls.__name__} cannot have a field named {min(collisions)!r}. Rename it.")
            dataclasses.dataclass(cls, eq=False, repr=False)
        if not abstract:
            QUANTITY_REGISTRY[cls.get_declared_name()] = cls

    def __setattr__(self, name: str, value: Any) -> None:
        field = getattr(type(self), "__dataclass_fields__", {}).get(name)
        if field and field.init and (check := _VALIDATORS.get(field.type)):
            value = check(f"{name} of {type(self).__name__}", value)
        if field and field.init and has_labels(value):
            if _is_array_field(type(self), name):  # the array drops the labels
                vars(self)["_argument_axes"] = self._get_argument_axes() | {name: labelled.get_axes(value)}
                value = labelled.strip_labels(value)
            elif not self.is_user_defined:
                value = labelled.attach_labels(labelled.strip_labels(value), labelled.get_axes(value))
        super().__setattr__(name, value)

    def _get_argument_axes(self) -> dict[str, list[Any]]:
        """Return the labels that came with each array argument."""
        return vars(self).get("_argument_axes", {})

    @classmethod
    def get_declared_name(cls) -> str:
        """Return the class's name in stored files. Users' classes have the prefix `user.`."""
        return f"user.{cls.__name__}" if cls.is_user_defined else cls.__name__

    def prepare(self, graph: Graph) -> None:
        """Validate the arguments and fill in the prepared fields.

        Args:
            graph: Supplies the node count and attributes. Its edges must not be used.
        """

    def names(self) -> list[str]:
        """Name the values. It is called after `prepare`.

        Returns:
            One name for each value, or the single name of a vector.
        """
        simple = [
            v for v in self.arguments().values() if self.is_user_defined and isinstance(v, int | float | str)
        ]
        texts = (format_number(v) if isinstance(v, float) else str(v) for v in simple)
        return [".".join([type(self).__name__, *texts])]

    def count(self) -> int:
        """Return the number of values. It is called after `prepare`."""
        return len(self.names())

    def get_value_names(self) -> list[str]:
        """Return one name for each value, including each element of a vector."""
        names = self.names()
        return [f"{names[0]}[{k}]" for k in range(self.count())] if self.dimension else names

    def bind(self, graph: Graph) -> Self:
        """Return a prepared copy, with its own work arrays, for graphs on the nodes of `graph`."""
        bound, graph = copy.copy(self), self._get_nodes(graph)
        for name in vars(bound).pop("_argument_axes", ()):
            role = f"{name} of {type(self).__name__}"
            setattr(bound, name, labelled.align_array_argument(self.arguments()[name], graph, role))
        bound.prepare(graph)
        if self.is_user_defined:
            bound._check_declaration()
        return bound

    def _get_nodes(self, graph: Graph) -> Graph:
        """Return the form of `graph` that `prepare` expects, if this is defined on its kind."""
        if graph.kind not in self.graph_kinds:
            advice = (
                "Subclass DirectedTerm."
                if self.is_user_defined and graph.kind == "directed"
                else "Leave it out."
            )
            name = getattr(self, "ergm_name", None) or ", ".join(getattr(self, "provides", ()))
            raise InputError(
                f"{name or type(self).__name__} is for {self.graph_kinds[0]} graphs, and this graph is "
                f"{graph.kind}. {advice}"
            )
        if self.uses_cover:
            return to_cover(graph)
        return graph.digraph if isinstance(graph, DoubleCover) else graph

    def _check_declaration(self) -> None:
        methods = (getattr(type(self), name) for name in self.defining_methods)
        if all(isinstance(method, Kernel) and is_package_module(method.__module__) for method in methods):
            raise InputError(
                f"{type(self).__name__} needs a method named {' or '.join(self.defining_methods)}."
            )
        for field in dataclasses.fields(self):  # type: ignore[arg-type]
            if field.name not in vars(self) and get_numba_type(field.type) in ARRAY_TYPES.values():
                raise InputError(f"{type(self).__name__}.prepare must fill in the array {field.name!r}.")
        names = self.names()
        if not (isinstance(names, list) and self.count() and all(n and isinstance(n, str) for n in names)):
            raise InputError(f"names() of {self} must give a list of one or more strings, not {names!r}.")

    def arguments(self) -> dict[str, Any]:
        """Return the constructor's arguments by name."""
        arguments = {
            field.name: getattr(self, field.name)
            for field in dataclasses.fields(self)  # type: ignore[arg-type]
            if field.init
            and not ("omit_default" in field.metadata and getattr(self, field.name) is field.default)
        }
        for name, axes in self._get_argument_axes().items():
            arguments[name] = labelled.attach_labels(arguments[name], axes)
        return arguments

    def describe(self) -> dict[str, Any]:
        """Return plain data for `restore`. For a user's class it includes a digest of the code."""
        description = {"declared": self.get_declared_name(), "arguments": _to_plain_data(self.arguments())}
        if self.is_user_defined:
            description["code"] = self.compute_code_digest()
        return description

    @classmethod
    def compute_code_digest(cls) -> str:
        """Return a digest of the methods of a user's class, and of everything that they read."""
        return UserCodeVersion(
            cls, [name for name in dir(cls) if name == "__post_init__" or name[:2] != "__"]
        ).digest

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Quantity) and type(self) is type(other) and self._get_key() == other._get_key()
        )

    def __hash__(self) -> int:
        return hash(self._get_key())

    def _get_key(self) -> str:
        return json.dumps(
            [self.get_declared_name(), _to_plain_data(self.arguments(), _get_identity)], default=repr
        )

    def __repr__(self) -> str:
        keywords = {field.name for field in dataclasses.fields(self) if field.kw_only}  # type: ignore[arg-type]
        texts = (
            (f"{name}=" if name in keywords else "") + _format_argument(value)
            for name, value in self.arguments().items()
            if value is not None
        )
        return f"{type(self).__name__}({', '.join(texts)})"


def _is_array_field(cls: type, name: str) -> bool:
    owner = next(base for base in cls.__mro__ if name in inspect.get_annotations(base))
    return get_numba_type(inspect.get_annotations(owner, eval_str=True)[name]) in ARRAY_TYPES.values()


def _format_argument(value: Any) -> str:
    if is_pandas(value, "Series"):
        return repr(value.to_dict()) if len(value) <= 8 else "{…}"
    return repr(value) if np.size(np.asarray(value, object)) <= 8 else "[…]"


def check_unique_names(bound: Iterable[Quantity]) -> None:
    """Raise an `InputError` if two values share a name and may differ. Two `kstars` may share kstar2."""
    owners: dict[str, Quantity] = {}
    for quantity in bound:
        names = quantity.names()
        if len(set(names)) < len(names):
            raise InputError(f"{quantity} gives two of its values the same name: {names[:20]}.")
        for name in names:
            other = owners.setdefault(name, quantity)
            if other is not quantity and not _have_equal_values(other, quantity):
                raise InputError(
                    f"{other} and {quantity} both have a value named {name!r}. Leave one out, or give one a "
                    "names() method of its own."
                )


def _have_equal_values(a: Quantity, b: Quantity) -> bool:
    if type(a) is not type(b):
        return not (a.is_user_defined or b.is_user_defined)
    first, second = (
        {k: v for k, v in q.arguments().items() if k not in q.arguments_in_names} for q in (a, b)
    )
    return _to_plain_data(first) == _to_plain_data(second) or a == b


def _get_identity(quantity: Quantity) -> Any:
    return id(type(quantity)), quantity._get_key()


def _to_plain_data(value: Any, nested: Callable[[Quantity], Any] = Quantity.describe) -> Any:
    if isinstance(value, Quantity):
        return nested(value)
    if is_pandas(value, "Series") or is_pandas(value, "DataFrame"):
        return labelled.describe_labelled(value)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, dict):
        return {name: _to_plain_data(item, nested) for name, item in value.items()}
    return (
        [_to_plain_data(item, nested) for item in value] if isinstance(value, list | tuple | range) else value
    )


def restore(description: Any) -> Any:
    """The inverse of `Quantity.describe`. It only looks names up, and evaluates nothing."""
    if isinstance(description, list):
        return [restore(item) for item in description]
    if isinstance(description, dict) and "labelled_values" in description:
        return labelled.restore_labelled(description)
    if not (isinstance(description, dict) and "declared" in description):
        return description
    name = description["declared"]
    if name.startswith("user.") and name not in QUANTITY_REGISTRY:
        raise InputError(f"This needs your own class {name.removeprefix('user.')!r}. Define it first.")
    arguments = {key: restore(value) for key, value in description["arguments"].items()}
    return QUANTITY_REGISTRY[validate_choice("term", name, QUANTITY_REGISTRY)](**arguments)


def validate_integers(name: str, values: Any, minimum: int = 0, maximum: int = 2**31 - 1) -> list[int]:
    """Return an argument such as `k`, one integer or several distinct ones, as a list."""
    numbers = [validate_integer(name, value, minimum) for value in np.ravel(np.array(values, object))]
    if not numbers or len(set(numbers)) < len(numbers) or max(numbers) > maximum:
        raise InputError(
            f"{name} needs one or more distinct integers from {minimum} to {maximum}, not {values}."
        )
    return numbers


def format_number(value: float) -> str:
    """Format an argument of a user's class for the default name of its value."""
    return f"{value:.15g}"

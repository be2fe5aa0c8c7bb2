"""Structs: Python objects whose annotated fields and methods compiled code can use.

Compiled code sees a struct as one pointer. A field is a number, an array, a struct or a list of structs;
fields with any other annotation exist in Python only. There are three types of method:

- `@kernel` and `@inline` methods are compiled.
- A `@virtual` method is compiled for each subclass that overrides it, and is called through its address.
  This is why an engine is compiled once, and then serves any term, move or observable.
- An `@interpreted` method runs in Python even when compiled code calls it, and so may replace an array field.
"""

from __future__ import annotations

import ctypes
import inspect
import typing
import weakref
from collections import defaultdict
from functools import cache
from types import FunctionType
from typing import Any, ClassVar, NamedTuple, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_builtin,
    lower_cast,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    unbox,
)

from gibbsgraph.compiled.arrays import Vector, check_index, tag_access
from gibbsgraph.compiled.jit import CallbackError, Function, Kernel, get_numba_type
from gibbsgraph.compiled.numba_hooks import (
    AbstractTemplate,
    AttributeTemplate,
    Conversion,
    as_dtype,
    cgutils,
    create_array_view,
    global_compiler_lock,
    signature,
)
from gibbsgraph.compiled.user_code import (
    UserCodeVersion,
    create_compile_error,
    get_user_function,
    is_package_module,
)
from gibbsgraph.errors import InputError

_WORD = ir.IntType(64)
_memoize: Any = cache  # mypy does not see that classes are hashable


class _Virtual(Kernel):
    """The declaration of a virtual method. Its annotations hold for every override."""


class _Interpreted(Kernel):
    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)

    def get_address(self) -> int:
        if not hasattr(self, "_callback"):
            count = len(inspect.signature(self.function).parameters)
            self._callback = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * count)(self._run_callback)
        return cast(int, ctypes.cast(self._callback, ctypes.c_void_p).value)

    def _run_callback(self, address: int, *arguments: int) -> int:
        try:
            self.function(_STRUCTS_BY_ADDRESS[address], *arguments)
        except BaseException as error:
            CallbackError.cause.error = error
            return 0
        return 1


def virtual(function: Function) -> Function:
    """Declare a method for subclasses to override. Compiled callers read a returned None as zero."""
    return cast(Function, _Virtual(function))


def interpreted(function: Function) -> Function:
    """Let compiled code call a Python method that takes integers and returns nothing.

    If it replaces an array, compiled callers must not use a view of the old one afterwards.
    """
    return cast(Function, _Interpreted(function))


class _Field(NamedTuple):
    word: int  # an array takes one word for its address, then one for each dimension
    numba_type: Any  # or the method whose address the field holds


@_memoize
def get_layout(cls: type[Struct]) -> dict[str, _Field]:
    """Return the offset and type of each field. A subclass begins with the layout of its base."""
    if cls is Struct:
        return {}
    layout = dict(get_layout(cls.__mro__[1]))
    hints = inspect.get_annotations(cls, eval_str=True)
    field_types = {name: _get_field_type(hint) for name, hint in hints.items()}
    field_types |= {name: m for name, m in vars(cls).items() if isinstance(m, _Virtual | _Interpreted)}
    for name, numba_type in field_types.items():
        if numba_type is not None and name not in layout:
            layout[name] = _Field(_count_words(layout), numba_type)
    return layout


def _count_words(layout: dict[str, _Field]) -> int:
    return sum(1 + getattr(field.numba_type, "ndim", 0) for field in layout.values())


def _get_field_type(hint: Any) -> Any:
    if typing.get_origin(hint) is list:
        element = get_numba_type(typing.get_args(hint)[0])
        return Vector(element) if isinstance(element, StructType) else None
    numba_type = get_numba_type(hint)
    return Vector(numba_type.dtype, numba_type.ndim) if isinstance(numba_type, types.Array) else numba_type


def _get_scalar_dtype(numba_type: Any) -> Any:
    if isinstance(numba_type, types.Boolean | types.Number):
        return as_dtype(numba_type)
    return None


_STRUCTS_BY_ADDRESS: weakref.WeakValueDictionary[int, Struct] = weakref.WeakValueDictionary()
_PADDING = 16  # words on either side, so that structs of two threads never share a cache line


class Struct:
    """The base of all state that Python and compiled code share. Assign to a list field; never mutate it."""

    _scalars: dict[str, Any]
    is_user_defined: ClassVar[bool] = False  # whether its own methods are compiled as `user_code` says
    # The methods that a user's code may call, each with the array that its integer arguments must index.
    user_callable_methods: ClassVar[dict[str, str | None]] = {}

    def __new__(cls, *arguments: Any, **keywords: Any) -> Any:
        self = super().__new__(cls)
        layout = get_layout(cls)
        words = np.zeros(_count_words(layout) + 2 * _PADDING, np.int64)[_PADDING:]
        scalars = {
            name: words[field.word :].view(dtype)
            for name, field in layout.items()
            if (dtype := _get_scalar_dtype(field.numba_type))
        }
        object.__getattribute__(self, "__dict__").update(_words=words, _scalars=scalars, _pointer_arrays={})
        return self

    def __getattribute__(self, name: str) -> Any:
        scalar = object.__getattribute__(self, "_scalars").get(name)
        return object.__getattribute__(self, name) if scalar is None else scalar.item(0)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._scalars:
            self._scalars[name][0] = value
            return
        word, numba_type = get_layout(type(self)).get(name, (0, None))
        if isinstance(numba_type, StructType):
            self._words[word] = _get_checked_address(value, numba_type)
        elif isinstance(numba_type, types.Array):
            if isinstance(numba_type.dtype, StructType):
                array = self._pointer_arrays[name] = np.array(
                    [_get_checked_address(s, numba_type.dtype) for s in value], np.int64
                )
            else:
                array = value = np.ascontiguousarray(value, as_dtype(numba_type.dtype))
            if array.ndim != numba_type.ndim:
                raise TypeError(f"{name} must have {numba_type.ndim} dimensions, not {array.ndim}.")
            self._words[word : word + 1 + numba_type.ndim] = array.ctypes.data, *array.shape
        vars(self)[name] = value

    def __getstate__(self) -> dict[str, Any]:
        fields = {name: value for name, value in vars(self).items() if name not in _INTERNAL_ATTRIBUTES}
        return fields | {name: getattr(self, name) for name in self._scalars}

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            setattr(self, name, value)

    @classmethod
    def compiled_type(cls) -> StructType:
        return _get_struct_type(cls)

    @property
    def _numba_type_(self) -> StructType:
        return _get_struct_type(type(self))

    @property
    def _address(self) -> int:
        """The pointer that compiled code receives. The first access compiles the virtual methods."""
        if "_linked" not in vars(self):
            for word, address in (_get_user_addresses if self.is_user_defined else _get_addresses)(
                type(self)
            ).items():
                self._words[word] = address
            self._linked = self._words.ctypes.data
            _STRUCTS_BY_ADDRESS[self._linked] = self
        return self._linked


_INTERNAL_ATTRIBUTES = {"_words", "_scalars", "_pointer_arrays", "_linked"}


def _get_checked_address(struct: Any, numba_type: StructType) -> int:
    if not isinstance(struct, numba_type.cls):
        raise TypeError(f"Expected {numba_type.cls.__name__}, not {type(struct).__name__}.")
    return struct._address


def _create_method(function: Any, owner: type[Struct], name: str, **options: Any) -> Kernel:
    """A kernel for a plain function. If it overrides a virtual method, it takes the declared types."""
    method = Kernel(function, **options)
    method.owner = owner
    if name in get_layout(owner):
        declared = typing.get_type_hints(get_layout(owner)[name].numba_type.function, include_extras=True)
        returns = declared.pop("return")
        names = list(inspect.signature(function).parameters)[1:]
        if len(names) != len(declared):
            raise InputError(
                f"{owner.__name__}.{name} must take the arguments (self, {', '.join(declared)})."
            )
        method.annotations = dict(zip(names, declared.values(), strict=True)) | {"return": returns}
    return method


@_memoize
def _get_static_method(cls: type[Struct], name: str) -> Kernel:
    owner = next(base for base in cls.__mro__ if name in vars(base))
    method = vars(owner)[name]
    if owner is not cls:
        return _get_static_method(owner, name)
    return method if isinstance(method, Kernel) else _create_method(method, owner, name)


# For each user's class. The last version is current. The others are kept as their code may be running.
_VERSIONS: dict[type[Struct], dict[str, UserCodeVersion]] = defaultdict(dict)


def _get_method(cls: type[Struct], name: str) -> Kernel:
    """The kernel for a method, which is compiled on demand if it is a plain function."""
    version = next(reversed(_VERSIONS[cls].values()), None) if cls.is_user_defined else None
    if not version or name not in version.methods:
        return _get_static_method(cls, name)
    if name not in version.kernels:
        version.kernels[name] = _create_method(version.methods[name], cls, name, boundscheck=True)
    return version.kernels[name]


def _get_virtual_words(cls: type[Struct]) -> dict[str, int]:
    return {
        name: field.word for name, field in get_layout(cls).items() if isinstance(field.numba_type, Kernel)
    }


@_memoize
def _get_addresses(cls: type[Struct]) -> dict[int, int]:
    return {word: _get_method(cls, name).get_address() for name, word in _get_virtual_words(cls).items()}


def _get_user_addresses(cls: type[Struct]) -> dict[int, int]:
    """Return the method addresses of a user's class, recompiling it if anything it reads has changed."""
    with global_compiler_lock:
        words, addresses = _get_virtual_words(cls), {}
        version = UserCodeVersion(cls, words)
        _VERSIONS[cls][version.digest] = _VERSIONS[cls].pop(version.digest, version)
        for name, word in words.items():
            method = _get_method(cls, name)
            try:
                addresses[word] = method.get_address()
            except Exception as error:
                raise create_compile_error(method.function, error) from None
        return addresses


class StructType(types.Type):
    """Numba's view of a struct class."""

    def __init__(self, cls: type[Struct]) -> None:
        self.cls = cls
        super().__init__(f"{cls.__module__}.{cls.__qualname__}")

    @property
    def key(self) -> Any:
        return self.cls

    def can_convert_to(self, context: Any, other: Any) -> Any:
        if isinstance(other, StructType) and issubclass(self.cls, other.cls):
            return Conversion.safe


_get_struct_type = _memoize(StructType)


@register_model(StructType)
class _StructModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: StructType) -> None:
        super().__init__(manager, numba_type, _WORD.as_pointer())


@lower_cast(StructType, StructType)
def _cast_to_base(context: Any, builder: Any, source: Any, target: Any, pointer: Any) -> Any:
    return pointer


@unbox(StructType)
def _unbox_struct(numba_type: StructType, struct: Any, c: Any) -> Any:
    address = c.pyapi.object_getattr_string(struct, "_address")
    pointer = cgutils.alloca_once(c.builder, _WORD.as_pointer(), zfill=True)
    with c.builder.if_then(cgutils.is_not_null(c.builder, address)):
        c.builder.store(c.builder.bitcast(c.pyapi.long_as_voidptr(address), _WORD.as_pointer()), pointer)
        c.pyapi.decref(address)
    return NativeValue(c.builder.load(pointer), is_error=cgutils.is_null(c.builder, address))


def _get_field_pointer(builder: Any, pointer: Any, word: int, llvm_type: Any) -> Any:
    return builder.bitcast(builder.gep(pointer, [_WORD(word)], inbounds=True), llvm_type.as_pointer())


def _load_field(builder: Any, pointer: Any, word: int, llvm_type: Any, name: str) -> Any:
    return tag_access(builder.load(_get_field_pointer(builder, pointer, word, llvm_type)), name)


@infer_getattr
class _Attributes(AttributeTemplate):
    key = StructType

    def generic_resolve(self, struct: StructType, name: str) -> Any:
        field = get_layout(struct.cls).get(name)
        if field and not isinstance(field.numba_type, Kernel):
            return field.numba_type
        if isinstance(getattr(struct.cls, name, None), Kernel | FunctionType):
            return types.BoundFunction(_register_method(struct.cls, name), struct)
        return None


@lower_getattr_generic(StructType)
def _get_field(context: Any, builder: Any, struct: StructType, pointer: Any, name: str) -> Any:
    word, numba_type = get_layout(struct.cls)[name]
    if isinstance(numba_type, types.Array):
        shape = [
            _load_field(builder, pointer, word + 1 + axis, _WORD, name) for axis in range(numba_type.ndim)
        ]
        return create_array_view(
            context, builder, numba_type, _load_field(builder, pointer, word, cgutils.voidptr_t, name), shape
        )
    model = context.data_model_manager[numba_type]
    return model.from_data(builder, _load_field(builder, pointer, word, model.get_data_type(), name))


@lower_setattr_generic(StructType)
def _set_field(context: Any, builder: Any, call: Any, arguments: Any, name: str) -> None:
    word, numba_type = get_layout(call.args[0].cls)[name]
    if not _get_scalar_dtype(numba_type):
        raise TypeError(f"Compiled code can assign to numbers only, and {name} is not one.")
    value = context.cast(builder, arguments[1], call.args[1], numba_type)
    data = context.data_model_manager[numba_type].as_data(builder, value)
    tag_access(builder.store(data, _get_field_pointer(builder, arguments[0], word, data.type)), name)


@_memoize
def _register_method(cls: type[Struct], name: str) -> type:
    """Register the typing and the lowering of a call of one method."""
    field, this = get_layout(cls).get(name), _get_struct_type(cls)

    class Call(AbstractTemplate):
        key = (this, name)

        def generic(self, caller_types: Any, keywords: Any) -> Any:
            if field:
                *hints, returns = typing.get_type_hints(
                    field.numba_type.function, include_extras=True
                ).values()
                result = types.float64 if returns == float | None else get_numba_type(returns) or types.none
                return signature(result, *map(get_numba_type, hints), recvr=this)
            callee = _get_method(cls, name).get_dispatcher().get_compile_result((this, *caller_types))
            return signature(callee.signature.return_type, *callee.signature.args[1:], recvr=this)

    @lower_builtin(Call.key, types.VarArg(types.Any))
    def lower_call(context: Any, builder: Any, call: Any, arguments: Any) -> Any:
        if (
            cls.user_callable_methods
            and context.enable_boundscheck
            and not is_package_module(context.fndesc.modname)
        ):
            _check_call(context, builder, name, call, arguments)
        if field:
            return _call_address(context, builder, field, call, arguments)
        callee = _get_method(cls, name).get_dispatcher().get_compile_result(call.args)
        context.add_linking_libs([callee.library])
        return context.call_internal(builder, callee.fndesc, callee.signature, arguments)

    return Call


def _check_call(context: Any, builder: Any, name: str, call: Any, arguments: Any) -> None:
    """The package's methods do not check their arguments, so emit checks at a user's call site."""
    cls = call.args[0].cls
    if name not in cls.user_callable_methods and not get_user_function(getattr(cls, name)):
        raise TypeError(
            f"of {cls.__name__}, it may call {', '.join(cls.user_callable_methods)}, but not {name}"
        )
    if array := cls.user_callable_methods.get(name):
        length = _load_field(builder, arguments[0], get_layout(cls)[array].word + 1, _WORD, array)
        for numba_type, argument in zip(call.args, arguments, strict=True):
            if isinstance(numba_type, types.Integer):
                check_index(context, builder, argument, length, f"an argument of {name}()")


def _call_address(context: Any, builder: Any, field: _Field, call: Any, arguments: Any) -> Any:
    convention = context.call_conv
    if isinstance(field.numba_type, _Interpreted):
        function_type = ir.FunctionType(_WORD, [_WORD.as_pointer()] + [_WORD] * (len(arguments) - 1))
        callback = _load_field(builder, arguments[0], field.word, function_type.as_pointer(), "()")
        succeeded = builder.call(callback, arguments)
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, succeeded)):
            convention.return_user_exc(builder, CallbackError)
        return context.get_dummy_value()
    function_type = convention.get_function_type(call.return_type, call.args)
    function = _load_field(builder, arguments[0], field.word, function_type.as_pointer(), "()")
    status, result = convention.call_function(builder, function, call.return_type, call.args, arguments)
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
    return result

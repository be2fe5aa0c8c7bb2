"""The array annotations that compiled code understands, and fast indexing for arrays held in a struct."""

import operator
from typing import Annotated, Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, lower_cast, register_model

from gibbsgraph.compiled.numba_hooks import (
    UncountedArrayModel,
    cgutils,
    create_array_view,
    getitem_arraynd_intp,
    setitem_array,
)

CACHE_LINE = 64  # bytes

Int32s = np.ndarray[Any, np.dtype[np.int32]]
Int64s = np.ndarray[Any, np.dtype[np.int64]]
Words = np.ndarray[Any, np.dtype[np.uint64]]
Floats = np.ndarray[Any, np.dtype[np.float64]]
Int32Table = Annotated[Int32s, "two dimensions"]
FloatTable = Annotated[Floats, "two dimensions"]

ARRAY_TYPES: dict[Any, Any] = {
    Int32s: types.int32[::1],
    Int64s: types.int64[::1],
    Words: types.uint64[::1],
    Floats: types.float64[::1],
    Int32Table: types.int32[:, ::1],
    FloatTable: types.float64[:, ::1],
}


class Vector(types.Array):
    """An array field of a struct. A negative index does not count from the end, which saves a branch."""

    def __init__(self, dtype: Any, ndim: int = 1) -> None:
        super().__init__(dtype, ndim, "C", name=f"vector({dtype}, {ndim})")


register_model(Vector)(UncountedArrayModel)


@lower_cast(Vector, types.Array)
def _cast_to_array(context: Any, builder: Any, source: Any, target: Any, array: Any) -> Any:
    return array


def tag_access(instruction: Any, alias_class: str) -> Any:
    """Tell LLVM that this load or store cannot alias those of another `alias_class`."""
    module, zero = instruction.module, cgutils.intp_t(0)
    node = module.add_metadata([alias_class, module.add_metadata(["gibbsgraph"]), zero])
    instruction.set_metadata("tbaa", module.add_metadata([node, node, zero]))
    return instruction


def check_index(context: Any, builder: Any, index: Any, length: Any, role: str) -> None:
    """Emit code that raises an IndexError unless 0 ≤ index < length."""
    with cgutils.if_unlikely(builder, builder.icmp_unsigned(">=", index, length)):
        message = f"{role} is negative or too large in {context.fndesc.qualname}"
        context.call_conv.return_user_exc(builder, IndexError, (message,))


def _get_element_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    if context.enable_boundscheck:
        check_index(context, builder, index, array.nitems, "an index")
    return builder.gep(array.data, [index], inbounds=True)


@lower_builtin(operator.getitem, Vector, types.Integer)
def _get_item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    if signature.args[0].ndim > 1:
        return getitem_arraynd_intp(context, builder, signature, arguments)
    load = builder.load(_get_element_pointer(context, builder, signature, arguments))
    return tag_access(load, f"{load.type} element")


@lower_builtin(operator.setitem, Vector, types.Integer, types.Any)
def _set_item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    if signature.args[0].ndim > 1:
        return setitem_array(context, builder, signature, arguments)
    value = context.cast(builder, arguments[2], signature.args[2], signature.args[0].dtype)
    tag_access(
        builder.store(value, _get_element_pointer(context, builder, signature, arguments)),
        f"{value.type} element",
    )
    return context.get_dummy_value()


@intrinsic
def get_slice(_: Any, array: Any, start: Any, length: Any) -> Any:
    """`array[start : start + length]`, without the cost of clipping the bounds."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        return create_array_view(
            context, builder, signature.return_type, builder.gep(data, [arguments[1]]), [arguments[2]]
        )

    return Vector(array.dtype)(array, types.intp, types.intp), generate_code


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start fetching `array[index]` into the processor's cache. Any index is safe."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = builder.gep(context.make_array(array)(context, builder, arguments[0]).data, [arguments[1]])
        function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        fetch = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        builder.call(fetch, [builder.bitcast(data, cgutils.voidptr_t), *map(cgutils.int32_t, (0, 3, 1))])
        return context.get_dummy_value()

    return types.none(array, types.intp), generate_code


LANES = 16


@intrinsic
def match_lanes(_: Any, array: Any, start: Any, value: Any) -> Any:
    """Compare LANES int32 elements with `value` at once. Bit k is set if `array[start + k]` equals it."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = ir.VectorType(cgutils.int32_t, LANES)
        data = builder.gep(context.make_array(array)(context, builder, arguments[0]).data, [arguments[1]])
        loaded = tag_access(builder.load(builder.bitcast(data, lanes.as_pointer()), align=4), "i32 element")
        first = builder.insert_element(lanes(None), arguments[2], cgutils.int32_t(0))
        equal = builder.icmp_signed("==", loaded, builder.shuffle_vector(first, first, lanes(None)))
        return builder.zext(builder.bitcast(equal, ir.IntType(LANES)), cgutils.intp_t)

    return types.intp(array, types.intp, types.int32), generate_code


ROW_WIDTH = 8  # int32 elements in one vector register


def _compare_row(context: Any, builder: Any, data: Any, start: Any, values: list[Any]) -> Any:
    """Generate the bits of the elements of a row that equal any of `values`."""
    lanes = ir.VectorType(cgutils.int32_t, ROW_WIDTH)
    pointer = builder.bitcast(builder.gep(data, [start]), lanes.as_pointer())
    row, matches = tag_access(builder.load(pointer, align=4), "i32 element"), None
    for value in values:
        first = builder.insert_element(lanes(None), value, cgutils.int32_t(0))
        equal = builder.icmp_signed("==", row, builder.shuffle_vector(first, first, lanes(None)))
        matches = equal if matches is None else builder.or_(matches, equal)
    return builder.zext(builder.bitcast(matches, ir.IntType(ROW_WIDTH)), cgutils.intp_t)


@intrinsic
def find_in_row(_: Any, array: Any, start: Any, value: Any) -> Any:
    """The first index of `value` among the ROW_WIDTH int32 elements from `start`, or 64 if it is absent."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        matches = _compare_row(context, builder, data, arguments[1], [arguments[2]])
        return builder.cttz(matches, cgutils.false_bit)

    return types.intp(array, types.intp, types.int32), generate_code


@intrinsic
def intersect_rows(_: Any, array: Any, start: Any, other_start: Any) -> Any:
    """Bit k < ROW_WIDTH is set if `array[start + k]` is among ROW_WIDTH / 2 elements from `other_start`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        other = builder.gep(data, [arguments[2]])
        loads = [builder.load(builder.gep(other, [cgutils.intp_t(k)])) for k in range(ROW_WIDTH // 2)]
        return _compare_row(
            context, builder, data, arguments[1], [tag_access(x, "i32 element") for x in loads]
        )

    return types.intp(array, types.intp, types.intp), generate_code


def allocate_aligned(length: int, dtype: Any) -> Any:
    """Return zeros that begin at a cache line."""
    byte_count = length * np.dtype(dtype).itemsize
    buffer = np.zeros(byte_count + CACHE_LINE, np.uint8)
    return buffer[-buffer.ctypes.data % CACHE_LINE :][:byte_count].view(dtype)


BLOCK = 8


@intrinsic
def count_common_bits(_: Any, array: Any, first: Any, second: Any) -> Any:
    """The number of bits set in both of two runs of BLOCK int64 elements."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        block, data = (
            ir.VectorType(cgutils.intp_t, BLOCK),
            context.make_array(array)(context, builder, arguments[0]).data,
        )
        pointers = (
            builder.bitcast(builder.gep(data, [start]), block.as_pointer()) for start in arguments[1:]
        )
        bits = builder.and_(
            *(tag_access(builder.load(pointer, align=8), "i64 element") for pointer in pointers)
        )
        for name, result in ("ctpop", block), ("vector.reduce.add", block.element):
            function_type = ir.FunctionType(result, [block])
            bits = builder.call(
                cgutils.get_or_insert_function(builder.module, function_type, f"llvm.{name}.v{BLOCK}i64"),
                [bits],
            )
        return bits

    return types.intp(array, types.intp, types.intp), generate_code


@intrinsic
def count_ones(_: Any, word: Any) -> Any:
    """The number of set bits in a 64-bit integer."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), generate_code

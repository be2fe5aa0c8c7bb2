"""The state of structs as plain bytes, which hold no address and no Python object."""

from collections.abc import Iterator, Sequence

import numpy as np

from gibbsgraph.compiled.structs import Struct, StructType, get_layout

_CACHE_LINE = 64


def _iterate_fields(
    structs: Sequence[Struct], visited_ids: set[int]
) -> Iterator[tuple[Struct, str, np.ndarray]]:
    """Yield each scalar and array that compiled code can reach, in a fixed order. A scalar is a view."""
    for struct in structs:
        if id(struct) in visited_ids:
            continue
        visited_ids.add(id(struct))
        for name, field in get_layout(type(struct)).items():
            value = vars(struct).get(name)
            if name in struct._scalars:
                yield struct, name, struct._scalars[name][:1]
            elif value is None:
                continue
            elif isinstance(field.numba_type, StructType):
                yield from _iterate_fields([value], visited_ids)
            elif isinstance(getattr(field.numba_type, "dtype", None), StructType):
                yield from _iterate_fields(value, visited_ids)
            elif isinstance(value, np.ndarray):
                yield struct, name, value


def take_snapshot(structs: Sequence[Struct]) -> tuple[np.ndarray, np.ndarray]:
    """Return the first and last dimension of each field, and the bytes of all of them."""
    arrays = [array for _, _, array in _iterate_fields(structs, set())]
    shapes = np.array([(array.shape[0], array.shape[-1]) for array in arrays], np.int64)
    return shapes, np.concatenate([array.reshape(-1).view(np.uint8) for array in arrays])


def restore_snapshot(structs: Sequence[Struct], shapes: np.ndarray, content: np.ndarray) -> None:
    """Copy a snapshot into structs that were constructed like its source. Arrays are resized to fit."""
    start = 0
    for (struct, name, array), sizes in zip(
        list(_iterate_fields(structs, set())), shapes.tolist(), strict=True
    ):
        shape = tuple(sizes[: array.ndim])
        saved = content[start : start + int(np.prod(shape)) * array.itemsize]
        start += len(saved)
        if shape != array.shape:
            buffer = np.zeros(len(saved) + _CACHE_LINE, np.uint8)
            aligned = buffer[-buffer.ctypes.data % _CACHE_LINE :][: len(saved)]
            array = aligned.view(array.dtype).reshape(shape)
            setattr(struct, name, array)
        if array.flags.writeable:  # a read-only array is a constant of the model
            array.reshape(-1).view(np.uint8)[:] = saved

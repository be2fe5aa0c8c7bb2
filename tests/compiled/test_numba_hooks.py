"""Each private Numba hook has an effect. A test compares with plain Numba where that shows the effect."""

import re
from pathlib import Path

import numba
import numpy as np
import pytest
from numba import types
from numba.core.codegen import JITCodeLibrary

import gibbsgraph
from gibbsgraph.compiled.arrays import FloatTable, Vector, get_slice
from gibbsgraph.compiled.cache import DiskCache
from gibbsgraph.compiled.jit import OPTIONS, Kernel, kernel
from gibbsgraph.compiled.numba_hooks import DeclaredDispatcher, SubroutineDispatcher
from gibbsgraph.compiled.random import Random
from gibbsgraph.compiled.structs import Struct


def add_one(x: int) -> int:
    return x + 1


def sum_range(x):
    return np.arange(x).sum()  # allocates, and so needs Numba's runtime


def test_only_one_module_imports_private_numba_api():
    package = Path(gibbsgraph.__file__).parent
    pattern = r"numba\.(core|np|cpython)\b|llvmlite\.binding"
    sources = {path.name: path.read_text("utf-8") for path in package.rglob("*.py")}
    importers = {name for name, text in sources.items() if re.search(f"(from|import) ({pattern})", text)}
    assert importers == {"numba_hooks.py"}


@pytest.mark.parametrize(
    ("array_type", "is_counted"), [(types.int32[::1], True), (Vector(types.int32), False)]
)
def test_vectors_are_not_reference_counted(array_type, is_counted):
    dispatcher = numba.njit((array_type,), no_cpython_wrapper=True, no_cfunc_wrapper=True)(
        lambda array: array
    )
    assert bool(re.search("@NRT_incref", dispatcher.inspect_llvm((array_type,)))) == is_counted


def test_array_views_share_memory_and_have_c_strides():
    class Holder(Struct):
        table: FloatTable

        @kernel
        def copy_element(self) -> float:
            self.table[1][0] = self.table[0, 2]
            return get_slice(self.table[1], 0, 2).sum()

    holder = Holder()
    holder.table = np.arange(6.0).reshape(2, 3)
    assert (holder.copy_element(), holder.table[1, 0]) == (2 + 4, 2)


def test_arguments_are_cast_to_declared_types():
    callee = Kernel(add_one)
    assert numba.njit(lambda: callee(np.int32(1)) + callee(x=np.uint8(2)) + callee(3))() == 9
    assert list(callee.get_dispatcher().overloads) == [(types.int64,)]


@pytest.mark.parametrize(("caller", "has_wrapper"), [("python", True), ("address", False)])
def test_only_python_callers_get_a_wrapper(caller, has_wrapper):
    result = Kernel(add_one).get_dispatcher(caller).get_compile_result((types.int64,))
    code = result.library.get_llvm_str()
    assert (result.fndesc.llvm_cpython_wrapper_name in code) == has_wrapper
    assert result.fndesc.llvm_cfunc_wrapper_name not in code


@pytest.mark.parametrize("dispatcher_class", [DeclaredDispatcher, SubroutineDispatcher])
def test_subroutines_skip_optimisation_and_machine_code(dispatcher_class, monkeypatch):
    dispatcher = dispatcher_class(add_one, OPTIONS, (types.int64,), None, None)
    original, optimised = JITCodeLibrary._optimize_final_module, []
    monkeypatch.setattr(
        JITCodeLibrary, "_optimize_final_module", lambda self: (optimised.append(self), original(self))
    )
    result, is_full = dispatcher.get_compile_result((types.int64,)), dispatcher_class is DeclaredDispatcher
    assert (result.library in optimised) == is_full
    assert bool(result.library.get_pointer_to_function(result.fndesc.llvm_func_name)) == is_full


@pytest.mark.parametrize("dispatcher_class", [DeclaredDispatcher, SubroutineDispatcher])
def test_overloads_are_rebuilt_from_the_cache(dispatcher_class, monkeypatch, tmp_path):
    def create_dispatcher():
        return dispatcher_class(
            sum_range, OPTIONS, (types.int64,), None, DiskCache(Random.draw_bits.function, {})
        )

    monkeypatch.setenv("GIBBSGRAPH_CACHE", str(tmp_path))
    create_dispatcher().get_compile_result((types.int64,))
    monkeypatch.setattr(dispatcher_class, "_compile_overload", lambda *_: pytest.fail("It compiled again."))
    callee = create_dispatcher()
    assert numba.njit(lambda: callee(5))() == 10


def test_code_with_a_process_address_is_not_cached(monkeypatch, tmp_path):
    monkeypatch.setenv("GIBBSGRAPH_CACHE", str(tmp_path))
    array = np.zeros(10**6)  # Numba embeds the address of a large array, and not its values
    disk_cache = DiskCache(Random.draw_bits.function, {})
    SubroutineDispatcher(lambda i: array[i], OPTIONS, (None,), None, disk_cache).get_compile_result(
        (types.int64,)
    )
    assert not list(tmp_path.iterdir())

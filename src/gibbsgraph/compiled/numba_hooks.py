"""Every use of Numba's private API. Check this module, and run its tests, before allowing a newer Numba.

The other modules use `numba.extending`, and the internal names that this one exports.
"""

from typing import Any, NamedTuple

import llvmlite.binding as llvm
from numba import types
from numba.core import cgutils, compiler, serialize
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.dispatcher import Dispatcher
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, signature
from numba.extending import models
from numba.np.arrayobj import getitem_arraynd_intp, populate_array, setitem_array
from numba.np.numpy_support import as_dtype

__all__ = [
    "AbstractTemplate",
    "AttributeTemplate",
    "Conversion",
    "DeclaredDispatcher",
    "Dispatcher",
    "SubroutineDispatcher",
    "UncountedArrayModel",
    "as_dtype",
    "cgutils",
    "create_array_view",
    "getitem_arraynd_intp",
    "global_compiler_lock",
    "setitem_array",
    "signature",
]


class UncountedArrayModel(models.ArrayModel):
    """The data model of an array whose memory Python owns."""

    def traverse(self, builder: Any) -> list[Any]:
        """Hide the members from reference counting, which can triple the run time."""
        return []


def create_array_view(context: Any, builder: Any, array_type: Any, data: Any, shape: list[Any]) -> Any:
    """Emit a C-contiguous array of one or two dimensions over memory that Python owns."""
    array = context.make_array(array_type)(context, builder)
    element_type = context.get_data_type(array_type.dtype)
    itemsize = cgutils.intp_t(context.get_abi_sizeof(element_type))
    strides = [itemsize] if array_type.ndim == 1 else [builder.mul(shape[1], itemsize), itemsize]
    populate_array(array, builder.bitcast(data, element_type.as_pointer()), shape, strides, itemsize, None)
    return array._getvalue()


class DeclaredDispatcher(CPUDispatcher):
    """Casts arguments to their declared types, where Numba would compile again for each integer type.

    An entry of None in `argument_types` takes the caller's type. `disk_cache` is a `DiskCache` or None.
    """

    def __init__(
        self, function: Any, options: dict[str, Any], argument_types: Any, return_type: Any, disk_cache: Any
    ) -> None:
        super().__init__(function, targetoptions=dict(options))
        self.argument_types, self.return_type, self.disk_cache = argument_types, return_type, disk_cache

    def get_compile_result(self, caller_types: tuple[Any, ...]) -> Any:
        """Return the compiled function for a call with `caller_types`. Load or compile it if necessary."""
        pairs = zip(self.argument_types, caller_types, strict=True)
        arguments = tuple(declared or types.unliteral(actual) for declared, actual in pairs)
        with global_compiler_lock:
            if arguments not in self.overloads and not self._load_overload(arguments):
                self._compile_overload(arguments)
                self._save_overload(arguments)
            return self.overloads[arguments]

    def get_address(self) -> int:
        """Return the address of the machine code for the declared types."""
        with global_compiler_lock:
            result = self.get_compile_result(self.argument_types)
            return result.library.get_pointer_to_function(result.fndesc.llvm_func_name)

    def get_call_template(self, caller_types: Any, keywords: Any) -> Any:
        _, caller_types = self._compiler.fold_argument_types(caller_types, keywords)
        return super().get_call_template(self.get_compile_result(caller_types).signature.args, {})

    def _get_cache_key(self, arguments: tuple[Any, ...]) -> Any:
        return type(self).__name__, arguments, self.targetctx.codegen().magic_tuple()

    def _load_overload(self, arguments: tuple[Any, ...]) -> bool:
        state = self.disk_cache and self.disk_cache.load(self._get_cache_key(arguments))
        if state:
            rtsys.initialize(self.targetctx)
            self._register_overload(arguments, self._rebuild_result(state))
        return bool(state)

    def _save_overload(self, arguments: tuple[Any, ...]) -> None:
        result = self.overloads[arguments]
        # A dynamic global is an address that is valid in this process only.
        if self.disk_cache and not result.library.has_dynamic_globals:
            self.disk_cache.save(self._get_cache_key(arguments), serialize.dumps(self._reduce_result(result)))

    def _compile_overload(self, arguments: tuple[Any, ...]) -> None:
        self.compile(self.return_type(*arguments) if self.return_type else arguments)

    def _register_overload(self, arguments: tuple[Any, ...], result: Any) -> None:
        self.targetctx.insert_user_function(result.entry_point, result.fndesc, [result.library])
        self.add_overload(result)

    def _reduce_result(self, result: Any) -> Any:
        return result._reduce()

    def _rebuild_result(self, state: Any) -> Any:
        return compiler.CompileResult._rebuild(self.targetctx, *state)


class _BitcodeLibrary(JITCodeLibrary):
    """A library that is neither optimised as a whole nor turned into machine code."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True


class _Subroutine(NamedTuple):
    """The parts of Numba's `CompileResult` that a calling kernel needs."""

    signature: Any
    fndesc: Any
    library: _BitcodeLibrary

    @property
    def entry_point(self) -> Any:
        """The key under which Numba registers a function for its callers."""
        return self.library


class SubroutineDispatcher(DeclaredDispatcher):
    """For kernels that only other kernels call.

    Numba optimises each function and generates machine code, and then does both again inside every caller.
    A subroutine stops at LLVM bitcode, which saves a third of the compile time.
    """

    @property
    def nopython_signatures(self) -> list[Any]:
        return [result.signature for result in self.overloads.values()]

    def _compile_overload(self, arguments: tuple[Any, ...]) -> None:
        flags = self.targetdescr.options.parse_as_flags(compiler.Flags(), self.targetoptions)
        flags.no_compile = True
        library = _BitcodeLibrary(self.targetctx.codegen(), self.py_func.__qualname__)
        result = compiler.compile_extra(
            self.typingctx, self.targetctx, self.py_func, arguments, self.return_type, flags, {}, library
        )
        library.finalize()
        self._register_overload(arguments, _Subroutine(result.signature, result.fndesc, library))

    def _register_overload(self, arguments: tuple[Any, ...], result: Any) -> None:
        self.targetctx.insert_user_function(result.entry_point, result.fndesc, [result.library])
        self.overloads[arguments] = result

    def _reduce_result(self, result: Any) -> Any:
        result.fndesc.typemap = result.fndesc.calltypes = None  # unpicklable, and unused after lowering
        return result.signature, result.fndesc, result.library._final_module.as_bitcode()

    def _rebuild_result(self, state: Any) -> Any:
        call_signature, fndesc, bitcode = state
        library = _BitcodeLibrary(self.targetctx.codegen(), fndesc.qualname)
        library._final_module = llvm.parse_bitcode(bitcode)
        library._finalize_final_module()
        return _Subroutine(call_signature, fndesc, library)

"""How the router's kernels are compiled.

No kernel makes an array: Python hands each one the room that it needs. Numba then counts no
references, which makes the kernels quicker both to compile and to run.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

from whoknows.jit.cache import Compiled as Compiled
from whoknows.jit.cache import cached_njit

#: The bytes that the processor fetches from memory at once.
LINE = 64


def _compiler(jit: Any, **options: Any) -> Callable[[Callable[..., Any]], Compiled]:
    """A Numba decorator. Unless told otherwise it may reorder a division, but not a sum."""
    usual = {"error_model": "numpy", "fastmath": {"arcp", "contract", "nsz"}, "_nrt": False}
    return jit(no_cfunc_wrapper=True, **(usual | options))


#: Called from Python, and over so soon that handing the interpreter to another thread costs more.
kernel = _compiler(cached_njit)
#: Called from Python, and may run for long.
nogil_kernel = _compiler(cached_njit, nogil=True)
#: Called only by other kernels, which spares compiling a Python wrapper.
inner = _compiler(njit, no_cpython_wrapper=True)
#: The same, and it may reorder sums, which lets it work on many numbers at once.
dense = _compiler(njit, no_cpython_wrapper=True, fastmath=True, forceinline=True)


def _prefetch(_context: Any, table: Any, row: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array, byte = (
            context.make_array(signature.args[0])(context, builder, values[0]),
            ir.IntType(8),
        )
        start = builder.bitcast(builder.gep(array.data, [values[1]]), byte.as_pointer())
        hints = [ir.IntType(32)(hint) for hint in (0, 3, 1)]  # to read, keep close, as data
        shape = ir.FunctionType(ir.VoidType(), [start.type, *(hint.type for hint in hints)])
        call = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(call, [builder.gep(start, [values[2]]), *hints])
        return context.get_dummy_value()

    return types.void(table, types.int64, types.int64), emit


#: In a kernel: start to fetch a `row` of a `table`, `offset` bytes in, without waiting for it.
prefetch: Compiled = intrinsic(_prefetch)

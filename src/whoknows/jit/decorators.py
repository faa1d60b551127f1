"""How the router's kernels are compiled.

No kernel makes an array: Python hands each one the room that it needs. Numba then counts no
references, which makes the kernels quicker both to compile and to run.
"""

from collections.abc import Callable
from typing import Any

from numba import njit

from whoknows.jit.cache import Compiled as Compiled
from whoknows.jit.cache import cached_njit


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

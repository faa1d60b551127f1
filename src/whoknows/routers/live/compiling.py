"""How the router's kernels are compiled."""

from collections.abc import Callable
from typing import Any

from numba import njit

#: Inside a kernel, Python's and NumPy's integers are one type, which annotations cannot say.
Compiled = Callable[..., Any]


def compiler(**options: Any) -> Callable[[Callable[..., Any]], Compiled]:
    """A Numba decorator. Unless told otherwise it may reorder a division, but not a sum."""
    usual = {"error_model": "numpy", "fastmath": {"arcp", "contract", "nsz"}, "_nrt": True}
    return njit(no_cfunc_wrapper=True, **(usual | options))  # type: ignore[call-overload]


#: Called from Python.
kernel = compiler(cache=True, nogil=True)
#: Called only by other kernels, which spares compiling a Python wrapper.
allocating = compiler(no_cpython_wrapper=True)
#: The same, but it makes no arrays and so need not count references to each one in the state.
inner = compiler(no_cpython_wrapper=True, _nrt=False)

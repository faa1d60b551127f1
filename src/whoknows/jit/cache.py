"""Numba's disk cache, keyed on all the source that a kernel can depend on.

Numba itself looks only at a kernel's own file. But a kernel also holds the constants and the
other kernels that its module imports, so a change to those would leave it silently stale.
"""

import hashlib
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.dispatcher import Dispatcher

#: Inside a kernel, Python's and NumPy's integers are one type, which annotations cannot say.
Compiled = Callable[..., Any]

_IMPORT = re.compile(rb"^from ([\w.]+) import (\([^)]*|.*)", re.MULTILINE)


def cached_njit(**options: Any) -> Callable[[Callable[..., Any]], Compiled]:
    """As `numba.njit(cache=True, **options)`, but any change to the source recompiles."""

    def decorate(function: Callable[..., Any]) -> Compiled:
        compiled: Any = njit(**options)(function)
        if isinstance(compiled, Dispatcher):  # it is not, under NUMBA_DISABLE_JIT
            vars(compiled)["_cache"] = _SourceCache(function)
        return compiled

    return decorate


class _SourceCache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = source_digest(function.__module__)
        self._cache_file = IndexDataCacheFile(self._cache_path, self._impl.filename_base, stamp)


@cache
def source_digest(module: str) -> bytes:
    """A digest of a module and of all that it imports from its own package, at any depth."""
    package = module.partition(".")[0]
    digests, waiting = {}, [module]
    while waiting:
        name = waiting.pop()
        if name not in digests and name.partition(".")[0] == package and name in sys.modules:
            digests[name], imported = _read(name)
            waiting += imported
    return hashlib.sha256(b"".join(digests[name] for name in sorted(digests))).digest()


@cache
def _read(module: str) -> tuple[bytes, list[str]]:
    """The digest of a loaded module's file, and each name that it imports, in full."""
    source, imported = Path(sys.modules[module].__file__ or "").read_bytes(), []
    for parent, names in _IMPORT.findall(source):
        words = re.findall(r"\w+", names.decode())
        imported += [parent.decode(), *(f"{parent.decode()}.{word}" for word in words)]
    return hashlib.sha256(source).digest(), imported

"""The id map: opaque strings outside, dense integers inside."""

from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

UNKNOWN = -1
_CHUNK, _MOST_REMEMBERED = 1_000_000, 100_000


class Vocabulary:
    """Names and their codes 0, 1, 2... An unknown name has the code `UNKNOWN`.

    Names are held as one array of bytes with a sort order, not as a dict, so that millions of
    them load from disk at once and cost no Python objects.
    """

    def __init__(self, names: NDArray[np.bytes_], order: NDArray[np.intp] | None = None) -> None:
        self._names = names
        if order is not None:
            self._order = order
        self._added: list[str] = []
        #: The codes of the names added, and of the first ones looked up.
        self._codes: dict[str, int] = {}

    @classmethod
    def of(cls, names: pl.Series) -> Self:
        """Number distinct names in the order given."""
        encoded = names.cast(pl.String).cast(pl.Binary)
        array = np.empty(len(names), f"S{encoded.bin.size().max() or 1!s}")
        for start in range(0, len(names), _CHUNK):
            array[start : start + _CHUNK] = encoded.slice(start, _CHUNK).to_numpy()
        return cls(array)

    @cached_property
    def _order(self) -> NDArray[np.intp]:
        # Ids mostly rise with time, and this sort is quick on what is nearly in order.
        return self._names.argsort(kind="stable")

    def __len__(self) -> int:
        return len(self._names) + len(self._added)

    def code(self, name: str | None) -> int:
        """The code of a name, or `UNKNOWN`."""
        if name is None:
            return UNKNOWN
        if name in self._codes:
            return self._codes[name]
        key = name.encode(errors="replace")
        # NumPy would copy the whole array to widen it for a longer key.
        if len(key) <= self._names.itemsize:
            place = self._names.searchsorted(np.array(key, self._names.dtype), "left", self._order)
            if place < len(self._order) and self._names[code := self._order[place]] == key:
                if len(self._codes) < _MOST_REMEMBERED:
                    self._codes[name] = int(code)
                return int(code)
        return UNKNOWN

    def add(self, name: str) -> int:
        """The code of a name, which gets the next one if it is new."""
        code = self.code(name)
        if code == UNKNOWN:
            code = self._codes[name] = len(self)
            self._added.append(name)
        return code

    def name(self, code: int) -> str:
        """The name behind a code."""
        stored = len(self._names)
        return self._names[code].decode() if code < stored else self._added[code - stored]

    def series(self) -> pl.Series:
        """Every name, in the order of the codes."""
        stored = pl.Series(self._names, dtype=pl.Binary).cast(pl.String)
        return stored.append(pl.Series(self._added, dtype=pl.String))

    def head(self, count: int) -> Self:
        """A vocabulary of the first `count` names."""
        if count == len(self._names) and not self._added:
            return type(self)(self._names, vars(self).get("_order"))
        names = self.arrays()["names"] if self._added else self._names
        return type(self)(names[:count])

    def arrays(self, prefix: str = "") -> dict[str, np.ndarray]:
        """The arrays to save; `from_arrays` reads them back."""
        names, order = self._names, self._order
        if self._added:
            added = self.of(pl.Series(self._added))
            names = np.concatenate([names, added._names])
            places = names[: len(order)].searchsorted(added._names[added._order], sorter=order)
            order = np.insert(order, places, added._order + len(order))
        return {f"{prefix}names": names, f"{prefix}order": order}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray], prefix: str = "") -> Self:
        """The inverse of `arrays`."""
        return cls(arrays[f"{prefix}names"], arrays[f"{prefix}order"])

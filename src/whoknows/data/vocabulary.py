"""The id map: opaque strings outside, dense integers inside."""

from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

UNKNOWN = -1
_CHUNK, _MOST_REMEMBERED = 1_000_000, 100_000
#: What a name costs as Python objects, beside its own bytes.
_OBJECT_BYTES = 200


class Vocabulary:
    """Names and their codes 0, 1, 2... An unknown name has the code `UNKNOWN`.

    Names are held as one array of bytes with a sort order, not as a dict, so that millions of
    them load from disk at once and cost no Python objects. The array's rows have one width, so
    the few names that are `long` are kept aside by code, and their rows are empty.
    """

    def __init__(
        self,
        names: NDArray[np.bytes_],
        order: NDArray[np.intp] | None = None,
        long: dict[int, str] | None = None,
    ) -> None:
        self._names, self._long = names, long or {}
        if order is not None:
            self._order = order
        self._added: list[str] = []
        #: The codes of the names that are long or were added, and of the first ones looked up.
        self._codes = {name: code for code, name in self._long.items()}

    @classmethod
    def of(cls, names: pl.Series) -> Self:
        """Number distinct names in the order given."""
        encoded = names.cast(pl.String).cast(pl.Binary)
        sizes = encoded.bin.size().to_numpy()
        width = _cheapest_width(sizes)
        array = np.empty(len(names), f"S{width}")
        for start in range(0, len(names), _CHUNK):
            array[start : start + _CHUNK] = encoded.slice(start, _CHUNK).to_numpy()
        long = np.flatnonzero(sizes > width)
        array[long] = b""
        aside = zip(long.tolist(), encoded.gather(long).cast(pl.String), strict=True)
        return cls(array, long=dict(aside))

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
        if 0 < len(key) <= self._names.itemsize:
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
        if code >= stored:
            return self._added[code - stored]
        return self._names[code].decode() or self._long.get(code, "")

    def series(self, codes: range | None = None) -> pl.Series:
        """Every name in the order of the codes, or a run of them."""
        codes, stored = range(len(self)) if codes is None else codes, len(self._names)
        names = pl.Series(self._names[codes.start : codes.stop], dtype=pl.Binary).cast(pl.String)
        if long := {code - codes.start: name for code, name in self._long.items() if code in codes}:
            names = names.scatter(list(long), list(long.values()))
        added = self._added[max(codes.start - stored, 0) : max(codes.stop - stored, 0)]
        return names.append(pl.Series(added, dtype=pl.String))

    def head(self, count: int) -> Self:
        """A vocabulary of the first `count` names."""
        if count > len(self._names):
            return self._with_added().head(count)
        order = vars(self).get("_order") if count == len(self._names) else None
        long = {code: name for code, name in self._long.items() if code < count}
        return type(self)(self._names[:count], order, long)

    def _with_added(self) -> Self:
        """The same vocabulary, with the added names in its array."""
        stored, added = len(self._names), pl.Series(self._added, dtype=pl.String)
        sizes = added.str.len_bytes().to_numpy()
        width = _cheapest_width(sizes, least=self._names.itemsize, others=stored)
        new = added.cast(pl.Binary).to_numpy().astype(f"S{width}")
        long = np.flatnonzero(sizes > width)
        new[long] = b""
        names, new_order = np.concatenate([self._names, new]), new.argsort(kind="stable")
        places = names[:stored].searchsorted(new[new_order], sorter=self._order)
        order = np.insert(self._order, places, new_order + stored)
        aside = {stored + row: self._added[row] for row in long.tolist()}
        return type(self)(names, order, self._long | aside)

    def arrays(self, prefix: str = "") -> dict[str, np.ndarray]:
        """The arrays to save; `from_arrays` reads them back."""
        whole = self._with_added() if self._added else self
        arrays: dict[str, np.ndarray] = {"names": whole._names, "order": whole._order}
        if whole._long:
            arrays["long_codes"] = np.array(list(whole._long))
            arrays["long_names"] = np.array([name.encode() for name in whole._long.values()])
        return {prefix + key: array for key, array in arrays.items()}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray], prefix: str = "") -> Self:
        """The inverse of `arrays`."""
        codes, names = (arrays.get(prefix + key, ()) for key in ("long_codes", "long_names"))
        long = {int(code): name.decode() for code, name in zip(codes, names, strict=True)}
        return cls(arrays[f"{prefix}names"], arrays[f"{prefix}order"], long)


def _cheapest_width(sizes: np.ndarray, least: int = 1, others: int = 0) -> int:
    """The width w >= `least` that minimises w * rows + the cost of the names longer than w."""
    counts = np.bincount(sizes, minlength=least + 1)
    widths = np.arange(len(counts))
    each = counts * (widths + _OBJECT_BYTES)
    cost = widths * (len(sizes) + others) + each.sum() - each.cumsum()
    return least + int(cost[least:].argmin())

"""Strings by row number, kept as one block of bytes so that they load from disk at once."""

from typing import Self

import numpy as np
import polars as pl

from whoknows.routers.live.state.tables import grown


class Texts:
    """Titles, addresses or names. Rows before `first`, and rows never set, are empty."""

    def __init__(self, content: np.ndarray, spans: np.ndarray, first: int, used: int) -> None:
        self._content, self._spans, self._first, self._used = content, spans, first, used

    @classmethod
    def of(cls, texts: pl.Series, first: int = 0) -> Self:
        """The texts of the rows from `first` on."""
        filled = texts.cast(pl.String).fill_null("")
        content = np.frombuffer(bytearray(filled.str.join("").cast(pl.Binary).item()), np.uint8)
        sizes = filled.str.len_bytes().to_numpy().astype(np.int64)
        ends = sizes.cumsum()
        return cls(content, np.column_stack([ends - sizes, ends]), first, len(content))

    def __getitem__(self, row: int) -> str:
        if not 0 <= row - self._first < len(self._spans):
            return ""
        start, end = self._spans[row - self._first].tolist()
        return self._content[start:end].tobytes().decode()

    def __setitem__(self, row: int, text: str | None) -> None:
        if row < self._first or self[row] == (text or ""):
            return
        encoded, place = (text or "").encode(errors="replace"), row - self._first
        end = self._used + len(encoded)
        self._spans, self._content = grown(self._spans, place + 1), grown(self._content, end)
        self._content[slice(*self._spans[place])] = 0  # deleted text must not linger on disk
        self._content[self._used : end] = np.frombuffer(encoded, np.uint8)
        self._spans[place], self._used = (self._used, end), end

    def arrays(self, prefix: str) -> dict[str, np.ndarray]:
        """The arrays to save."""
        return {
            f"{prefix}content": self._content[: self._used],
            f"{prefix}spans": self._spans,
            f"{prefix}bounds": np.array([self._first, self._used]),
        }

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray], prefix: str) -> Self:
        """The inverse of `arrays`."""
        bounds = arrays[f"{prefix}bounds"].tolist()
        return cls(arrays[f"{prefix}content"], arrays[f"{prefix}spans"], *bounds)

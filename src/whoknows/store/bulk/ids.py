"""Which ids the bulk tables may hold, so that a new post is known to be new without a scan."""

import threading
from collections.abc import Callable, Sequence

import numpy as np
import polars as pl


class ImportedIds:
    """A 64-bit hash for each id of one table, sorted, and kept only in memory."""

    def __init__(self, rows: Callable[[], pl.LazyFrame]) -> None:
        self._rows, self._asked = rows, False
        self._hashes: np.ndarray | None = None
        self._building = threading.Lock()

    def possible(self, ids: Sequence[str]) -> list[str]:
        """The ids that are worth a scan of the table."""
        # A command that looks only once is better off with its scan.
        if not self._asked:
            self._asked = True
            return list(ids)
        return self.held(ids)

    def held(self, ids: Sequence[str]) -> list[str]:
        """Those of these ids that the table has, as far as 64 bits can tell."""
        with self._building:
            if self._hashes is None:
                hashed = self._rows().select(pl.col("id").hash())
                self._hashes = np.sort(hashed.collect(engine="streaming").to_series().to_numpy())
        if not len(self._hashes):
            return []
        wanted = pl.Series(ids, dtype=pl.String).hash().to_numpy()
        held = self._hashes.searchsorted(wanted, "right") > self._hashes.searchsorted(wanted)
        return [one for one, found in zip(ids, held.tolist(), strict=True) if found]

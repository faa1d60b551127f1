"""Rows that must wait until every table has been read."""

from collections import defaultdict
from pathlib import Path
from uuid import uuid4

import polars as pl

#: Past this much in memory, further rows wait on the disk.
MEMORY_BYTES = 256 << 20


class Shelf:
    """Frames by name. Those of one name may differ in their columns."""

    def __init__(self, scratch: Path) -> None:
        self._scratch, self._bytes = scratch, 0.0
        self._frames: dict[str, list[pl.LazyFrame]] = defaultdict(list)

    def put(self, name: str, rows: pl.DataFrame) -> None:
        """Add rows after the others of that name."""
        if rows.is_empty():
            return
        self._bytes += rows.estimated_size()
        if self._bytes > MEMORY_BYTES:
            path = self._scratch / f"{uuid4().hex}.parquet"
            rows.write_parquet(path, compression="lz4", statistics=False)
            self._frames[name].append(pl.scan_parquet(path, glob=False))
        else:
            self._frames[name].append(rows.lazy())

    def __contains__(self, name: str) -> bool:
        return name in self._frames

    def get(self, name: str, /, **needed: pl.DataType) -> pl.LazyFrame:
        """All the rows of a name, with at least the `needed` columns."""
        frames = [*self._frames.get(name, ()), pl.LazyFrame(schema=needed)]
        return pl.concat(frames, how="diagonal_relaxed")

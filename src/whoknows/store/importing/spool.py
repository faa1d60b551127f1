"""A table too large for memory, kept as a run of parts that each fit."""

import uuid
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from whoknows.data.history import SCHEMAS

PART_BYTES = 32 << 20
#: Most communities fit in these, and are spared the trip to the disk and back.
PARTS_IN_MEMORY = 4
PART_ROWS = 250_000
_NO_ROWS = {table: pl.LazyFrame(schema=schema) for table, schema in SCHEMAS.items()}


class Spool:
    """Rows of one of the history's tables. After the first few, parts go to files in `folder`."""

    def __init__(self, table: str, folder: Path) -> None:
        self.table, self.folder = table, folder
        self._parts: list[tuple[int, pl.LazyFrame]] = []
        self._pending: list[pl.DataFrame] = []
        self._pending_bytes = 0.0

    @classmethod
    def of(cls, table: str, folder: Path, stored: pl.LazyFrame) -> Self:
        """A spool whose parts are slices of a stored table."""
        spool = cls(table, folder)
        rows = stored.select(pl.len()).collect(engine="in-memory").item()
        step = max(PART_ROWS // 4, 1) if "body" in SCHEMAS[table] else PART_ROWS
        for start in range(0, rows, step):
            spool.link(min(step, rows - start), stored.slice(start, step))
        return spool

    def empty(self) -> "Spool":
        """A new spool for the same table."""
        return Spool(self.table, self.folder)

    def new_path(self) -> Path:
        """A name for one more part's file."""
        return self.folder / f"{self.table}-{uuid.uuid4().hex}.parquet"

    def __len__(self) -> int:
        return sum(size for size, _ in self._parts) + sum(map(len, self._pending))

    def append(self, rows: pl.DataFrame) -> None:
        """Add rows. They are put in time order within their part."""
        if len(rows):
            self._pending.append(rows)
            self._pending_bytes += rows.estimated_size() + 16 * rows.width * len(rows)
        if self._pending_bytes >= PART_BYTES:
            self._close_part(to_disk=len(self._parts) >= PARTS_IN_MEMORY)

    def link(self, size: int, rows: pl.LazyFrame) -> None:
        """Add a part that is already on the disk, without reading it."""
        self._close_part(to_disk=True)
        self._parts.append((size, rows))

    def _close_part(self, *, to_disk: bool) -> None:
        if not self._pending:
            return
        rows = pl.concat(self._pending)
        self._pending, self._pending_bytes = [], 0
        if "created_at" in rows.columns and not rows["created_at"].is_sorted():
            rows = rows.sort("created_at", maintain_order=True)
        part = rows.lazy()
        if to_disk:
            path = self.new_path()
            rows.write_parquet(path, compression="uncompressed", statistics=False)
            part = pl.scan_parquet(path, glob=False)
        self._parts.append((len(rows), part))

    def parts(self) -> Iterator[tuple[slice, pl.LazyFrame]]:
        """Each part, with the rows of the table that it holds."""
        self._close_part(to_disk=False)
        start = 0
        for size, part in self._parts:
            yield slice(start, start + size), part
            start += size

    def scan(self) -> pl.LazyFrame:
        """The whole table."""
        return pl.concat([part for _, part in self.parts()] or [_NO_ROWS[self.table]])

    def among(self, ids: Collection[str]) -> pl.LazyFrame:
        """The rows with some ids."""
        wanted = pl.Series(list(ids), dtype=pl.String).implode()
        return self.scan().filter(pl.col("id").is_in(wanted))

    def keys(self, ids: Collection[str] | None = None) -> pl.LazyFrame:
        """The `id` and the `thread` of all rows, or of those with some ids."""
        thread = "question_id" if "question_id" in SCHEMAS[self.table] else "id"
        return (self.scan() if ids is None else self.among(ids)).select("id", thread=thread)

    def changed(self, where: pl.Expr, change: Callable[[pl.LazyFrame], pl.LazyFrame]) -> "Spool":
        """The table with the parts changed that have a row `where`, or itself if none has."""
        result, same = self.empty(), True
        for span, part in self.parts():
            if part.select(where.any()).collect().item():
                result.append(change(part).collect())
                same = False
            else:
                result.link(span.stop - span.start, part)
        return self if same else result

    def take(self, rows: np.ndarray) -> pl.DataFrame:
        """Some rows, in the order given. Only the parts that hold them are read."""
        order = np.argsort(rows)
        ascending, found = rows[order], self.empty().scan().collect()
        for span, part in self.parts():
            first, last = np.searchsorted(ascending, [span.start, span.stop])
            if first < last:
                found.vstack(part.collect()[ascending[first:last] - span.start], in_place=True)
        return found[np.argsort(order)]

    def keep(self, mask: np.ndarray, into: "Spool | None" = None) -> "Spool":
        """The rows where `mask` is true, in a new spool or after those of `into`."""
        kept = self.empty() if into is None else into
        for span, part in self.parts():
            if mask[span].all():
                kept.link(span.stop - span.start, part)
            elif mask[span].any():
                kept.append(part.collect().filter(mask[span]))
        return kept


Tables = dict[str, Spool]

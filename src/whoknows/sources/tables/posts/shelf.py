"""Rows that must wait until every table has been read."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Literal
from uuid import uuid4

import polars as pl

from whoknows.data.history import TIME

#: Past this much in memory, further rows wait on the disk.
MEMORY_BYTES = 256 << 20
ROWS_AT_ONCE = 250_000

TEXT = pl.String()
#: Who wrote a post, and when.
POST = {"id": TEXT, "author": TEXT, "created_at": TIME}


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


def batches(rows: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    """The rows in their order, a few at a time."""
    return iter(rows.collect_batches(chunk_size=ROWS_AT_ONCE))


def filled(
    rows: pl.LazyFrame, other: pl.LazyFrame, on: str = "id", how: Literal["left", "full"] = "left"
) -> pl.LazyFrame:
    """Rows with their blanks, and the columns that they lack, taken from their first match."""
    schema = rows.collect_schema()
    shared = [name for name in other.collect_schema() if name in schema and name != on]
    other = other.unique(on, keep="first", maintain_order=how == "full")
    order: Literal["left", "left_right"] = "left" if how == "left" else "left_right"
    joined = rows.join(other, on=on, how=how, coalesce=True, maintain_order=order)
    for name in shared:
        has = pl.col(name).list.len() > 0 if schema[name] == pl.List else pl.col(name).is_not_null()
        joined = joined.with_columns(pl.when(has).then(name).otherwise(f"{name}_right"))
    return joined.drop(f"{name}_right" for name in shared)

"""The one path from a file or a data frame to rows, whole or a batch at a time."""

import io
import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from whoknows.errors import WhoknowsError
from whoknows.sources.io import documents, streams
from whoknows.sources.io.csv_tables import column_names, csv_batches
from whoknows.sources.io.encodings import as_utf8
from whoknows.sources.io.json_tables import json_batches, series_of
from whoknows.sources.io.sheets import sheet_tables
from whoknows.sources.io.streams import Advance

#: A path, a Polars frame or a pandas frame.
Table = Any
#: Rows, after the name of their sheet or key where a file holds several tables.
Rows = tuple[str, pl.DataFrame]

BATCH_ROWS = 250_000

_SCANNERS: dict[str, Callable[..., pl.LazyFrame]] = {
    **dict.fromkeys((".parquet", ".pq"), pl.scan_parquet),
    **dict.fromkeys((".feather", ".arrow", ".ipc"), pl.scan_ipc),
}
_SHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
#: Files with these suffixes hold tables and nothing else.
PLAIN_SUFFIXES = (".csv", ".tsv", *_SCANNERS, *_SHEETS)
SUFFIXES = (*PLAIN_SUFFIXES, *documents.SUFFIXES)

_UNREADABLE = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


def read_tables(source: Table) -> dict[str, pl.DataFrame]:
    """The tables in a file, or in a Polars or pandas frame, without their empty rows.

    Cells of CSV files and spreadsheets come back as text, so that an id such as `007` is kept.
    """
    batches = defaultdict(list)
    for part, rows in table_batches(source):
        batches[part].append(rows)
    try:
        return {
            part: pl.concat(frames, how="diagonal_relaxed", rechunk=True)
            for part, frames in batches.items()
        }
    except pl.exceptions.PolarsError as error:
        raise streams.unreadable(table_name(source), error) from error


def table_batches(source: Table, advance: Advance | None = None) -> Iterator[Rows]:
    """The rows of `read_tables` in one or more batches, whose column types may differ.

    `advance` is told of progress through a file, in bytes.
    """
    seen: defaultdict[str, dict[str, pl.DataType]] = defaultdict(dict)
    try:
        for part, batch in _batches(source, advance or (lambda _: None)):
            # JSON objects leave out keys that have no value.
            if absent := [name for name in seen[part] if name not in batch.columns]:
                batch = batch.with_columns(pl.lit(None, seen[part][n]).alias(n) for n in absent)
            seen[part] |= batch.schema
            yield part, _without_empty_rows(batch)
    except _UNREADABLE as error:
        raise streams.unreadable(table_name(source), error) from error


def table_name(source: Table) -> str:
    """What to call a table in a message."""
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "The data frame"


def _batches(source: Table, advance: Advance) -> Iterator[Rows]:
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return _slices(source.lazy().collect().lazy())
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        return _slices(_from_pandas(source).lazy())
    if not isinstance(source, str | os.PathLike):
        raise WhoknowsError(f"A table is a path or a data frame, not {type(source).__name__}.")
    path = Path(source).expanduser()
    suffix = streams.plain_name(path).suffix
    if suffix in _SCANNERS and path.is_file() and not streams.is_compressed(path):
        return _bounded(_SCANNERS[suffix](path.absolute(), glob=False), path, advance)
    chunks = streams.read_chunks(path, advance)
    if suffix in _SCANNERS:
        return _bounded(_SCANNERS[suffix](io.BytesIO(b"".join(chunks))), path, lambda _: None)
    if suffix in _SHEETS:
        return sheet_tables(b"".join(chunks), path)
    chunks = as_utf8(chunks, path)
    first = next(chunks, b"")
    chunks = chain([first], chunks)
    if not first.strip():
        raise WhoknowsError(f"{path} is empty.")
    if b"\0" in first[:64].partition(b"\n")[0] or first.startswith(b"PAR1"):
        raise WhoknowsError(f"{path} is not a text table: give it the suffix of its format.")
    if suffix in documents.SUFFIXES or b"".join(first[:64].split()).startswith((b'{"', b"[{")):
        return json_batches(chunks, path)
    return (("", rows) for rows in csv_batches(streams.line_blocks(chunks, path), path))


def _slices(table: pl.LazyFrame) -> Iterator[Rows]:
    for start in range(0, _height(table) or 1, BATCH_ROWS):
        yield "", table.slice(start, BATCH_ROWS).collect()


def _height(table: pl.LazyFrame) -> int:
    return table.select(pl.len()).collect().item() if table.collect_schema() else 0


def _bounded(table: pl.LazyFrame, path: Path, advance: Advance) -> Iterator[Rows]:
    """Slices of a columnar file, which stores a repeated value once and so may hide any size."""
    size, height = path.stat().st_size, _height(table)
    unpacked = height * len(table.collect_schema())
    streams.check_expansion(path, size, unpacked)
    for part, batch in _slices(table):
        unpacked += sum(map(_text_bytes, batch))
        streams.check_expansion(path, size, unpacked)
        advance(size * len(batch) / (height or 1))
        yield part, batch


def _text_bytes(cells: pl.Series) -> int:
    if cells.dtype == pl.Struct:
        return sum(map(_text_bytes, cells.struct.unnest()))
    if cells.dtype in (pl.List, pl.Array):
        return _text_bytes(cells.explode())
    if cells.dtype in (pl.Categorical, pl.Enum):
        distinct, counts = cells.value_counts(name=f"{cells.name} count").get_columns()
        return int((distinct.cast(pl.String).str.len_bytes().cast(pl.Int64) * counts).sum())
    if cells.dtype in (pl.String, pl.Binary):
        return int(cells.cast(pl.Binary).bin.size().cast(pl.Int64).sum())
    return 0


def _from_pandas(frame: Any) -> pl.DataFrame:
    """Convert column by column, since Polars' own conversion needs PyArrow and unmixed types."""
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    columns = []
    for name, (_, column) in zip(column_names(map(str, frame.columns)), frame.items(), strict=True):
        if getattr(column.dtype, "char", "O") in "?bhilqBHILQfd":
            columns.append(pl.Series(name, column.to_numpy(), nan_to_null=True))
        else:
            values = column.astype(object).where(column.notna(), None).tolist()
            listed = [v.tolist() if hasattr(v, "tolist") else v for v in values]
            columns.append(series_of(name, listed))
    return pl.DataFrame(columns)


def _without_empty_rows(table: pl.DataFrame) -> pl.DataFrame:
    filled = pl.repeat(False, len(table), eager=True)
    for column in table:
        if filled.all():
            return table
        present = column.str.contains(r"\S") if column.dtype == pl.String else column.is_not_null()
        filled |= present.fill_null(False)
    return table.filter(filled) if table.width else table


def read_lines(path: Path) -> pl.Series:
    """A text file's lines, for the formats that are no tables."""
    text = b"".join(as_utf8(streams.read_chunks(path), path)).decode()
    return pl.Series("line", io.StringIO(text, newline=None).read().split("\n"), pl.String)

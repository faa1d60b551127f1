"""Tables in any of the usual formats, whole or a batch at a time."""

import io
import os
import zipfile
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from whoknows.errors import WhoknowsError
from whoknows.sources.io import streams, text_tables
from whoknows.sources.io.streams import Advance

#: A path, a Polars frame or a pandas frame.
Table = Any

BATCH_ROWS = 250_000

_SCANNERS: dict[str, Callable[..., pl.LazyFrame]] = {
    ".parquet": pl.scan_parquet,
    ".pq": pl.scan_parquet,
    ".feather": pl.scan_ipc,
    ".arrow": pl.scan_ipc,
    ".ipc": pl.scan_ipc,
}
_SHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", *_SCANNERS, *_SHEETS)

_UNREADABLE = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


def read_table(source: Table) -> pl.DataFrame:
    """A whole table from a file, or from a Polars or pandas frame, without its empty rows.

    Cells of CSV files and spreadsheets come back as text, so that an id such as `007` is kept.
    The functions in `columns` turn them into ids, numbers, times and tags.
    """
    try:
        return pl.concat(table_batches(source), how="diagonal_relaxed", rechunk=True)
    except pl.exceptions.PolarsError as error:
        raise _unreadable(source, error) from error


def table_batches(source: Table, advance: Advance | None = None) -> Iterator[pl.DataFrame]:
    """The rows of `read_table` in one or more batches, whose column types may differ.

    `advance` is told of progress through a file, in bytes.
    """
    try:
        seen: dict[str, pl.DataType] = {}
        for batch in _batches(source, advance or (lambda _: None)):
            # JSON objects leave out keys that have no value.
            if absent := [name for name in seen if name not in batch.columns]:
                batch = batch.with_columns(pl.lit(None, seen[n]).alias(n) for n in absent)
            seen |= batch.schema
            yield _without_empty_rows(batch)
    except _UNREADABLE as error:
        raise _unreadable(source, error) from error


def table_name(source: Table) -> str:
    """What to call a table in a message."""
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "The data frame"


def _unreadable(source: Table, error: BaseException) -> WhoknowsError:
    reason = str(error).partition("\n")[0].rstrip(".")
    return WhoknowsError(f"{table_name(source)} is cut short, corrupt or unreadable: {reason}.")


def _batches(source: Table, advance: Advance) -> Iterator[pl.DataFrame]:
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return _slices(source.lazy().collect().lazy(), 0, advance)
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        return _slices(_from_pandas(source).lazy(), 0, advance)
    if not isinstance(source, str | os.PathLike):
        raise WhoknowsError(f"A table is a path or a data frame, not {type(source).__name__}.")
    path = Path(source).expanduser()
    suffix = streams.plain_name(path).suffix
    if suffix in _SCANNERS and path.is_file() and not streams.is_compressed(path):
        return _slices(_SCANNERS[suffix](path.absolute(), glob=False), path.stat().st_size, advance)
    chunks = streams.read_chunks(path, advance)
    if suffix in _SCANNERS:
        return _slices(_SCANNERS[suffix](io.BytesIO(b"".join(chunks))), 0, advance)
    if suffix in _SHEETS:
        return iter([_read_sheet(b"".join(chunks), path)])
    chunks = streams.as_utf8(chunks, path)
    first = next(chunks, b"")
    chunks = chain([first], chunks)
    if suffix in (".json", ".jsonl", ".ndjson") or first.startswith((b'{"', b"[{")):
        return text_tables.json_batches(chunks, path)
    return text_tables.csv_batches(text_tables.line_blocks(chunks, path), path)


def _slices(table: pl.LazyFrame, size: int, advance: Advance) -> Iterator[pl.DataFrame]:
    rows = table.select(pl.len()).collect().item() if table.collect_schema() else 0
    for start in range(0, rows or 1, BATCH_ROWS):
        batch = table.slice(start, BATCH_ROWS).collect()
        advance(size * len(batch) / (rows or 1))
        yield batch


def _from_pandas(frame: Any) -> pl.DataFrame:
    """Convert column by column, since Polars' own conversion needs PyArrow and unmixed types."""
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    columns = []
    for name, (_, column) in zip(
        text_tables.column_names(map(str, frame.columns)), frame.items(), strict=True
    ):
        if getattr(column.dtype, "char", "O") in "?bhilqBHILQfd":
            columns.append(pl.Series(name, column.to_numpy(), nan_to_null=True))
        else:
            values = column.astype(object).where(column.notna(), None).tolist()
            listed = [v.tolist() if hasattr(v, "tolist") else v for v in values]
            columns.append(text_tables.series_of(name, listed))
    return pl.DataFrame(columns)


def _read_sheet(content: bytes, path: Path) -> pl.DataFrame:
    """The first sheet that holds a table, which a sheet of notes does not."""
    import fastexcel

    try:
        if zipfile.is_zipfile(io.BytesIO(content)):
            members = zipfile.ZipFile(io.BytesIO(content)).infolist()
            streams.check_expansion(path, len(content), sum(m.file_size for m in members))
        book = fastexcel.read_excel(content)
        sheets = []
        for name in book.sheet_names:
            sheets.append(book.load_sheet(name, header_row=None, dtypes="string").to_polars())
            if sheets[-1].width > 1:
                break
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        raise _unreadable(path, error) from error
    cells = max(sheets, key=lambda sheet: sheet.width, default=pl.DataFrame())
    if cells.is_empty():
        raise WhoknowsError(f"{path} is empty.")
    header = text_tables.find_header(cells.head(text_tables.HEADER_ROWS).rows())
    cells.columns = text_tables.column_names(cells.row(header))
    return cells.slice(header + 1)


def _without_empty_rows(table: pl.DataFrame) -> pl.DataFrame:
    filled = pl.repeat(False, len(table), eager=True)
    for column in table:
        if filled.all():
            return table
        present = column.str.contains(r"\S") if column.dtype == pl.String else column.is_not_null()
        filled |= present.fill_null(False)
    return table.filter(filled) if table.width else table

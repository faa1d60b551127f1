"""Delimited text as a table, a block of lines at a time.

Polars reads regular blocks. What it refuses goes to the standard library, which either reads
the irregular spelling or names the faulty line. Neither finds a header below a title, nor a
separator once there is one, so that much is done here.
"""

import csv
import io
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from statistics import multimode

import polars as pl

from whoknows.errors import WhoknowsError
from whoknows.sources.io.streams import MAX_LINE_BYTES, Block

#: The header is looked for in this many rows.
HEADER_ROWS = 40

_SEPARATORS = ",\t;|"
_SAMPLE_BYTES = 1 << 18
_SLOW_ROWS = 20_000
_NAME = re.compile(r"[^\w]*[^\W\d].{0,80}")


def find_header(rows: Sequence[Sequence[str | None]]) -> int:
    """Which row names the columns: the first with the most cells that could be names."""
    names = [len({c for c in row if c and _NAME.fullmatch(c.strip())}) for row in rows]
    return names.index(max(names))


def column_names(header: Iterable[str | None]) -> list[str]:
    """The header's cells, trimmed. An empty or repeated one gets its position as a suffix."""
    names: dict[str, None] = {}
    for place, cell in enumerate(header, 1):
        name = (cell or "").strip()
        names[f"{name or 'column'}_{place}" if not name or name in names else name] = None
    return list(names)


def csv_batches(blocks: Iterator[Block], name: object) -> Iterator[pl.DataFrame]:
    """The rows below the header, as text."""
    _, first = next(blocks)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    sample = list(io.StringIO(first[:_SAMPLE_BYTES].decode(errors="ignore"), newline=""))
    readings = {separator: _sample_rows(sample, separator) for separator in _SEPARATORS}
    separator = max(readings, key=lambda candidate: _regularity(readings[candidate].values()))
    rows = readings[separator]
    header_end = list(rows)[find_header(list(rows.values()))]
    names = column_names(rows[header_end])

    yield pl.DataFrame(schema=dict.fromkeys(names, pl.String))
    rest, line = b"", header_end + 1
    blocks = chain([(line, first[len("".join(sample[:header_end]).encode()) :])], blocks)
    # Polars would keep the quotes of a cell that follows a space.
    for _, block in () if f"{separator} " in sample[header_end - 1] else blocks:
        rest += block
        end = _end_of_records(rest)
        if not end or (frame := _regular(rest[:end], separator, names)) is None:
            break
        yield frame
        line, rest = line + rest.count(b"\n", 0, end), rest[end:]
    records = _irregular(chain([rest], (text for _, text in blocks)), line, separator, names, name)
    while batch := list(islice(records, _SLOW_ROWS)):
        yield pl.DataFrame(batch, schema=dict.fromkeys(names, pl.String), orient="row")


def _sample_rows(lines: list[str], separator: str) -> dict[int, list[str]]:
    """The first rows, by the line on which each ends."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return dict(islice(((reader.line_num, row) for row in reader), HEADER_ROWS))


def _regularity(rows: Iterable[list[str]]) -> tuple[float, int]:
    """The share of rows that have the usual number of cells, and that number."""
    widths = [len(row) for row in rows if "".join(row).strip()]
    usual = max(multimode(width for width in widths if width > 1), default=0)
    share = widths.count(usual) / (len(widths) or 1)
    # A table of one column has commas in some of its cells, but none in its header.
    return (share, usual) if usual and (widths[0] > 1 or share > 0.5) else (0, 0)


def _end_of_records(data: bytes) -> int:
    """Just past the last line end that is outside quotes, or 0."""
    end = data.rfind(b"\n") + 1
    quotes = data.count(b'"', 0, end)
    while end and quotes % 2:
        start = data.rfind(b"\n", 0, end - 1) + 1
        quotes, end = quotes - data.count(b'"', start, end), start
    return end


def _regular(data: bytes, separator: str, names: list[str]) -> pl.DataFrame | None:
    schema = dict.fromkeys(names, pl.String)
    try:
        with warnings.catch_warnings(action="error"):
            return pl.read_csv(data, has_header=False, separator=separator, schema=schema)
    except (pl.exceptions.PolarsError, Warning):
        return None


def _irregular(
    blocks: Iterable[bytes], first_line: int, separator: str, names: list[str], name: object
) -> Iterator[list[str | None]]:
    last_line, line, width = "", first_line, len(names)

    def lines() -> Iterator[str]:
        nonlocal last_line
        for block in blocks:
            for text in io.StringIO(block.decode(), newline=""):
                yield (last_line := text)

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            cut = len(row) < width and not last_line.endswith(("\n", "\r"))
            if "".join(row[0 if cut else width :]).strip():
                raise csv.Error(f"{len(row)} cells, where the header has {width}")
            yield [cell or None for cell in (row + [""] * width)[:width]]
            line = first_line + reader.line_num
    except csv.Error as error:
        raise WhoknowsError(
            f"{name}, line {line:,}: the row is cut short or corrupt ({error})."
        ) from None

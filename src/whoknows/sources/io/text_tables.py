"""CSV and JSON Lines, a block of lines at a time.

Polars reads regular blocks. What it refuses goes to the standard library, which either reads
the irregular spelling or names the faulty line.
"""

import csv
import io
import json
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import polars as pl

from whoknows.errors import WhoknowsError
from whoknows.sources.io.streams import decode

MAX_LINE_BYTES = 32 << 20
HEADER_ROWS = 40

_SEPARATORS = ",\t;|"
_SAMPLE_BYTES = 1 << 18
_SLOW_ROWS = 20_000
_NAME = re.compile(r"[^\w]*[^\W\d].{0,80}")

#: Whole lines, with the number of the first.
Block = tuple[int, bytes]


def line_blocks(chunks: Iterable[bytes], name: object) -> Iterator[Block]:
    """Regroup bytes into whole lines. A last line that has no line end is a block of its own."""
    line, rest = 1, b""
    for chunk in chunks:
        # Files from old Macs end their lines with a bare carriage return.
        if b"\n" not in chunk:
            chunk = chunk.replace(b"\r", b"\n")
        lines, end, tail = chunk.rpartition(b"\n")
        if end:
            block, rest = rest + lines + end, b""
            yield line, block
            line += block.count(b"\n")
        rest += tail
        if len(rest) > MAX_LINE_BYTES:
            raise WhoknowsError(f"{name}, line {line:,}: longer than {MAX_LINE_BYTES >> 20} MB.")
    if rest:
        yield line, rest


def find_header(rows: Sequence[Sequence[str | None]]) -> int:
    """Which row names the columns: the first with the most cells that could be names."""
    names = [len({c for c in row if c and _NAME.fullmatch(c.strip())}) for row in rows]
    return names.index(max(names))


def column_names(header: Iterable[str | None]) -> list[str]:
    """The header's cells, trimmed. An empty or repeated one gets its position as a suffix."""
    names: list[str] = []
    for place, cell in enumerate(header, 1):
        name = (cell or "").strip()
        names.append(f"{name or 'column'}_{place}" if not name or name in names else name)
    return names


def series_of(name: str, values: list[object]) -> pl.Series:
    """A column from Python values of any mix of types."""
    values = [None if isinstance(v, float) and v != v else v for v in values]
    kinds = {type(value) for value in values if value is not None}
    try:
        if len(kinds) > 1 and any(hasattr(kind, "__getitem__") for kind in kinds):
            raise TypeError
        return pl.Series(name, values, strict=len(kinds) == 1)
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
        texts = [v if v is None or isinstance(v, str) else _json_text(v) for v in values]
        return pl.Series(
            name, [t and t.encode(errors="replace").decode() for t in texts], pl.String
        )


def _json_text(value: object) -> str:
    return json.dumps(value, default=str, ensure_ascii=False).strip('"')


def csv_batches(blocks: Iterable[Block], name: object) -> Iterator[pl.DataFrame]:
    """The rows below the header, as text."""
    blocks = iter(blocks)
    _, first = next(blocks, (1, b""))
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    if not first.strip():
        raise WhoknowsError(f"{name} is empty.")
    if b"\0" in first[:64]:
        raise WhoknowsError(f"{name} is not a text table: give it the suffix of its format.")
    # Byte offsets must survive, and bad bytes are reported later, with their line.
    sample = list(io.StringIO(first[:_SAMPLE_BYTES].decode(errors="surrogateescape"), newline=""))
    separator = max(_SEPARATORS, key=lambda candidate: _regularity(sample, candidate))
    rows = _sample_rows(sample, separator)
    header_end, header = rows[find_header([row for _, row in rows])]
    head = "".join(sample[:header_end]).encode(errors="surrogateescape")
    decode(head, name)
    schema = dict.fromkeys(column_names(header), pl.String)

    yield pl.DataFrame(schema=schema)
    blocks = chain([(header_end + 1, first[len(head) :])], blocks)
    spaced = f"{separator} " in sample[header_end - 1]
    rest, line = b"", header_end + 1
    for _, block in () if spaced else blocks:
        rest += block
        end = _end_of_records(rest)
        frame = _regular_csv(rest[:end], separator, schema) if end else None
        if frame is None:
            break
        yield frame
        line, rest = line + rest.count(b"\n", 0, end), rest[end:]
    yield from _irregular_csv(chain([(line, rest)], blocks), separator, list(schema), name)


def _sample_rows(lines: list[str], separator: str) -> list[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [(reader.line_num, row) for row in islice(reader, HEADER_ROWS)]


def _regularity(lines: list[str], separator: str) -> tuple[float, int]:
    """The share of rows that a separator cuts into the usual number of cells, and that number."""
    widths = [len(row) for _, row in _sample_rows(lines, separator) if "".join(row).strip()]
    usual = Counter(width for width in widths if width > 1).most_common(1)
    if not usual or (widths[0] == 1 and 2 * usual[0][1] <= len(widths)):
        return 0.0, 0
    return usual[0][1] / len(widths), usual[0][0]


def _end_of_records(data: bytes) -> int:
    """Just past the last line end that is outside quotes, or 0."""
    end = data.rfind(b"\n") + 1
    quotes = data.count(b'"', 0, end)
    while end and quotes % 2:
        start = data.rfind(b"\n", 0, end - 1) + 1
        quotes, end = quotes - data.count(b'"', start, end), start
    return end


def _regular_csv(
    data: bytes, separator: str, schema: dict[str, type[pl.String]]
) -> pl.DataFrame | None:
    try:
        with warnings.catch_warnings(action="error"):
            return pl.read_csv(data, has_header=False, separator=separator, schema=schema)
    except (pl.exceptions.PolarsError, Warning):
        return None


def _irregular_csv(
    blocks: Iterator[Block], separator: str, names: list[str], name: object
) -> Iterator[pl.DataFrame]:
    first = next(blocks)
    last_line = ""

    def lines() -> Iterator[str]:
        nonlocal last_line
        for start, block in chain([first], blocks):
            for text in io.StringIO(decode(block, name, start), newline=""):
                last_line = text
                yield text

    def records() -> Iterator[list[str | None]]:
        reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=True)
        line = first[0]
        try:
            for row in reader:
                cut = len(row) < len(names) and not last_line.endswith(("\n", "\r"))
                if "".join(row[0 if cut else len(names) :]).strip():
                    raise csv.Error(f"{len(row)} cells, where the header has {len(names)}")
                yield [cell or None for cell in (row + [""] * len(names))[: len(names)]]
                line = first[0] + reader.line_num
        except csv.Error as error:
            raise WhoknowsError(
                f"{name}, line {line:,}: the row is cut short or corrupt ({error})."
            ) from None

    rows = records()
    while batch := list(islice(rows, _SLOW_ROWS)):
        yield pl.DataFrame(batch, schema=dict.fromkeys(names, pl.String), orient="row")


def json_batches(chunks: Iterable[bytes], name: object) -> Iterator[pl.DataFrame]:
    """The objects of a JSON Lines file, or of a file that is one JSON array."""
    chunks = iter(chunks)
    first = next(chunks, b"")
    if not first.strip():
        raise WhoknowsError(f"{name} is empty.")
    if first.lstrip().startswith(b"["):
        yield _frame_of(_parse_json(decode(b"".join([first, *chunks]), name), name, 1), name)
        return
    for start, block in line_blocks(chain([first], chunks), name):
        try:
            yield pl.read_ndjson(block, infer_schema_length=None)
        except pl.exceptions.PolarsError:
            lines = enumerate(decode(block, name, start).split("\n"), start)
            yield _frame_of([_parse_json(text, name, n) for n, text in lines if text.strip()], name)


def _parse_json(text: str, name: object, line: int) -> list[object]:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        line += getattr(error, "lineno", 1) - 1
        reason = getattr(error, "msg", "too deep or too long a value")
        raise WhoknowsError(f"{name}, line {line:,}: this is not valid JSON ({reason}).") from None


def _frame_of(values: Sequence[object], name: object) -> pl.DataFrame:
    objects = [value for value in values if isinstance(value, dict)]
    if len(objects) < len(values):
        raise WhoknowsError(f"{name} must hold one JSON object for each row.")
    keys = dict.fromkeys(key for row in objects for key in row)
    return pl.DataFrame([series_of(key, [row.get(key) for row in objects]) for key in keys])

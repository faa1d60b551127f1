"""Finding a table's columns by name, and reading their cells as ids, numbers, times and tags.

Each function takes a column of any type. A blank cell becomes null, and a cell that cannot be
read raises `CellError`.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache

import polars as pl

from whoknows.data.history import TIME
from whoknows.data.times import micros
from whoknows.errors import WhoknowsError

# How databases, R, pandas and spreadsheets write a missing value.
_BLANKS = [
    "",
    "NULL",
    "null",
    "NaN",
    "nan",
    "NaT",
    "NA",
    "N/A",
    "n/a",
    "#N/A",
    "<NA>",
    "None",
    r"\N",
]
_FLAGS = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0", "0.0"], False),
}

_GROUPED = "could hold a decimal point or a thousands separator: write plain digits"

_DAYS = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d %B %Y", "%d-%B-%Y", "%B %d %Y"]
_CLOCKS = [
    " %H:%M:%S%.f",
    " %H:%M:%S%.f%#z",
    " %H:%M",
    " %H:%M%#z",
    "",
    " %I:%M:%S%.f %p",
    " %I:%M %p",
]
# Numbers above each bound count that many units a second; below the last they are not times.
_EPOCH_UNITS = [(1e17, 1e-3), (1e14, 1), (1e11, 1e3), (1e8, 1e6)]
_YEARS = (micros("1900-01-01"), micros("2200-01-01"))


class CellError(WhoknowsError):
    """A cell that cannot be read. `row` counts from 0 in the column that was passed."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(f"Row {row + 1:,}: {problem}")
        self.row, self.problem = row, problem


@contextmanager
def located(name: object, rows_before: int = 0) -> Iterator[None]:
    """Put the table's name, and the row below its header, in any `CellError` of the block."""
    try:
        yield
    except CellError as error:
        row = rows_before + error.row + 1
        raise WhoknowsError(f"{name}, row {row:,}: {error.problem}") from None


@lru_cache(maxsize=1024)
def name_key(name: str) -> str:
    """One spelling for `OwnerUserId`, `owner_user_id` and `Owner User ID`."""
    return re.sub(r"[\W_]", "", name).casefold()


def find_columns(columns: Iterable[str], wanted: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """For each wanted field, the column that has the earliest of its names, if any has."""
    by_key = {name_key(column): column for column in reversed(list(columns))}
    return {
        field: matches[0]
        for field, names in wanted.items()
        if (matches := [by_key[key] for key in map(name_key, names) if key in by_key])
    }


def refuse(cells: pl.Series, bad: pl.Series, problem: str) -> None:
    """Raise `CellError` for the first cell where `bad` is true."""
    if bad.any():
        row = bad.arg_true()[0]
        value = cells.slice(row, 1)
        shown = value[0] if cells.dtype.is_nested() else value.cast(pl.String)[0]
        raise CellError(row, f"{str(shown)[:60]!r} in the column {cells.name} {problem}.")


def clean_text(cells: pl.Series) -> pl.Series:
    """Trimmed text."""
    if cells.dtype.is_nested():
        refuse(cells, cells.is_not_null(), "is not a single value")
        return pl.Series(cells.name, dtype=pl.String).extend_constant(None, len(cells))
    return _trimmed(cells, [""])


def _trimmed(cells: pl.Series, blanks: list[str]) -> pl.Series:
    text = cells.cast(pl.String).str.strip_chars()
    blank = text.is_in(blanks) if len(blanks) > 1 else text == blanks[0]
    return text.set(blank.fill_null(False), None) if blank.any() else text


def clean_words(cells: pl.Series) -> pl.Series:
    """Trimmed text, with accents composed and no-break spaces made ordinary."""
    text = clean_text(cells)
    # Normalising is slow, and few cells hold more than ASCII.
    wide = (text.str.len_bytes() > text.str.len_chars()).arg_true()
    if wide.is_empty():
        return text
    composed = text.gather(wide).str.normalize("NFC").str.replace_all("\N{NO-BREAK SPACE}", " ")
    return text.scatter(wide, composed)


def _codes(cells: pl.Series) -> pl.Series:
    return clean_text(cells) if cells.dtype.is_nested() else _trimmed(cells, _BLANKS)


def clean_ids(cells: pl.Series) -> pl.Series:
    """Ids as text. `12`, `12.0` and `"12"` are one id; any other text is kept as it is."""
    if cells.dtype.is_integer():
        return cells.cast(pl.String)
    # Only a bare whole number survives this cast, which is far quicker than any pattern.
    if cells.dtype == pl.String and cells.cast(pl.Int64, strict=False).count() == cells.count():
        return cells
    if cells.dtype.is_float():
        exact = 2 ** (24 if cells.dtype == pl.Float32 else 53)
        refuse(cells, cells.fill_nan(None).abs() > exact, "has lost digits: save ids as text")
    text = _codes(cells)
    if (wide := text.str.contains(r"^[\uff10-\uff19]+$")).any():
        text = text.str.normalize("NFKC").zip_with(wide.fill_null(False), text)
    if not text.str.contains(".", literal=True).any():
        return text
    rounded = text.str.contains(r"^\d\.\d+[eE]\+\d+$")
    refuse(text, rounded, "may have lost digits: save ids as text")
    refuse(text, text.str.contains(r"^[1-9]\d?\d?\.000$"), _GROUPED)
    return text.str.replace(r"^(-?\d+)\.0+$", "$1")


def clean_numbers(cells: pl.Series) -> pl.Series:
    """Finite floats."""
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        numbers = cells.cast(pl.Float64).fill_nan(None)
    else:
        text = _codes(cells)
        numbers = text.cast(pl.Float64, strict=False)
        if numbers.null_count() > text.null_count():
            typed = text.str.normalize("NFKC").str.replace("\N{MINUS SIGN}", "-")
            numbers = typed.cast(pl.Float64, strict=False)
        refuse(text, numbers.is_null() & text.is_not_null(), "is not a number")
    refuse(cells, ~numbers.is_finite(), "is not a finite number")
    return numbers


def clean_counts(cells: pl.Series) -> pl.Series:
    """Whole numbers, which may be written `1,250` or `1 250`. Fractions are rounded."""
    if cells.dtype == pl.String:
        if (plain := cells.cast(pl.Int32, strict=False)).count() == cells.count():
            return plain
        cells = _codes(cells)
        refuse(cells, cells.str.contains(r"^\W?[1-9]\d?\d?(\.\d{3})+$"), _GROUPED)
        grouped = cells.str.contains(r"^[-+\u2212]?[1-9]\d?\d?([,'\u2019\s]\d{3})+$")
        bare = cells.str.replace_all(r"[,'\u2019\s]", "")
        cells = bare.zip_with(grouped.fill_null(False), cells)
    numbers = clean_numbers(cells).round()
    refuse(cells, numbers.abs() >= 2**31, "is too large")
    return numbers.cast(pl.Int32)


def clean_flags(cells: pl.Series) -> pl.Series:
    """Booleans, from true or false, yes or no, 1 or 0."""
    text = _codes(cells)
    flags = text.str.to_lowercase().replace_strict(_FLAGS, default=None, return_dtype=pl.Boolean)
    refuse(text, flags.is_null() & text.is_not_null(), "is neither true nor false")
    return flags


def clean_tag_lists(cells: pl.Series) -> pl.Series:
    """Lists of lower-case tags, from lists or from `<a><b>`, `|a|b|`, `a,b`, `a;b` or `["a"]`."""
    if isinstance(cells.dtype, pl.List | pl.Array) and not cells.dtype.inner.is_nested():
        tags = cells.cast(pl.List(pl.String)).list.eval(
            pl.element()
            .str.strip_chars()
            .str.to_lowercase()
            .filter(pl.element().str.contains(r"\S"))
        )
    else:
        text = clean_words(_codes(cells)).str.to_lowercase()
        if text.str.contains(r"^[\[{]|&lt;").any():
            text = text.str.replace_many(["&lt;", "&gt;"], ["<", ">"])
            listed = text.str.replace_all(r"""^[\[{]|[\]}]$|["']""", ",")
            text = listed.zip_with(text.str.contains(r"^[\[{]").fill_null(False), text)
        tags = text.str.extract_all(r"[^<>|,;\s](?:[^<>|,;]*[^<>|,;\s])?")
    return tags.list.unique(maintain_order=True).fill_null([])


def clean_times(cells: pl.Series) -> pl.Series:
    """UTC times, from dates, Unix times, or text in any usual spelling.

    A time with no zone is in UTC. `01/02/2024` is refused unless another cell shows which of
    day and month comes first.
    """
    if cells.dtype in (pl.Datetime, pl.Date):
        return cells.cast(TIME)
    if cells.null_count() == len(cells):
        return pl.Series(cells.name, dtype=TIME).clear(len(cells))
    text = cells if cells.dtype == pl.String else _codes(cells)
    times = _parse(text, _iso_format(text.drop_nulls().first()))
    if times.null_count() > text.null_count():
        text = _codes(text)
        times = times.fill_null(_other_times(text.set(times.is_not_null(), None)))
        refuse(text, times.is_null() & text.is_not_null(), "is not a time like 2024-03-01T14:30")
    return times


def _iso_format(example: object) -> str:
    """The ISO 8601 format that a cell suggests. One of fixed width is read four times as fast."""
    cell = str(example)
    fraction = {19: "", 23: ".%3f", 26: ".%6f"}.get(len(cell), "%.f")
    return f"%Y-%m-%d{' ' if cell[10:11] == ' ' else 'T'}%H:%M:%S{fraction}"


def _parse(text: pl.Series, time_format: str) -> pl.Series:
    times = text.str.to_datetime(time_format, time_unit="us", strict=False, cache=False).cast(TIME)
    if times.null_count() == len(times):
        return times
    # `%Y` would read the year of 1/2/24 as 24.
    plausible = pl.first().to_physical().is_between(*_YEARS)
    return times.to_frame().select_seq(pl.when(plausible).then(pl.first())).to_series()


def _other_times(text: pl.Series) -> pl.Series:
    number = pl.lit(text.cast(pl.Float64, strict=False))
    units = [pl.when(number >= bound).then(number * scale) for bound, scale in _EPOCH_UNITS]
    epoch = pl.select(pl.coalesce(units).round().cast(pl.Int64, strict=False)).to_series()
    times = epoch.cast(TIME)
    text = (
        text.str.replace(r"(\d)T(\d)", "$1 $2")
        .str.replace(r"\s*(Z|UTC|GMT)$", "")
        .str.replace_all(",", "", literal=True)
    )
    for day in _day_formats(text):
        for clock in _CLOCKS:
            if times.null_count() == text.null_count():
                return times
            times = times.fill_null(_parse(text.set(times.is_not_null(), None), day + clock))
    return times


def _day_formats(text: pl.Series) -> list[str]:
    """The spellings of a date to try on a column."""
    parts = text.str.extract_groups(r"^(\d\d?)[/-](\d\d?)[/-]\d\d").struct.unnest().cast(pl.Int8)
    first, second = parts.get_columns()
    if first.is_null().all():
        return _DAYS
    day_first, month_first = (first > 12).any(), (second > 12).any()
    if day_first == month_first:
        problem = "could have the day or the month first: write dates as 2024-03-01"
        refuse(text, first != second, problem)
    order = "%d/%m/" if day_first else "%m/%d/"
    return [order + "%Y", order + "%y", order.replace("/", "-") + "%Y", *_DAYS]

"""Reading a column's cells as times."""

from datetime import datetime

import polars as pl

from whoknows.data.history import TIME
from whoknows.data.times import DAY, SECOND, micros
from whoknows.sources.tables.columns import clean_codes, refuse

_DAYS = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d %B %Y", "%d-%B-%Y", "%B %d %Y"]
_SHORT_YEARS = ["%d.%m.%y", "%d-%B-%y", "%d %B %y"]
_CLOCKS = [
    *(" %H:%M:%S%.f", " %H:%M:%S%.f%#z", " %H:%M", " %H:%M%#z", ""),
    *(" %I:%M:%S%.f %p", " %I:%M %p"),
]
_DIGITS_ONLY = r"^((?:19|20)\d\d)(\d\d)(\d\d)(?:[T _]?(\d\d)(\d\d)(\d\d)?Z?)?(?:\.0+)?$"
#: A Unix time of at least each size counts units of that many microseconds.
_UNIX_UNITS = [(1e17, 1e-3), (1e14, 1), (1e11, 1e3), (1e8, 1e6)]
#: A spreadsheet's serial date counts days from this one. The range is 1971 to 2118.
_SERIAL_ORIGIN, _SERIAL_DAYS = micros("1899-12-30"), (26_000, 80_000)
#: Outside these, a time stands for "none": the start of 1970 in any zone, year 1, year 9999.
_REAL = (2 * DAY, micros("9000-01-01"))
_NO_TIME = (
    r"(?i)^(?:0(?:\.0+)?|-\d*|25569(?:\.0+)?|-?infinity|never|0000-00-00.*|00:00:00"
    r"|0001-01-01.*|0?1[./]0?[01][./](?:0001|1900|1970|70)\b.*)$"
)


def clean_times(cells: pl.Series, others: pl.Series | None = None) -> pl.Series:
    """UTC times, from dates, Unix times, serial dates, or text in any usual spelling.

    A time with no zone is in UTC. `01/02/2024` is refused unless another cell, of these or of
    `others`, shows which of day and month comes first.
    """
    if cells.dtype in (pl.Datetime, pl.Date):
        return _real(cells.cast(TIME))
    if cells.null_count() == len(cells):
        return pl.Series(cells.name, dtype=TIME).clear(len(cells))
    text = cells if cells.dtype == pl.String else clean_codes(cells)
    times = _parse(text, _iso_format(text.drop_nulls().first()))
    if times.null_count() > text.null_count():
        text = _without_stand_ins(text)
        times = times.fill_null(_other_times(text.set(times.is_not_null(), None), others))
        refuse(text, times.is_null() & text.is_not_null(), "is not a time like 2024-03-01T14:30")
    return _real(times)


def has_time(cells: pl.Series) -> pl.Series:
    """Whether each cell holds a time, where it does not matter which."""
    if cells.dtype in (pl.Datetime, pl.Date):
        return clean_times(cells).is_not_null()
    text = _without_stand_ins(cells)
    unreal = text.str.contains(
        r"\b(?:1753|1899|1900|1969|1970|9999)[-/. ]|[-/. ](?:1899|1969|9999)"
    )
    return (text.str.contains(r"\d") & ~unreal).fill_null(False)


def _without_stand_ins(cells: pl.Series) -> pl.Series:
    text = clean_codes(cells)
    return text.set(text.str.contains(_NO_TIME).fill_null(False), None)


def _real(times: pl.Series) -> pl.Series:
    real = pl.first().to_physical().is_between(*_REAL)
    return times.to_frame().select_seq(pl.when(real).then(pl.first())).to_series()


def _iso_format(example: object) -> str:
    """The ISO 8601 format that a cell suggests. One of fixed width is read four times as fast."""
    cell = str(example)
    zone = "Z" if cell.endswith("Z") else ""
    fraction = {19: "", 23: ".%3f", 26: ".%6f"}.get(len(cell) - len(zone), "%.f")
    return f"%Y-%m-%d{' ' if cell[10:11] == ' ' else 'T'}%H:%M:%S{fraction}{zone}"


def _parse(text: pl.Series, time_format: str) -> pl.Series:
    times = text.str.to_datetime(time_format, time_unit="us", strict=False, cache=False).cast(TIME)
    # `%Y` would read the year of 1/2/24 as 24.
    too_early = (times.to_physical() < micros(datetime(1000, 1, 1))).fill_null(False)
    return times.scatter(too_early.arg_true(), None) if too_early.any() else times


def _other_times(text: pl.Series, others: pl.Series | None) -> pl.Series:
    text = text.str.normalize("NFKC")
    digits = text.str.replace(_DIGITS_ONLY, "$1-$2-$3 $4:$5:$6").str.strip_chars_end(": ")
    times = _counted_times(digits)
    text = (
        digits.str.replace(r"(\d)T(\d)", "$1 $2")
        .str.replace(r"\s*(Z|UTC|GMT)$", "")
        .str.replace(r"^(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? ", "")
        .str.replace(r"(\d)(?:st|nd|rd|th)\b", "$1")
        .str.replace(r"(:\d\d),(\d)", "$1.$2")
        .str.replace(r"(\d) ([+-]\d\d:?\d\d)(?: \(?[A-Z]+\)?)?$", "$1$2")
        .str.replace_all(r",\s*|\s+at\s+|\s+", " ")
    )
    for day in _day_formats(text, others):
        for clock in _CLOCKS:
            if times.null_count() == text.null_count():
                return times
            times = times.fill_null(_parse(text.set(times.is_not_null(), None), day + clock))
    return times


def _counted_times(text: pl.Series) -> pl.Series:
    """Unix times in any unit, and serial dates."""
    number = pl.lit(text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False))
    unix = [pl.when(number >= size).then(number * unit) for size, unit in _UNIX_UNITS]
    seconds = (number * (DAY // SECOND)).round()
    serial = pl.when(number.is_between(*_SERIAL_DAYS)).then(seconds * SECOND + _SERIAL_ORIGIN)
    counted = pl.coalesce(*unix, serial).round().cast(pl.Int64, strict=False)
    return pl.select(counted).to_series().cast(TIME)


def _day_formats(text: pl.Series, others: pl.Series | None) -> list[str]:
    """The spellings of a date to try on a column."""
    first, second = _day_and_month(text)
    if first.is_null().all():
        return _DAYS + _SHORT_YEARS
    seen = text if others is None else pl.concat([text, others.cast(pl.String)])
    day_first, month_first = ((part > 12).any() for part in _day_and_month(seen))
    if day_first == month_first:
        problem = "could have the day or the month first: write dates as 2024-03-01"
        refuse(text, first != second, problem)
    order = "%d/%m/" if day_first else "%m/%d/"
    spellings = [order + "%Y", order + "%y", order.replace("/", "-") + "%Y"]
    return spellings + _DAYS + _SHORT_YEARS


def _day_and_month(text: pl.Series) -> list[pl.Series]:
    """The two numbers that begin a date such as 21/03/2024, in the order written."""
    parts = text.str.extract_groups(r"^(\d\d?)[/-](\d\d?)[/-]\d\d")
    return parts.struct.unnest().cast(pl.Int8).get_columns()

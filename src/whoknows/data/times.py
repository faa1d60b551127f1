"""Times: aware UTC datetimes at the edges, whole microseconds since 1970 inside."""

from datetime import UTC, date, datetime, timedelta

from whoknows.errors import WhoknowsError

SECOND = 1_000_000
HOUR = 3600 * SECOND
DAY = 24 * HOUR
NEVER = 2**62

TimeLike = datetime | date | str

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def utc(time: TimeLike) -> datetime:
    """Read a datetime, a date or ISO 8601 text. A time with no zone is in UTC."""
    try:
        if isinstance(time, str):
            text = time.strip()
            # `fromisoformat` would take the ninth digit of 202403011430 for a separator.
            time = _compact(text) if text.isdecimal() else datetime.fromisoformat(text)
        if not isinstance(time, datetime):
            time = datetime(time.year, time.month, time.day)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError, AttributeError):
        raise WhoknowsError(
            f"{time!r} is not a time: write it as 2024-03-01 or 2024-03-01T14:30."
        ) from None


def compact_time(value: object) -> object:
    """`202403011430`, as a number or as text, is 2024-03-01 14:30 and no Unix time.

    Any other value is returned as it is.
    """
    digits = (
        f"{value:.0f}" if isinstance(value, float) and value.is_integer() else str(value).strip()
    )
    try:
        return utc(_compact(digits)) if digits.isdecimal() else value
    except ValueError:
        return value


def _compact(digits: str) -> datetime:
    if len(digits) not in (8, 12, 14) or not digits.startswith(("19", "20", "21")):
        raise ValueError(digits)
    return datetime.fromisoformat(f"{digits[:8]}T{digits[8:] or '00'}")


def micros(time: TimeLike) -> int:
    """Microseconds since 1970."""
    return (utc(time) - _EPOCH) // _MICROSECOND


def from_micros(time: int) -> datetime:
    """The inverse of `micros`."""
    return _EPOCH + int(time) * _MICROSECOND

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
            time = datetime.fromisoformat(time.strip())
        if not isinstance(time, datetime):
            time = datetime(time.year, time.month, time.day)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError, AttributeError):
        raise WhoknowsError(
            f"{time!r} is not a time: write it as 2024-03-01 or 2024-03-01T14:30."
        ) from None


def micros(time: TimeLike) -> int:
    """Microseconds since 1970."""
    return (utc(time) - _EPOCH) // _MICROSECOND


def from_micros(time: int) -> datetime:
    """The inverse of `micros`."""
    return _EPOCH + int(time) * _MICROSECOND

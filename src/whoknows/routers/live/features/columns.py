"""What a feature is, and how a group of them is laid out."""

from typing import NamedTuple

from whoknows.data.times import DAY
from whoknows.jit.decorators import inner

#: No age is counted as longer than this many days.
MOST_DAYS = 3000.0


class Column(NamedTuple):
    """One feature: a number of 0 or more, which the ranker reads as log(value + floor)."""

    name: str
    group: str
    floor: float


@inner
def days_since(now: int, then: int) -> float:
    """The days between two times, up to `MOST_DAYS`."""
    return min((now - then) / DAY, MOST_DAYS)

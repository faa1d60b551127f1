"""How well questions get answered, week by week or month by month.

Every question is judged on its first `WINDOW` alone. Otherwise old questions, which have had
longer to find an answer, would always make the present look worse.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

import polars as pl

from whoknows.data.history import History
from whoknows.store.service.ledger import RESPONSE_WINDOW

WINDOW = timedelta(microseconds=RESPONSE_WINDOW)
PERIODS = 12
#: The latest this many periods are compared with as many before them.
COMPARED = 4
#: With fewer questions than this in a week, months are steadier.
_QUESTIONS_A_WEEK = 30
_ANSWERERS = 6

Unit = Literal["week", "month"]
_INTERVALS: dict[Unit, str] = {"week": "w", "month": "mo"}


@dataclass(frozen=True)
class Period:
    """The questions asked from `start` on, of which the latest came at `last`."""

    start: datetime
    last: datetime
    questions: int
    unanswered: int  #: with no reply from someone else within the window
    still_unanswered: int  #: with none to this day
    median_hours: float | None  #: to the first reply, among those that had one within the window

    @property
    def unanswered_share(self) -> float:
        """The share of the questions that had no reply within the window."""
        return self.unanswered / self.questions


@dataclass(frozen=True)
class Trend:
    """The latest periods that have questions, oldest first."""

    unit: Unit
    periods: list[Period]
    recent: Period  #: the last `COMPARED` weeks or months together
    earlier: Period | None  #: as many before those
    answers: int  #: to the recent questions; a person's replies in a thread are one
    answerers: dict[str, int]  #: who wrote most of those answers, and how many


def trend(history: History) -> Trend | None:
    """The trend of the questions that have had their whole window, or None if none has."""
    by_people = ~pl.col("author").is_in(_bots(history)).fill_null(False)
    questions = history.questions.filter(by_people, ~pl.col("draft"))
    # An export ends where it ends: its last questions' answers are missing, not late.
    times = pl.concat([posts.select("created_at") for posts in (questions, history.answers)])
    if (newest := times.max().collect().item()) is None:
        return None
    questions = questions.filter(pl.col("created_at") <= newest - WINDOW)
    days = questions.group_by(day=pl.col("created_at").dt.truncate("1d")).len().collect()
    if days.is_empty():
        return None
    unit, since = _choose_periods(days)
    asked = (
        questions.filter(pl.col("created_at") >= since)
        .select(question_id="id", asker="author", asked_at="created_at")
        .collect()
        .lazy()
    )
    answers = (
        history.answers.filter(by_people, pl.col("created_at") >= since)
        .join(asked, on="question_id")
        .filter((pl.col("author") != pl.col("asker")).fill_null(True))
        .group_by("question_id", "author", "asked_at")
        .agg(pl.min("created_at"))
        .collect()
    )
    firsts = answers.lazy().group_by("question_id").agg(pl.min("created_at"))
    waits = asked.join(firsts, on="question_id", how="left").select(
        "asked_at", start=_start("asked_at", unit), wait=pl.col("created_at") - pl.col("asked_at")
    )
    return _summarise(unit, waits.collect(), answers)


def _bots(history: History) -> list[str]:
    return history.people.filter("bot").select("id").collect().to_series().to_list()


def _start(column: str, unit: Unit) -> pl.Expr:
    return pl.col(column).dt.truncate(f"1{_INTERVALS[unit]}")


def _choose_periods(days: pl.DataFrame) -> tuple[Unit, datetime]:
    """Weeks for a busy or a young community and otherwise months, and where the first starts."""
    weeks, months = (
        days.group_by(start=_start("day", unit)).agg(pl.sum("len")).sort("start").tail(PERIODS)
        for unit in _INTERVALS
    )
    busy = weeks["len"].sum() >= _QUESTIONS_A_WEEK * len(weeks)
    if busy or len(months) <= COMPARED:
        return "week", weeks["start"][0]
    return "month", months["start"][0]


def _summarise(unit: Unit, waits: pl.DataFrame, answers: pl.DataFrame) -> Trend:
    def age_under(periods: int) -> pl.Expr:
        last = pl.lit(waits["start"].max())
        return pl.col("asked_at") >= last.dt.offset_by(f"{1 - periods}{_INTERVALS[unit]}")

    earlier = waits.filter(age_under(2 * COMPARED), ~age_under(COMPARED))
    written = answers.filter(age_under(COMPARED)).drop_nulls("author").group_by("author").len()
    busiest = written.sort("len", "author", descending=[True, False]).head(_ANSWERERS)
    return Trend(
        unit=unit,
        periods=[_period(one) for one in waits.sort("start").partition_by("start")],
        recent=_period(waits.filter(age_under(COMPARED))),
        earlier=_period(earlier) if len(earlier) else None,
        answers=int(written["len"].sum()),
        answerers=dict(busiest.iter_rows()),
    )


def _period(waits: pl.DataFrame) -> Period:
    wait = pl.col("wait")
    in_time = (wait <= WINDOW).fill_null(False)
    figures = waits.select(
        start=pl.min("start"),
        last=pl.max("asked_at"),
        questions=pl.len(),
        unanswered=(~in_time).sum(),
        still_unanswered=wait.null_count(),
        median_hours=(wait.filter(in_time).dt.total_seconds().clip(0) / 3600).median(),
    )
    return Period(**figures.row(0, named=True))

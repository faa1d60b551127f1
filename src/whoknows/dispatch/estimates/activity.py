"""Who posted when, and what is usual in the community as of one day."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from whoknows.data.history import History
from whoknows.data.times import DAY, HOUR, NEVER
from whoknows.dispatch.estimates.site_clock import silences, time_before

#: Someone who first replies to a thread within this time of its start has helped with it.
HORIZON = 30 * DAY
#: How far back, on the site's clock, "lately" reaches.
LATELY = 90 * DAY
#: On the largest sites, rates are taken from this many of the latest threads.
_MOST_THREADS = 10_000
_FEWEST_POSTS_FOR_HOURS = 20
_USUAL_SHARE_OF_POSTS = 0.99

Integers = NDArray[np.int64]


class Posts(NamedTuple):
    """Every question, reply and comment by a person, in time order."""

    at: Integers
    person: Integers


class Openings(NamedTuple):
    """Every thread that no bot began, in time order."""

    at: Integers
    category: Integers
    first_reply_at: Integers  #: by someone other than the asker, or `NEVER`


class Joins(NamedTuple):
    """Each person's first reply in each thread of someone else's, in time order."""

    at: Integers
    person: Integers
    asked_at: Integers
    category: Integers
    first_reply_at: Integers  #: the thread's


@dataclass(frozen=True)
class Activity:
    """A history without its text. People and categories are numbered in alphabetical order."""

    people: dict[str, int]
    categories: dict[str, int]
    post_times: Integers  #: of the last post on each day that had one, whoever wrote it
    posts: Posts
    openings: Openings
    joins: Joins

    @classmethod
    def of(cls, history: History, since: int) -> Self:
        """What `Norms` needs for any day from `since` on."""
        at = pl.col("created_at").dt.epoch("us")
        tables = (history.questions, history.answers, history.comments)
        posts = pl.concat(table.select("author", at=at) for table in tables).drop_nulls("at")
        days = posts.group_by(day=pl.col("at") // DAY).agg(pl.col("at").max()).sort("at")
        post_times = days.collect()["at"].to_numpy()
        start = time_before(post_times[post_times < since // DAY * DAY], LATELY)
        bots = history.people.filter("bot").select(author="id")
        category = pl.col("category").fill_null("").str.strip_chars().str.to_lowercase()
        threads = history.questions.select(category, "author", question_id="id", asked_at=at)
        recent = history.answers.filter(at >= start).select("question_id")
        joins = (
            history.answers.join(recent, on="question_id", how="semi")
            .join(bots, on="author", how="anti")
            .group_by("question_id", "author")
            .agg(at=at.min())
            .join(threads.rename({"author": "asker"}), on="question_id")
            .filter(pl.col("author").is_not_null(), pl.col("author").ne_missing(pl.col("asker")))
            .with_columns(first_reply_at=pl.col("at").min().over("question_id"))
            .filter(pl.col("at") >= start)
            .sort("at", "author")
            .collect()
        )
        replied = joins.lazy().select("question_id", "first_reply_at").unique()
        openings = (
            threads.filter(pl.col("asked_at") >= start)
            .join(bots, on="author", how="anti")
            .join(replied, on="question_id", how="left")
            .select("category", pl.col("first_reply_at").fill_null(NEVER), at="asked_at")
            .sort("at", "category", "first_reply_at")
            .collect()
        )
        written = posts.filter(pl.col("at") >= start).drop_nulls("author").sort("at").collect()
        people = _numbered(written["author"])
        categories = _numbered(pl.concat([openings["category"], joins["category"]]))

        def arrays(frame: pl.DataFrame, fields: tuple[str, ...]) -> list[Integers]:
            frame = frame.rename({"author": "person"}, strict=False)
            codes = {"person": people, "category": categories}
            return [
                frame[name].replace_strict(codes[name], return_dtype=pl.Int64).to_numpy()
                if name in codes and len(frame)
                else frame[name].cast(pl.Int64).to_numpy()
                for name in fields
            ]

        return cls(
            people,
            categories,
            post_times,
            Posts(*arrays(written, Posts._fields)),
            Openings(*arrays(openings, Openings._fields)),
            Joins(*arrays(joins, Joins._fields)),
        )

    @cached_property
    def ids(self) -> list[str]:
        """The people in the order of their numbers."""
        return list(self.people)


class Norms:
    """What has lately been usual, from the posts before the start of one day in UTC."""

    def __init__(self, activity: Activity, now: int) -> None:
        self.day = day = now // DAY * DAY
        self._activity = activity
        self._post_times = activity.post_times[: np.searchsorted(activity.post_times, day)]
        start = time_before(self._post_times, LATELY)

        def lately(times: Integers) -> slice:
            return slice(*np.searchsorted(times, [start, day]))

        posts, openings, joins = activity.posts, activity.openings, activity.joins
        self.posts = Posts._make(column[lately(posts.at)] for column in posts)
        self.joins = Joins._make(column[lately(joins.at)] for column in joins)
        opened = Openings._make(column[lately(openings.at)][-_MOST_THREADS:] for column in openings)
        known = np.where(opened.first_reply_at < day, opened.first_reply_at, NEVER)
        self.openings = opened._replace(first_reply_at=known)
        #: The last moment of which anything is known.
        self.newest = int(self._post_times[-1]) if len(self._post_times) else day
        self._silences = silences(np.append(self._post_times[self._post_times >= start], day))
        self._hours: dict[str, frozenset[int]] = {}

    def person_codes(self, people: list[str]) -> Integers:
        """People's numbers. A stranger has the one after the last."""
        codes = self._activity.people
        return np.array([codes.get(person, len(codes)) for person in people], np.int64)

    def category_code(self, category: str | None) -> int:
        """A category's number, or -1."""
        return self._activity.categories.get((category or "").strip().lower(), -1)

    def per_person(
        self, people: Integers, weights: NDArray[np.float64] | None = None
    ) -> np.ndarray:
        """How often each number occurs, in an array that `person_codes` can index."""
        return np.bincount(people, weights, len(self._activity.people) + 1)

    @cached_property
    def threads_joined(self) -> Integers:
        """How many threads of others each person has joined."""
        return self.per_person(self.joins.person)

    @cached_property
    def _busiest_first(self) -> Integers:
        active = np.flatnonzero(self.threads_joined)
        return active[np.argsort(-self.threads_joined[active], kind="stable")]

    def regulars(self, count: int) -> set[str]:
        """The people who have joined the most threads of others, and more than anyone else."""
        first, next_best = self._busiest_first[:count], self._busiest_first[count : count + 1]
        ahead = first[self.threads_joined[first] > self.threads_joined[next_best].sum()]
        return {self._activity.ids[code] for code in ahead.tolist()}

    def share_of(self, people: Iterable[str]) -> float:
        """The share of all the joining of threads that some people did."""
        return self.threads_joined[self.person_codes(list(people))].sum() / max(
            len(self.joins.at), 1
        )

    @cached_property
    def reply_delays(self) -> Integers:
        """How long the answered threads waited for their first reply, shortest first."""
        answered = self.openings.first_reply_at != NEVER
        return np.sort((self.openings.first_reply_at - self.openings.at)[answered])

    def quiet_before(self, days: float, now: int) -> int:
        """Someone whose last post is earlier than this has gone quiet."""
        return time_before(np.append(self._post_times, now), int(days * DAY))

    def idle(self, last_post: int, now: int) -> int:
        """The time since a post, counting each long silence of the whole site as a day."""
        skipped = sum(length - DAY for start, length in self._silences if start >= last_post)
        return max(now - last_post - skipped, 0)

    def usual_hours(self, person: str) -> frozenset[int]:
        """The fewest hours of the UTC day that hold most of a person's posts; all if unknown."""
        if person not in self._hours:
            times = self.posts.at[self.posts.person == self._activity.people.get(person, -1)]
            self._hours[person] = _usual_hours(times)
        return self._hours[person]


def _usual_hours(times: Integers) -> frozenset[int]:
    # An hour of one day counts once, so that a single long conversation sets no habit.
    hours = np.unique(times // HOUR) % 24
    if len(hours) < _FEWEST_POSTS_FOR_HOURS:
        return frozenset(range(24))
    totals = np.append(0, np.tile(np.bincount(hours, minlength=24), 2).cumsum())
    starts = np.arange(24)
    ends = np.searchsorted(totals, totals[starts] + _USUAL_SHARE_OF_POSTS * len(hours))
    start = int(np.argmin(ends - starts))
    # A message should be waiting when they arrive, so the stretch begins an hour early.
    return frozenset(hour % 24 for hour in range(start - 1, int(ends[start])))


def _numbered(names: pl.Series) -> dict[str, int]:
    return {name: code for code, name in enumerate(names.unique().sort())}

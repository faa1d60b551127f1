"""A recorded history, fed in time order to a router, as the service would have met it."""

import heapq
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from whoknows.data.history import TIME
from whoknows.data.posts import Answer, Comment, Question
from whoknows.data.timeline import Timeline
from whoknows.data.times import from_micros, micros
from whoknows.data.vocabulary import UNKNOWN
from whoknows.dispatch.policy.threads import Message, ThreadState
from whoknows.routers.base import Expert, Routing, Run
from whoknows.routers.live import lookups
from whoknows.routers.live.router import LiveRouter

#: Nothing dates these, so a replay cannot know them.
_UNDATED: dict[str, Any] = {
    "closed": False,
    "draft": False,
    "assignees": (),
    "accepted_id": None,
    "accepted_at": None,
}
_ROWS_AT_A_TIME = 10_000
#: The chance that stands for the first place of a ranking with no probabilities.
_FIRST_PLACE = 0.2

Post = Question | Message


class Playback:
    """Knows the posts before `start`, and then whatever it has been advanced through."""

    def __init__(self, timeline: Timeline, router: LiveRouter, start: int, until: int) -> None:
        self._router = router.fit(timeline.before(start))
        self._bots = set(timeline.history.people.filter("bot").select("id").collect().to_series())
        self._posts = _posts(timeline, start, until)
        self._next = next(self._posts, None)
        self._questions: dict[str, Question] = {}
        self._messages: dict[str, list[Message]] = defaultdict(list)
        self._routings: dict[tuple[str | None, int], Routing] = {}

    def advance(self, now: int) -> None:
        """Take in every post up to and including a time."""
        self._routings.clear()
        while self._next is not None and self._next[0] <= now:
            post = self._next[1]
            self._router.observe(post)
            if isinstance(post, Question):
                self._questions[post.id or ""] = post
            elif post.question_id in self._questions:
                self._messages[post.question_id].append(post)
            self._next = next(self._posts, None)

    def read(self, ids: Collection[str]) -> dict[str, ThreadState]:
        """Threads that began since the start, as they stand."""
        return {
            key: ThreadState.of(self._questions[key], self._messages[key], self._bots)
            for key in ids
        }

    def recommend(
        self,
        question: Question,
        k: int = 5,
        *,
        only: Collection[str] | None = None,
        reasons: bool = True,
    ) -> Routing:
        """The router's ranking, without reasons. Planners that run side by side share it."""
        if only is not None:
            return self._router.route(question, k, only=only, reasons=False)
        if (key := (question.id, k)) not in self._routings:
            self._routings[key] = self._router.route(question, k, reasons=False)
        return self._routings[key]

    def profile(self, person: str) -> Expert | None:
        """How many answers a person has written so far."""
        return lookups.profile(self._router.index, person)


class RunPlayback(Playback):
    """The rankings of another router's backtest. The live router only counts people's answers."""

    def __init__(
        self, timeline: Timeline, router: LiveRouter, start: int, until: int, run: Run
    ) -> None:
        super().__init__(timeline, router, start, until)
        self._timeline, self._run = timeline, run

    def recommend(
        self,
        question: Question,
        k: int = 5,
        *,
        only: Collection[str] | None = None,
        reasons: bool = True,
    ) -> Routing:
        """The people whom the backtest listed for a question."""
        run = self._run
        row = self._timeline.question_ids.code(question.id) - run.questions.start
        codes = run.people[row][run.people[row] != UNKNOWN].tolist()
        # Scores that are no probabilities only give an order, which the calibration then scales.
        by_rank = _FIRST_PLACE / np.arange(1, len(codes) + 1)
        chances = (by_rank if run.probabilities is None else run.probabilities[row]).tolist()
        listed = zip(map(self._timeline.people.name, codes), chances, strict=False)
        wanted = [pair for pair in listed if only is None or pair[0] in only]
        return Routing(
            [
                replace(self.profile(person) or Expert(person, 0), probability=chance)
                for person, chance in wanted[:k]
            ]
        )


def _posts(timeline: Timeline, start: int, until: int) -> Iterator[tuple[int, Post]]:
    """Posts and accepted marks, each at the time when it became known."""
    history = timeline.history
    within = pl.col("created_at").is_between(pl.lit(start, TIME), pl.lit(until, TIME))

    def rows(table: pl.LazyFrame) -> Iterator[dict[str, Any]]:
        frame = table.filter(within).sort("created_at", "id").collect()
        return frame.iter_rows(named=True, buffer_size=_ROWS_AT_A_TIME)

    streams: list[Iterator[Post]] = [
        (Question(**row | _UNDATED) for row in rows(history.questions)),
        (Answer(**row) for row in rows(history.answers)),
        (Comment(**row) for row in rows(history.comments)),
    ]
    timed = [((micros(post.created_at or ""), post) for post in posts) for posts in streams]
    return heapq.merge(*timed, _marks(timeline, start, until), key=lambda event: event[0])


def _marks(timeline: Timeline, start: int, until: int) -> Iterator[tuple[int, Post]]:
    rows = np.flatnonzero((timeline.accepted_at >= start) & (timeline.accepted_at <= until))
    times = {
        timeline.question_ids.name(row): int(timeline.accepted_at[row]) for row in rows.tolist()
    }
    marked = timeline.history.questions.filter(pl.col("id").is_in(list(times))).collect()
    for row in sorted(marked.to_dicts(), key=lambda row: (times[row["id"]], row["id"])):
        at = times[row["id"]]
        mark = {"accepted_id": row["accepted_id"], "accepted_at": from_micros(at)}
        yield at, Question(**row | _UNDATED | mark)

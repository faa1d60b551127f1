"""What every router does, and what it returns."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from copy import copy, deepcopy
from dataclasses import dataclass, field
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from whoknows.data.history import TIME
from whoknows.data.posts import Question
from whoknows.data.timeline import Timeline
from whoknows.data.vocabulary import UNKNOWN
from whoknows.errors import WhoknowsError

RUN_DEPTH = 100
#: The calendar periods by which a backtest can refit a router. A week begins on Monday.
PERIODS = {"day": "1d", "week": "1w", "month": "1mo"}
#: What is known of a question when it is asked.
AS_ASKED = ("id", "author", "created_at", "title", "body", "tags", "category", "paths", "mentions")

Ranked = tuple[NDArray[np.int32], NDArray[np.float32]]


@dataclass(slots=True)
class Expert:
    """One recommended person. Only `live` fills in the fields after `reasons`."""

    id: str
    score: float
    name: str | None = None
    reasons: list[str] = field(default_factory=list)
    probability: float | None = None  #: that they answer, uninvited
    answers: int | None = None  #: how many they have written
    last_active: datetime | None = None
    link: str | None = None  #: the address of the thread that the first reason cites
    cited: list[str] = field(default_factory=list)  #: the ids of the threads that the reasons cite
    handoff_probability: float | None = None  #: that someone calls them in, and they come


@dataclass(slots=True)
class Routing:
    """The people for one question, best first, and anything that the user should know."""

    people: list[Expert]
    any_answer: float | None = None  #: the chance that at least one of `people` answers
    notices: list[str] = field(default_factory=list)
    handoffs: list[Expert] = field(default_factory=list)  #: whom a regular would call in


@dataclass(frozen=True)
class Run:
    """A backtest's rankings: one row for each question in `questions`, best person first.

    People are the timeline's codes, padded with `UNKNOWN` where a list is short.
    """

    questions: range
    people: NDArray[np.int32]
    scores: NDArray[np.float32]
    probabilities: NDArray[np.float32] | None = None
    saw_future: bool | None = None  #: what the check of an outside router found


class Router(ABC):
    """Ranks everyone for a question that it has never seen. A subclass writes `fit` and `route`."""

    name: ClassVar[str]  #: by default the name of the class
    #: One of `PERIODS`, or None for a router whose own `backtest` follows every post.
    refit: str | None = "month"

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = cls.__name__

    @abstractmethod
    def fit(self, timeline: Timeline) -> Self:
        """Learn from all that is visible at `timeline.now`."""

    @abstractmethod
    def route(
        self,
        question: Question,
        k: int = 10,
        *,
        exclude: Collection[str] = (),
        only: Collection[str] | None = None,
        reasons: bool = True,
    ) -> Routing:
        """The best `k` people: never the asker or one in `exclude`, and within `only` if given."""

    def refitted(self, period: str) -> Self:
        """A copy that a backtest refits at the start of every day, week or month."""
        if self.refit is None:
            raise WhoknowsError(f"The {self.name} router follows every post, and is not refitted.")
        if not isinstance(period, str) or period not in PERIODS:
            raise WhoknowsError(f"Cannot refit by {period!r}: choose from {', '.join(PERIODS)}.")
        twin = copy(self)
        twin.refit = period
        return twin

    def backtest(
        self,
        timeline: Timeline,
        start: int,
        until: int,
        *,
        depth: int = RUN_DEPTH,
        frozen: bool = False,
        candidates: NDArray[np.bool_] | None = None,
    ) -> Run:
        """Rank for each question asked in [start, until), knowing only what came before it.

        A `frozen` router learns nothing after `start`. `candidates` has one flag for each of the
        timeline's people. The router itself is left as it was.
        """
        ranked = [
            self._rank_period(timeline, fitted_at, rows, depth, candidates)
            for fitted_at, rows in self._periods(timeline, start, until, frozen)
        ]
        return joined_run(timeline.window(start, until), ranked, depth)

    def _periods(
        self, timeline: Timeline, start: int, until: int, frozen: bool
    ) -> list[tuple[int, range]]:
        """Each time at which a backtest fits the router, with the questions that it then ranks."""
        rows, bounds = timeline.window(start, until), [start, until]
        if not frozen:
            asked_at = pl.Series(timeline.asked_at[rows.start : rows.stop]).cast(TIME)
            starts = asked_at.dt.truncate(PERIODS[self.refit or "day"]).dt.epoch("us")
            bounds[1:1] = starts.filter(starts > start).unique().sort()
        periods = ((first, timeline.window(first, end)) for first, end in pairwise(bounds))
        return [period for period in periods if period[1]]

    def _rank_period(
        self,
        timeline: Timeline,
        fitted_at: int,
        rows: range,
        depth: int,
        candidates: NDArray[np.bool_] | None,
    ) -> Ranked:
        """Rank the questions in `rows` with a copy that knows only what came before `fitted_at`."""
        router = deepcopy(self)
        router.fit(timeline.before(fitted_at))
        only = None if candidates is None else set(timeline.people.series().filter(candidates))
        people, scores = empty_lists(len(rows), depth)
        for row, fields in enumerate(timeline.question_columns(rows, *AS_ASKED).to_dicts()):
            listed = router.route(Question(**fields), depth, only=only, reasons=False).people[
                :depth
            ]
            people[row, : len(listed)] = [timeline.people.code(expert.id) for expert in listed]
            scores[row, : len(listed)] = [expert.score for expert in listed]
        return people, scores

    def save(self, folder: Path | str) -> None:
        """Write the fitted router as arrays and a manifest."""
        raise WhoknowsError(f"The {self.name} router cannot be saved: it defines no `save`.")

    @classmethod
    def load(cls, folder: Path | str) -> Self:
        """Read a router that `save` wrote."""
        raise WhoknowsError(f"The {cls.name} router cannot be loaded: it defines no `load`.")


def empty_lists(count: int, depth: int) -> Ranked:
    """Room for `count` rankings."""
    return np.full((count, depth), UNKNOWN, np.int32), np.zeros((count, depth), np.float32)


def joined_run(rows: range, periods: list[Ranked], depth: int) -> Run:
    """The run that consecutive periods' rankings make."""
    people, scores = zip(empty_lists(0, depth), *periods, strict=True)
    return Run(rows, np.concatenate(people), np.concatenate(scores))

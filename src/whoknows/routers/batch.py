"""Routers that are fitted all at once, and refitted at the start of each period in a backtest."""

import threading
from abc import abstractmethod
from collections.abc import Collection, Sequence
from contextlib import nullcontext
from copy import copy
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, ValidationError

from whoknows.data.posts import Question
from whoknows.data.timeline import Timeline
from whoknows.data.times import NEVER, from_micros
from whoknows.data.vocabulary import UNKNOWN, Vocabulary
from whoknows.errors import WhoknowsError
from whoknows.parallel import parallel_map
from whoknows.routers.base import (
    RUN_DEPTH,
    Expert,
    Ranked,
    Router,
    Routing,
    Run,
    empty_lists,
    joined_run,
)
from whoknows.routers.ranking import choose, top_k, unknown_tag_notices
from whoknows.specs import settings_error
from whoknows.store.models import load_model, save_model

Arrays = dict[str, np.ndarray]
Grid = dict[str, tuple[object, ...]]
Flags = NDArray[np.bool_]

# A fit to this many answers takes gigabytes, so a process makes only one at a time.
_LARGE, _large_fit = 5_000_000, threading.Lock()


class RouterSettings(BaseModel):
    """A router's hyperparameters."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class BatchRouter(Router):
    """A router whose whole state is a dictionary of arrays.

    A subclass writes `_learn`. Its "overall" array scores each person whatever the question, with
    minus infinity for those who may not be listed. One that reads the question also overrides
    `_score` and `_rank`.
    """

    settings_type: ClassVar[type[RouterSettings]] = RouterSettings

    def __init__(self, **settings: Any) -> None:
        try:
            self.settings: Any = self.settings_type(**settings)
        except ValidationError as error:
            raise settings_error(error, self.name, self.settings_type) from None
        self.arrays: Arrays = {}
        self.sites: list[str] = []  #: where it was trained, if the caller knows
        self.trained = (0, 0)  #: the times [from, until) of the posts that it was fitted on
        self.tuned = False  #: whether those posts also chose its settings

    def grid(self) -> Grid:
        """The values that tuning tries for each setting, in the order that it tries them."""
        return {}

    @abstractmethod
    def _learn(self, timeline: Timeline, eligible: Flags) -> Arrays:
        """The arrays that rank the `eligible` people."""

    def _reason_arrays(self, timeline: Timeline) -> Arrays:
        """The arrays that only reasons need, and that a backtest therefore skips."""
        return {"answers": answer_counts(timeline), "last_answer": last_answers(timeline)}

    def _score(self, question: Question) -> tuple[np.ndarray, list[str]]:
        """Everyone's score for one question, and any notices."""
        return self.arrays["overall"], []

    def _rank(self, timeline: Timeline, rows: range, depth: int) -> Ranked:
        """The best `depth` people for each of the questions in `rows`, askers not yet removed."""
        best = self._best_overall(depth)
        return np.tile(best[0], (len(rows), 1)), np.tile(best[1], (len(rows), 1))

    def _best_overall(self, depth: int) -> Ranked:
        overall = self.arrays["overall"]
        return best_of_rows(overall[None], np.arange(len(overall), dtype=np.int32), depth)

    def _reasons(self, person: int, question: Question) -> list[str]:
        last = from_micros(self.arrays["last_answer"][person])
        return [f"{plural(self.arrays['answers'][person], 'answer')}, the last on {last:%Y-%m-%d}"]

    def fit(self, timeline: Timeline) -> Self:
        timeline = timeline.before(timeline.now)
        self._fit(timeline, None)
        self.arrays |= self._reason_arrays(timeline)
        return self

    def _fit(self, timeline: Timeline, candidates: Flags | None) -> None:
        eligible = answer_counts(timeline) > 0
        if candidates is not None:
            eligible &= candidates[: len(eligible)]
        self.people, self.tags = timeline.people, timeline.tags
        self.trained = (int(timeline.asked_at.min(initial=timeline.now)), timeline.now)
        with _large_fit if len(timeline.answered_at) > _LARGE else nullcontext():
            self.arrays = self._learn(timeline, eligible)

    def _require_fitted(self) -> None:
        if not self.arrays:
            raise WhoknowsError(f"Fit the {self.name} router first.")

    def route(
        self,
        question: Question,
        k: int = 10,
        *,
        exclude: Collection[str] = (),
        only: Collection[str] | None = None,
        reasons: bool = True,
    ) -> Routing:
        self._require_fitted()
        scores, notices = self._score(question)
        everyone = np.arange(len(scores), dtype=np.int32)
        best = choose(scores, everyone, k, self.people, question.author, exclude, only)
        experts = [
            Expert(
                self.people.name(person),
                float(scores[person]),
                reasons=self._reasons(person, question) if reasons else [],
            )
            for person in best.tolist()
        ]
        return Routing(experts, notices=unknown_tag_notices(question.labels, self.tags) + notices)

    def backtest(
        self,
        timeline: Timeline,
        start: int,
        until: int,
        *,
        depth: int = RUN_DEPTH,
        frozen: bool = False,
        candidates: Flags | None = None,
    ) -> Run:
        ranked = parallel_map(
            lambda period: self._rank_period(timeline, *period, depth, candidates),
            self._periods(timeline, start, until, frozen),
        )
        return joined_run(timeline.window(start, until), ranked, depth)

    def _rank_period(
        self, timeline: Timeline, fitted_at: int, rows: range, depth: int, candidates: Flags | None
    ) -> Ranked:
        router = copy(self)
        router._fit(timeline.before(fitted_at), candidates)
        ranked = router._rank(timeline, rows, depth + 1)
        return _without_askers(ranked, timeline.asker[rows.start : rows.stop])

    def save(self, folder: Path | str) -> None:
        self._require_fitted()
        manifest = {
            "router": self.name,
            "settings": self.settings.model_dump(),
            "tuned": self.tuned,
            "sites": self.sites,
            "trained": self.trained,
        }
        names = self.people.arrays("people_") | self.tags.arrays("tags_")
        save_model(folder, manifest, self.arrays | names)

    @classmethod
    def load(cls, folder: Path | str) -> Self:
        manifest, arrays = load_model(folder)
        if manifest.get("router") != cls.name:
            raise WhoknowsError(f"The model in {folder} is not a {cls.name} router.")
        router = cls(**manifest["settings"])
        router.arrays, router.tuned, router.sites = arrays, manifest["tuned"], manifest["sites"]
        router.trained = tuple(manifest["trained"])
        router.people = Vocabulary.from_arrays(arrays, "people_")
        router.tags = Vocabulary.from_arrays(arrays, "tags_")
        return router


def answer_counts(timeline: Timeline, counted: Flags | None = None) -> NDArray[np.int64]:
    """How many answers each person wrote, or how many of the `counted` ones."""
    authors = timeline.answerer if counted is None else timeline.answerer[counted]
    return np.bincount(authors[authors != UNKNOWN], minlength=len(timeline.people))


def last_answers(timeline: Timeline) -> NDArray[np.int64]:
    """When each person last answered, or long before any post if they never did."""
    known, last = timeline.answerer != UNKNOWN, np.full(len(timeline.people), -NEVER)
    np.maximum.at(last, timeline.answerer[known], timeline.answered_at[known])
    return last


def well_received(timeline: Timeline) -> Flags:
    """The answers that show expertise: those with a positive score, or from a site with none."""
    liked = timeline.answer_scores() > 0
    return (liked | ~timeline.scored | ~liked.any()) & (timeline.answerer != UNKNOWN)


def best_of_rows(scores: np.ndarray, people: NDArray[np.int32], depth: int) -> Ranked:
    """The best `depth` of `people`, with their scores, for each row of `scores`."""
    ranked, values = empty_lists(len(scores), depth)
    places = np.empty(depth, np.int32)
    for row, line in enumerate(scores):
        best = places[: top_k(line, people, UNKNOWN, places)]
        ranked[row, : len(best)], values[row, : len(best)] = people[best], line[best]
    return ranked, values


def plural(count: int, noun: str) -> str:
    """A count with its noun."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(names: Sequence[str]) -> str:
    """Tags as a notice lists them."""
    return ", ".join(map(repr, names))


def _without_askers(ranked: Ranked, askers: NDArray[np.int32]) -> Ranked:
    """Shorten each list by one: its asker, or else its last. Askers can then share a ranking."""
    people, scores = ranked
    passed = np.logical_or.accumulate(people[:, :-1] == askers[:, None], axis=1)
    return (
        np.where(passed, people[:, 1:], people[:, :-1]),
        np.where(passed, scores[:, 1:], scores[:, :-1]),
    )

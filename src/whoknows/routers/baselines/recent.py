"""The baseline that is hard to beat: whoever has been answering lately."""

import numpy as np
from pydantic import Field

from whoknows.data.posts import Question
from whoknows.data.timeline import Timeline
from whoknows.data.times import DAY, micros
from whoknows.data.vocabulary import UNKNOWN
from whoknows.jit.cache import cached_njit
from whoknows.routers.base import RUN_DEPTH, Run, empty_lists
from whoknows.routers.batch import (
    Arrays,
    BatchRouter,
    Flags,
    Grid,
    RouterSettings,
    best_of_rows,
)

#: Fading stops here, which keeps the order when a question comes years after the last post.
_MOST_HALVINGS = 100


class RecentSettings(RouterSettings):
    """How fast an answer fades."""

    half_life_days: float = Field(14.0, ge=0.01)


class RecentRouter(BatchRouter):
    """Counts each person's answers with exponential decay, and ignores the question.

    The count is a running one, so in a backtest it sees every answer up to the question.
    """

    name = "recent"
    settings_type = RecentSettings
    refit = None

    def grid(self) -> Grid:
        return {"half_life_days": (3.0, 7.0, 14.0, 30.0, 90.0)}

    def _learn(self, timeline: Timeline, eligible: Flags) -> Arrays:
        known = timeline.answerer != UNKNOWN
        ages = (timeline.now - timeline.answered_at[known]) / self._half_life
        ages -= max(ages[-1] - _MOST_HALVINGS, 0) if len(ages) else 0
        counts = np.bincount(timeline.answerer[known], np.exp2(-ages), len(eligible))
        return {"overall": np.where(eligible, counts, -np.inf)}

    @property
    def _half_life(self) -> float:
        return self.settings.half_life_days * DAY

    def _score(self, question: Question) -> tuple[np.ndarray, list[str]]:
        now = self.trained[1]
        idle = 0 if question.created_at is None else max(micros(question.created_at) - now, 0)
        return self.arrays["overall"] * 2.0 ** -min(idle / self._half_life, _MOST_HALVINGS), []

    def _reasons(self, person: int, question: Question) -> list[str]:
        count, days = self.arrays["overall"][person], self.settings.half_life_days
        lately = f"{count:.1f} recent answers, counted with a half-life of {days:g} days"
        return [lately, *super()._reasons(person, question)]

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
        rows = timeline.window(start, until)
        if frozen or not rows:
            return super().backtest(
                timeline, start, until, depth=depth, frozen=frozen, candidates=candidates
            )
        kept = (timeline.answerer != UNKNOWN) & (timeline.answered_at < until)
        if candidates is not None:
            kept[kept] = candidates[timeline.answerer[kept]]
        authors, times = timeline.answerer[kept], timeline.answered_at[kept]
        clock = (times - start) / self._half_life
        asked_at = timeline.asked_at[rows.start : rows.stop]

        first = int(np.searchsorted(times, start))
        with np.errstate(divide="ignore"):
            weights = np.bincount(authors[:first], np.exp2(clock[:first]), len(timeline.people))
            levels = np.log2(weights)
        leaders = best_of_rows(levels[None], np.arange(len(levels), dtype=np.int32), depth + 2)[0]
        people, scores = empty_lists(len(rows), depth)
        _replay(
            levels,
            leaders[0],
            authors[first:],
            clock[first:],
            np.searchsorted(times[first:], asked_at),
            (asked_at - start) / self._half_life,
            timeline.asker[rows.start : rows.stop].copy(),
            people,
            scores,
        )
        return Run(rows, people, scores)


@cached_njit(nogil=True)
def _replay(
    levels: np.ndarray,
    leaders: np.ndarray,
    authors: np.ndarray,
    clock: np.ndarray,
    answers_before: np.ndarray,
    asked: np.ndarray,
    askers: np.ndarray,
    people: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Keep the leaders in order as answers arrive, and copy them out for each question.

    A level is the log of a count at time zero, so only an author's ever changes, and upward. The
    last place in `leaders` is where an outsider enters. Times are in half-lives.
    """
    answer = 0
    for question in range(len(asked)):
        while answer < answers_before[question]:
            author = authors[answer]
            level = levels[author] = clock[answer] + np.log2(
                1 + 2.0 ** (levels[author] - clock[answer])
            )
            answer += 1
            slot = 0
            while slot < len(leaders) - 1 and leaders[slot] != author and leaders[slot] >= 0:
                slot += 1
            while slot > 0 and levels[leaders[slot - 1]] < level:
                leaders[slot] = leaders[slot - 1]
                slot -= 1
            leaders[slot] = author
        found = 0
        for person in leaders:
            if person >= 0 and person != askers[question] and found < people.shape[1]:
                people[question, found] = person
                scores[question, found] = 2.0 ** (levels[person] - asked[question])
                found += 1

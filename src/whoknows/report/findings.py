"""The figures behind the report, as small tables."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from whoknows.data.history import TIME
from whoknows.data.timeline import Timeline
from whoknows.data.times import DAY, NEVER
from whoknows.data.vocabulary import UNKNOWN
from whoknows.evaluation.protocols import Trial
from whoknows.metrics.significance import wilson_interval
from whoknows.routers.base import Run
from whoknows.routers.tcte.activity import subject_shares
from whoknows.topics.communities import Topics
from whoknows.topics.graph import question_tags

#: How many people the report supposes are invited to each question.
INVITED = 5
#: How long the report waits for a first answer.
PATIENCE = 7 * DAY

_PERIODS = {"1w": "week", "1mo": "month", "1q": "quarter", "1y": "year"}
_QUESTIONS_A_PERIOD, _MOST_PERIODS = 40, 30
_WEEK = 7 * DAY
#: A longer time with no question at all is taken for missing data.
_LONGEST_LULL = 30 * DAY
_FEWEST_QUESTIONS, _MOST_TOPICS = 10, 12

#: For each model, 1 or 0 for each scored question: whether a right person was invited.
Found = Mapping[str, NDArray[np.float64]]


def over_time(trial: Trial, found: Found) -> tuple[pl.DataFrame, str]:
    """Hit rates by calendar period, and its name: the shortest with enough questions in each."""
    asked = pl.Series(trial.timeline.asked_at[trial.rows.start + trial.scored]).cast(TIME)
    most = min(max(len(asked) // _QUESTIONS_A_PERIOD, 4), _MOST_PERIODS)
    every = next((p for p in _PERIODS if asked.dt.truncate(p).n_unique() <= most), "1y")
    groups = pl.DataFrame({"group": asked.dt.truncate(every)}).with_row_index("question")
    return _rates(groups, found).sort("group", maintain_order=True), _PERIODS[every]


def by_topic(trial: Trial, topics: Topics, found: Found) -> pl.DataFrame:
    """Hit rates in the busiest topics. A question counts in each topic that holds a tag of it."""
    tagged = question_tags(trial.timeline, trial.rows)[trial.scored]
    cells = subject_shares(tagged, topics.of_tag).tocoo()
    busiest = np.argsort(-np.bincount(cells.col), kind="stable")[:_MOST_TOPICS]
    groups = pl.DataFrame({"question": cells.row, "group": cells.col})
    rates = _rates(groups.filter(pl.col("group").is_in(busiest.tolist())), found)
    return rates.sort("questions", "group", descending=[True, False], maintain_order=True)


def _rates(groups: pl.DataFrame, found: Found) -> pl.DataFrame:
    rows = [
        (group, model, len(questions), hits[questions].mean(), *wilson_interval(hits[questions]))
        for group, questions in groups.group_by("group").agg("question").iter_rows()
        if len(questions) >= _FEWEST_QUESTIONS
        for model, hits in found.items()
    ]
    columns: dict[str, Any] = {
        "group": groups["group"].dtype,
        "model": pl.String,
        "questions": pl.Int64,
    }
    columns |= dict.fromkeys(("rate", "low", "high"), pl.Float64)
    return pl.DataFrame(rows, schema=columns, orient="row")


def newcomer_share(trial: Trial) -> float:
    """The share of scored questions whose right people had never answered before."""
    timeline, truth = trial.timeline, trial.truth
    known, first = timeline.answerer != UNKNOWN, np.full(len(timeline.people), NEVER)
    np.minimum.at(first, timeline.answerer[known], timeline.answered_at[known])
    seen = first[truth.person] < timeline.asked_at[trial.rows.start + truth.question]
    return 1 - len(np.unique(truth.question[seen])) / len(trial.scored)


def load(people: NDArray[np.integer]) -> NDArray[np.int64]:
    """How often each distinct person appears, the busiest first."""
    counts = np.bincount(people[people != UNKNOWN])
    return np.sort(counts[counts > 0])[::-1]


def weeks_covered(trial: Trial) -> int:
    """How many weeks the window's questions span, leaving out any gap in the data."""
    asked = trial.timeline.asked_at[trial.rows.start : trial.rows.stop]
    gaps = np.diff(asked)
    return max(round(gaps[gaps < _LONGEST_LULL].sum() / _WEEK), 1)


def invitation_loads(runs: Mapping[str, Run]) -> dict[str, NDArray[np.int64]]:
    """Each router's load, if it invited its top five to every question with no cap."""
    return {name: load(run.people[:, :INVITED]) for name, run in runs.items()}


@dataclass(frozen=True)
class Waits:
    """How long questions waited for a first answer from someone but the asker."""

    waited: NDArray[np.int64]  #: sorted; `NEVER` for a question with no such answer

    def share_within(self, wait: int | np.ndarray) -> np.ndarray:
        """The share of the questions answered within each wait."""
        return np.searchsorted(self.waited, wait, side="right") / np.float64(len(self.waited))

    @property
    def median(self) -> int | None:
        """The wait by which half had an answer, if half ever did."""
        middle = int(self.waited[(len(self.waited) - 1) // 2])
        return middle if middle < NEVER else None


def waits(timeline: Timeline, rows: range) -> Waits | None:
    """The waits of those of the questions that have had a week in which to be answered."""
    stop = min(rows.stop, int(np.searchsorted(timeline.asked_at, timeline.now - PATIENCE)))
    if stop <= rows.start:
        return None
    threads, authors = timeline.answer_question, timeline.answerer
    kept = np.flatnonzero((threads >= rows.start) & (threads < stop))
    kept = kept[(authors[kept] == UNKNOWN) | (authors[kept] != timeline.asker[threads[kept]])]
    waited = np.full(stop - rows.start, NEVER)
    delays = timeline.answered_at[kept] - timeline.asked_at[threads[kept]]
    np.minimum.at(waited, threads[kept] - rows.start, delays)
    return Waits(np.sort(waited))

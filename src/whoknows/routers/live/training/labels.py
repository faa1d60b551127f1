"""What happened in each thread: who answered and how well, and who was called in."""

from typing import NamedTuple

import numpy as np
import polars as pl

from whoknows.data.timeline import Timeline
from whoknows.data.times import DAY
from whoknows.routers.live.state.tables import NONE

#: Marks are no goal where less than this share of the answered questions have one.
_RARELY = 0.2
#: What a thread's answers share where none is accepted, and where another is.
_UNMARKED_CREDIT, _PASSED_OVER_CREDIT = 0.5, 0.25
#: Where marks are rare, each of a thread's n answers within this time gets credit / sqrt(n).
_REPLY_CREDIT, _IN_TIME = 0.6, 30 * DAY
#: Towards hand-offs, someone who was called in and came counts 1. These are for a call alone and
#: for an answer's merit, from which the output learns where nobody mentions anyone.
_CALL_CREDIT, _UNCALLED_CREDIT = 0.3, 0.15


class Labels(NamedTuple):
    """A row for each person who answered or was called in, sorted by question."""

    question: np.ndarray
    person: np.ndarray
    merits: np.ndarray  #: towards the answer score and the hand-off score
    outcomes: np.ndarray  #: whether they answered, and whether they were called in and came


def rarely_marks(timeline: Timeline) -> bool:
    """Whether too few answered questions have an accepted answer for marks to be the goal."""
    answered = np.count_nonzero(np.bincount(timeline.answer_question))
    return bool(np.count_nonzero(timeline.accepted != NONE) < _RARELY * answered)


def answer_merits(timeline: Timeline) -> np.ndarray:
    """1 for an accepted answer. Others share a smaller credit by their scores and promptness.

    Most questions never get a mark, and their best answer is the nearest thing to one. Where
    marks are rare, every answer in a thread counts the same.
    """
    thread = timeline.answer_question
    delay = timeline.answered_at - timeline.asked_at[thread]
    if rarely_marks(timeline):
        counted = (delay < _IN_TIME) & (timeline.answerer != NONE)
        return _REPLY_CREDIT * counted / np.sqrt(np.bincount(thread, counted).clip(1))[thread]
    strength = (timeline.answer_scores().clip(-1) + 1.2) / (1 + delay / (7 * DAY))
    share = strength / (np.bincount(thread, strength)[thread] + 1)
    accepted = timeline.accepted[thread]
    credit = np.where(accepted == NONE, _UNMARKED_CREDIT, _PASSED_OVER_CREDIT)
    return np.where(accepted == np.arange(len(thread)), 1.0, credit * share)


def labels_of(timeline: Timeline, first: int = 0) -> Labels:
    """The labels of the questions from the row `first` on.

    Someone is called in when another mentions them in a thread before they have answered in it.
    """
    keys, mentions = ["question", "person"], timeline.mentions
    answers = pl.LazyFrame(
        {
            "question": timeline.answer_question,
            "person": timeline.answerer,
            "answered_at": timeline.answered_at,
            "merit": answer_merits(timeline),
        }
    ).filter(pl.col("question") >= first, pl.col("person") != NONE)
    calls = (
        pl.LazyFrame(mentions._asdict())
        .filter(pl.col("question") >= first, pl.col("author") != NONE)
        .group_by(keys)
        .agg(called_at=pl.col("at").min())
    )
    answered, merit = pl.col("answered_at").is_not_null(), pl.col("merit").fill_null(0)
    came = (pl.col("called_at") < pl.col("answered_at")).fill_null(False)
    unheeded = pl.col("called_at").is_not_null() & ~answered
    handoff = (
        pl.when(came).then(1).when(unheeded).then(_CALL_CREDIT).otherwise(_UNCALLED_CREDIT * merit)
    )
    table = (
        answers.join(calls, on=keys, how="full", coalesce=True)
        .select(*keys, merit, handoff=handoff, answered=answered, came=came)
        .sort(keys)
        .collect()
    )
    merits, outcomes = table["merit", "handoff"].to_numpy(), table["answered", "came"].to_numpy()
    return Labels(table["question"].to_numpy(), table["person"].to_numpy(), merits, outcomes)

"""TREC run files, for scoring with other tools."""

from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from whoknows.data.timeline import Timeline
from whoknows.data.vocabulary import UNKNOWN, Vocabulary
from whoknows.routers.base import Run

_QUESTIONS_AT_ONCE = 20_000


def write_run(path: Path, timeline: Timeline, run: Run, model: str) -> None:
    """Write `question Q0 person rank score model` lines under the source's own ids."""
    questions, people = _ids(timeline.question_ids.head(run.questions.stop)), _ids(timeline.people)
    with path.open("wb") as file:
        for first in range(0, len(run.people), _QUESTIONS_AT_ONCE):
            block = slice(first, first + _QUESTIONS_AT_ONCE)
            listed = run.people[block] != UNKNOWN
            row, place = np.nonzero(listed)
            pl.select(
                question=questions.gather(run.questions.start + first + row),
                iteration=pl.lit("Q0"),
                person=people.gather(run.people[block][listed]),
                rank=pl.Series(place + 1),
                score=pl.Series(strictly_falling(run.scores[block])[listed]),
                model=pl.lit(model),
            ).write_csv(file, separator=" ", include_header=False, quote_style="never")


def strictly_falling(scores: NDArray[np.float32]) -> NDArray[np.float32]:
    """Part tied scores by the least amount, since other tools sort by score and ignore the rank."""
    # A float's bits, with the sign moved outside, count the floats between it and zero.
    steps = np.abs(scores).view(np.int32) * np.where(scores < 0, -1, 1)
    places = np.arange(scores.shape[1])
    parted = np.minimum.accumulate(steps + places, axis=1) - places
    return np.copysign(np.abs(parted).astype(np.int32).view(np.float32), parted, dtype=np.float32)


def _ids(vocabulary: Vocabulary) -> pl.Series:
    """The format splits at spaces, so one inside an id is written as in a URL."""
    return vocabulary.series().str.replace_all(r"\s", "%20")

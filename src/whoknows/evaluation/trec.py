"""TREC run files and qrels, for exchange with other tools."""

import re
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from whoknows.data.timeline import Timeline
from whoknows.data.vocabulary import UNKNOWN, Vocabulary
from whoknows.errors import WhoknowsError
from whoknows.evaluation.protocols import Trial
from whoknows.evaluation.truths import Keys, split_keys
from whoknows.routers.base import RUN_DEPTH, Run, empty_lists

_QUESTIONS_AT_ONCE = 20_000
_LAYOUT = "question Q0 person rank score model"
_NOT_IN_A_FILE_NAME = re.compile(r'[<>:"/\\|?*]')


def run_file(folder: Path, model: str) -> Path:
    """Where a model's run goes. A sign that some file system forbids becomes an underscore."""
    return folder / f"{_NOT_IN_A_FILE_NAME.sub('_', model)}.trec"


def write_run(path: Path, timeline: Timeline, run: Run, model: str) -> None:
    """Write `question Q0 person rank score model` lines under the source's own ids."""
    questions, people = _question_ids(timeline, run.questions), trec_ids(timeline.people)
    with path.open("wb") as file:
        for first in range(0, len(run.people), _QUESTIONS_AT_ONCE):
            block = slice(first, first + _QUESTIONS_AT_ONCE)
            listed = run.people[block] != UNKNOWN
            row, place = np.nonzero(listed)
            pl.select(
                question=questions.gather(first + row),
                iteration=pl.lit("Q0"),
                person=people.gather(run.people[block][listed]),
                rank=pl.Series(place + 1),
                score=pl.Series(strictly_falling(run.scores[block])[listed]),
                model=pl.lit("_".join(model.split())),
            ).write_csv(file, separator=" ", include_header=False, quote_style="never")


def write_qrels(path: Path, trial: Trial, pairs: Keys) -> None:
    """Write a `question 0 person 1` line for each pair."""
    question, person = split_keys(pairs)
    pl.DataFrame(
        {
            "question": _question_ids(trial.timeline, trial.rows).gather(question),
            "iteration": np.zeros_like(pairs),
            "person": trec_ids(trial.timeline.people).gather(person),
            "relevance": np.ones_like(pairs),
        }
    ).write_csv(path, separator=" ", include_header=False, quote_style="never")


def read_run(path: Path, trial: Trial) -> tuple[Run, list[str]]:
    """A run made elsewhere, in the order of its ranks and then its scores, with any notices.

    Somebody unknown here keeps their place as a miss, and a question with no list scores 0.
    """
    lines = _read_lines(path).with_columns(
        row=_code("question", _question_ids(trial.timeline, trial.rows)),
        code=_code("person", trec_ids(trial.timeline.people)),
    )
    lines = lines.filter(pl.col("row") != UNKNOWN)
    if lines.is_empty():
        raise WhoknowsError(f"{path} ranks no question that was asked {trial.dates}.")
    strangers = lines.filter(pl.col("code") == UNKNOWN)["person"]
    if len(strangers) == len(lines):
        raise WhoknowsError(f"{path} lists nobody who is known here: it has {strangers[0]!r}.")
    if trial.candidates is not None:
        lines = lines.filter(np.append(trial.candidates, False)[lines["code"].to_numpy()])
    lines = (
        lines.sort("row", "rank", -pl.col("score"), "line")
        .with_columns(place=pl.int_range(pl.len()).over("row"))
        .filter(pl.col("place") < RUN_DEPTH)
    )
    people, scores = empty_lists(len(trial.rows), RUN_DEPTH)
    cells = lines["row"].to_numpy(), lines["place"].to_numpy()
    people[cells], scores[cells] = lines["code"].to_numpy(), lines["score"].to_numpy()
    notices = []
    if missing := len(np.setdiff1d(trial.scored, cells[0])):
        notices.append(f"{path} has no list for {missing:,} scored questions, which score 0.")
    if len(strangers):
        notices.append(
            f"{path} lists people who are unknown here, such as {strangers[0]!r}, "
            f"in {len(strangers):,} places. They count as misses."
        )
    if lines.select((pl.col("score").diff().over("row") > 0).any()).item():
        notices.append(f"The ranks and the scores in {path} disagree. The ranks were used.")
    return Run(trial.rows, people, scores), notices


def _read_lines(path: Path) -> pl.DataFrame:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise WhoknowsError(f"{path} is not a run file: it is not UTF-8 text.") from error

    def field(name: str) -> pl.Expr:
        return pl.col("text").list.get(_LAYOUT.split().index(name), null_on_oob=True).alias(name)

    lines = (
        pl.DataFrame({"text": [text]})
        .select(pl.col("text").str.split("\n").explode().str.extract_all(r"\S+"))
        .with_row_index("line", offset=1)
        .filter(pl.col("text").list.len() > 0)
        .select(
            "line",
            *map(field, ("question", "person")),
            *(field(name).cast(pl.Float64, strict=False) for name in ("rank", "score")),
        )
    )
    broken = lines.filter((pl.col("rank") + pl.col("score").abs()).fill_nan(None).is_null())
    if len(broken):
        raise WhoknowsError(f"Line {broken['line'][0]} of {path} does not read `{_LAYOUT}`.")
    repeated = lines.filter(~pl.struct("question", "person").is_first_distinct())
    if len(repeated):
        line, question, person, *_ = repeated.row(0)
        raise WhoknowsError(f"Line {line} of {path} lists {person} twice for question {question}.")
    return lines


def strictly_falling(scores: NDArray[np.float32]) -> NDArray[np.float32]:
    """Part tied scores by the least amount, since other tools sort by score and ignore the rank."""
    # A float's bits, with the sign moved outside, count the floats between it and zero.
    steps = np.abs(scores).view(np.int32) * np.where(scores < 0, -1, 1)
    places = np.arange(scores.shape[1])
    parted = np.minimum.accumulate(steps + places, axis=1) - places
    return np.copysign(np.abs(parted).astype(np.int32).view(np.float32), parted, dtype=np.float32)


def trec_ids(vocabulary: Vocabulary) -> pl.Series:
    """The names as these files hold them."""
    return vocabulary.series().to_frame("id").select(escaped(pl.col("id"))).to_series()


def escaped(ids: pl.Expr) -> pl.Expr:
    """The format splits at spaces, so one inside an id is written as in a URL."""
    return ids.str.replace_all(r"\s", "%20")


def _question_ids(timeline: Timeline, rows: range) -> pl.Series:
    return trec_ids(timeline.question_ids.head(rows.stop)).slice(rows.start)


def _code(column: str, names: pl.Series) -> pl.Expr:
    distinct = names.is_first_distinct()
    return pl.col(column).replace_strict(
        names.filter(distinct), distinct.arg_true(), default=UNKNOWN, return_dtype=pl.Int32
    )

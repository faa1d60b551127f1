"""A backtest's task as plain files, so that other tools can attempt it and score it."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from whoknows.data.history import TIME
from whoknows.data.posts import PUBLIC
from whoknows.data.timeline import Timeline
from whoknows.data.times import from_micros
from whoknows.data.vocabulary import UNKNOWN
from whoknows.evaluation.protocols import Trial
from whoknows.evaluation.trec import escaped, run_file, write_qrels, write_run
from whoknows.routers.base import AS_ASKED, RUN_DEPTH, Run

MANIFEST = "task.json"

_MESSAGE = ("id", "question_id", "author", "created_at", "body", "mentions")
_IDS = ("id", "question_id", "answer_id", "author")
_TEXT = ("title", "body", "tags", "category", "paths")


def visible_tables(timeline: Timeline, until: int) -> dict[str, pl.DataFrame]:
    """All that can be known before `until`, each row with the time when it became `visible_at`.

    A router may use the rows that are visible strictly before a question's `created_at`.
    """
    past = timeline.before(until)
    history, message_ids = past.history, past.message_ids.series()
    threads = history.questions.select(question_id="id")
    marked = np.flatnonzero(past.accepted_message != UNKNOWN)

    def posts(table: pl.LazyFrame, *columns: str) -> pl.DataFrame:
        rows = table.select(*columns, visible_at="created_at")
        return rows.sort("visible_at", "id").collect()

    return {
        "questions": posts(history.questions, *AS_ASKED),
        "answers": posts(history.answers.join(threads, on="question_id", how="semi"), *_MESSAGE),
        "comments": posts(history.comments.join(threads, on="question_id", how="semi"), *_MESSAGE),
        "votes": pl.DataFrame(
            {
                "answer_id": message_ids.gather(past.vote_message),
                "value": past.vote_value,
                "visible_at": pl.Series(past.vote_at).cast(TIME),
            }
        ),
        "marks": pl.DataFrame(
            {
                "question_id": past.question_ids.series().gather(marked),
                "answer_id": message_ids.gather(past.accepted_message[marked]),
                "visible_at": pl.Series(past.accepted_at[marked]).cast(TIME),
            }
        ),
    }


def write_task(folder: Path, trial: Trial, runs: Mapping[str, Run]) -> dict[str, Any]:
    """Write the task, and `runs` as they are scored. Returns what `task.json` says of it."""
    timeline = trial.timeline
    restricted = timeline.history.questions.filter(pl.col("visibility") != PUBLIC)
    hidden = restricted.select("id").collect().to_series()
    _remove_earlier_runs(folder)
    (folder / "history").mkdir(parents=True, exist_ok=True)
    tables = visible_tables(timeline, trial.start if trial.protocol == "paper" else trial.until)
    for name, table in tables.items():
        _for_export(table, hidden).write_parquet(folder / "history" / f"{name}.parquet")
    questions = _for_export(timeline.question_columns(trial.rows, *AS_ASKED), hidden)
    questions.write_ndjson(folder / "questions.jsonl")
    _for_export(_candidates(trial), hidden).write_ndjson(folder / "candidates.jsonl")
    write_qrels(folder / "qrels.txt", trial, trial.truth.right)
    write_qrels(folder / "excluded.txt", trial, trial.truth.excluded)
    for name, run in runs.items():
        (folder / "runs").mkdir(exist_ok=True)
        ranked = Run(run.questions, trial.truth.ranked(run.people), _falling(run))
        write_run(run_file(folder / "runs", name), timeline, ranked, name)
    manifest = {
        "from": from_micros(trial.start).isoformat(),
        "until": from_micros(trial.until).isoformat(),
        "protocol": trial.protocol,
        "truth": trial.truth_kind,
        "depth": RUN_DEPTH,
        "questions": len(trial.rows),
        "scored": len(trial.scored),
        "restricted": len(hidden),
        "runs": list(runs),
    }
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", encoding="utf-8")
    return manifest


def _remove_earlier_runs(folder: Path) -> None:
    """Those of an earlier export were made for another task. A file that the user added stays."""
    with suppress(OSError, ValueError, KeyError):
        for name in json.loads((folder / MANIFEST).read_bytes())["runs"]:
            run_file(folder / "runs", name).unlink(missing_ok=True)


def _falling(run: Run) -> np.ndarray:
    """Scores that only restate the order, which is all that holds once people are taken out."""
    return np.tile(np.arange(run.people.shape[1], 0, -1, dtype=np.float32), (len(run.people), 1))


def _candidates(trial: Trial) -> pl.DataFrame:
    """Everyone who may be listed, with the time of their first post or mention."""
    past = trial.timeline.before(trial.until)
    first = np.full(len(past.people) + 1, trial.until)  # the last cell takes those with no code
    for people, times in (
        (past.asker, past.asked_at),
        (past.messages.author, past.messages.at),
        (past.mentions.person, past.mentions.at),
    ):
        np.minimum.at(first, people, times)
    table = pl.DataFrame(
        {"id": past.people.series(), "visible_at": pl.Series(first[:-1]).cast(TIME)}
    )
    return table if trial.candidates is None else table.filter(trial.candidates[: len(table)])


def _for_export(table: pl.DataFrame, restricted: pl.Series) -> pl.DataFrame:
    """Spell ids as the TREC files do, and leave out what restricted threads say."""
    thread = pl.col("question_id" if "question_id" in table else "id")
    shown = ~thread.is_in(restricted.implode())
    return table.with_columns(
        *(pl.when(shown).then(name) for name in _TEXT if name in table),
        *(escaped(pl.col(name)) for name in _IDS if name in table),
        *([pl.col("mentions").list.eval(escaped(pl.element()))] if "mentions" in table else []),
    )

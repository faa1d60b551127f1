"""Updating the dated votes and the accepted marks from a source.

A function here returns the stored spool itself when nothing changes.
"""

import polars as pl

from whoknows.data.history import SCHEMAS, TIME
from whoknows.data.timeline import VISIBILITY_LAG
from whoknows.data.times import micros
from whoknows.store.importing.source import Source
from whoknows.store.importing.spool import Spool


def update_votes(stored: Spool, incoming: Spool, answers: Spool) -> Spool:
    """The votes on known answers, from whichever side's votes go on longer."""
    if not len(incoming):
        return stored
    votes = incoming.scan().join(answers.scan().select(answer_id="id"), on="answer_id", how="semi")
    relevant, path = incoming.empty(), incoming.new_path()
    votes.sink_parquet(path, compression="lz4")
    new = _summary(pl.scan_parquet(path, glob=False))
    old = _summary(stored.scan()) if len(stored) else (0, 0, 0)
    if new == old or new[0] < old[0]:
        return stored
    relevant.link(new[1], pl.scan_parquet(path, glob=False))
    return relevant


def _summary(votes: pl.LazyFrame) -> tuple[int, int, int]:
    """The last vote's time, the number of votes, and a digest that ignores their order."""
    return (
        votes.select(
            last=pl.col("at").dt.epoch("us").max().fill_null(0),
            votes=pl.len(),
            digest=(pl.struct(*SCHEMAS["votes"]).hash() // 2**32).sum(),
        )
        .collect(engine="streaming")
        .row(0)
    )


def update_marks(questions: Spool, answers: Spool, source: Source, votes: Spool) -> Spool:
    """Date the accepted marks by the source's accept votes, or set them from its answers' flags."""
    if not sum(map(len, source.accepts)):
        return questions
    accepts = pl.concat(source.accepts).lazy().group_by("answer_id").agg(pl.col("at").max())
    answered = answers.scan().select("question_id", "created_at", answer_id="id")
    keys = questions.scan().select("id", "accepted_id", "accepted_at")
    if last_accept := accepts.select(pl.col("at").max()).collect().item():
        # A mark whose vote is missing was made at some time up to the end of the votes.
        end = pl.lit(max(_summary(votes.scan())[0], micros(last_accept)), TIME)
        lagged = pl.col("created_at") + pl.duration(microseconds=VISIBILITY_LAG)
        marks = answered.join(accepts, on="answer_id", how="left").select(
            "answer_id", at=pl.col("at").fill_null(pl.max_horizontal(end, lagged))
        )
        joined = keys.join(
            marks, left_on="accepted_id", right_on="answer_id", how="left", maintain_order="left"
        ).with_columns(answer_id="accepted_id")
    else:
        flagged = answered.join(accepts, on="answer_id").sort("created_at", "answer_id")
        marks = flagged.group_by(id="question_id").agg(pl.col("answer_id").last())
        same = pl.col("answer_id").is_null() | (pl.col("answer_id") == pl.col("accepted_id"))
        joined = keys.join(marks, on="id", how="left", maintain_order="left").with_columns(
            pl.col("answer_id").fill_null(pl.col("accepted_id")),
            at=pl.when(same).then("accepted_at"),
        )
    marked = joined.select(accepted_id="answer_id", accepted_at="at").collect(engine="streaming")
    if marked.equals(keys.drop("id").collect()):
        return questions
    updated = questions.empty()
    for span, part in questions.parts():
        updated.append(part.collect().with_columns(marked[span]))
    return updated

"""Updating one stored table from the same table of a source, a part at a time.

A function here returns the stored spool itself when nothing changes.
"""

from datetime import datetime

import numpy as np
import polars as pl

from whoknows.data.history import SCHEMAS, TABLE_OF, TIME
from whoknows.data.timeline import VISIBILITY_LAG
from whoknows.data.times import micros
from whoknows.store.importing.source import Source
from whoknows.store.importing.spool import Spool

_NONE = -1
# A blank in these columns means that the export left the value out, not that it was removed.
_FILLED = ("title", "body", "url", "category", "score", "name", "handle")


def update(
    stored: Spool, incoming: Spool, source: Source, *, newer: bool, complete_at: datetime | None
) -> Spool:
    """Add the new rows, take each shared row from the newer side, and drop deleted rows.

    `complete_at` is when the newer side was exported, if it holds the whole table.
    """
    deleted = [d.id for d in source.deleted if TABLE_OF[d.kind] == stored.table] if newer else []
    if not len(incoming) and not deleted:
        return stored
    if not len(stored):
        return incoming if len(incoming) else stored

    keys = (
        stored.scan()
        .select("id")
        .join(
            incoming.scan().select("id").with_row_index("match"),
            on="id",
            how="left",
            maintain_order="left",
        )
        .select(
            pl.col("match").cast(pl.Int32).fill_null(_NONE),
            deleted=pl.col("id").is_in(pl.Series(deleted, dtype=pl.String).implode()),
        )
        .collect(engine="streaming")
    )
    match, gone = keys["match"].to_numpy(), keys["deleted"].to_numpy(writable=True)
    fresh = np.ones(len(incoming), bool)
    fresh[match[match != _NONE]] = False
    if newer:
        gone |= _vanished(stored, match == _NONE, complete_at)
    else:
        outdated = _vanished(incoming, fresh, complete_at)
        fresh &= ~outdated
        if stored.table != "people":
            source.skipped["deleted since"] += int(outdated.sum())

    merged, changed = stored.empty(), bool(fresh.any())
    for span, part in stored.parts():
        rows = _updated_part(part, incoming, match[span], source, newer)
        if rows is None and not gone[span].any():
            merged.link(span.stop - span.start, part)
        else:
            merged.append((part.collect() if rows is None else rows).filter(~gone[span]))
            changed = True
    return incoming.keep(fresh, into=merged) if changed else stored


def _vanished(earlier: Spool, absent: np.ndarray, until: datetime | None) -> np.ndarray:
    """Of the rows that a complete export made at `until` lacks, those that had been deleted.

    An export that lacks most of the rows is a sample or one piece of a split file, and shows
    nothing about deletions.
    """
    if until is None:
        return np.zeros(len(earlier), bool)
    if earlier.table == "people":
        covered = np.ones(len(earlier), bool)
    else:
        covered = earlier.scan().select(pl.col("created_at") <= until).collect().to_numpy()[:, 0]
    return absent & covered & (2 * (absent & covered).sum() <= covered.sum())


def _updated_part(
    part: pl.LazyFrame, incoming: Spool, match: np.ndarray, source: Source, newer: bool
) -> pl.DataFrame | None:
    shared = match != _NONE
    if not shared.any():
        return None
    rows = part.collect()
    old = rows.filter(shared)
    new = incoming.take(match[shared])
    lacked = [column for table, column in source.lacks if table == incoming.table]
    new = new.with_columns(old[column] for column in lacked)
    combined = _combine(new, old) if newer else _combine(old, new)
    if not newer and incoming.table != "people":
        stale = _combine(new, old).hash_rows() != combined.hash_rows()
        source.skipped["older than the stored copy"] += int(stale.sum())
    return None if combined.equals(old) else pl.concat([combined, rows.filter(~shared)])


def _combine(winner: pl.DataFrame, loser: pl.DataFrame) -> pl.DataFrame:
    columns = [winner[name].fill_null(loser[name]) for name in _FILLED if name in winner.columns]
    if "bot" in winner.columns:
        columns.append(winner["bot"] | loser["bot"])
    if "tags" in winner.columns:
        same_mark = winner["accepted_id"].eq_missing(loser["accepted_id"])
        dated = winner["accepted_at"].fill_null(loser["accepted_at"])
        columns.append(dated.zip_with(same_mark, winner["accepted_at"]))
        columns.append(winner["tags"].zip_with(winner["tags"].list.len() > 0, loser["tags"]))
    return winner.with_columns(columns)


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

"""Updating one stored table from the same table of a source, a part at a time.

A function here returns the stored spool itself when nothing changes.
"""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
import polars as pl

from whoknows.data.posts import PUBLIC
from whoknows.store.importing.source import Source
from whoknows.store.importing.spool import Spool

OUTDATED, DELETED_SINCE = "older than the stored copy", "deleted since"
_NONE = -1
# A blank in these columns means that the export left the value out, not that it was removed.
_FILLED = ("title", "body", "url", "category", "score", "name", "handle")
_FILLED_LISTS = ("tags", "paths", "mentions")
# A dump that lacks more than this of the rows in its span is a sample, and shows no deletions:
# a few rows, or a share of them if it was made later than the other side. Never over half.
_FEW_DELETED, _DELETED_SHARE = 10, 0.2


@dataclass(frozen=True)
class Precedence:
    """How a source stands to what is stored."""

    #: Its values replace the stored ones: it is no older, or is to overwrite them.
    wins: bool
    #: It is known to be later, as it must be to lift a restriction.
    later: bool
    #: The questions that were made public after it was exported.
    made_public: list[str]


def vanished(
    rows: Spool, absent: np.ndarray, dump: Spool, until: datetime, later: bool
) -> np.ndarray:
    """Of the `absent` rows, which a dump made at `until` lacks, those that it shows to be deleted.

    A dump speaks only of its own span, from its first time and id. It may be a piece of a file.
    """
    if not absent.any() or not len(dump):
        return np.zeros(len(rows), bool)
    number = pl.col("id").cast(pl.Int64, strict=False)
    lowest = dump.scan().select(number.filter(number > 0).min()).collect().item()
    inside = (number >= lowest).fill_null(True) if lowest else pl.col("id").is_not_null()
    if rows.table != "people":
        first = dump.scan().select(pl.col("created_at").min()).collect().item()
        inside &= pl.col("created_at").is_between(first, until)
    covered = rows.scan().select(inside).collect().to_series().to_numpy()
    plausible = min(max(_FEW_DELETED, later * _DELETED_SHARE * covered.sum()), covered.sum() / 2)
    return absent & covered & ((absent & covered).sum() <= plausible)


def matches(stored: Spool, incoming: Spool) -> tuple[np.ndarray, np.ndarray]:
    """For each stored row the incoming row with its id, or -1; and which incoming rows are new."""
    numbered = incoming.scan().select("id").with_row_index("match")
    joined = stored.scan().select("id").join(numbered, on="id", how="left", maintain_order="left")
    rows = joined.select(pl.col("match").cast(pl.Int32).fill_null(_NONE))
    match, fresh = (
        rows.collect(engine="streaming")["match"].to_numpy(),
        np.ones(len(incoming), bool),
    )
    fresh[match[match != _NONE]] = False
    return match, fresh


def update(
    stored: Spool,
    incoming: Spool,
    source: Source,
    precedence: Precedence,
    *,
    is_dump_at: datetime | None,
    stored_dump_at: datetime | None,
) -> tuple[Spool, pl.DataFrame]:
    """Add the new rows, take each shared row from the side that wins, and drop those that are gone.

    The times say when each side was exported, if it is a dump of the whole table. Also returns
    the `id` and `thread` of the stored rows that were dropped.
    """
    keys = stored.keys()
    if not len(incoming) or not len(stored):
        return incoming if len(incoming) else stored, keys.clear().collect()
    match, fresh = matches(stored, incoming)
    gone = np.zeros(len(stored), bool)
    if is_dump_at and precedence.wins:
        gone = vanished(stored, match == _NONE, incoming, is_dump_at, precedence.later)
    if stored_dump_at and not precedence.later:
        outdated = vanished(incoming, fresh, stored, stored_dump_at, not precedence.wins)
        fresh &= ~outdated
        if stored.table != "people":
            source.skipped[DELETED_SINCE] += int(outdated.sum())

    merged, changed = stored.empty(), bool(fresh.any())
    for span, part in stored.parts():
        rows = _updated_part(part, incoming, match[span], source, precedence, gone[span])
        if rows is None:
            merged.link(span.stop - span.start, part)
        else:
            merged.append(rows)
            changed = True
    dropped = keys.filter(pl.Series(gone)) if gone.any() else keys.clear()
    return incoming.keep(fresh, into=merged) if changed else stored, dropped.collect()


def _updated_part(
    part: pl.LazyFrame,
    incoming: Spool,
    match: np.ndarray,
    source: Source,
    precedence: Precedence,
    gone: np.ndarray,
) -> pl.DataFrame | None:
    shared = match != _NONE
    if not shared.any():
        return part.collect().filter(~gone) if gone.any() else None
    rows = part.collect()
    old = rows.filter(shared)
    new = incoming.take(match[shared])
    lacked = [column for table, column in source.lacks if table == incoming.table]
    new = new.with_columns(old[column] for column in lacked)
    combined = _combine(new, old) if precedence.wins else _combine(old, new)
    if "visibility" in old.columns:
        combined = combined.with_columns(visibility=_visibility(old, new, precedence))
    if not precedence.later and incoming.table != "people":
        stale = _combine(new, old).hash_rows() != combined.hash_rows()
        source.skipped[OUTDATED] += int(stale.sum())
    if combined.equals(old) and not gone.any():
        return None
    return pl.concat([combined, rows.filter(~shared & ~gone)])


def _combine(winner: pl.DataFrame, loser: pl.DataFrame) -> pl.DataFrame:
    names = [name for name in (*_FILLED, "visibility") if name in winner.columns]
    columns = [winner[name].fill_null(loser[name]) for name in names]
    for name in (name for name in _FILLED_LISTS if name in winner.columns):
        columns.append(winner[name].zip_with(winner[name].list.len() > 0, loser[name]))
    if "bot" in winner.columns:
        columns.append(winner["bot"] | loser["bot"])
    if "accepted_id" in winner.columns:
        same_mark = winner["accepted_id"].eq_missing(loser["accepted_id"])
        dated = winner["accepted_at"].fill_null(loser["accepted_at"])
        columns.append(dated.zip_with(same_mark, winner["accepted_at"]))
    return winner.with_columns(columns)


def _visibility(old: pl.DataFrame, new: pl.DataFrame, precedence: Precedence) -> pl.Series:
    """Any export can restrict a question. Only a later one that says so makes it public again."""
    was, stated = pl.col("was"), pl.col("visibility")
    restricts = (stated != PUBLIC) & ~pl.col("id").is_in(precedence.made_public)
    taken = precedence.later & (stated == PUBLIC) | restricts & (
        precedence.wins | (was.fill_null(PUBLIC) == PUBLIC)
    )
    pairs = new.select("id", "visibility", was=old["visibility"])
    return pairs.select(pl.when(taken).then(stated).otherwise(was)).to_series()

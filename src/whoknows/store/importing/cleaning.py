"""Staging a source: each part checked against the limits, cleaned, and spooled."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from whoknows.data import limits
from whoknows.data.history import SCHEMAS, History, conform
from whoknows.data.timeline import VISIBILITY_LAG
from whoknows.errors import WhoknowsError
from whoknows.store.importing.identity import refuse_mixed
from whoknows.store.importing.source import Source
from whoknows.store.importing.spool import Spool, Tables
from whoknows.store.people.forgotten import Scrubber

_REQUIRED = {
    "questions": {"id": "no id", "created_at": "no date"},
    "answers": {
        "id": "no id",
        "created_at": "no date",
        "question_id": "answer with no question id",
    },
    "comments": {
        "id": "no id",
        "created_at": "no date",
        "question_id": "comment with no question id",
    },
    "people": {"id": "no id"},
    "votes": dict.fromkeys(SCHEMAS["votes"], "incomplete vote"),
}
_IDS = ("id", "author", "question_id", "accepted_id")
#: Votes and marks are dated when they become visible, which can be after today.
_VISIBLE_LATER = timedelta(microseconds=VISIBILITY_LAG)
_LENGTHS = {
    **dict.fromkeys(_IDS, limits.MAX_ID_LENGTH),
    "title": limits.MAX_TITLE_LENGTH,
    "body": limits.MAX_BODY_LENGTH,
    "category": limits.MAX_TAG_LENGTH,
}


def latest_plausible() -> datetime:
    """The latest time that a post can have, given that clocks differ."""
    return datetime.now(UTC) + limits.CLOCK_ERROR


def stage(source: Source, folder: Path, scrubber: Scrubber | None) -> Tables:
    """Read a source to its end. Rows that are left out are counted in `source.skipped`."""
    tables = {table: Spool(table, folder) for table in SCHEMAS}
    bots: set[str] = set()
    for part in source.parts:
        frames = pl.collect_all(part.tables().values(), engine="in-memory")
        for table, rows in zip(SCHEMAS, frames, strict=True):
            if len(rows):
                rows = _complete_rows(table, rows, source.skipped)
                rows = _without_future(rows, source.skipped)
                _check_limits(table, rows, source.name)
                rows = scrubber.rows(rows) if scrubber else rows
                tables[table].append(_mark_bots(rows, bots))
    if source.must_hold_posts and not any(map(len, tables.values())) and not source.deleted:
        reasons = "".join(f"; skipped: {why} ({n:,})" for why, n in (+source.skipped).items())
        raise WhoknowsError(f"{source.name} holds no questions or answers{reasons}.")
    if bots:
        listed = tables["people"].scan().filter(pl.col("id").is_in(bots)).select("id").collect()
        unlisted = pl.DataFrame({"id": sorted(bots - set(listed["id"])), "bot": True})
        tables["people"].append(conform("people", unlisted).collect())
    for table in ("questions", "answers", "comments", "people"):
        tables[table] = _last_of_each_id(tables[table], source)
    return tables


def _complete_rows(table: str, rows: pl.DataFrame, skipped: Counter[str]) -> pl.DataFrame:
    for column, reason in _REQUIRED[table].items():
        if missing := rows[column].null_count():
            skipped[reason] += missing
            rows = rows.drop_nulls(column)
    return rows


def _without_future(rows: pl.DataFrame, skipped: Counter[str]) -> pl.DataFrame:
    """One post dated 2100 would make all others look old, and every later export too."""
    latest = latest_plausible()
    if "accepted_at" in rows.columns:
        mark = pl.col("accepted_at")
        rows = rows.with_columns(pl.when(mark <= latest + _VISIBLE_LATER).then(mark))
    for column, bound in {"created_at": latest, "at": latest + _VISIBLE_LATER}.items():
        if column in rows.columns and (future := rows[column] > bound).any():
            skipped["dated in the future"] += int(future.sum())
            rows = rows.filter(~future)
    return rows


def _check_limits(table: str, rows: pl.DataFrame, name: str) -> None:
    def refuse(bad: pl.Series, problem: str) -> None:
        if bad.any():
            post = rows["id"][bad.arg_true()[0]][:40]
            raise WhoknowsError(f"{name}: the id {post!r} among the {table} has {problem}.")

    # Bytes are counted at no cost, and there are never fewer of them than characters.
    texts = [column for column in _LENGTHS if column in rows.columns]
    most_bytes = rows.select_seq(pl.col(texts).str.len_bytes().max())
    for column in texts:
        if (most_bytes[column].item() or 0) > (limit := _LENGTHS[column]):
            problem = f"more than the limit of {limit:,} characters in its {column}"
            refuse(rows[column].str.len_chars() > limit, problem)
        cells = rows[column]
        # Most ids are whole numbers, which a cast shows far sooner than the pattern.
        if column in _IDS and cells.cast(pl.Int64, strict=False).count() < cells.count():
            refuse(cells.str.contains(r"\p{C}"), f"a control character in its {column}")
    for column in (column for column in limits.LISTS if column in rows.columns):
        lists, (most, longest) = rows[column], limits.LISTS[column]
        refuse(lists.list.len() > most, f"more than the limit of {most:,} {column}")
        if (lists.explode().str.len_bytes() > longest).any():
            lengths = lists.list.eval(pl.element().str.len_chars()).list.max()
            item = column.removesuffix("s").replace("_", " ")
            refuse(lengths > longest, f"more than the limit of {longest:,} characters in a {item}")


def _mark_bots(rows: pl.DataFrame, bots: set[str]) -> pl.DataFrame:
    """Negative ids are system accounts."""
    if "author" in rows.columns:
        signed = rows["author"].filter(rows["author"].str.starts_with("-")).unique()
        bots.update(signed.filter(signed.str.contains(r"^-\d+$")))
    if "bot" in rows.columns:
        return rows.with_columns(pl.col("bot") | pl.col("id").str.contains(r"^-\d+$"))
    return rows


def _last_of_each_id(spool: Spool, source: Source) -> Spool:
    if not len(spool):
        return spool
    # Sorted hashes show that there are no repeats, the usual case, in 8 bytes a row.
    hashes = np.sort(spool.scan().select(pl.col("id").hash()).collect()["id"].to_numpy())
    repeated = pl.Series(hashes[1:][hashes[1:] == hashes[:-1]])
    if repeated.is_empty():
        return spool
    columns = ["id"] if spool.table == "people" else ["id", "created_at", "author"]
    repeats = (
        spool.scan()
        .select(columns)
        .with_row_index("row")
        .filter(pl.col("id").hash().is_in(repeated.implode()))
        .collect()
    )
    is_last = repeats["id"].is_last_distinct()
    earlier = repeats.filter(~is_last)
    if spool.table != "people":
        refuse_mixed(earlier.join(repeats.filter(is_last), on="id"), source)
        source.skipped["repeated id"] += len(earlier)
    mask = np.ones(len(spool), bool)
    mask[earlier["row"].to_numpy()] = False
    return spool.keep(mask)


def oddities(history: History) -> Counter[str]:
    """How many answers and marks are stored but will not be learned from, by reason."""
    asked = history.questions.select(question=pl.col("id").hash(), asked_at="created_at")
    answers = history.answers.select(
        "created_at", answer=pl.col("id").hash(), question=pl.col("question_id").hash()
    )
    marks = history.questions.drop_nulls("accepted_id").select(
        marked=pl.col("id").hash(), answer=pl.col("accepted_id").hash()
    )
    timing = answers.join(asked, on="question", how="left").select(
        pl.col("asked_at").is_null().sum().alias("answers whose question is missing"),
        (pl.col("created_at") < pl.col("asked_at"))
        .sum()
        .alias("answers dated before their question"),
    )
    misplaced = answers.join(marks, on="answer").select(
        (pl.col("marked") != pl.col("question"))
        .sum()
        .alias("accepted marks on another question's answer")
    )
    counts: Counter[str] = Counter()
    for query in (timing, misplaced):
        counts.update(query.collect(engine="streaming").row(0, named=True))
    return +counts

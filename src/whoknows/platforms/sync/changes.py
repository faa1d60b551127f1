"""The records that turn the stored copies of some threads into their present ones."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

import polars as pl

from whoknows.data.history import TABLE_OF
from whoknows.data.posts import RECORD_TYPES, Deletion, Kind, Person, Question, Record, kind_of
from whoknows.data.timeline import VISIBILITY_LAG
from whoknows.platforms.threads import Posts
from whoknows.store.workspace import Workspace

MARK_LAG = timedelta(microseconds=VISIBILITY_LAG)

_Stored = dict[tuple[Kind, str | None], Any]


def changes(
    workspace: Workspace, threads: Mapping[str, Posts | None], now: datetime
) -> list[Record]:
    """What is new, different or gone in these threads. None stands for a thread that is gone."""
    present = [posts for posts in threads.values() if posts is not None]
    people = {person.id for posts in present for person in posts.people}
    stored = _stored(workspace, threads, people)
    wanted: _Stored = {}
    for posts in present:
        question = _with_mark_dated(posts, stored.get(("question", posts.question.id)), now)
        for record in replace(posts, question=question):
            if (kept := workspace.forgotten.scrub_record(record)) is not None:
                wanted[kind_of(kept), kept.id] = kept
    gone = [
        Deletion(kind=kind, id=str(key))
        for kind, key in stored
        if kind != "person" and (kind, key) not in wanted
    ]
    return gone + [record for key, record in wanted.items() if stored.get(key) != record]


def newly_bots(workspace: Workspace, handles: Collection[str]) -> list[Person]:
    """The stored people who have one of these lower-case handles, now marked as bots."""
    if not handles:
        return []
    named = pl.col("handle").str.to_lowercase().is_in(list(handles))
    rows = workspace.history().people.filter(named, ~pl.col("bot")).collect()
    return [replace(Person(**row), bot=True) for row in rows.iter_rows(named=True)]


def _with_mark_dated(posts: Posts, stored: Question | None, now: datetime) -> Question:
    """A mark that is seen sooner than the usual lag is dated now, and then keeps that date."""
    question = posts.question
    accepted = next((a for a in posts.answers if a.id == question.accepted_id), None)
    if accepted is None:
        return question
    if stored is not None and stored.accepted_id == accepted.id:
        return replace(question, accepted_at=stored.accepted_at or question.accepted_at)
    assumed = question.accepted_at or accepted.created_at + MARK_LAG
    return replace(question, accepted_at=now) if now < assumed else question


def _stored(workspace: Workspace, threads: Collection[str], people: Collection[str]) -> _Stored:
    """These threads and people as they are stored, without reading the whole journal."""
    tables, journal = workspace.bulk().tables(), workspace.journal
    searches: list[tuple[Kind, str, Collection[str]]] = [
        ("question", "id", threads),
        ("answer", "question_id", threads),
        ("comment", "question_id", threads),
        ("person", "id", people),
    ]
    stored: _Stored = {}
    for kind, column, keys in searches:
        wanted = pl.Series(list(keys), dtype=pl.String).implode()
        rows = tables[TABLE_OF[kind]].filter(pl.col(column).is_in(wanted)).collect()
        for row in rows.iter_rows(named=True):
            if journal.get(kind, row["id"]) is None:
                stored[kind, row["id"]] = RECORD_TYPES[kind](**row)
        for key in keys:
            live = (
                journal.answers_to(key)
                if kind == "answer"
                else [journal.get(kind, key)] * (kind != "comment")
            )
            stored |= {(kind, r.id): r for r in live if r and not isinstance(r, Deletion)}
    return stored

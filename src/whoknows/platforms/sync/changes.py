"""The records that turn the stored copies of some threads into their present ones."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

import polars as pl

from whoknows.data.posts import Deletion, Kind, Person, Question, Record, kind_of
from whoknows.data.timeline import VISIBILITY_LAG
from whoknows.platforms.threads import ThreadPosts
from whoknows.store.workspace import Workspace

MARK_LAG = timedelta(microseconds=VISIBILITY_LAG)

_Stored = dict[tuple[Kind, str | None], Any]


def changes(
    workspace: Workspace, threads: Mapping[str, ThreadPosts | None], now: datetime
) -> list[Record]:
    """What is new, different or gone in these threads. None stands for a thread that is gone."""
    present = [posts for posts in threads.values() if posts is not None]
    people = {person.id for posts in present for person in posts.people}
    known = [*workspace.threads(threads), *workspace.get_many("person", people).values()]
    stored: _Stored = {(kind_of(record), record.id): record for record in known}
    scrubber = workspace.forgotten.scrubber()
    wanted: _Stored = {}
    for posts in present:
        question = _with_mark_dated(posts, stored.get(("question", posts.question.id)), now)
        for record in replace(posts, question=question):
            if (kept := scrubber.record(record) if scrubber else record) is not None:
                wanted[kind_of(kept), kept.id] = kept
    gone = [
        Deletion(kind=kind, id=str(key))
        for kind, key in stored
        if kind != "person" and (kind, key) not in wanted
    ]
    return gone + [record for key, record in wanted.items() if stored.get(key) != record]


def newly_ready(workspace: Workspace, records: Iterable[Record]) -> list[Question]:
    """The questions among some records, not yet stored, that were drafts and are no more."""
    ready = {one.id: one for one in records if isinstance(one, Question) and not one.draft}
    stored = workspace.get_many("question", set(filter(None, ready)))
    return [ready[key] for key, one in stored.items() if isinstance(one, Question) and one.draft]


def newly_bots(workspace: Workspace, handles: Collection[str]) -> list[Person]:
    """The stored people who have one of these lower-case handles, now marked as bots."""
    if not handles:
        return []
    named = pl.col("handle").str.to_lowercase().is_in(list(handles))
    rows = workspace.history().people.filter(named, ~pl.col("bot")).collect()
    return [replace(Person(**row), bot=True) for row in rows.iter_rows(named=True)]


def _with_mark_dated(posts: ThreadPosts, stored: Question | None, now: datetime) -> Question:
    """A mark that is seen sooner than the usual lag is dated now, and then keeps that date."""
    question = posts.question
    accepted = next((a for a in posts.answers if a.id == question.accepted_id), None)
    if accepted is None:
        return question
    if stored is not None and stored.accepted_id == accepted.id:
        return replace(question, accepted_at=stored.accepted_at or question.accepted_at)
    assumed = question.accepted_at or accepted.created_at + MARK_LAG
    return replace(question, accepted_at=now) if now < assumed else question

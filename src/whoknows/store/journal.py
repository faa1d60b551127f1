"""Posts that arrived one at a time, in the order of their last change."""

import json
import time
from collections.abc import Collection, Iterable, Iterator
from dataclasses import fields
from datetime import datetime
from typing import Any

from whoknows.data.posts import (
    RECORD_TYPES,
    Deletion,
    Kind,
    Post,
    Record,
    Reply,
    Row,
    kind_of,
)
from whoknows.errors import WhoknowsError
from whoknows.store.database import Database

POSITION = "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'journal'"
_LISTED = "(SELECT value FROM json_each(?))"


class Journal:
    """The latest form of each live post and person. It overrides the bulk tables.

    Every change takes a new, higher position, so a reader that remembers the last position it
    saw catches up with `since`. A deletion leaves a row with no content.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        database.define(
            """CREATE TABLE IF NOT EXISTS journal (
                position INTEGER PRIMARY KEY AUTOINCREMENT,
                kind TEXT NOT NULL,
                id TEXT NOT NULL,
                question_id TEXT,
                author TEXT,
                received_at INTEGER NOT NULL,
                record TEXT,
                UNIQUE (kind, id))""",
            "CREATE INDEX IF NOT EXISTS journal_by_question ON journal (question_id)",
        )

    def put(self, records: Iterable[Record], *, arrived: bool = True) -> int:
        """Store records durably, all or none. Returns how many of them changed anything.

        A change that has not `arrived` from the site, such as an erasure, keeps the record's age.
        """
        now = time.time_ns() // 1000 if arrived else None
        rows = [_row(record, now) for record in records]
        with self._database.transaction() as connection:
            return connection.executemany(
                """INSERT OR REPLACE INTO journal
                    (kind, id, question_id, author, received_at, record)
                SELECT ?1, ?2, ?3, ?4,
                    coalesce(?5, (SELECT received_at FROM journal WHERE kind = ?1 AND id = ?2)), ?6
                WHERE NOT EXISTS
                    (SELECT 1 FROM journal WHERE kind = ?1 AND id = ?2 AND record IS ?6)""",
                rows,
            ).rowcount

    def position(self) -> int:
        """The position of the last change, or 0."""
        return self._database.execute(POSITION).fetchone()[0]

    def since(self, position: int) -> list[tuple[int, Record]]:
        """The records changed after `position`, oldest change first, each with its position."""
        rows = self._database.execute(
            "SELECT position, kind, id, record FROM journal WHERE position > ? ORDER BY position",
            (position,),
        )
        return [(row[0], _record(*row[1:])) for row in rows]

    def arrivals(self) -> Iterator[tuple[int, int, Record]]:
        """Every record, after its position and the time of its last change in microseconds."""
        query = "SELECT position, received_at, kind, id, record FROM journal ORDER BY position"
        return ((row[0], row[1], _record(*row[2:])) for row in self._database.execute(query))

    def get(self, kind: Kind, post_id: str) -> Record | None:
        """The record with this id, its deletion, or None if it never arrived live."""
        return self.get_many(kind, [post_id]).get(post_id)

    def get_many(self, kind: Kind, ids: Iterable[str]) -> dict[str, Record]:
        """The records or deletions of those of these ids that arrived live."""
        query = f"SELECT id, record FROM journal WHERE kind = ? AND id IN {_LISTED}"
        rows = self._database.execute(query, (kind, json.dumps(list(ids))))
        return {post_id: _record(kind, post_id, content) for post_id, content in rows}

    def replies_to(self, questions: Iterable[str]) -> list[Reply]:
        """The live answers and comments in some threads."""
        query = f"SELECT kind, id, record FROM journal WHERE question_id IN {_LISTED}"
        rows = self._database.execute(query, (json.dumps(list(questions)),))
        return [reply for row in rows if isinstance(reply := _record(*row), Reply)]

    def discard(self, positions: Iterable[int]) -> None:
        """Drop records. One that has changed since has a new position, and so stays."""
        statement = f"DELETE FROM journal WHERE position IN {_LISTED}"
        self._database.execute(statement, (json.dumps(list(positions)),))


class EarlyEdits:
    """Edits that arrived before their posts, and wait for them."""

    def __init__(self, database: Database) -> None:
        self._database = database
        database.define(
            """CREATE TABLE IF NOT EXISTS early_edits (
                kind TEXT NOT NULL,
                id TEXT NOT NULL,
                fields TEXT NOT NULL,
                PRIMARY KEY (kind, id))"""
        )

    def hold(self, edited: Post, names: Collection[str]) -> None:
        """Keep some fields of a post that has not arrived, over those of earlier edits."""
        kind, given = kind_of(edited), {name: getattr(edited, name) for name in names}
        content = _as_json(self._fields(kind, edited.id) | given)
        statement = "INSERT OR REPLACE INTO early_edits VALUES (?, ?, ?)"
        self._database.execute(statement, (kind, edited.id, content))

    def take(self, post: Post) -> dict[str, Any]:
        """The fields that waited for a post, which are then dropped."""
        if changes := self._fields(kind_of(post), post.id):
            self.drop(kind_of(post), [post.id])
        return changes

    def drop(self, kind: Kind, ids: Iterable[str | None]) -> None:
        """Forget the edits of some posts."""
        statement = f"DELETE FROM early_edits WHERE kind = ? AND id IN {_LISTED}"
        self._database.execute(statement, (kind, json.dumps(list(ids))))

    def waiting(self) -> list[tuple[Post, list[str]]]:
        """Each edit as the arguments that `hold` took."""
        found = []
        for kind, post_id, content in self._database.execute("SELECT * FROM early_edits"):
            changes = json.loads(content)
            found.append((partial_post(kind, post_id, changes), list(changes)))
        return found

    def _fields(self, kind: Kind, post_id: str | None) -> dict[str, Any]:
        query = "SELECT fields FROM early_edits WHERE kind = ? AND id = ?"
        row = self._database.execute(query, (kind, post_id)).fetchone()
        return json.loads(row[0]) if row else {}


def partial_post(kind: Kind, post_id: str, given: dict[str, Any]) -> Any:
    """A post with only some of its fields, which are checked and cleaned as any post's are."""
    absent: dict[str, Any] = {} if kind == "question" else {"question_id": None, "created_at": None}
    values: dict[str, Any] = absent | given | {"id": post_id}
    return RECORD_TYPES[kind](**values)


def content_of(record: Row) -> str:
    """A record as the journal keeps it."""
    return _as_json({field.name: getattr(record, field.name) for field in fields(record)})


def _as_json(values: dict[str, Any]) -> str:
    return json.dumps(values, default=datetime.isoformat)


def _row(record: Record, received_at: int | None) -> tuple[object, ...]:
    kind = kind_of(record)
    if record.id is None:
        raise WhoknowsError(f"A {kind} needs an id to be stored.")
    author = question_id = None
    if isinstance(record, Post):
        if record.created_at is None:
            raise WhoknowsError(f"The {kind} {record.id} needs a time to be stored.")
        author = record.author
    if isinstance(record, Reply) and not (question_id := record.question_id):
        raise WhoknowsError(f"The {kind} {record.id} needs the id of its question.")
    content = None if isinstance(record, Deletion) else content_of(record)
    return kind, record.id, question_id, author, received_at, content


def _record(kind: Kind, post_id: str, content: str | None) -> Record:
    try:
        if content is None:
            return Deletion(kind=kind, id=post_id)
        return RECORD_TYPES[kind](**json.loads(content))
    except (ValueError, TypeError, KeyError) as error:
        raise WhoknowsError(
            f"The database is damaged at the {kind} {post_id!r}: restore a backup."
        ) from error

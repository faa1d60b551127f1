"""Posts that arrived one at a time, in the order of their last change."""

import json
import time
from collections.abc import Iterable
from dataclasses import asdict
from datetime import datetime

from whoknows.data.posts import (
    RECORD_TYPES,
    Answer,
    Comment,
    Deletion,
    Kind,
    Question,
    Record,
    kind_of,
)
from whoknows.errors import WhoknowsError
from whoknows.store.database import Database

POSITION = "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'journal'"


class Journal:
    """The latest form of each live question, answer and person. It overrides the bulk tables.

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

    def put(self, records: Iterable[Record]) -> int:
        """Store records durably, all or none. Returns how many of them changed anything."""
        rows = [_row(record) for record in records]
        with self._database.transaction() as connection:
            return connection.executemany(
                """INSERT OR REPLACE INTO journal
                    (kind, id, question_id, author, received_at, record)
                SELECT ?1, ?2, ?3, ?4, ?5, ?6 WHERE NOT EXISTS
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

    def get(self, kind: Kind, post_id: str) -> Record | None:
        """The record with this id, its deletion, or None if it never arrived live."""
        return self.get_many(kind, [post_id]).get(post_id)

    def get_many(self, kind: Kind, ids: Iterable[str]) -> dict[str, Record]:
        """The records or deletions of those of these ids that arrived live."""
        rows = self._database.execute(
            """SELECT id, record FROM journal
            WHERE kind = ? AND id IN (SELECT value FROM json_each(?))""",
            (kind, json.dumps(list(ids))),
        )
        return {post_id: _record(kind, post_id, content) for post_id, content in rows}

    def answers_to(self, question_id: str) -> list[Answer]:
        """The live answers to a question."""
        query = "SELECT record FROM journal WHERE kind = 'answer' AND question_id = ?"
        return [
            Answer(**json.loads(row[0])) for row in self._database.execute(query, (question_id,))
        ]


def _row(record: Record) -> tuple[object, ...]:
    kind = kind_of(record)
    if record.id is None:
        raise WhoknowsError(f"A {kind} needs an id to be stored.")
    author = question_id = None
    if isinstance(record, Question | Answer | Comment):
        if record.created_at is None:
            raise WhoknowsError(f"The {kind} {record.id} needs a time to be stored.")
        author = record.author
    if isinstance(record, Answer | Comment) and not (question_id := record.question_id):
        raise WhoknowsError(f"The {kind} {record.id} needs the id of its question.")
    content = (
        None
        if isinstance(record, Deletion)
        else json.dumps(asdict(record), default=datetime.isoformat)
    )
    return kind, record.id, question_id, author, time.time_ns() // 1000, content


def _record(kind: Kind, post_id: str, content: str | None) -> Record:
    if content is None:
        return Deletion(kind=kind, id=post_id)
    return RECORD_TYPES[kind](**json.loads(content))

"""What must not be undone by a copy that comes late: deletions, and lifted restrictions."""

import json
from collections.abc import Collection, Iterable, Mapping

import polars as pl

from whoknows.data.history import TABLE_OF
from whoknows.data.posts import PostKind
from whoknows.store.database import Database

#: The ids of deleted posts, by kind.
Deleted = Mapping[PostKind, Collection[str]]

_AMONG = "id IN (SELECT value FROM json_each(?))"


class Tombstones:
    """The id of every deleted post. One is `purged` once the imported tables lack its text."""

    def __init__(self, database: Database) -> None:
        self._database = database
        database.define(
            """CREATE TABLE IF NOT EXISTS tombstones (
                kind TEXT NOT NULL,
                id TEXT NOT NULL,
                purged INTEGER NOT NULL,
                PRIMARY KEY (kind, id)) WITHOUT ROWID""",
            "CREATE INDEX IF NOT EXISTS unpurged ON tombstones (purged) WHERE purged = 0",
            "CREATE TABLE IF NOT EXISTS made_public (id TEXT PRIMARY KEY, at INTEGER NOT NULL)",
        )

    def add(self, deleted: Deleted, *, purged: bool = False) -> None:
        """Note that posts are deleted."""
        rows = ((kind, post, purged) for kind, ids in deleted.items() for post in ids)
        statement = "INSERT OR REPLACE INTO tombstones VALUES (?, ?, ?)"
        self._database.connection.executemany(statement, rows)

    def mark_purged(self, deleted: Deleted) -> None:
        """Note that the imported tables no longer hold these posts."""
        for kind, ids in deleted.items():
            statement = f"UPDATE tombstones SET purged = 1 WHERE kind = ? AND {_AMONG}"
            self._database.execute(statement, (kind, json.dumps(list(ids))))

    def remove(self, kind: PostKind, ids: Iterable[str]) -> None:
        """Let posts come back."""
        statement = f"DELETE FROM tombstones WHERE kind = ? AND {_AMONG}"
        self._database.execute(statement, (kind, json.dumps(list(ids))))

    def holds(self, kind: str, post_id: str | None) -> bool:
        """Whether a post is deleted."""
        query = "SELECT 1 FROM tombstones WHERE kind = ? AND id = ?"
        return self._database.execute(query, (kind, post_id)).fetchone() is not None

    def deleted(self, *, unpurged: bool = False) -> dict[PostKind, set[str]]:
        """All deleted posts, or only those whose text may still be on the disk."""
        found: dict[PostKind, set[str]] = {}
        query = "SELECT kind, id FROM tombstones" + " WHERE purged = 0" * unpurged
        for kind, post in self._database.execute(query):
            found.setdefault(kind, set()).add(post)
        return found

    def note_made_public(self, times: Mapping[str, int]) -> None:
        """Note when the restrictions on some questions were lifted, in microseconds."""
        statement = """INSERT INTO made_public VALUES (?, ?)
            ON CONFLICT (id) DO UPDATE SET at = max(at, excluded.at)"""
        self._database.connection.executemany(statement, times.items())

    def made_public(self) -> dict[str, int]:
        """When each question that once was restricted was made public."""
        return dict(self._database.execute("SELECT id, at FROM made_public"))


def needs_purging(table: str, deleted: Deleted) -> pl.Expr:
    """True for the rows of a table of posts that `purged` would change."""
    return _is_deleted(table, deleted) | _is_orphaned_text(table, deleted)


def purged(table: str, rows: pl.LazyFrame, deleted: Deleted) -> pl.LazyFrame:
    """A table of posts without the deleted ones, and without the text of a deleted thread."""
    rows = rows.filter(~_is_deleted(table, deleted))
    return rows.with_columns(pl.when(~_is_orphaned_text(table, deleted)).then("body"))


def _is_deleted(table: str, deleted: Deleted) -> pl.Expr:
    return _among("id", next((ids for kind, ids in deleted.items() if TABLE_OF[kind] == table), ()))


def _is_orphaned_text(table: str, deleted: Deleted) -> pl.Expr:
    if table == "questions":
        return pl.lit(False)
    return _among("question_id", deleted.get("question", ())) & pl.col("body").is_not_null()


def _among(column: str, ids: Collection[str]) -> pl.Expr:
    return pl.col(column).is_in(pl.Series(list(ids), dtype=pl.String).implode())

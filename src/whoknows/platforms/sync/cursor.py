"""Where a sync stands: which threads the site has listed, and which are still to be fetched."""

import hashlib
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, NamedTuple

from whoknows.data.times import micros
from whoknows.errors import WhoknowsError
from whoknows.platforms.base import Entry
from whoknows.store.database import Database

FORMAT = 2
_KEY = "site.cursor"

#: Why a thread is due: it is part of the first history, it changed, a webhook named it, or it
#: is to be removed unread.
Cause = Literal["history", "change", "webhook", "withheld"]


@dataclass
class Position:
    """How far the list has been read. One reading of it, from the top down, is a sweep."""

    sweep: int = 0
    open: bool = False  #: the sweep has not reached its end
    page: Any = None  #: the last page that it stored
    horizon: int = 0  #: it ends at threads last active before this time
    whole: bool = False  #: it reads the whole list
    newest: int = 0  #: the latest activity that it has seen
    synced_until: int = 0  #: the same for the last sweep that ended
    scope: str = ""  #: the categories and settings of the last whole sweep


class Due(NamedTuple):
    """A thread to fetch. `changes` tells whether it changed again in the meantime."""

    id: str
    cause: Cause
    changes: int
    failures: int  #: attempts that failed since it last changed


def digest(value: object) -> str:
    """A short text that changes when the value's `repr` does, and gives none of it away."""
    return hashlib.blake2b(repr(value).encode(errors="replace"), digest_size=12).hexdigest()


class Cursor:
    """The durable state of syncing. It holds no text and no person's id."""

    def __init__(self, database: Database) -> None:
        self._database = database
        database.define(
            """CREATE TABLE IF NOT EXISTS site_threads (
                id TEXT PRIMARY KEY,
                at INTEGER NOT NULL DEFAULT 0,
                state TEXT,
                sweep INTEGER NOT NULL DEFAULT 0,
                due TEXT,
                changes INTEGER NOT NULL DEFAULT 0,
                failures INTEGER NOT NULL DEFAULT 0)""",
            "CREATE INDEX IF NOT EXISTS site_due ON site_threads (due) WHERE due IS NOT NULL",
            "CREATE TABLE IF NOT EXISTS site_commands (reply TEXT PRIMARY KEY)",
        )

    def position(self) -> Position:
        """The stored position, or that of a site that was never read."""
        stored = self._database.get(_KEY, {"format": FORMAT})
        version, position = stored.pop("format"), Position(**stored)
        if version > FORMAT:
            raise WhoknowsError("This workspace was synced by a later release: upgrade whoknows.")
        if version < FORMAT:
            # Format 1 kept no reply's text, so every thread is fetched again, as history.
            position = replace(position, page=None, scope="")
            with self._database.transaction():
                self._database.execute("UPDATE site_threads SET due = coalesce(due, 'history')")
                self.listed([], position)
        return position

    def listed(self, entries: Iterable[tuple[Entry, str]], position: Position) -> None:
        """Store a page, each entry with its state, together with the position that it leads to."""
        cause = "change" if position.synced_until else "history"
        rows = [
            (
                e.id,
                micros(e.at),
                state,
                position.sweep,
                "withheld" if e.withheld else cause,
                e.fallback,
            )
            for e, state in entries
        ]
        with self._database.transaction() as connection:
            connection.executemany(
                """INSERT INTO site_threads (id, at, state, sweep, due) VALUES (?1, ?2, ?3, ?4, ?5)
                ON CONFLICT (id) DO UPDATE SET at = ?2, state = ?3, sweep = ?4,
                    changes = changes + (state IS NOT ?3),
                    failures = failures * (state IS ?3),
                    due = CASE
                        WHEN state IS ?3 OR due = 'webhook' THEN due
                        WHEN due = 'history' AND ?5 = 'change' THEN due
                        ELSE ?5 END
                WHERE NOT ?6 OR sweep < ?4""",
                rows,
            )
            self._database.set(_KEY, {"format": FORMAT, **asdict(position)})

    def finish(self, position: Position) -> None:
        """End a sweep. Threads that it should have listed and did not may be gone, so are due."""
        position.open, position.page = False, None
        position.synced_until = max(position.synced_until, position.newest, 1)
        with self._database.transaction():
            self._database.execute(
                """UPDATE site_threads SET state = NULL, due = coalesce(due, 'change')
                WHERE sweep < ? AND at >= ?""",
                (position.sweep, position.horizon),
            )
            self.listed([], position)

    def announce(self, thread: str, *, only_known: bool = False) -> bool:
        """Durably note that a webhook named a thread. Returns whether it is now due."""
        with self._database.transaction():
            if not only_known:
                self._database.execute(
                    "INSERT OR IGNORE INTO site_threads (id) VALUES (?)", (thread,)
                )
            update = "UPDATE site_threads SET due = 'webhook', changes = changes + 1 WHERE id = ?"
            return self._database.execute(update, (thread,)).rowcount > 0

    def due(self, *, announced: bool = False) -> list[Due]:
        """The threads to fetch, or only those that webhooks named. The latest come first."""
        condition = "due = 'webhook'" if announced else "due IS NOT NULL"
        query = f"SELECT id, due, changes, failures FROM site_threads WHERE {condition}"
        return [Due(*row) for row in self._database.execute(f"{query} ORDER BY failures, at DESC")]

    def done(self, threads: Iterable[Due], gone: Iterable[str]) -> None:
        """Note that threads are stored. One that changed since it fell due stays due."""
        with self._database.transaction() as connection:
            connection.executemany(
                "UPDATE site_threads SET due = NULL, failures = 0 WHERE id = ? AND changes = ?",
                [(thread.id, thread.changes) for thread in threads],
            )
            connection.executemany(
                "DELETE FROM site_threads WHERE id = ? AND state IS NULL AND due IS NULL",
                [(thread,) for thread in gone],
            )

    def failed(self, threads: Iterable[Due]) -> None:
        """Send threads to the back of the queue, where they hold up no others."""
        with self._database.transaction() as connection:
            connection.executemany(
                """UPDATE site_threads SET failures = failures + 1,
                    due = CASE due WHEN 'webhook' THEN 'change' ELSE due END WHERE id = ?""",
                [(thread.id,) for thread in threads],
            )

    def first_sight(self, reply: str) -> bool:
        """Whether a reply's command is new. Call it in the transaction that obeys the command."""
        insert = "INSERT OR IGNORE INTO site_commands VALUES (?)"
        return self._database.execute(insert, (reply,)).rowcount > 0

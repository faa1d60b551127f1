"""The workspace's SQLite file: one connection a thread, and transactions that survive a crash."""

import atexit
import json
import sqlite3
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from weakref import WeakSet

_BUSY_SECONDS = 60
#: A checkpoint holds up writers while it waits for readers.
_CHECKPOINT_SECONDS = 2


class _Connection(sqlite3.Connection):
    """A connection that can be referred to weakly."""

    path: Path


_OPEN: WeakSet[_Connection] = WeakSet()


class Database:
    """SQLite in WAL mode, so that commands can read and write while the service runs."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._local = threading.local()
        #: How many transactions had their changes undone, for caches that may have read those.
        self.rollbacks = 0
        self.define("CREATE TABLE IF NOT EXISTS settings (key TEXT PRIMARY KEY, value TEXT)")

    @property
    def connection(self) -> sqlite3.Connection:
        """This thread's connection. Outside `transaction`, each statement commits by itself."""
        if not hasattr(self._local, "connection"):
            connection = sqlite3.connect(
                self.path, timeout=_BUSY_SECONDS, isolation_level=None, factory=_Connection
            )
            connection.path = self.path
            _OPEN.add(connection)
            connection.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON"
            )
            self._local.connection = connection
        return self._local.connection

    def define(self, *statements: str) -> None:
        """Run the `CREATE ... IF NOT EXISTS` statements of a module that owns some tables."""
        for statement in statements:
            self.execute(statement)

    def execute(
        self, statement: str, values: Sequence[object] | Mapping[str, object] = ()
    ) -> sqlite3.Cursor:
        """Run one statement."""
        return self.connection.execute(statement, values)

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[sqlite3.Connection]:
        """All or nothing, over one consistent view. A nested block joins the outer one."""
        connection = self.connection
        if connection.in_transaction:
            yield connection
            return
        connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        self._local.afterwards = afterwards = list[Callable[[], None]]()
        changes = connection.total_changes
        try:
            with connection:
                yield connection
        except BaseException:
            self.rollbacks += connection.total_changes != changes
            raise
        for action in dict.fromkeys(afterwards):
            action()

    def after_commit(self, action: Callable[[], None]) -> None:
        """Do something, once, when the transaction that is in progress has been committed."""
        self._local.afterwards.append(action)

    def checkpoint(self) -> None:
        """Move everything into the main file, and empty the log of the pages as they once were."""
        self.execute(f"PRAGMA busy_timeout = {_CHECKPOINT_SECONDS * 1000}")
        try:
            self.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
        finally:
            self.execute(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1000}")

    def close(self) -> None:
        """Checkpoint, and close this thread's connection. The next statement opens a new one."""
        self.checkpoint()
        self.connection.close()
        del self._local.connection

    def remove_if_unused(self) -> bool:
        """Delete the file if it holds only settings and nobody else has it open."""
        query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'settings'"
        tables = [name for (name,) in self.execute(query)]
        if any(self.execute(f'SELECT 1 FROM "{name}" LIMIT 1').fetchall() for name in tables):
            return False
        self.close()
        # SQLite removes its log with the last connection, so one that remains is in use.
        if _log_of(self.path).exists():
            return False
        self.path.unlink()
        return True

    def check(self) -> None:
        """Read every page, and raise `sqlite3.DatabaseError` if one is damaged."""
        if (verdict := self.execute("PRAGMA integrity_check(1)").fetchall()[0][0]) != "ok":
            detail = verdict.splitlines()[-1]
            raise sqlite3.DatabaseError(f"{self.path.name} is damaged ({detail})")

    def get(self, key: str, default: Any = None) -> Any:
        """A small JSON value kept under a key."""
        row = self.execute("SELECT value FROM settings WHERE key = ?", (key,)).fetchone()
        return json.loads(row[0]) if row else default

    def set(self, key: str, value: object) -> None:
        """Keep a small JSON value under a key."""
        self.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", (key, json.dumps(value)))


@atexit.register
def _close_all() -> None:
    # Python does not close connections when it exits, and all that was stored could then be in
    # the log alone. Another thread's cannot be closed from here, hence a last checkpoint.
    connections = list(_OPEN)
    for connection in connections:
        with suppress(sqlite3.Error):
            connection.close()
    for path in {connection.path for connection in connections}:
        if _log_of(path).exists() and path.exists():
            with suppress(sqlite3.Error):
                Database(path).close()


def _log_of(path: Path) -> Path:
    return path.with_name(f"{path.name}-wal")

"""The workspace's SQLite file: one connection a thread, and transactions that survive a crash."""

import json
import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

_BUSY_SECONDS = 60


class Database:
    """SQLite in WAL mode, so that commands can read and write while the service runs."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._local = threading.local()
        self.define("CREATE TABLE IF NOT EXISTS settings (key TEXT PRIMARY KEY, value TEXT)")

    @property
    def connection(self) -> sqlite3.Connection:
        """This thread's connection. Outside `transaction`, each statement commits by itself."""
        if not hasattr(self._local, "connection"):
            connection = sqlite3.connect(self.path, timeout=_BUSY_SECONDS, isolation_level=None)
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
        with connection:
            yield connection

    def get(self, key: str, default: Any = None) -> Any:
        """A small JSON value kept under a key."""
        row = self.execute("SELECT value FROM settings WHERE key = ?", (key,)).fetchone()
        return json.loads(row[0]) if row else default

    def set(self, key: str, value: object) -> None:
        """Keep a small JSON value under a key."""
        self.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", (key, json.dumps(value)))

"""Replacing the imported tables in one step, and clearing away what they and the caches held.

New tables are written beside the current ones, and a single SQLite commit switches to them. That
commit also notes what is left to clear, so that the next command can finish after a crash.
"""

import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

import polars as pl
from filelock import FileLock, Timeout

from whoknows.data.history import POST_TABLES, History
from whoknows.errors import WhoknowsError
from whoknows.progress import log
from whoknows.store import layout
from whoknows.store.bulk.folders import TableFolders
from whoknows.store.database import Database
from whoknows.store.files import failing_as
from whoknows.store.models import remove_model, saved_models
from whoknows.store.tombstones import Tombstones, needs_purging, purged

#: Settings. A purge changes the folder but not the generation, since the history reads the same.
FOLDER, GENERATION, _LEFTOVERS = "tables", "generation", "leftovers"
#: Tables of this size are rewritten in about a second.
_QUICK_BYTES = 32 << 20
#: Long enough for a quick purge to end.
_LOCK_SECONDS = 3
#: Their weights say nothing of any one person. Every other model has a row for each.
_IMPERSONAL_MODELS = ("live", "handoff")


class Busy(WhoknowsError):
    """Another process is writing the imported tables."""


class BulkTables:
    """The current imported tables of a workspace."""

    def __init__(self, path: Path, database: Database) -> None:
        self._path, self._database = path, database
        self.folders = TableFolders(path / layout.HISTORY)
        self._read: tuple[int, History | None] = (0, None)
        #: Whether `purge_soon` leaves large tables to a later `purge`.
        self.deferring = False

    @cached_property
    def _tombstones(self) -> Tombstones:
        # Made late, so that an upgrade that fails leaves no new table behind.
        return Tombstones(self._database)

    @property
    def number(self) -> int:
        """The current folder's."""
        return self._database.get(FOLDER, 0)

    def read(self) -> History:
        """The tables."""
        number, (known, history) = self.number, self._read
        if history is None or known != number:
            self._read = number, (history := self.folders.read(number))
        return history

    @contextmanager
    def staging(self, wait: float = _LOCK_SECONDS) -> Iterator[Path]:
        """Become the only writer of tables, with an empty scratch folder to work in."""
        scratch = self._path / layout.SCRATCH
        lock = FileLock(self._path / layout.IMPORT_LOCK, timeout=wait)
        try:
            lock.acquire()
        except Timeout:
            raise Busy(f"Another import into {self._path} is running.") from None
        try:
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir(mode=0o700)
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            lock.release()

    def replace(self, frames: Mapping[str, pl.LazyFrame], also: Callable[[], None]) -> None:
        """Replace some or all tables, inside `staging`. `also` runs in the commit that does so."""
        current = self.number
        self.folders.write(current + 1, frames, rest_from=current)
        try:
            with self._database.transaction():
                self._database.set(FOLDER, current + 1)
                self.clear_after_commit()
                also()
        except BaseException:
            if self.number == current:
                self.folders.remove(current + 1)
            raise

    def clear_after_commit(self, *derived: str) -> None:
        """Have the old tables go with this transaction, and `layout.CACHE` or `MODELS` if named."""
        self._database.set(_LEFTOVERS, sorted({*derived, *(self._database.get(_LEFTOVERS) or ())}))
        self._database.after_commit(self.clear)

    def clear(self) -> None:
        """Delete what `clear_after_commit` named. If that fails, the next command tries again."""
        if (derived := self._database.get(_LEFTOVERS)) is None:
            return
        with _logging_failure("Old files could not be cleared away yet"):
            with self._database.transaction():
                derived = self._database.get(_LEFTOVERS) or ()
                self.folders.retire_before(self.number)
                if layout.CACHE in derived:
                    for folder in saved_models(self._path / layout.CACHE):
                        remove_model(folder)
                if layout.MODELS in derived:
                    for folder in saved_models(self._path / layout.MODELS):
                        if folder.name not in _IMPERSONAL_MODELS:
                            remove_model(folder)
                self._database.set(_LEFTOVERS, None)
            self._database.checkpoint()

    def purge_soon(self) -> None:
        """Purge now, unless that would hold up a service. A failure leaves it for the next time."""
        with _logging_failure("Deleted text could not be purged yet"):
            if not self.deferring or self._size() <= _QUICK_BYTES:
                self.purge()

    def purge(self) -> None:
        """Take the text of deleted posts off the disk. Whoever has the lock does so afterwards."""
        with suppress(Busy), failing_as(f"Purging {self._path} failed"):
            while self._tombstones.deleted(unpurged=True):
                with self.staging(wait=0):
                    self.purge_locked()

    def purge_locked(self) -> None:
        """As `purge`, inside `staging`."""
        if not (deleted := self._tombstones.deleted(unpurged=True)):
            return
        # An import that was killed may have left a copy.
        self.folders.remove(self.number + 1)

        def done() -> None:
            self._tombstones.mark_purged(deleted)
            self.clear_after_commit(layout.CACHE)

        frames = {
            table: purged(table, rows, deleted)
            for table, rows in self.read().tables().items()
            if table in POST_TABLES
            if rows.select(needs_purging(table, deleted).any()).collect(engine="streaming").item()
        }
        if frames:
            self.folders.check(self.number)
            self.replace(frames, done)
        else:
            with self._database.transaction():
                done()

    def _size(self) -> int:
        number = self.number
        return sum(file.stat().st_size for file in self.folders.files(number)) if number else 0


@contextmanager
def _logging_failure(outcome: str) -> Iterator[None]:
    """For work that follows a commit: the change is made, and must not be reported as failed."""
    try:
        with failing_as(outcome):
            yield
    except WhoknowsError as error:
        log.warning("%s", error)

"""Opening a workspace's database, and bringing one from an earlier release up to date."""

import sqlite3
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock, Timeout

from whoknows.errors import WhoknowsError
from whoknows.progress import notice
from whoknows.store import layout
from whoknows.store.bulk.folders import TableFolders
from whoknows.store.bulk.tables import FOLDER, GENERATION, BulkTables
from whoknows.store.database import Database
from whoknows.store.files import failing_as
from whoknows.store.migrations import format_2

#: The first turns format 1 into 2, and so on. Each runs in one transaction, may write new files
#: beside the old ones, and changes none that the old format reads.
MIGRATIONS: list[Callable[[Database, BulkTables], None]] = [format_2.migrate]
FORMAT = len(MIGRATIONS) + 1
#: How long to wait for another process that is upgrading the same workspace.
_WAIT_SECONDS = 3600


def open_database(folder: Path, *, create: bool) -> Database:
    """The database of the workspace in a folder, in the present format."""
    file, folders = (folder / layout.DATABASE).absolute(), TableFolders(folder / layout.HISTORY)
    # These are read first, since another process may be importing.
    newest, has_tables = folders.newest(), bool(folders.numbers())
    if not file.exists():
        if has_tables or file.with_name(f"{file.name}-wal").exists():
            raise _lost(folder, "is missing")
        if not create:
            raise WhoknowsError(
                f"There is no workspace at {folder}: run `whoknows import` first, or pass -w."
            )
        layout.claim_folder(folder)
    try:
        database = Database(file)
        version = database.get("format")
        # Format 1 noted nothing beside its tables, so only the loss of its first import shows.
        unnamed = version in (None, 1) and has_tables and not database.get(GENERATION)
        if unnamed or newest > database.get(FOLDER, 0):
            raise _lost(folder, f"is older than the history (was {file.name}-wal lost?)")
    except (sqlite3.DatabaseError, ValueError) as error:
        advice = "" if isinstance(error, sqlite3.OperationalError) else " Restore a backup."
        raise WhoknowsError(f"Cannot open {file}: {error}.{advice}") from error
    if version is None:
        database.set("format", FORMAT)
        database.checkpoint()
    elif version not in range(1, FORMAT + 1):
        raise WhoknowsError(f"The workspace {folder} has format {version}: upgrade whoknows.")
    elif version < FORMAT:
        _upgrade(folder.absolute(), database)
    return database


def _upgrade(folder: Path, database: Database) -> None:
    with failing_as(f"Upgrading {folder} failed, and it is as it was"):
        tables = BulkTables(folder, database)
        with tables.staging(_WAIT_SECONDS):
            while (version := database.get("format")) < FORMAT:
                _refuse_while_serving(folder)
                with database.transaction():
                    MIGRATIONS[version - 1](database, tables)
                    database.set("format", version + 1)
                notice(f"The workspace was upgraded from format {version} to {version + 1}.")
    layout.make_private(folder)
    tables.purge_soon()


def _refuse_while_serving(folder: Path) -> None:
    try:
        with FileLock(folder / layout.SERVE_LOCK, timeout=0):
            pass
    except Timeout:
        raise WhoknowsError(
            f"An earlier release is serving {folder}: stop it, so that this one can upgrade it."
        ) from None


def _lost(folder: Path, problem: str) -> WhoknowsError:
    return WhoknowsError(
        f"{folder / layout.DATABASE} {problem}, and the rest of the workspace has been left as it "
        "is. Put the file back, restore a backup, or import into a new folder with -w."
    )

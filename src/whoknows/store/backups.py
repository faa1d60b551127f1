"""A workspace in one ZIP file, and back."""

import os
import sqlite3
import tempfile
import zipfile
import zlib
from contextlib import closing
from pathlib import Path

from whoknows.errors import WhoknowsError
from whoknows.store.files import flush_folder
from whoknows.store.workspace import DATABASE, Workspace

# What can be rebuilt or fetched again; the current tables are added by themselves.
_LEFT_OUT = ("cache", "downloads", "history", "staging")


def write_backup(workspace: Workspace, file: Path) -> None:
    """Write a consistent copy, also while the service runs. Only its owner can read it."""
    if file.exists():
        raise WhoknowsError(f"{file} exists: name a new file.")
    if not file.parent.is_dir():
        raise WhoknowsError(f"There is no folder {file.parent}.")
    with workspace.staging() as scratch, tempfile.TemporaryDirectory(dir=file.parent) as beside:
        with closing(sqlite3.connect(scratch / DATABASE)) as copy:
            workspace.database.connection.backup(copy)
        roots = [
            path
            for path in workspace.path.iterdir()
            if path.name not in _LEFT_OUT and not path.name.startswith(DATABASE)
        ]
        roots.append(workspace.tables_folder(workspace.version().generation))
        paths = [path for root in roots for path in (root, *root.rglob("*"))]
        whole = Path(beside) / file.name
        with zipfile.ZipFile(whole, "w") as archive:
            archive.write(scratch / DATABASE, DATABASE, zipfile.ZIP_DEFLATED)
            for path in paths:
                if path.is_file() and not path.name.endswith(".lock"):
                    archive.write(path, path.relative_to(workspace.path))
        whole.chmod(0o600)
        flush_folder(Path(beside))
        whole.replace(file)


def restore_backup(file: Path, folder: Path) -> Workspace:
    """Unpack a backup into a new or empty folder, all or nothing."""
    if folder.exists() and any(folder.iterdir()):
        raise WhoknowsError(f"{folder} is not empty: restore into a new folder with -w.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as beside:
        unpacked = Path(beside) / "workspace"
        unpacked.mkdir(mode=0o700)
        try:
            with zipfile.ZipFile(file) as archive:
                if DATABASE not in archive.namelist():
                    raise WhoknowsError(f"{file} is not a whoknows backup.")
                archive.extractall(unpacked)
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise WhoknowsError(f"The backup {file} is damaged: {error}") from error
        for parent, _, _ in os.walk(unpacked):
            flush_folder(Path(parent))
        unpacked.replace(folder)
    return Workspace(folder)

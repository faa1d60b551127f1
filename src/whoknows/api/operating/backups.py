"""Backing a workspace up, and restoring it."""

from pathlib import Path

from whoknows.store.backups import restore_backup, write_backup
from whoknows.store.workspace import Workspace


def backup(file: Path | str, *, workspace: Path | str = ".whoknows") -> dict[str, int]:
    """Copy the history, settings, ledger and trained models into a new ZIP file.

    Returns the numbers of questions and answers.
    """
    store = Workspace(workspace)
    write_backup(store, Path(file).absolute())
    return store.history().counts()


def restore(file: Path | str, *, workspace: Path | str = ".whoknows") -> dict[str, int]:
    """Make a new workspace from a backup. Returns the numbers of questions and answers."""
    return restore_backup(Path(file), Path(workspace).absolute()).history().counts()

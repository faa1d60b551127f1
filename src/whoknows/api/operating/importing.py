"""Bringing a community's history into a workspace."""

import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from whoknows.errors import WhoknowsError
from whoknows.sources import catalogue
from whoknows.store.importing import identity
from whoknows.store.importing.merging import Imported, merge
from whoknows.store.importing.source import Source
from whoknows.store.workspace import DATABASE, Workspace


def import_posts(
    *sources: object,
    workspace: Path | str = ".whoknows",
    site: str | None = None,
    columns: Mapping[str, str] | None = None,
    overwrite: bool = False,
) -> Imported:
    """Import dumps, exports and tables: all of them or, on any error, none.

    A source is a path, a Polars or pandas frame, a `History`, or the host name of a Stack Exchange
    site whose dump is to be downloaded. `site` names the community where the source does not.
    `columns` maps fields to a table's own column names, as in `{"author": "Written by"}`. A post
    that is already stored is updated from a newer export, or with `overwrite` from any.
    """
    if not sources:
        raise WhoknowsError("Name at least one dump, table or site to import.")
    site = catalogue.site_name(site or "") or None
    folder = Path(workspace)
    is_new, made_folder = not (folder / DATABASE).exists(), not folder.exists()
    target = Workspace(workspace, create=True)
    try:
        return _import(sources, target, site, columns or {}, overwrite)
    except BaseException:
        if is_new:
            _remove_if_unused(target, with_folder=made_folder)
        raise


def _import(
    sources: Iterable[object],
    target: Workspace,
    site: str | None,
    columns: Mapping[str, str],
    overwrite: bool,
) -> Imported:
    items: list[object] = []
    downloaded: list[Path] = []
    for source in sources:
        if host := catalogue.site_to_download(source):
            from whoknows.sources.io.downloads import download_dump

            identity.refuse_other_site(Source(host, site=site or host), target.site)
            archives = download_dump(host, target.path / "downloads")
            downloaded += archives
            items += archives
        else:
            items += source if isinstance(source, list | tuple) else [source]

    opened = catalogue.open_sources(items, site, target.site, columns)
    imported = merge(target, opened, overwrite=overwrite)
    # An archive holds far more about people than a workspace may keep.
    for archive in downloaded:
        archive.unlink(missing_ok=True)
    return imported


def _remove_if_unused(workspace: Workspace, *, with_folder: bool) -> None:
    """An empty workspace would make later commands report no posts instead of no import.

    A download stays, so that it can resume, and so does anything that another command has stored.
    """
    database, folder = workspace.database, workspace.path
    with suppress(WhoknowsError, OSError, sqlite3.Error):
        with workspace.staging():
            tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
            others = {name for (name,) in tables} - {"settings"}
            if any(workspace.version()) or any(
                database.execute(f'SELECT 1 FROM "{name}"').fetchone() for name in others
            ):
                return
            database.connection.close()
            # SQLite removes its log with the last connection, so one that remains is in use.
            if (folder / f"{DATABASE}-wal").exists():
                return
            database.path.unlink()
        (folder / "import.lock").unlink(missing_ok=True)
        for emptied in (folder / "downloads", folder / "history", *[folder] * with_folder):
            with suppress(OSError):
                emptied.rmdir()

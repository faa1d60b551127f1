"""Bringing a community's history into a workspace."""

import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from inspect import signature
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from whoknows.errors import WhoknowsError
from whoknows.progress import notice
from whoknows.sources import catalogue
from whoknows.sources.formats.dumps import dump_name
from whoknows.sources.io.encodings import text_encoding
from whoknows.store.importing import identity
from whoknows.store.importing.merging import Imported, merge
from whoknows.store.importing.source import Export, ExportContext, Source
from whoknows.store.workspace import DATABASE, Workspace


def import_posts(
    *sources: object,
    workspace: Path | str = ".whoknows",
    site: str | None = None,
    columns: Mapping[str, str] | None = None,
    overwrite: bool = False,
    encoding: str | None = None,
    private: Sequence[str] = (),
) -> Imported:
    """Import dumps, exports and tables: all of them or, on any error, none.

    A source is a path, a Polars or pandas frame, a `History`, or the host name of a Stack Exchange
    site whose dump is to be downloaded. `site` names the community where the source does not.
    `columns` maps fields to a table's own column names, as in `{"author": "Written by"}`. A post
    that is already stored is updated from a newer export, or with `overwrite` from any.
    `encoding` overrules the guess at text files' encoding, and `private` names the private
    channels of a chat export that are to be read.
    """
    if not sources:
        raise WhoknowsError("Name at least one dump, table or site to import.")
    site = catalogue.site_name(site or "") or None
    folder = Path(workspace)
    is_new, made_folder = not (folder / DATABASE).exists(), not folder.exists()
    target = Workspace(workspace, create=True)
    try:
        with text_encoding(encoding), TemporaryDirectory() as scratch:
            context = ExportContext(target.history(), site or target.site, tuple(private))
            found = catalogue.Catalogue(_exports, Path(scratch))
            return _import(sources, target, found, context, site, columns or {}, overwrite)
    except BaseException:
        if is_new:
            _remove_if_unused(target, with_folder=made_folder)
        raise


def _import(
    sources: Iterable[object],
    target: Workspace,
    found: catalogue.Catalogue,
    context: ExportContext,
    site: str | None,
    columns: Mapping[str, str],
    overwrite: bool,
) -> Imported:
    items: list[object] = []
    downloaded: list[Path] = []
    for source in sources:
        if host := catalogue.site_to_download(source):
            from whoknows.sources.formats.downloads import download_dump

            name = site or catalogue.known_as(host, target.site)
            identity.refuse_other_site(Source(host, site=name), target.site)
            archives = download_dump(dump_name(host), target.path / "downloads")
            downloaded += archives
            items += archives
        else:
            items += source if isinstance(source, list | tuple) else [source]
    try:
        for item in items:
            found.add(item)
        opened = found.sources(context, site, columns)
        imported = merge(target, opened, overwrite=overwrite)
    except WhoknowsError as error:
        raise WhoknowsError(found.as_given(str(error))) from error.__cause__
    for line in found.account(opened):
        notice(line)
    # An archive holds far more about people than a workspace may keep.
    for archive in downloaded:
        archive.unlink(missing_ok=True)
    return imported


def _exports() -> Sequence[Export]:
    from whoknows.platforms.registry import exports

    readers: list[Any] = exports()
    return [
        reader if "context" in signature(reader.read).parameters else _OnePath(reader)
        for reader in readers
    ]


class _OnePath:
    """A reader that still takes one path."""

    def __init__(self, reader: Any) -> None:
        self._reader, self.recognises = reader, reader.recognises

    def read(self, paths: Sequence[Path], context: ExportContext) -> Source:
        return self._reader.read(*paths)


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

"""Bringing a community's history into a workspace."""

import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from whoknows.errors import WhoknowsError
from whoknows.sources import catalogue
from whoknows.store import identity
from whoknows.store.merging import Imported, merge
from whoknows.store.source import Source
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
    stored_site = Workspace(workspace).site if (Path(workspace) / DATABASE).exists() else None

    items: list[object] = []
    downloaded: list[Path] = []
    for source in sources:
        if host := catalogue.site_to_download(source):
            from whoknows.sources.downloads import download_dump

            identity.refuse_other_site(Source(host, site=site or host), stored_site)
            archives = download_dump(host, Workspace(workspace, create=True).path / "downloads")
            downloaded += archives
            items += archives
        else:
            items += source if isinstance(source, list | tuple) else [source]

    opened = catalogue.open_sources(items, site, stored_site, columns or {})
    is_new = not Path(workspace).exists()
    target = Workspace(workspace, create=True)
    try:
        imported = merge(target, opened, overwrite=overwrite)
    except WhoknowsError:
        if is_new:
            _remove_if_unused(target)
        raise
    # An archive holds far more about people than a workspace may keep.
    for archive in downloaded:
        archive.unlink(missing_ok=True)
    return imported


def _remove_if_unused(workspace: Workspace) -> None:
    """An empty workspace would make later commands report no posts instead of no import."""
    with suppress(WhoknowsError), workspace.staging():
        if not any(workspace.version()):
            shutil.rmtree(workspace.path, ignore_errors=True)

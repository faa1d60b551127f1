"""Bringing a community's history into a workspace."""

from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path

from whoknows.errors import WhoknowsError
from whoknows.progress import notice
from whoknows.sources import catalogue
from whoknows.sources.formats.dumps import dump_name
from whoknows.sources.io.encodings import text_encoding
from whoknows.store.importing import identity
from whoknows.store.importing.merging import Imported, merge
from whoknows.store.importing.source import Export, ExportContext, Source
from whoknows.store.workspace import Workspace, provisional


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
    items = [item for one in sources for item in (one if isinstance(one, list | tuple) else [one])]
    with provisional(workspace) as target, text_encoding(encoding):
        downloads = [_download(item, target, site) for item in items]
        given = [
            one
            for item, got in zip(items, downloads, strict=True)
            for one in (tuple(got) or (item,))
        ]
        context = ExportContext(target.history(), site or target.site, tuple(private))
        found = catalogue.Catalogue(given, _exports, context, site, columns or {})
        try:
            imported = merge(target, found.sources, overwrite=overwrite)
        except WhoknowsError as error:
            raise WhoknowsError(found.as_given(str(error))) from error.__cause__
    for line in found.account():
        notice(line)
    # An archive holds far more about people than a workspace may keep.
    for archive in chain.from_iterable(downloads):
        archive.unlink(missing_ok=True)
    return imported


def _download(item: object, target: Workspace, site: str | None) -> list[Path]:
    """The archives of the site that an item names, or none if it names no site."""
    if (host := catalogue.site_to_download(item)) is None:
        return []
    from whoknows.sources.formats.downloads import download_dump

    name = site or catalogue.known_as(host, target.site)
    identity.refuse_other_site(Source(host, site=name), target.site)
    return download_dump(dump_name(host), target.path / "downloads")


def _exports() -> Sequence[Export]:
    """The platforms' readers. They are slow to load, and a table or a dump needs none."""
    from whoknows.platforms.registry import exports

    return exports()

"""Working out what each thing given to `import` is, and which of them belong together."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path

import polars as pl

from whoknows.data.history import History
from whoknows.errors import WhoknowsError
from whoknows.progress import notice, progress
from whoknows.sources.formats import dumps
from whoknows.sources.io import streams, tabular
from whoknows.sources.tables.posts import TableReader
from whoknows.store.importing.source import Source

#: Modules with `recognises(path) -> bool` and `read(path) -> Source`, asked before the tables.
EXPORTS = ("whoknows.platforms.discourse.export", "whoknows.platforms.stackexchange.export")
_NEVER_EXPORTS = (".csv", ".tsv", ".parquet", ".feather", ".xlsx")

#: A table's name, its size in bytes, and how to read it while reporting progress.
_Table = tuple[str, int, Callable[[streams.Advance], Iterator[pl.DataFrame]]]


def site_name(text: str) -> str:
    """One spelling for `https://Physics.StackExchange.com/` and its host name."""
    return re.sub(r"^https?://", "", text.strip().lower()).rstrip("/")


def site_to_download(item: object) -> str | None:
    """The Stack Exchange site that an argument names, unless a file has that name."""
    if not isinstance(item, str) or os.path.lexists(item):
        return None
    name = site_name(item)
    name += ".com" if name.endswith(".stackexchange") else ""
    return name if dumps.is_site(name) else None


def open_sources(
    items: Sequence[object],
    site: str | None,
    stored_site: str | None,
    mapping: Mapping[str, str],
) -> list[Source]:
    """One source for each dump, export or history, and one for all the tables together."""
    sources: list[Source] = []
    found: list[tuple[Path, list[dumps.DumpFile]]] = []
    tables: list[tabular.Table] = []
    for item in items:
        if isinstance(item, History):
            sources.append(Source("The history", [item], site))
        elif not isinstance(item, str | os.PathLike):
            tables.append(item)
        elif not (path := Path(item).expanduser()).exists():
            raise WhoknowsError(
                f"There is no file or folder at {item}. To download a Stack Exchange dump, "
                "give the site's host name, such as physics.stackexchange.com."
            )
        elif files := dumps.dump_files(path):
            found.append((path, files))
        elif export := _read_export(path):
            export.site = site or export.site
            sources.append(export)
        else:
            tables += _tables_in(path) if path.is_dir() else [path]

    for path, files in _whole_dumps(found):
        source = Source(str(path), site=site or dumps.site_of(path))
        source.complete = files[0].table == "posts"
        listed: list[_Table] = [(file.name, file.size, file.batches) for file in files]
        source.parts = TableReader(source, {}, source.site or stored_site).parts(_watched(listed))
        sources.append(source)
    if tables:
        sources.append(_table_source(tables, site, stored_site, mapping))
    elif mapping:
        raise WhoknowsError("--column applies to tables, and no table was given.")
    return sources


def _read_export(path: Path) -> Source | None:
    if streams.plain_name(path).suffix not in _NEVER_EXPORTS:
        for module in map(import_module, EXPORTS):
            if module.recognises(path):
                return module.read(path)
    return None


def _tables_in(folder: Path) -> list[Path]:
    tables = [
        path
        for path in sorted(folder.iterdir())
        if streams.plain_name(path).suffix in tabular.SUFFIXES
        and streams.plain_name(path).stem not in dumps.UNUSED
        and not path.name.startswith((".", "~$"))
    ]
    if not tables:
        raise WhoknowsError(f"The folder {folder} holds no Posts.xml and no tables.")
    return tables


def _whole_dumps(
    found: list[tuple[Path, list[dumps.DumpFile]]],
) -> list[tuple[Path, list[dumps.DumpFile]]]:
    """Join users and votes that were given apart to the posts, if there is one set of those."""
    with_posts = [(path, files) for path, files in found if files[0].table == "posts"]
    if len(with_posts) != 1:
        return sorted(found, key=lambda dump: dump[1][0].table)
    path, files = with_posts[0]
    for other, extra in found:
        if extra is not files:
            if len({dumps.site_of(path), dumps.site_of(other)} - {None}) > 1:
                raise WhoknowsError(f"{path} and {other} are from different sites.")
            files += extra
    if len(files) == 1 and path.name == "Posts.xml" and path.with_name("Users.xml").exists():
        notice(f"Import the folder {path.parent} to get names and dated votes as well.")
    return with_posts


def _table_source(
    tables: list[tabular.Table], site: str | None, stored: str | None, mapping: Mapping[str, str]
) -> Source:
    names = [tabular.table_name(table) for table in tables]
    sizes = [table.stat().st_size if isinstance(table, Path) else 0 for table in tables]
    readers = [partial(tabular.table_batches, table) for table in tables]
    more = f" and {len(names) - 2:,} more" if len(names) > 2 else ""
    source = Source(", ".join(names[:2]) + more, site=site)
    host = next((name for name in (site or stored,) if name and dumps.is_site(name)), None)
    listed: list[_Table] = list(zip(names, sizes, readers, strict=True))
    source.parts = TableReader(source, mapping, host).parts(_watched(listed))
    return source


def _watched(tables: list[_Table]) -> Iterator[tuple[str, Iterator[pl.DataFrame]]]:
    with progress("Reading", sum(size for _, size, _ in tables) or 1) as advance:
        for name, _, batches in tables:
            yield name, batches(advance)

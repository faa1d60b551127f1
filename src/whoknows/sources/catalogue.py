"""Working out what each thing given to `import` is, and which of them belong together."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from whoknows.data.history import History
from whoknows.errors import WhoknowsError
from whoknows.progress import notice
from whoknows.sources.formats import dumps
from whoknows.sources.io import streams, tabular, unpacking
from whoknows.sources.tables.posts.reader import InputTable, TableReader
from whoknows.store.importing.source import Export, ExportContext, Source
from whoknows.store.layout import DATABASE

_NOT_USED = "nothing in it is used"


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


def known_as(site: str | None, stored: str | None) -> str | None:
    """A site's present name, unless the workspace holds it under an earlier one."""
    site = site and dumps.current_name(site)
    return stored if stored and dumps.current_name(stored) == site else site


class Catalogue:
    """The things given to one import, sorted into dumps, vendors' exports and tables.

    `exports` is called only if something could be one. `site` is the one that the user named,
    and `mapping` gives tables' own names for fields.
    """

    def __init__(
        self,
        items: Sequence[object],
        exports: Callable[[], Sequence[Export]],
        context: ExportContext,
        site: str | None,
        mapping: Mapping[str, str],
    ) -> None:
        self._items, self._readers = items, cache(exports)
        self._context, self._site, self._mapping = context, site, mapping
        self._sources: list[Source] = []
        self._dumps: defaultdict[Path, list[dumps.DumpFile]] = defaultdict(list)
        self._exports: defaultdict[int, list[Path]] = defaultdict(list)
        self._tables: list[InputTable] = []
        self._unpacked: dict[Path, Path] = {}
        self._ignored: dict[str, str] = {}

    def sources(self, scratch: Path) -> list[Source]:
        """One source for each dump, export or history, and one for all the tables together.

        Archives are unpacked under `scratch`, and rows wait there.
        """
        self._scratch, sources, context, site = scratch, self._sources, self._context, self._site
        for item in self._items:
            self._add(item)
        for reader, paths in self._exports.items():
            sources.append(self._readers()[reader].read(paths, context))
            sources[-1].site = site or sources[-1].site
        for path, files in _whole_dumps(self._dumps):
            source = Source(str(path), site=site or known_as(dumps.site_of(path), context.site))
            source.complete = any(file.table == "posts" for file in files)
            tables = [InputTable(file.name, file.size, file.batches) for file in files]
            sources.append(self._read(source, tables, {}, source.site or context.site))
        if self._tables:
            host = context.site if dumps.is_site(context.site or "") else None
            source = Source(_some_of([table.name for table in self._tables], 2), site=site)
            sources.append(self._read(source, self._tables, self._mapping, host))
        elif self._mapping:
            notice("--column is not used: it applies to tables, and these files need none.")
        if not sources:
            raise WhoknowsError(f"{', '.join(self._ignored)} is not used: import Posts.xml.")
        return sources

    def account(self) -> Iterator[str]:
        """What was read as what, and what was passed over, once the sources have been read."""
        used = {file: use for source in self._sources for file, use in source.used.items()}
        ignored = {file: why for source in self._sources for file, why in source.ignored.items()}
        for wording, files in (
            ("Read {} as {}.", used),
            ("Not read: {} ({}).", self._ignored | ignored),
        ):
            alike = defaultdict(list)
            for file, text in files.items():
                alike[text].append(file)
            for text, names in alike.items():
                yield self.as_given(wording.format(_some_of(names, 6), text))

    def as_given(self, text: str) -> str:
        """A message with the paths of unpacked files as paths within their archives."""
        for folder, archive in self._unpacked.items():
            text = text.replace(str(folder), str(archive))
        return text

    def _read(
        self,
        source: Source,
        tables: Sequence[InputTable],
        mapping: Mapping[str, str],
        host: str | None,
    ) -> Source:
        reader = TableReader(source, mapping, replace(self._context, site=host), self._scratch)
        source.parts = reader.parts(tables)
        return source

    def _add(self, item: object) -> None:
        """Take a path, a data frame or a history."""
        if isinstance(item, History):
            part, lacks = item.as_export()
            self._sources.append(Source("The history", [part], self._site, lacks=lacks))
        elif not isinstance(item, str | os.PathLike):
            self._add_table(item, 0, optional=False)
        elif not (path := Path(item).expanduser()).exists():
            raise WhoknowsError(
                f"There is no file or folder at {item}. To download a Stack Exchange dump, "
                "give the site's host name, such as physics.stackexchange.com."
            )
        elif not self._add_path(path, optional=False) and not dumps.is_unused(path):
            raise WhoknowsError(
                f"{path} holds no Posts.xml, no tables and no export that is known."
            )

    def _add_path(self, path: Path, *, optional: bool) -> bool:
        """Returns whether anything in it will be read. An `optional` path was found in a folder."""
        suffix = streams.plain_name(path).suffix
        if path.is_dir():
            return self._add_folder(path)
        if dumps.is_unused(path):
            return self._ignore(path, _NOT_USED)
        if files := dumps.dump_files(path, named=not optional):
            self._dumps[dumps.home_of(path, optional)] += [file for file in files if file.is_read]
            self._ignored |= {file.name: _NOT_USED for file in files if not file.is_read}
            return True
        if unpacking.is_archive(path) and suffix not in tabular.SUFFIXES:
            if path.is_relative_to(self._scratch):
                return self._ignore(path, "it is an archive inside an archive")
            folder = self._scratch / f"archive-{len(self._unpacked)}" / path.name
            self._unpacked[folder] = path
            unpacking.unpack(path, folder)
            return self._add_folder(folder)
        if self._add_export(path):
            return True
        if optional and suffix not in tabular.SUFFIXES:
            return self._ignore(path, "it is not a table")
        return self._add_table(path, path.stat().st_size, optional=optional)

    def _add_folder(self, folder: Path) -> bool:
        if (folder / DATABASE).exists():
            return self._ignore(folder, "it is a workspace")
        entries = sorted(p for p in folder.iterdir() if not p.name.startswith((".", "~$", "__MAC")))
        files, folders = [p for p in entries if p.is_file()], [p for p in entries if p.is_dir()]
        if len(folders) == len(entries) == 1 and folder in self._unpacked:
            return self._add_folder(folders[0])
        if dump := dumps.pieces_among(files):
            found = self._add_each(dump)
            rest = [path for path in entries if path not in dump]
        elif not all(map(_is_plain_table, entries)) and self._add_export(folder):
            return True
        elif found := self._add_each(files):
            rest = folders
        else:
            found, rest = self._add_each(path for path in folders if not path.is_symlink()), []
        for path in rest:
            self._ignore(path, _NOT_USED if dumps.is_unused(path) else "name it to import it too")
        return found

    def _add_each(self, paths: Iterable[Path]) -> bool:
        return sum(self._add_path(path, optional=True) for path in paths) > 0

    def _add_export(self, path: Path) -> bool:
        # A pipe can be read only once.
        if not _is_plain_table(path) and (path.is_file() or path.is_dir()):
            for place, reader in enumerate(self._readers()):
                if reader.recognises(path):
                    self._exports[place].append(path)
                    return True
        return False

    def _add_table(self, table: tabular.Table, size: int, *, optional: bool) -> bool:
        batches = partial(tabular.table_batches, table)
        self._tables.append(InputTable(tabular.table_name(table), size, batches, optional))
        return True

    def _ignore(self, path: Path, reason: str) -> bool:
        self._ignored[str(path)] = reason
        return False


def _some_of(names: Sequence[str], most: int) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def _is_plain_table(path: Path) -> bool:
    return streams.plain_name(path).suffix in tabular.PLAIN_SUFFIXES


def _whole_dumps(
    found: Mapping[Path, list[dumps.DumpFile]],
) -> list[tuple[Path, list[dumps.DumpFile]]]:
    """Join files that were given apart to the posts, if there is one set of those."""
    with_posts = [path for path, files in found.items() if any(f.table == "posts" for f in files)]
    if len(with_posts) != 1:
        return sorted(found.items(), key=lambda dump: dump[0] not in with_posts)
    path = with_posts[0]
    for other in found:
        if len({dumps.site_of(path), dumps.site_of(other)} - {None}) > 1:
            raise WhoknowsError(f"{path} and {other} are from different sites.")
    files = [file for listed in found.values() for file in listed]
    if len(files) == 1 and path.name == "Posts.xml" and path.with_name("Users.xml").exists():
        notice(f"Import the folder {path.parent} to get names, comments and dated votes as well.")
    return [(path, files)]

"""Stack Exchange dumps: finding their Posts, Users and Votes files, and the site's name."""

import re
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath

import polars as pl

from whoknows.errors import WhoknowsError
from whoknows.sources.io import streams

# Nothing else is read, so no other personal data reaches the workspace.
_ATTRIBUTES = {
    "posts": (
        *("PostTypeId", "Id", "ParentId", "AcceptedAnswerId", "OwnerUserId", "Score"),
        *("CreationDate", "LastActivityDate", "ClosedDate", "DeletionDate"),
        *("Title", "Tags", "Body"),
    ),
    "users": ("Id", "DisplayName"),
    "votes": ("PostId", "VoteTypeId", "CreationDate"),
}
#: A dump's other tables.
UNUSED = ("badges", "comments", "posthistory", "postlinks", "tags")

_HOST = re.compile(
    r"(?:[a-z0-9][a-z0-9-]*\.)*"
    r"(?:(?:stackexchange|stackoverflow|superuser|serverfault|askubuntu|stackapps)\.com"
    r"|mathoverflow\.net)"
)


@dataclass(frozen=True)
class DumpFile:
    """One XML file of a dump, wherever it is kept. `table` is `posts`, `users` or `votes`."""

    table: str
    name: str
    size: int
    chunks: Callable[[streams.Advance], Iterator[bytes]]

    def batches(self, advance: streams.Advance) -> Iterator[pl.DataFrame]:
        """Its rows, with the dump's own column names."""
        from whoknows.sources.io.xml_rows import row_batches

        gated = "Body" if self.table == "posts" else None
        return row_batches(
            self.chunks(advance), self.name, self.table, _ATTRIBUTES[self.table], gated
        )


def is_site(name: str) -> bool:
    """Whether this is the host name of a Stack Exchange site."""
    return _HOST.fullmatch(name) is not None


def site_of(path: Path) -> str | None:
    """The site that a dump's file or folder is named after, as downloads are."""
    path = path.absolute()
    for name in (path.name, path.parent.name) if path.is_file() else (path.name,):
        if hosts := _HOST.search(name.lower()):
            return hosts[0]
    return None


def table_of(name: str) -> str:
    """`posts` for `Posts.xml`, `site/posts.xml.gz` or `stackoverflow.com-Posts.7z`."""
    words = re.findall("[a-z]+", PurePath(name).name.lower())
    return next((word for word in reversed(words) if word in (*_ATTRIBUTES, *UNUSED)), "")


def dump_files(path: Path) -> list[DumpFile]:
    """The files to read from a dump, posts first, or none if the path is not a dump."""
    suffix = path.suffix.lower()
    if path.is_dir():
        listed = sorted(p for p in path.iterdir() if _is_wanted(p.name) and p.is_file())
        files = [_loose(file) for file in listed]
    elif suffix == ".7z":
        files = _in_7z(path)
    elif streams.plain_name(path).suffix == ".xml":
        if table_of(path.name) in UNUSED:
            raise WhoknowsError(f"{path} is not used: import Posts.xml, Users.xml and Votes.xml.")
        files = [_loose(path)]
    else:
        files = _in_zip(path) if suffix == ".zip" and zipfile.is_zipfile(path) else []
    return sorted(files, key=lambda file: file.table)


def _is_wanted(name: str) -> bool:
    plain = streams.plain_name(Path(name))
    return plain.suffix == ".xml" and plain.stem in _ATTRIBUTES


def _reader(path: Path, member: str | None = None) -> Callable[[streams.Advance], Iterator[bytes]]:
    return partial(streams.read_chunks, path, member=member, size=streams.SMALL_CHUNK_BYTES)


def _loose(path: Path) -> DumpFile:
    table = table_of(path.name) or "posts"
    return DumpFile(table, str(path), path.stat().st_size, _reader(path))


def _in_7z(path: Path) -> list[DumpFile]:
    from whoknows.sources.io.archives import list_members

    members = [member for member in list_members(path) if _is_wanted(member.name)]
    if not members:
        raise WhoknowsError(f"{path} holds no Posts.xml, Users.xml or Votes.xml.")
    return [DumpFile(table_of(m.name), f"{m.name} in {path}", m.size, m.chunks) for m in members]


def _in_zip(path: Path) -> list[DumpFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if _is_wanted(member.filename)]
    except zipfile.BadZipFile as error:
        raise WhoknowsError(f"{path} is cut short or corrupt: {error}.") from error
    return [
        DumpFile(
            table_of(member.filename),
            f"{member.filename} in {path}",
            member.compress_size,
            _reader(path, member.filename),
        )
        for member in members
    ]

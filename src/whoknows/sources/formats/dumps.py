"""Stack Exchange dumps: finding the files that are read, and the site's name."""

import re
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath

import polars as pl

from whoknows.sources.io import streams
from whoknows.sources.tables.columns import name_key

# Nothing else is read, so no other personal data reaches the workspace.
_ATTRIBUTES = {
    "posts": (
        *("PostTypeId", "Id", "ParentId", "AcceptedAnswerId", "OwnerUserId", "Score"),
        *("CreationDate", "LastActivityDate", "ClosedDate", "DeletionDate"),
        *("Title", "Tags", "Body"),
    ),
    "users": ("Id", "DisplayName"),
    "votes": ("PostId", "VoteTypeId", "CreationDate"),
    "comments": ("Id", "PostId", "UserId", "CreationDate", "Text"),
}
_UNUSED = ("badges", "posthistory", "postlinks")
# As XML it only counts each tag's uses. As a table it may hold the questions' tags.
_TAGS = "tags"

_HOST = re.compile(
    r"(?:[a-z0-9][a-z0-9-]*\.)*"
    r"(?:(?:stackexchange|stackoverflow|superuser|serverfault|askubuntu|stackapps)\.com"
    r"|mathoverflow\.net)"
)
#: Sites that were renamed. Their dumps keep the old name.
_RENAMED = {
    "avp": "video",
    "beer": "alcohol",
    "cogsci": "psychology",
    "health": "medicalsciences",
    "moderators": "communitybuilding",
    "writers": "writing",
}


@dataclass(frozen=True)
class DumpFile:
    """One XML file of a dump, wherever it is kept. `table` is a name such as `posts`."""

    table: str
    name: str
    size: int
    chunks: Callable[[streams.Advance], Iterator[bytes]]

    @property
    def is_read(self) -> bool:
        return self.table in _ATTRIBUTES

    def batches(self, advance: streams.Advance) -> Iterator[tuple[str, pl.DataFrame]]:
        """Its rows, with the dump's own column names."""
        from whoknows.sources.formats.xml_rows import row_batches

        for rows in row_batches(
            self.chunks(advance), self.name, self.table, _ATTRIBUTES[self.table]
        ):
            yield "", rows


def is_site(name: str) -> bool:
    """Whether this is the host name of a Stack Exchange site."""
    return _HOST.fullmatch(name) is not None


def current_name(host: str) -> str:
    """A site's host name today, from the one that its dump has."""
    return _renamed(host, _RENAMED)


def dump_name(host: str) -> str:
    """The name of a site's dump, from either of the site's names."""
    return _renamed(host, {new: old for old, new in _RENAMED.items()})


def _renamed(host: str, names: dict[str, str]) -> str:
    site, _, rest = host.partition(".")
    known = site in names and rest in ("stackexchange.com", "meta.stackexchange.com")
    return f"{names[site]}.{rest}" if known else host


def site_of(path: Path) -> str | None:
    """The site that a dump's file or folder is named after, as downloads are."""
    path = path.absolute()
    for name in (path.name, path.parent.name) if path.is_file() else (path.name,):
        if hosts := _HOST.search(name.lower()):
            return current_name(hosts[0])
    return None


def is_unused(path: Path) -> bool:
    """Whether a file is one of a dump's tables that nothing is taken from, in any format."""
    plain = streams.plain_name(path)
    if plain.suffix in (".xml", ".7z"):
        return _table_of(path.name) in (*_UNUSED, _TAGS) and not is_site(plain.stem)
    return name_key(plain.stem) in _UNUSED


def pieces_among(files: list[Path]) -> list[Path]:
    """A folder's files that make up a dump: its XML files, or else its archives of them."""
    loose = [path for path in files if _member_table(path.name) in _ATTRIBUTES]
    packed = (path for path in files if path.suffix.lower() == ".7z" and not is_unused(path))
    return loose or [path for path in packed if dump_files(path, named=False)]


def home_of(path: Path, in_folder: bool) -> Path:
    """What the files of one dump share: their folder, or the start of their archives' names."""
    if split := re.fullmatch(rf"(?i)(.+)-(?:{'|'.join(_ATTRIBUTES)})\.7z", path.name):
        return path.with_name(split[1])
    return path.parent if in_folder and _member_table(path.name) else path


def dump_files(path: Path, *, named: bool) -> list[DumpFile]:
    """The dump's files in a file, if any. Any XML file that the user `named` is taken for one."""
    suffix = path.suffix.lower()
    if streams.plain_name(path).suffix == ".xml":
        table = (_table_of(path.name) or "posts") if named else _member_table(path.name)
        files = [DumpFile(table, str(path), path.stat().st_size, _reader(path))]
    else:
        files = _in_7z(path) if suffix == ".7z" else _in_zip(path) if suffix == ".zip" else []
    return files if any(file.is_read for file in files) else []


def _table_of(name: str) -> str:
    """`posts` for `Posts.xml`, `site/posts.xml.gz` or `stackoverflow.com-Posts.7z`."""
    words = re.findall("[a-z]+", _HOST.sub("", PurePath(name).name.lower()))
    return next((word for word in reversed(words) if word in (*_ATTRIBUTES, *_UNUSED, _TAGS)), "")


def _member_table(name: str) -> str:
    """`posts` for a file called exactly `Posts.xml`, compressed or not."""
    plain = streams.plain_name(Path(name))
    return plain.stem if plain.suffix == ".xml" and plain.stem == _table_of(name) else ""


def _reader(path: Path, member: str | None = None) -> Callable[[streams.Advance], Iterator[bytes]]:
    return partial(streams.read_chunks, path, member=member, size=streams.SMALL_CHUNK_BYTES)


def _in_7z(path: Path) -> list[DumpFile]:
    from whoknows.sources.io.seven_zip import list_members

    members = list_members(path)
    return [DumpFile(_member_table(m.name), f"{path}/{m.name}", m.size, m.chunks) for m in members]


def _in_zip(path: Path) -> list[DumpFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
    except zipfile.BadZipFile as error:
        raise streams.unreadable(path, error) from error
    return [
        DumpFile(
            _member_table(member.filename),
            f"{path}/{member.filename}",
            member.compress_size,
            _reader(path, member.filename),
        )
        for member in members
    ]

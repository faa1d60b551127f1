"""Archives as folders, so that an archive is read as its folder is."""

import tarfile
import zipfile
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath

from whoknows.errors import WhoknowsError
from whoknows.sources.io import streams

MAX_MEMBERS = 2_000_000

_Member = tuple[str, Iterable[bytes]]


def is_archive(path: Path) -> bool:
    """Whether the file's name is that of a zip, 7z or tar archive."""
    suffixes = (path.suffix.lower(), streams.plain_name(path).suffix)
    return suffixes[0] in (".zip", ".7z", ".tgz") or suffixes[1] == ".tar"


def unpack(archive: Path, folder: Path) -> None:
    """Write an archive's regular files under `folder`, and nowhere else."""
    read = {".zip": _in_zip, ".7z": _in_7z}.get(archive.suffix.lower(), _in_tar)
    packed, unpacked = archive.stat().st_size, 0
    folder.mkdir(parents=True)
    for count, (name, chunks) in enumerate(read(archive)):
        if count == MAX_MEMBERS:
            raise WhoknowsError(f"{archive} holds more than the limit of {MAX_MEMBERS:,} files.")
        steps = PurePosixPath(name.replace("\\", "/").replace(":", "_")).parts
        path = folder.joinpath(*(step for step in steps if step.strip("/.")))
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            for chunk in _checked(chunks, archive):
                unpacked += len(chunk)
                streams.check_expansion(archive, packed, unpacked)
                file.write(chunk)


def _checked(chunks: Iterable[bytes], archive: Path) -> Iterator[bytes]:
    try:
        yield from chunks
    except (*streams.DAMAGE, tarfile.TarError) as error:
        raise streams.unreadable(archive, error) from error


def _in_zip(path: Path) -> Iterator[_Member]:
    try:
        with zipfile.ZipFile(path) as archive:
            for member in (member for member in archive.infolist() if not member.is_dir()):
                with archive.open(member) as file:
                    yield member.filename, iter(partial(file.read, streams.CHUNK_BYTES), b"")
    except (*streams.DAMAGE, RuntimeError) as error:  # The last is for a password.
        raise streams.unreadable(path, error) from error


def _in_tar(path: Path) -> Iterator[_Member]:
    try:
        with streams.opened(path) as stream, tarfile.open(fileobj=stream, mode="r|*") as archive:
            for member in archive:
                if member.isfile() and (file := archive.extractfile(member)):
                    yield member.name, iter(partial(file.read, streams.CHUNK_BYTES), b"")
    except (*streams.DAMAGE, tarfile.TarError) as error:
        raise streams.unreadable(path, error) from error


def _in_7z(path: Path) -> Iterator[_Member]:
    from whoknows.sources.io.seven_zip import contents

    return contents(path)

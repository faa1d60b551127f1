"""Members of 7z archives as streams.

py7zr reads the archive's index. Its BZip2 decoder uses one core, so that codec, which Stack
Exchange's archives use, goes to indexed_bzip2 instead.
"""

import io
import os
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import IO, Any

import indexed_bzip2

from whoknows.errors import WhoknowsError
from whoknows.parallel import cores
from whoknows.sources.io import streams

_BZIP2 = b"\x04\x02\x02"
_MAX_THREADS = 8


@dataclass(frozen=True)
class Member:
    """A file in an archive: `size` bytes, `offset` bytes into a block that is packed as one."""

    archive: Path
    name: str
    size: int
    offset: int
    checksum: int | None
    block: Any
    packed: range

    def chunks(self, advance: streams.Advance) -> Iterator[bytes]:
        """The member's content. `advance` is told of its bytes."""
        streams.check_expansion(self.archive, len(self.packed), self.offset + self.size)
        position, end, checksum = 0, self.offset + self.size, 0
        try:
            with self.archive.open("rb") as file:
                for unpacked in self._unpack(_Window(file, self.packed), end):
                    chunk = unpacked[max(self.offset - position, 0) : end - position]
                    position += len(unpacked)
                    checksum = zlib.crc32(chunk, checksum)
                    advance(len(chunk))
                    if chunk:
                        yield chunk
                    if position >= end:
                        break
            if position < end or self.checksum not in (None, checksum):
                raise ValueError("it fails its checksum")
        except Exception as error:  # Each codec has its own kinds of error.
            place = f"near byte {max(position - self.offset, 0):,} of {self.name}"
            raise _damaged(self.archive, f"{place}, {error}") from error

    def _unpack(self, packed: "_Window", end: int) -> Iterator[bytes]:
        if not self.size:
            return
        if [coder["method"] for coder in self.block.coders] == [_BZIP2]:
            with indexed_bzip2.open(packed, parallelization=min(cores(), _MAX_THREADS)) as stream:
                while chunk := stream.read(min(streams.SMALL_CHUNK_BYTES, end)):
                    yield chunk
            return
        decoder = self.block.get_decompressor(len(self.packed), reset=True)
        while True:
            before = packed.tell()
            chunk = decoder.decompress(packed, min(streams.CHUNK_BYTES, end))
            if not chunk and packed.tell() == before:
                return
            end -= len(chunk)
            yield chunk


def contents(path: Path) -> Iterator[tuple[str, Iterable[bytes]]]:
    """The name and content of every file, with each block unpacked once. Read them in turn."""
    for _, grouped in groupby(list_members(path), lambda member: id(member.block)):
        members = list(grouped)
        size = members[-1].offset + members[-1].size
        whole = replace(members[0], offset=0, size=size, checksum=None).chunks(lambda _: None)
        left = [memoryview(b"")]
        for member in members:
            yield member.name, _next_member(member, whole, left)


def _next_member(member: Member, block: Iterator[bytes], left: list[memoryview]) -> Iterator[bytes]:
    """`left` holds what has been taken from the block beyond the previous member."""
    size, checksum = member.size, 0
    while size:
        data = left[0] or memoryview(next(block))
        chunk, left[0] = bytes(data[:size]), data[size:]
        size, checksum = size - len(chunk), zlib.crc32(chunk, checksum)
        yield chunk
    if member.checksum not in (None, checksum):
        raise _damaged(member.archive, f"{member.name} fails its checksum")


def list_members(path: Path) -> list[Member]:
    """The files in a 7z archive."""
    import py7zr

    try:
        with path.open("rb") as file, py7zr.SevenZipFile(file) as archive:
            if archive.needs_password():
                raise py7zr.PasswordRequired(None, "")
            return list(_members(path, archive))
    except py7zr.PasswordRequired:
        raise WhoknowsError(f"{path} needs a password: unpack it first.") from None
    except Exception as error:  # A damaged index makes py7zr raise errors of many kinds.
        raise _damaged(
            path, f"its index, at the end of the file, is unreadable ({error})"
        ) from error


def _members(path: Path, archive: Any) -> Iterator[Member]:
    blocks = archive.header.main_streams
    places, stream = {}, 0
    for block in blocks.unpackinfo.folders if blocks else ():
        start, count = archive.afterheader + blocks.packinfo.packpos, len(block.packed_indices)
        first, last = (start + blocks.packinfo.packpositions[stream + n] for n in (0, count))
        places[id(block)], stream = range(first, last), stream + count
    offsets = dict.fromkeys(places, 0)
    for file in archive.files:
        if file.is_directory:
            continue
        key = id(file.folder)
        offset, packed = offsets.get(key, 0), places.get(key, range(0))
        yield Member(
            path, file.filename, file.uncompressed, offset, file.crc32, file.folder, packed
        )
        offsets[key] = offset + file.uncompressed


def _damaged(path: Path, detail: str) -> WhoknowsError:
    return WhoknowsError(f"{path} is cut short or corrupt: {detail.splitlines()[0].rstrip('.')}.")


class _Window(io.RawIOBase):
    """A stretch of a file, as a file of its own."""

    def __init__(self, file: IO[bytes], stretch: range) -> None:
        self._file, self._stretch, self._position = file, stretch, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, len(self._stretch))[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._stretch.start + self._position)
        data = self._file.read(max(min(len(buffer), len(self._stretch) - self._position), 0))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

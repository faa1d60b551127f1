"""Writing that survives a crash, and noticing files that have been damaged since."""

import os
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import polars as pl

from whoknows.errors import WhoknowsError

_CHUNK_BYTES = 1 << 20
#: A file of this size takes a few milliseconds to check.
_ALWAYS_CHECKED_BYTES = 8 << 20


def flush_folder(folder: Path) -> None:
    """Force a folder's files, and its own entry, onto the disk before anything points at it."""
    # Only POSIX systems can open a folder to flush it.
    folders = [folder, folder.parent] if os.name == "posix" else []
    for path in [*folder.iterdir(), *folders]:
        descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def checksum(path: Path) -> list[int]:
    """A file's size and CRC-32. Neither Parquet nor NumPy notices a changed byte by itself."""
    crc = 0
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            crc = zlib.crc32(chunk, crc)
        return [file.tell(), crc]


def is_intact(path: Path, expected: list[int], listing: Path, *, thorough: bool) -> bool:
    """Whether a file still has the `checksum` that was written into the file `listing`.

    Unless `thorough`, a large file is read only if it was modified after the listing.
    """
    status = path.stat()
    trusted = (
        status.st_size == expected[0] > _ALWAYS_CHECKED_BYTES
        and status.st_mtime_ns <= listing.stat().st_mtime_ns
    )
    return (trusted and not thorough) or checksum(path) == expected


def remove_own(folder: Path, files: Iterable[Path]) -> None:
    """Delete these files, and then their folder unless someone else has put something in it."""
    for file in files:
        # Windows keeps a file that is being read. The next clearing takes it.
        with suppress(OSError):
            file.unlink()
    with suppress(OSError):
        folder.rmdir()


@contextmanager
def failing_as(outcome: str) -> Iterator[None]:
    """Turn a full disk or a damaged file into an error that begins with `outcome`."""
    try:
        yield
    except (
        OSError,
        sqlite3.DatabaseError,
        pl.exceptions.ComputeError,
        pl.exceptions.PanicException,
    ) as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        raise WhoknowsError(f"{outcome}: {reason}.") from error

"""Files as streams of bytes: decompressed, and bounded in size."""

import bz2
import gzip
import lzma
import sys
import zipfile
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, TypeVar

from whoknows.errors import WhoknowsError
from whoknows.parallel import cores

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CHUNK_BYTES = 8 << 20
#: For a reader with no cost per chunk: these stay in the cache, and reuse each other's memory.
SMALL_CHUNK_BYTES = 512 << 10

#: Dumps expand 5 to 30 times. The allowance lets small files of any ratio through.
MAX_EXPANSION = 500
EXPANSION_ALLOWANCE = 64 << 20
MAX_LINE_BYTES = 32 << 20

DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, zstd.ZstdError)

Advance = Callable[[float], None]
#: Whole lines, with the number of the first.
Block = tuple[int, bytes]
Item = TypeVar("Item")
Result = TypeVar("Result")

# One thread feeds the others, and can keep no more than this many busy.
_MAX_THREADS = 4


def _open_zip(file: IO[bytes], member: str | None = None) -> IO[bytes]:
    archive = zipfile.ZipFile(file)
    members = [m for m in archive.infolist() if not m.is_dir() and "__MACOSX" not in m.filename]
    if member is None and len(members) != 1:
        raise WhoknowsError(f"{file.name} holds {len(members)} files: unpack it first.")
    try:
        return archive.open(member or members[0])
    except RuntimeError as error:
        raise WhoknowsError(f"Cannot open {file.name}: {error}.") from error


_OPENERS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
    ".zip": _open_zip,
}


def is_compressed(path: Path) -> bool:
    """Whether the file's name ends in a compression suffix."""
    return path.suffix.lower() in _OPENERS


def plain_name(path: Path) -> Path:
    """The file's name in lower case, without a compression suffix."""
    return Path((path.stem if is_compressed(path) else path.name).lower())


def check_expansion(name: object, packed: int, unpacked: int) -> None:
    """Refuse compressed data that expands far more than any real export does."""
    if unpacked > max(packed * MAX_EXPANSION, EXPANSION_ALLOWANCE):
        raise WhoknowsError(
            f"{name} expands to more than {MAX_EXPANSION} times its size, which is the limit. "
            "If you trust it, unpack it or save it as CSV first."
        )


def unreadable(name: object, error: BaseException) -> WhoknowsError:
    """The error for a file that a library could not read."""
    reason = str(error).partition("\n")[0].rstrip(".")
    return WhoknowsError(f"{name} is cut short, corrupt or unreadable: {reason}.")


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """A file, decompressed if its suffix says so."""
    with path.open("rb") as file:
        yield _OPENERS.get(path.suffix.lower(), lambda plain: plain)(file)


def read_chunks(
    path: Path, advance: Advance | None = None, member: str | None = None, size: int | None = None
) -> Iterator[bytes]:
    """The content of a file, or of a zip's `member`, decompressed, in chunks of `size` bytes.

    `advance` is told of the bytes read from the disk.
    """
    if not path.exists() or path.is_dir():
        raise WhoknowsError(f"There is no file at {path}.")
    with path.open("rb") as file, ExitStack() as stack:
        packed = unpacked = 0
        try:
            opener = _OPENERS.get(path.suffix.lower())
            opener = partial(_open_zip, member=member) if member else opener
            stream = stack.enter_context(opener(file)) if opener else file
            start = file.tell() if member else 0
            while chunk := stream.read(size or CHUNK_BYTES):
                unpacked += len(chunk)
                before, packed = packed, file.tell() - start if opener else unpacked
                check_expansion(path, packed, unpacked)
                if advance:
                    advance(packed - before)
                yield chunk
        except DAMAGE as error:
            raise WhoknowsError(
                f"{path} is cut short or corrupt near byte {file.tell():,}: {error}."
            ) from error


def line_blocks(chunks: Iterable[bytes], name: object) -> Iterator[Block]:
    """Regroup bytes into whole lines. A last line that has no line end is a block of its own."""
    line, rest = 1, b""
    for chunk in chunks:
        # Files from old Macs end their lines with a bare carriage return.
        if b"\n" not in chunk:
            chunk = chunk.replace(b"\r", b"\n")
        lines, end, tail = chunk.rpartition(b"\n")
        if end:
            block, rest = rest + lines + end, b""
            yield line, block
            line += block.count(b"\n")
        rest += tail
        if len(rest) > MAX_LINE_BYTES:
            raise WhoknowsError(f"{name}, line {line:,}: longer than {MAX_LINE_BYTES >> 20} MB.")
    if rest:
        yield line, rest


def read_ahead(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Map over a stream on several threads, in order, holding only a few items at a time."""
    threads = min(cores(), _MAX_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        waiting: deque[Future[Result]] = deque()
        for item in items:
            waiting.append(pool.submit(function, item))
            if len(waiting) > threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()

"""Bytes in any usual encoding as UTF-8."""

import codecs
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain

from whoknows.errors import WhoknowsError
from whoknows.progress import notice

# In a few names, other single-byte code pages cannot be told from Windows-1252.
_CANDIDATES = [
    *("utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "latin-1", "cp932", "gb18030"),
]
_SAMPLE_BYTES = 64 << 10

_chosen: ContextVar[str | None] = ContextVar("encoding", default=None)


@contextmanager
def text_encoding(name: str | None) -> Iterator[None]:
    """Read the block's text files in this encoding, such as `cp1250`. None changes nothing."""
    try:
        b" ".decode(name or "ascii", "ignore")
    except (LookupError, ValueError):
        raise WhoknowsError(f"{name!r} is not an encoding, as utf-8 and cp1252 are.") from None
    token = _chosen.set(name or _chosen.get())
    try:
        yield
    finally:
        _chosen.reset(token)


def as_utf8(chunks: Iterable[bytes], name: object, *, quiet: bool = False) -> Iterator[bytes]:
    """Valid UTF-8 without a byte-order mark. No chunk ends inside a character."""
    chunks, encoding, line = iter(chunks), _chosen.get(), 1
    for chunk in chunks:
        # Plain ASCII is the same in every candidate, so it says nothing about the encoding.
        if encoding or not chunk.isascii() or b"\0" in chunk[:2]:
            break
        line += chunk.count(b"\n")
        yield chunk
    else:
        return
    if not encoding:
        chunk += next(chunks, b"")  # The first may end inside its only accent.
        encoding = "utf-8" if chunk.startswith(codecs.BOM_UTF8) else _detect(chunk)
        if not (quiet or encoding.startswith("utf")):
            notice(f"{name} is read as {encoding}. If its letters come out wrong, pass --encoding.")
    # The five bytes that Windows-1252 leaves undefined are control characters in Latin-1.
    decoder = codecs.getincrementaldecoder(encoding)("ignore" if encoding == "cp1252" else "strict")
    try:
        for place, data in enumerate(chain([chunk], chunks)):
            text = decoder.decode(data)
            utf8 = (text if place else text.removeprefix("\ufeff")).encode()
            line += utf8.count(b"\n")
            yield utf8
        decoder.decode(b"", final=True)
    except UnicodeError as error:
        line += getattr(error, "object", b"")[: getattr(error, "start", 0)].count(b"\n")
        raise WhoknowsError(
            f"{name}, line {line:,}: this is not {encoding.upper()} text. The file is cut short "
            "or corrupt, or else needs --encoding."
        ) from None


def _detect(chunk: bytes) -> str:
    import chardet

    telling = re.search(rb"[^\x01-\x7f]", chunk)
    sample = chunk[max(telling.start() - _SAMPLE_BYTES // 2, 0) if telling else 0 :]
    found = chardet.detect(
        sample, include_encodings=_CANDIDATES, max_bytes=_SAMPLE_BYTES, prefer_superset=True
    )
    return codecs.lookup(found["encoding"] or "utf-8").name

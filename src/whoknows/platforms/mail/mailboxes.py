"""The messages of mbox files, Maildirs and .eml files, as bytes."""

import re
from collections.abc import Iterator
from pathlib import Path

from whoknows.errors import WhoknowsError
from whoknows.sources.io.documents import head
from whoknows.sources.io.streams import plain_name, read_chunks

#: Mail servers refuse far smaller messages, so past this the file is no mbox.
MAX_MESSAGE_BYTES = 256 << 20

# Pipermail does not escape a "From " that begins a line of text, so a separator is known by the
# time in it and the header after it. Thunderbird leaves out the time.
_FROM_LINE = rb"From (?:[^\n]{0,300}\d:\d\d[^\n]{0,40}|-? ?\r?)\n[!-9;-~]{1,80}:"
_FIRST_SEPARATOR = re.compile(rb"\s*" + _FROM_LINE)
_SEPARATOR = re.compile(rb"\n" + _FROM_LINE)
_LONGEST_SEPARATOR = 512
_ESCAPED_FROM = re.compile(rb"\n>(>*From )")
_MBOX_SUFFIXES = (".mbox", ".mbx", ".txt", "")
_UNWANTED_FOLDER = re.compile(r"(?i)(.*\.)?(trash|junk|spam|drafts|git)")


def mail_files(path: Path) -> Iterator[Path]:
    """The files that hold mail: `path` itself, or those at any depth in it."""
    if not path.is_dir():
        if _is_single(path) or _is_mbox(path):
            yield path
        return
    for entry in sorted(path.iterdir()):
        if entry.is_dir():
            if not (entry.is_symlink() or _UNWANTED_FOLDER.fullmatch(entry.name)):
                yield from mail_files(entry)
        elif entry.name.startswith("."):
            continue
        elif _is_single(entry) or (plain_name(entry).suffix in _MBOX_SUFFIXES and _is_mbox(entry)):
            yield entry


def raw_messages(file: Path) -> Iterator[bytes]:
    """Each message in a file. One that a Maildir flags as deleted is left out."""
    if not _is_single(file):
        yield from (_ESCAPED_FROM.sub(rb"\n\1", message.lstrip()) for message in _split(file))
    elif "T" not in file.name.partition(":2,")[2]:
        yield b"".join(read_chunks(file))


def _is_single(file: Path) -> bool:
    folder = file.absolute().parent
    in_maildir = folder.name in ("cur", "new") and all(
        (folder.parent / name).is_dir() for name in ("cur", "new")
    )
    return in_maildir or plain_name(file).suffix == ".eml"


def _is_mbox(file: Path) -> bool:
    return _FIRST_SEPARATOR.match(head(file)) is not None


def _split(mbox: Path) -> Iterator[bytes]:
    pending = bytearray()
    for chunk in read_chunks(mbox):
        searched, start = max(len(pending) - _LONGEST_SEPARATOR, 0), 0
        pending += chunk
        for end in [found.start() + 1 for found in _SEPARATOR.finditer(pending, searched)]:
            if (message := bytes(pending[start:end])).strip():
                yield message
            start = end
        del pending[:start]
        if len(pending) > MAX_MESSAGE_BYTES:
            raise WhoknowsError(
                f"{mbox} holds a message of more than {MAX_MESSAGE_BYTES >> 20} MB, the limit."
            )
    yield bytes(pending)

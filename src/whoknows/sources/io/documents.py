"""JSON files: one document, or one a line."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from whoknows.errors import WhoknowsError
from whoknows.sources.io.encodings import as_utf8
from whoknows.sources.io.streams import Block, line_blocks, read_chunks

SUFFIXES = (".json", ".jsonl", ".ndjson")
_HEAD_BYTES = 64 << 10
_VALUE = re.compile(r"\S")
# People paste line breaks into strings, and nothing is lost by allowing it.
_DECODER = json.JSONDecoder(strict=False)


def head(path: Path) -> bytes:
    """The start of a text file as UTF-8, to recognise it by. Empty if it cannot be read."""
    try:
        return next(as_utf8(read_chunks(path, size=_HEAD_BYTES), path, quiet=True), b"")
    except (WhoknowsError, OSError):
        return b""


def json_values(path: Path) -> Iterator[tuple[str, Any]]:
    """Each value in a file, or each item of one that is a list, after where it stands."""
    is_lines, blocks = json_blocks(as_utf8(read_chunks(path), path), path)
    for block in blocks:
        for line, value in parsed(block, path):
            if isinstance(value, list):
                within = f"line {line:,} of {path}" if is_lines else path
                yield from ((f"item {n:,} of {within}", item) for n, item in enumerate(value, 1))
            else:
                yield f"line {line:,} of {path}", value


def json_blocks(chunks: Iterable[bytes], name: object) -> tuple[bool, Iterator[Block]]:
    """Whether the text has a value a line, and blocks of it that each hold whole values."""
    chunks = iter(chunks)
    first = next(chunks, b"")
    chunks = chain([first], chunks)
    if re.match(rb"\s*[\[{][^\n]*[\]}][ \t\r]*\n\s*[\[{]", first):
        return True, line_blocks(chunks, name)
    return False, iter([(1, b"".join(chunks))])


def parsed(block: Block, name: object) -> Iterator[tuple[int, Any]]:
    """The values that follow one another in a block, each with its line."""
    line, text, end = block[0], block[1].decode(), 0
    counted = 0
    while start := _VALUE.search(text, end):
        line, counted = line + text.count("\n", counted, start.start()), start.start()
        try:
            value, end = _DECODER.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            line = block[0] + error.lineno - 1
            raise WhoknowsError(
                f"{name}, line {line:,}: this is not valid JSON ({error.msg})."
            ) from None
        except (RecursionError, ValueError):
            raise WhoknowsError(f"{name}, line {line:,}: too deep or too long a value.") from None
        yield line, value

"""Topics saved from `/t/{id}.json`: one a file, a list, JSON Lines, or a folder of these."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from whoknows.data.posts import Deletion
from whoknows.errors import WhoknowsError
from whoknows.platforms.categories import Category
from whoknows.platforms.discourse.topics import CategoryList, Topic, thread_of
from whoknows.platforms.payloads import parse
from whoknows.platforms.threads import Thread, history_of, posts_of
from whoknows.progress import notice, progress
from whoknows.sources.io.streams import as_utf8, decode, plain_name, read_chunks
from whoknows.store.importing.source import Source

_SUFFIXES = (".json", ".jsonl", ".ndjson")
_CATEGORY_FILES = ("site.json", "categories.json")
_TOPIC_KEY = re.compile(rb'"post_stream"\s*:\s*\{')
_HEAD = 1 << 20


def recognises(path: Path) -> bool:
    """Whether a file, or any file in a folder, holds Discourse topics."""
    try:
        return any(map(_holds_topics, _files(path)))
    except (WhoknowsError, OSError):
        return False


def read(path: Path) -> Source:
    """The topics as a source to import.

    Topics carry only the number of their category. Its name, and whether it is restricted, come
    from a `site.json` or `categories.json` saved beside them. Without one, any may be restricted.
    """
    source = Source(str(path), lacks={("questions", "url")})
    categories = _categories(path if path.is_dir() else path.parent)
    threads: dict[int, Thread | None] = {}
    removed: set[str] = set()
    with progress("Reading topics") as advance:
        for file in filter(_holds_topics, _files(path)):
            for where, value in _values(file):
                advance(1)
                if not (isinstance(value, dict) and "post_stream" in value):
                    # An archiver also saves the forum's refusals, such as {"errors": [...]}.
                    source.skipped["not a topic"] += 1
                    continue
                topic = parse(Topic, value, where)
                threads[topic.id] = _thread(topic, categories, source.skipped)
                posts, left_out = topic.post_stream.posts, threads[topic.id] is None
                removed.update(post.key for post in posts if left_out or post.removed)
    if categories is None:
        source.lacks |= {("questions", "category"), ("questions", "visibility")}
        notice(
            "Saved topics do not say which categories are restricted, so no title will be quoted "
            "or put in a feed. Save the forum's /site.json beside them, and import them again."
        )
    kept = [thread for thread in threads.values() if thread is not None]
    source.parts = [history_of(posts_of(kept, source.skipped))]
    # An earlier import may hold what has since been hidden, or is only now known to be restricted.
    removed -= {reply.id for thread in kept for reply in thread.replies}
    source.deleted = [Deletion(kind="answer", id=key) for key in sorted(removed)] + [
        Deletion(kind="question", id=str(key)) for key, thread in threads.items() if thread is None
    ]
    return source


def _thread(
    topic: Topic, categories: dict[str, Category] | None, skipped: Counter[str]
) -> Thread | None:
    category = None
    if topic.category_id is not None:
        key = str(topic.category_id)
        if categories is None:
            category = Category(id=key, name=f"category-{key}", restricted=not topic.is_message)
        elif (category := categories.get(key)) is None or category.restricted:
            skipped["restricted thread"] += 1
            return None
    if thread := thread_of(topic, category, skipped):
        skipped["reply missing from the file"] += len(topic.missing())
    return thread


def _categories(folder: Path) -> dict[str, Category] | None:
    for file in (folder / name for name in _CATEGORY_FILES):
        for where, value in _values(file) if file.is_file() else ():
            if isinstance(value, dict) and ("categories" in value or "category_list" in value):
                listed = parse(CategoryList, value.get("category_list", value), where)
                return {category.id: category for category in listed.flattened()}
    return None


def _files(path: Path) -> list[Path]:
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    return [file for file in files if plain_name(file).suffix in _SUFFIXES and file.is_file()]


def _holds_topics(file: Path) -> bool:
    return _TOPIC_KEY.search(next(as_utf8(read_chunks(file), file), b""), 0, _HEAD) is not None


def _lines(file: Path) -> Iterator[bytes]:
    pieces: list[bytes] = []
    for chunk in as_utf8(read_chunks(file), file):
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            yield b"".join([*pieces, end])
            pieces = []
        pieces.append(rest)
    yield b"".join(pieces)


def _values(file: Path) -> Iterator[tuple[str, Any]]:
    """Each JSON value in a file, or each item if it is a list, with where it stands."""
    lines, first = _lines(file), True
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        # A first line that is not a whole value begins one that fills the file.
        whole = first and not line.rstrip().endswith((b"}", b"]"))
        text = decode(b"\n".join([line, *lines]) if whole else line, file, number)
        try:
            value, first = json.loads(text), False
        except json.JSONDecodeError as error:
            place = f"{file}, line {number + error.lineno - 1:,}"
            raise WhoknowsError(f"{place}: this is not JSON ({error.msg}).") from None
        except (RecursionError, ValueError):
            raise WhoknowsError(f"{file}, line {number:,}: too deep or too long a value.") from None
        if isinstance(value, list):
            yield from ((f"item {n:,} of {file}", item) for n, item in enumerate(value, 1))
        else:
            yield f"line {number:,} of {file}", value

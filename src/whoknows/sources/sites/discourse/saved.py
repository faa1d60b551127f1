"""Topics saved from `/t/{id}.json`: one a file, a list, JSON Lines, or a folder of these."""

import gzip
import json
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from whoknows.data.history import History
from whoknows.errors import WhoknowsError
from whoknows.progress import notice, progress
from whoknows.sources.sites.categories import Category
from whoknows.sources.sites.discourse.topics import CategoryList, Topic, thread_of
from whoknows.sources.sites.payloads import Unreadable, parse
from whoknows.sources.sites.threads import Posts, history_of, posts_of

_NAMES = re.compile(r"\.(json|jsonl|ndjson)(\.gz)?$", re.IGNORECASE)
_CATEGORY_FILES = ("site.json", "categories.json")
_HEAD = 1 << 16
_DAMAGE = (OSError, EOFError, zlib.error, UnicodeDecodeError)


def recognises(path: Path) -> bool:
    """Whether a file, or any file in a folder, holds Discourse topics."""
    return any(_holds_topics(file) for file in _files(path))


def read(path: Path) -> tuple[History, Counter[str]]:
    """The topics' tables, and how many posts were left out for each reason.

    Topics carry only the number of their category. Its name, and whether it is restricted, come
    from a `site.json` or `categories.json` saved beside them.
    """
    skipped: Counter[str] = Counter()
    categories = _categories(path if path.is_dir() else path.parent)
    threads: list[Posts] = []
    with progress("Reading topics") as advance:
        for file in filter(_holds_topics, _files(path)):
            for where, value in _values(file):
                advance(1)
                try:
                    threads += _posts(parse(Topic, value, where), categories, skipped)
                except Unreadable:
                    # An archiver also saves the forum's refusals, such as {"errors": [...]}.
                    if isinstance(value, dict) and "post_stream" in value:
                        raise
                    skipped["not a topic"] += 1
    if categories is None:
        notice(
            "Saved topics do not say which categories are restricted, so all count as public. "
            "Save the forum's /site.json beside them to name categories and leave those out."
        )
    return history_of(threads), +skipped


def _posts(
    topic: Topic, categories: dict[str, Category] | None, skipped: Counter[str]
) -> list[Posts]:
    category = None
    if topic.category_id is not None:
        key = str(topic.category_id)
        if categories is None:
            category = Category(id=key, name=f"category-{key}")
        elif (category := categories.get(key)) is None or category.restricted:
            skipped["topic in a restricted category"] += 1
            return []
    if (thread := thread_of(topic, category, skipped)) is None:
        return []
    skipped["reply missing from the file"] += len(topic.missing())
    return [posts_of(thread, skipped)]


def _categories(folder: Path) -> dict[str, Category] | None:
    for file in (folder / name for name in _CATEGORY_FILES):
        for where, value in _values(file) if file.is_file() else ():
            if isinstance(value, dict) and ("categories" in value or "category_list" in value):
                listed = parse(CategoryList, value.get("category_list", value), where)
                return {category.id: category for category in listed.flattened()}
    return None


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path] if _NAMES.search(path.name) else []
    return sorted(file for file in path.rglob("*") if _NAMES.search(file.name) and file.is_file())


def _open(file: Path) -> IO[str]:
    opener: Any = gzip.open if file.suffix.lower() == ".gz" else open
    return opener(file, "rt", encoding="utf-8-sig")


def _holds_topics(file: Path) -> bool:
    try:
        with _open(file) as text:
            return re.search(r'(?<!\\)"post_stream"\s*:', text.read(_HEAD)) is not None
    except _DAMAGE:
        return False


def _values(file: Path) -> Iterator[tuple[str, Any]]:
    """Each JSON value in a file, or each item if it is a list, with where it stands."""
    number = 0
    try:
        with _open(file) as text:
            lines = (pair for pair in enumerate(text, 1) if not pair[1].isspace())
            for count, (number, line) in enumerate(lines):
                # A first line that is not a whole value begins one that fills the file.
                whole = count == 0 and not line.rstrip().endswith(("}", "]"))
                value = json.loads(line + text.read() if whole else line)
                for item in value if isinstance(value, list) else [value]:
                    yield f"the topic at line {number} of {file}", item
    except json.JSONDecodeError as error:
        line_number = number + error.doc.rstrip().count("\n", 0, error.pos)
        raise WhoknowsError(f"Line {line_number} of {file} is not JSON: {error.msg}.") from None
    except (*_DAMAGE, RecursionError) as error:
        raise WhoknowsError(f"Cannot read {file}: {error}.") from None

"""Saved topics (`/t/{id}.json`) and saved posts (`/posts.json`), in any number of JSON files."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from whoknows.data.posts import Deletion
from whoknows.platforms import saved
from whoknows.platforms.categories import Category
from whoknows.platforms.discourse.topics import (
    CategoryList,
    LoosePost,
    Stream,
    TagGroups,
    Topic,
    replies_of,
    thread_of,
)
from whoknows.platforms.payloads import field_at, parse, parse_or_skip
from whoknows.platforms.threads import Reply, Thread
from whoknows.progress import notice
from whoknows.sources.io.documents import json_values
from whoknows.store.importing.source import ExportContext, Source

_TOPIC = re.compile(rb'"post_stream"\s*:\s*\{')
_POST_KEYS = [re.compile(rb'"%b"\s*:' % key) for key in (b"topic_slug", b"post_number", b"cooked")]


def recognises(path: Path) -> bool:
    """Whether a file, or a folder's files, hold Discourse's topics or posts."""
    return saved.holds(path, _fits)


def read(paths: Sequence[Path], context: ExportContext) -> Source:
    """The topics as a source to import.

    They carry only the number of their category. Its name, and whether it is restricted, come
    from a `site.json` or `categories.json` saved beside them. Without one, any may be restricted.
    """
    source = Source(", ".join(map(str, paths[:2])), lacks={("questions", "url")})
    categories = _categories(paths, source)
    groups = _beside(paths, ["tag_groups.json"], source, "the staff's tags")
    hidden = {tag for where, value in groups for tag in parse(TagGroups, value, where).hidden()}
    threads: dict[int, Thread | None] = {}
    loose: dict[str, list[Reply]] = {}
    removed: set[str] = set()
    for topic, headless in _topics(paths, source):
        category = _category(topic, categories)
        if topic.category_id is not None and category is None:
            source.skipped["restricted thread"] += 1
            threads[topic.id] = None
        elif headless and not topic.is_message:
            loose[str(topic.id)] = replies_of(topic, source.skipped)
        else:
            threads[topic.id] = _thread(topic, category, hidden, source.skipped)
        left_out = threads.get(topic.id, True) is None
        removed.update(post.key for post in topic.post_stream.posts if left_out or post.removed)
    if categories is None:
        source.lacks |= {("questions", "category"), ("questions", "visibility")}
        notice(
            "Saved topics do not say which categories are restricted, so no title will be quoted "
            "or put in a feed. Save the forum's /site.json beside them, and import them again "
            "with --overwrite."
        )
    kept = [thread for thread in threads.values() if thread is not None]
    # An earlier import may hold what has since been hidden, or is only now known to be restricted.
    removed -= {reply.id for thread in kept for reply in thread.replies}
    source.deleted = [Deletion(kind="answer", id=key) for key in sorted(removed)] + [
        Deletion(kind="question", id=str(key)) for key, thread in threads.items() if thread is None
    ]
    return saved.fill(source, context, kept, loose)


def _fits(start: bytes) -> bool:
    return bool(_TOPIC.search(start)) or all(key.search(start) for key in _POST_KEYS)


def _topics(paths: Sequence[Path], source: Source) -> Iterator[tuple[Topic, bool]]:
    """Each topic, and whether it is made of single posts among which the first is missing."""
    posts: dict[int, LoosePost] = {}
    whole: set[int] = set()
    for _, where, value in saved.values(paths, _fits, source, "Discourse topics or posts"):
        if field_at(value, "post_stream") is not None:
            if topic := parse_or_skip(Topic, value, where, source.skipped):
                whole.add(topic.id)
                yield topic, False
            continue
        for item in field_at(value, "latest_posts") or [value]:
            if field_at(item, "post_number") is None or field_at(item, "topic_id") is None:
                # An archiver also saves the forum's refusals, such as {"errors": [...]}.
                source.skipped["not a topic"] += 1
            elif post := parse_or_skip(LoosePost, item, where, source.skipped):
                # A post is saved again when it is edited, or when its topic gets another name.
                source.skipped["earlier copy of a post"] += post.id in posts
                posts[post.id] = max(post, posts.get(post.id, post), key=_last_change)
    by_topic = defaultdict(list)
    for post in sorted(posts.values(), key=_last_change):
        by_topic[post.topic_id].append(post)
    if not whole:
        source.lacks |= {("questions", "tags"), ("questions", "closed")}
    for key, found in by_topic.items():
        if key not in whole:
            yield _assembled(found), all(post.post_number != 1 for post in found)


def _last_change(post: LoosePost) -> Any:
    return post.updated_at or post.created_at


def _assembled(posts: list[LoosePost]) -> Topic:
    """A topic from its posts, of which the last knows its latest title and category."""
    last = posts[-1]
    return Topic(
        id=last.topic_id,
        title=last.topic_title or (last.topic_slug or "").replace("-", " "),
        created_at=min(posts, key=lambda post: post.post_number).created_at,
        archetype=last.topic_archetype,
        category_id=last.category_id,
        post_stream=Stream(posts=list(posts)),
    )


def _category(topic: Topic, categories: dict[str, Category] | None) -> Category | None:
    """A topic's category, unless that is known to be restricted."""
    key = str(topic.category_id)
    if topic.category_id is not None and categories is None:
        return Category(id=key, name=f"category-{key}", restricted=not topic.is_message)
    category = (categories or {}).get(key)
    return None if category is None or category.restricted else category


def _thread(
    topic: Topic, category: Category | None, hidden_tags: set[str], skipped: Counter[str]
) -> Thread | None:
    if thread := thread_of(topic, category, skipped, shows=lambda t: t.lower() not in hidden_tags):
        skipped["reply missing from the file"] += len(topic.missing())
    return thread


def _categories(paths: Sequence[Path], source: Source) -> dict[str, Category] | None:
    for where, value in _beside(paths, ["site.json", "categories.json"], source, "categories"):
        listed = field_at(value, "category_list") or value
        if field_at(listed, "categories") is not None:
            return {one.id: one for one in parse(CategoryList, listed, where).flattened()}
    return None


def _beside(
    paths: Sequence[Path], names: Sequence[str], source: Source, what: str
) -> Iterator[tuple[str, Any]]:
    """The values of the files with these names, in the given folders or beside the given files."""
    for folder in dict.fromkeys(path if path.is_dir() else path.parent for path in paths):
        for file in filter(Path.is_file, map(folder.joinpath, names)):
            source.used[str(file)] = what
            yield from json_values(file)

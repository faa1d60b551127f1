"""The JSON of zulip-archive: a folder for each channel, and in it a file for each topic.

The archiver never removes a file, so a topic that was resolved or renamed is there under each of
its names, with all or some of its messages.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from pydantic import Field

from whoknows.data.limits import MAX_ID_LENGTH
from whoknows.data.posts import Person
from whoknows.platforms.categories import Category
from whoknows.platforms.chat.directory import channel_category
from whoknows.platforms.chat.exports import folders_in, in_parts
from whoknows.platforms.payloads import Payload, Unreadable, parse, parse_or_skip
from whoknows.platforms.threads import Thread, is_bot_name
from whoknows.platforms.zulip.topics import RESOLVED, ZulipMessage, thread_of, topic_key
from whoknows.progress import progress
from whoknows.sources.io.documents import head, json_values
from whoknows.store.importing.source import ExportContext, Source

_INDEX = "stream_index.json"
_MESSAGES = re.compile(rb'(?s)\s*\[\s*\{.*"sender_full_name"\s*:')
_FOLDER = re.compile(r"(?:(\d+)-?)?(.*)")
_ESCAPE = re.compile(r"\.([0-9A-F]{2})")
_FILES_TRIED = 3


class _IndexedStream(Payload):
    id: str


class _Index(Payload):
    streams: dict[str, _IndexedStream] = Field(default_factory=dict)


class _TopicFile(NamedTuple):
    path: Path
    channel: Category
    topic: str
    ids: list[int]  #: of its messages, in order, without notices


def recognises(path: Path) -> bool:
    """Whether this is an archive, one channel's folder of it, or one topic's file."""
    try:
        return next(_channel_files(path), None) is not None
    except OSError:
        return False


def read(paths: Sequence[Path], context: ExportContext) -> Source:
    """Every topic once. People have no ids here, so their names serve."""
    source = Source(", ".join(map(str, paths)), must_hold_posts=True)
    origin = f"https://{context.site}" if "." in (context.site or "") else None
    source.parts = in_parts(_threads(_topic_files(paths, source), source, origin), source.skipped)
    return source


def _channel_files(path: Path) -> Iterator[tuple[Path, list[Path]]]:
    path = path.absolute()
    for folder in folders_in(path) if path.is_dir() else [path.parent]:
        files = sorted(folder.glob("*.json")) if path.is_dir() else [path]
        topics = [file for file in files if file.name != _INDEX and not file.name.startswith("._")]
        indexed = topics and folder.name[:1].isdecimal() and (folder.parent / _INDEX).is_file()
        if indexed or any(_MESSAGES.match(head(file)) for file in topics[:_FILES_TRIED]):
            yield folder, topics


def _topic_files(paths: Sequence[Path], source: Source) -> list[_TopicFile]:
    """A first reading, which keeps only the ids, so that a large archive is never held whole."""
    found = [pair for path in paths for pair in _channel_files(path)]
    names = {parent: _channel_names(parent) for parent in {folder.parent for folder, _ in found}}
    topics = []
    with progress("Listing topics", sum(len(files) for _, files in found)) as advance:
        for folder, files in found:
            source.used[str(folder)] = "a Zulip channel"
            parts = _FOLDER.fullmatch(_decoded(folder.name))
            assert parts is not None
            key = parts[1] or parts[2]
            name = names[folder.parent].get(key) or parts[2] or key
            channel = channel_category(key, name, private=False)
            for file in files:
                messages = (
                    parse_or_skip(ZulipMessage, item, where, source.skipped)
                    for where, item in json_values(file)
                )
                ids = sorted(one.id for one in messages if one and not one.is_notice)
                topics.append(_TopicFile(file, channel, _topic_name(file), ids))
                advance(1)
    return topics


def _threads(files: Sequence[_TopicFile], source: Source, origin: str | None) -> Iterator[Thread]:
    groups = _same_topics(files)
    # Part of a topic that was split off is in both files, and belongs to the one that began later.
    owner = {key: n for n, group in enumerate(groups) for file in group for key in file.ids}
    find = cache(_person)
    with progress("Reading topics", len(groups)) as advance:
        for number, group in enumerate(groups):
            messages: dict[int, ZulipMessage] = {}
            for file in group:
                for message in _messages(file):
                    elsewhere = owner.get(message.id, number) != number
                    source.skipped["repeated message"] += elsewhere or message.id in messages
                    if not elsewhere:
                        messages[message.id] = message
            ordered = [messages[key] for key in sorted(messages)]
            if thread := thread_of(ordered, group[-1].channel, find, source.skipped, origin):
                yield thread
            advance(1)


def _same_topics(files: Sequence[_TopicFile]) -> list[list[_TopicFile]]:
    """The files of each topic, the most recent last. They share a name or their first message."""
    # SciPy is slow to load, and every import of a folder loads this module.
    from scipy.cluster.hierarchy import DisjointSet

    same = DisjointSet(range(len(files)))
    first_with: dict[object, int] = {}
    for number, file in enumerate(files):
        for sign in ((file.channel.id, topic_key(file.topic)), *file.ids[:1]):
            same.merge(number, first_with.setdefault(sign, number))
    groups = defaultdict(list)
    for number, file in enumerate(files):
        groups[same[number]].append(file)
    for group in groups.values():
        group.sort(key=lambda file: (file.ids[-1:], file.topic.startswith(RESOLVED)))
    return sorted(groups.values(), key=lambda group: sorted(k for f in group for k in f.ids[:1]))


def _messages(file: _TopicFile) -> Iterator[ZulipMessage]:
    """The first reading has counted those that cannot be read."""
    for where, item in json_values(file.path):
        if isinstance(item, dict):
            with suppress(Unreadable):
                yield parse(ZulipMessage, {"subject": file.topic} | item, where)


def _channel_names(folder: Path) -> dict[str, str]:
    """The index has the channels' names as they are, where their folders have lost some letters."""
    if not (index := folder / _INDEX).is_file():
        return {}
    listed = (parse(_Index, value, where) for where, value in json_values(index))
    return {stream.id: name for one in listed for name, stream in one.streams.items()}


def _topic_name(file: Path) -> str:
    return _decoded(file.name.removesuffix(".json"))


def _decoded(name: str) -> str:
    return unquote(_ESCAPE.sub(r"%\1", name))


def _person(_: str | None, name: str) -> Person:
    key = "".join(filter(str.isprintable, name)).strip()[:MAX_ID_LENGTH] or "Unknown user"
    return Person(id=key, name=name, bot=is_bot_name(name))

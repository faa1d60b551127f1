"""A Slack workspace export: lists of channels and people, and a file for each channel and day."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import polars as pl

from whoknows.data.history import History
from whoknows.data.posts import PUBLIC, Answer, Deletion, Person
from whoknows.errors import WhoknowsError
from whoknows.platforms.categories import Category
from whoknows.platforms.chat.directory import ChatMember, channel_category, is_named
from whoknows.platforms.chat.exports import folders_in, in_parts
from whoknows.platforms.payloads import parse, parse_or_skip
from whoknows.platforms.slack.messages import Room, SlackAccount, SlackMessage, post_id
from whoknows.platforms.slack.threads import ThreadMaker
from whoknows.platforms.threads import Thread
from whoknows.progress import notice, progress
from whoknows.sources.io.documents import head, json_values
from whoknows.store.importing.source import ExportContext, Source

_DAY = re.compile(r"\d{4}-\d\d-\d\d\.json")
_MESSAGE = re.compile(rb'"ts"\s*:\s*"\d+\.\d{6}"')
#: Each list of conversations, and whether they are private.
_LISTS = {"channels.json": False, "groups.json": True, "mpims.json": True, "dms.json": True}
_PEOPLE = ("org_users.json", "users.json")
#: An export does not name its workspace. This address leads to the reader's own.
_ORIGIN = "https://slack.com"
_FILES_TRIED = 3


def recognises(path: Path) -> bool:
    """Whether this is an export, one channel's folder of it, or one day's file."""
    try:
        tried = (day for _, days in _channel_files(path) for day in days[:_FILES_TRIED])
        return any(_MESSAGE.search(head(day)) for day in tried)
    except OSError:
        return False


def read(paths: Sequence[Path], context: ExportContext) -> Source:
    """The public channels, and the private conversations that are named."""
    source = Source(", ".join(map(str, paths)), must_hold_posts=True)
    folders = [found for path in paths for found in _channel_files(path)]
    roots = dict.fromkeys(folder.parent for folder, _ in folders)
    listed = {root: _listed_channels(root) for root in roots}
    days: defaultdict[Category, list[Path]] = defaultdict(list)
    withheld, whole_paths = [], {path.absolute() for path in paths}
    for folder, files in folders:
        channel = listed[folder.parent].get(_name(folder.name)) or _unlisted(folder)
        # In a whole export, `export/*` gives the private folders too, and that names none.
        given = not listed[folder.parent] and not whole_paths.isdisjoint((folder, *files[:1]))
        if not channel.restricted or given or is_named(channel, context.private):
            days[channel] += files
            source.used[str(folder)] = f"a {'private ' * channel.restricted}Slack channel"
        else:
            source.ignored[str(folder)] = f"not a public channel: --private {channel.name} reads it"
            withheld.append(channel.id)
    source.deleted += _once_public(withheld, context.stored)
    for name in context.private:
        if not any(is_named(channel, [name]) for channel in days):
            raise WhoknowsError(f"--private names {name!r}, which has no messages in this export.")
    if not any(listed.values()):
        notice(
            "Without channels.json any channel may be private, so only those that are named are "
            "read, and no title will be quoted."
        )
    people = _items(roots, _PEOPLE)
    accounts = (parse_or_skip(SlackAccount, item, where, source.skipped) for where, item in people)
    source.parts = _Reader(source, [one.as_member() for one in accounts if one]).parts(days)
    return source


class _Reader:
    """Reads one channel at a time, since a thread's replies are spread over many days' files."""

    def __init__(self, source: Source, members: Sequence[ChatMember]) -> None:
        self._source = source
        self._members = {member.person.id: member for member in members}
        self._met: dict[str, Person] = {}
        #: Those whom an app posted for. One who has no profile anywhere is the app itself.
        self._through_apps: set[str] = set()

    def parts(self, days: dict[Category, list[Path]]) -> Iterator[History]:
        with progress("Reading Slack", sum(map(len, days.values()))) as advance:
            for channel, files in days.items():
                threads: defaultdict[str, dict[str, SlackMessage]] = defaultdict(dict)
                for file in files:
                    for message in self._messages(file):
                        threads[message.root][message.ts] = message
                    advance(1)
                strays: list[Answer] = []
                yield from in_parts(self._threads(channel, threads, strays), self._source.skipped)
                yield History.from_records(strays)
        # Somebody's name may first appear in a later channel than their id.
        yield History.from_records(map(self._find, list(self._met)))
        for key, person in self._met.items():
            if not person.bot and (key not in self._members or self._members[key].active):
                self._source.contacts[key] = {"slack": key}

    def _messages(self, file: Path) -> Iterator[SlackMessage]:
        for where, item in json_values(file):
            if not (isinstance(item, dict) and "ts" in item):
                self._source.skipped["not a message"] += 1
                continue
            if (message := parse_or_skip(SlackMessage, item, where, self._source.skipped)) is None:
                continue
            if message.user and message.bot_id:
                self._through_apps.add(message.user)
            if message.user and message.user_profile and message.user not in self._members:
                account = SlackAccount(id=message.user, profile=message.user_profile)
                self._members[message.user] = account.as_member()
            yield message

    def _threads(
        self, channel: Category, threads: dict[str, dict[str, SlackMessage]], strays: list[Answer]
    ) -> Iterator[Thread]:
        """`strays` gets the replies to messages from before the export, which another may hold."""
        maker, skipped = ThreadMaker(channel, _ORIGIN, self._find), self._source.skipped
        for root, messages in threads.items():
            key, first = post_id(channel.id, root), messages.pop(root, None)
            rest = [messages[ts] for ts in sorted(messages)]
            if first is None:
                strays += (maker.answer(key, message) for message in rest if message.written)
            elif first.written:
                yield maker.thread(first, rest, skipped)
            elif first.subtype == "tombstone":
                skipped["message in a deleted thread"] += 1 + len(rest)
                self._source.deleted.append(Deletion(kind="question", id=key))
            else:
                skipped["notice"] += 1 + len(rest)

    def _find(self, key: str) -> Person:
        bot = key in self._through_apps
        member = self._members.get(key) or SlackAccount(id=key, is_bot=bot).as_member()
        self._met[key] = member.person
        return member.person


def _channel_files(path: Path) -> Iterator[tuple[Path, list[Path]]]:
    """Each folder of days, with their files in order."""
    path = path.absolute()
    if path.is_dir():
        for folder in folders_in(path):
            if days := sorted(file for file in folder.iterdir() if _DAY.fullmatch(file.name)):
                yield folder, days
    elif _DAY.fullmatch(path.name):
        yield path.parent, [path]


def _items(roots: Iterable[Path], names: Iterable[str]) -> Iterator[tuple[str, object]]:
    for file in (root / name for root in roots for name in names):
        if file.is_file():
            yield from json_values(file)


def _listed_channels(root: Path) -> dict[str, Category]:
    """Each conversation by the name of its folder."""
    channels = (
        parse(Room, item, where).as_category(private=private)
        for name, private in _LISTS.items()
        for where, item in _items([root], [name])
    )
    return {_name(key): channel for channel in channels for key in _folder_names(channel)}


def _folder_names(channel: Category) -> tuple[str, ...]:
    """Slack's ZIP files do not say that their names are UTF-8, so those are read as CP437."""
    return channel.id, channel.name, channel.name.encode().decode("cp437")


def _once_public(channels: list[str], stored: History) -> list[Deletion]:
    """The questions that an earlier export gave as public, in channels that are now private."""
    here = pl.col("id").str.replace(r"p\d+$", "").is_in(channels)
    found = stored.questions.filter(here, visibility=PUBLIC).select("id").collect()
    return [Deletion(kind="question", id=key) for key in found["id"]]


def _unlisted(folder: Path) -> Category:
    return channel_category(_name(folder.name).encode().hex()[:64], folder.name, private=True)


def _name(name: str) -> str:
    return unicodedata.normalize("NFC", name).lower()

"""A connected Zulip organisation, read through its API as a bot."""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import takewhile
from typing import Any
from urllib.parse import SplitResult

from whoknows.data.posts import Person
from whoknows.errors import WhoknowsError
from whoknows.platforms.base import Entry, Host
from whoknows.platforms.categories import Category
from whoknows.platforms.channels.base import Channel
from whoknows.platforms.chat.directory import ChatMember, channel_category
from whoknows.platforms.chat.settings import ChatSettings
from whoknows.platforms.chat.site import ChatSite
from whoknows.platforms.payloads import Payload, parse
from whoknows.platforms.settings import TOKEN_VARIABLE
from whoknows.platforms.threads import Thread
from whoknows.platforms.zulip.api import PAGE_SIZE, ZulipAccount, ZulipApi, refusal_ignored
from whoknows.platforms.zulip.channel import ZulipChannel, last_invitation
from whoknows.platforms.zulip.listener import listen
from whoknows.platforms.zulip.topics import ZulipMessage, thread_of, topic_key

#: The size of a poll's first page, which is usually its only one.
_POLLED_MESSAGES = 100


class _Stream(Payload):
    stream_id: str
    name: str
    invite_only: bool


class ZulipSite(ChatSite):
    """Each topic of a help channel is a thread."""

    client: ZulipApi
    how_to_join = "Subscribe the bot to each, in the channel's settings."
    #: Messages are listed strictly by time, so little can hide behind the newest.
    lookback = timedelta(hours=1)

    def __init__(self, settings: ChatSettings) -> None:
        super().__init__(settings, ZulipApi(settings))

    @classmethod
    def hosts(cls, page: SplitResult) -> bool:
        return (page.hostname or "").endswith(".zulipchat.com")

    @classmethod
    def runs_at(cls, url: str, ask: Callable[[str], dict[str, Any]]) -> bool:
        return "zulip_version" in ask(f"{url}/api/v1/server_settings")

    def check(self) -> None:
        if self.client.token is None or "@" not in self.settings.username:
            raise WhoknowsError(
                f"Set {TOKEN_VARIABLE} to the Zulip bot's API key, and give the bot's e-mail "
                "address with --username."
            )

    def channel(self) -> Channel:
        return ZulipChannel(self, self.client)

    def listen(self, host: Host, stop: threading.Event) -> None:
        listen(self, self.client, host, stop)

    def last_invitation(self, person: str) -> str | None:
        return last_invitation(self.client, person)

    def visible_channels(self, wanted: Collection[str]) -> dict[Category, bool]:
        """A public channel can be read without subscribing to it."""
        subscribed = self._streams("/users/me/subscriptions", "subscriptions")
        others = self._streams("/streams", "streams") if wanted else []
        return dict.fromkeys(others, False) | dict.fromkeys(subscribed, True)

    def channel_page(
        self, channel: Category, before: Any, since: datetime | None
    ) -> tuple[list[Entry], Any]:
        """Zulip lists messages and not threads, so a channel is one page, of its active topics."""
        narrow = [("stream", int(channel.id))]
        latest = self.client.messages(narrow, page_size=_POLLED_MESSAGES if since else PAGE_SIZE)
        topics: defaultdict[str, list[ZulipMessage]] = defaultdict(list)
        for message in takewhile(lambda one: since is None or one.sent_at >= since, latest):
            topics[topic_key(message.subject)].append(message)
        entries = []
        for recent in topics.values():
            whole = self.client.topic(channel.id, recent[0].subject) if since else recent[::-1]
            if thread := self._thread(channel, whole, Counter()):
                key = str(thread.question.id)
                self.listed[key] = thread
                entries.append(Entry(key, recent[0].sent_at, thread))
        return entries, None

    def thread(self, key: str, skipped: Counter[str]) -> Thread | None:
        first = self.client.message(key) if key.isdecimal() else None
        if first is None or (channel := self.help_channel(first.stream_id)) is None:
            return None
        thread = self._thread(channel, self.client.topic(channel.id, first.subject), skipped)
        # A topic that was merged into an older one is no longer a thread of its own.
        return thread if thread and thread.question.id == key else None

    def all_accounts(self) -> Iterator[ChatMember]:
        return map(_member, self.client.read("/users").get("members", ()))

    def account(self, person: str) -> ChatMember:
        if person.isdecimal():
            with refusal_ignored():
                return _member(self.client.read(f"/users/{person}").get("user"))
        return ChatMember(Person(id=person), active=False, guest=True)

    def channel_members(self, channel: Category) -> Iterable[str]:
        return map(str, self.client.read(f"/streams/{channel.id}/members").get("subscribers", ()))

    def _streams(self, path: str, field: str) -> list[Category]:
        items = self.client.read(path).get(field, ())
        streams = (parse(_Stream, item, "a Zulip channel") for item in items)
        return [channel_category(s.stream_id, s.name, private=s.invite_only) for s in streams]

    def _thread(
        self, channel: Category, messages: Sequence[ZulipMessage], skipped: Counter[str]
    ) -> Thread | None:
        others = [message for message in messages if message.sender_id != self.client.me.user_id]
        return thread_of(others, channel, self._person, skipped, self.settings.url)

    def _person(self, key: str | None, name: str) -> Person:
        return self.member(str(key)).person


def _member(item: Any) -> ChatMember:
    account = parse(ZulipAccount, item, "a Zulip account")
    # People are mentioned by their full names, so those are their handles.
    name = account.full_name
    person = Person(id=account.user_id, handle=name, name=name, bot=account.is_bot)
    return ChatMember(person, account.is_active, account.is_guest)

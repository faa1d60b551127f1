"""A connected Slack workspace, read through the Web API with a bot token."""

import threading
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any
from urllib.parse import SplitResult, urlsplit

from whoknows.data.posts import Person
from whoknows.errors import WhoknowsError
from whoknows.platforms import client
from whoknows.platforms.base import Entry, Host
from whoknows.platforms.categories import Category
from whoknows.platforms.channels.base import Channel
from whoknows.platforms.chat.directory import ChatMember, is_named
from whoknows.platforms.chat.settings import ChatSettings
from whoknows.platforms.chat.site import ChatSite
from whoknows.platforms.client import SiteError
from whoknows.platforms.payloads import Payload, parse
from whoknows.platforms.settings import TOKEN_VARIABLE, secret
from whoknows.platforms.slack.api import FORBIDDEN, GONE, PAGE_SIZE, SLACK_TOKEN_VARIABLE, SlackApi
from whoknows.platforms.slack.channel import SlackSiteChannel
from whoknows.platforms.slack.listener import listen
from whoknows.platforms.slack.messages import (
    Room,
    SlackAccount,
    SlackMessage,
    place_of,
    post_id,
    time_of,
)
from whoknows.platforms.slack.threads import ThreadMaker
from whoknows.platforms.threads import Thread

#: An edit or a check mark on a reply does not show in a channel's history, so a whole sync reads
#: the threads that had a reply this lately.
RECHECKED = timedelta(days=14)
_DOMAINS = ("slack.com", "slack-gov.com")
#: Each needs a scope of its own, so the later ones are asked for only while a name is not found.
_ROOM_TYPES = ("public_channel", "private_channel", "mpim", "im")
_END_OF_TIME = "9999999999.000000"


class _History(Payload):
    messages: list[SlackMessage]
    has_more: bool = False


class _Workspace(Payload):
    url: str
    team_id: str


class SlackSite(ChatSite):
    """Each message at the top of a help channel is a question, and its thread holds the answers."""

    client: SlackApi
    how_to_join = (
        "Add the app to each with /invite @whoknows. A private one also needs the scopes "
        "groups:read and groups:history."
    )

    def __init__(self, settings: ChatSettings) -> None:
        domain = _domain(urlsplit(settings.url))
        base = settings.api_url or (f"https://{domain}/api" if domain else f"{settings.url}/api")
        token = secret(TOKEN_VARIABLE) or secret(SLACK_TOKEN_VARIABLE)
        super().__init__(settings, SlackApi(base, token))

    @classmethod
    def hosts(cls, page: SplitResult) -> bool:
        return _domain(page) is not None

    def check(self) -> None:
        if self.client.token is None:
            raise WhoknowsError(f"Set {TOKEN_VARIABLE} to the Slack app's bot token (xoxb-...).")

    def channel(self) -> Channel:
        return SlackSiteChannel(self, self.client)

    def listen(self, host: Host, stop: threading.Event) -> None:
        listen(self, self.client, host, stop)

    def visible_channels(self, wanted: Collection[str]) -> dict[Category, bool]:
        """A bot reads only what it has been added to."""
        # Every workspace has the same API, so only the token says which one answers.
        if not self.settings.api_url and (own := self._workspace.url) != f"{self.settings.url}/":
            raise WhoknowsError(f"The token is for {own}, not for {self.settings.url}.")
        found: list[Category] = []
        for kind in _ROOM_TYPES:
            try:
                for item in self.client.items("users.conversations", "channels", {"types": kind}):
                    found.append(parse(Room, item, "a Slack channel").as_category())
            except SiteError as error:
                if kind == _ROOM_TYPES[0] or error.status != FORBIDDEN:
                    raise
            if all(any(is_named(channel, [name]) for channel in found) for name in wanted):
                break
        return dict.fromkeys(found, True)

    def channel_page(
        self, channel: Category, before: Any, since: datetime | None
    ) -> tuple[list[Entry], Any]:
        """Pages go by time, since Slack's cursors expire before a sweep may be resumed."""
        whole = since is None or since.date() == self.settings.since
        arguments = {"channel": channel.id, "latest": before or _END_OF_TIME, "limit": PAGE_SIZE}
        if since is not None:
            arguments["oldest"] = f"{since.timestamp() - 1:.6f}"
        page = self.client.read("/conversations.history", arguments)
        history = parse(_History, page, f"the history of #{channel.name}")
        openings = [one for one in history.messages if one.written and one.root == one.ts]
        before = history.messages[-1].ts if history.has_more and history.messages else None
        return [self._entry(channel, first, whole) for first in openings], before

    def thread(self, key: str, skipped: Counter[str]) -> Thread | None:
        place = place_of(key)
        if place is None or (channel := self.help_channel(place[0])) is None:
            return None
        # Every page of a thread begins with its first message.
        messages = {message.ts: message for message in self.client.replies(*place)}
        first = messages.pop(place[1], None)
        if first is None or not first.written or first.root != first.ts:
            return None
        return self._maker(channel).thread(first, messages.values(), skipped)

    def all_accounts(self) -> Iterator[ChatMember]:
        for item in self.client.items("users.list", "members", {}):
            yield parse(SlackAccount, item, "a Slack account").as_member()

    def account(self, person: str) -> ChatMember:
        """Somebody from another organisation, in a shared channel, counts as a guest."""
        try:
            item = self.client.read("/users.info", {"user": person}).get("user")
        except SiteError as error:
            if error.status != GONE:
                raise
            return ChatMember(Person(id=person), active=False, guest=True)
        account = parse(SlackAccount, item, "a Slack account")
        member = account.as_member()
        return member if account.team_id == self._workspace.team_id else replace(member, guest=True)

    def channel_members(self, channel: Category) -> Iterator[str]:
        return self.client.items("conversations.members", "members", {"channel": channel.id})

    def _entry(self, channel: Category, first: SlackMessage, whole: bool) -> Entry:
        key = post_id(channel.id, first.ts)
        state: object = (channel, first.text, bool(first.checked_by), first.latest_reply)
        idle = client.now() - float(first.latest_reply or 0)
        thread = None
        if not first.reply_count:
            thread = self._maker(channel).thread(first, [], Counter())
        elif whole and idle < RECHECKED.total_seconds():
            state = thread = self.thread(key, Counter())
        if thread is not None:
            self.listed[key] = thread
        return Entry(key, time_of(first.ts), (state, first.reply_count))

    def _maker(self, channel: Category) -> ThreadMaker:
        return ThreadMaker(channel, self.settings.url, lambda person: self.member(person).person)

    @cached_property
    def _workspace(self) -> _Workspace:
        return parse(_Workspace, self.client.read("/auth.test"), "the token's workspace")


def _domain(page: SplitResult) -> str | None:
    return next((one for one in _DOMAINS if f".{page.hostname}".endswith(f".{one}")), None)

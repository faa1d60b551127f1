"""A chat as a site: the channels to read, and who may be asked about what is said in them."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

from whoknows.data.posts import PUBLIC, Question
from whoknows.errors import WhoknowsError
from whoknows.platforms import client
from whoknows.platforms.base import Entry, Host, Page, Site
from whoknows.platforms.categories import Category
from whoknows.platforms.channels.base import Contact
from whoknows.platforms.chat.directory import ChatMember, is_named
from whoknows.platforms.chat.settings import ChatSettings
from whoknows.platforms.expiring import Expiring
from whoknows.platforms.threads import Thread

#: For how many seconds the channels and their members, and the list of all accounts, are kept.
CHANNELS_SECONDS = 30
ACCOUNTS_SECONDS = 3600


class ChatSite(Site):
    """Lists its channels one after another. A subclass makes the platform's own calls."""

    settings_type = ChatSettings
    settings: ChatSettings
    #: Ends the error for a channel that cannot be found.
    how_to_join: str

    def __init__(self, settings: ChatSettings, api: client.Client) -> None:
        super().__init__(settings, api)
        self._channels: Expiring[list[Category]] = Expiring(CHANNELS_SECONDS)
        self._members: Expiring[set[str]] = Expiring(CHANNELS_SECONDS)
        self._accounts: Expiring[dict[str, ChatMember]] = Expiring(ACCOUNTS_SECONDS)
        #: Threads that this sync's listing has already read whole, to save asking again.
        self.listed: dict[str, Thread] = {}

    @abstractmethod
    def visible_channels(self, wanted: Collection[str]) -> dict[Category, bool]:
        """The channels that can be read, at least the `wanted`, and whether the bot is in each."""

    @abstractmethod
    def channel_page(
        self, channel: Category, before: Any, since: datetime | None
    ) -> tuple[list[Entry], Any]:
        """A channel's threads, latest first, and the `before` for its next page or None."""

    @abstractmethod
    def thread(self, key: str, skipped: Counter[str]) -> Thread | None:
        """A whole thread, or None if it is gone or not in a channel that is read."""

    @abstractmethod
    def all_accounts(self) -> Iterable[ChatMember]:
        """Everyone in the chat."""

    @abstractmethod
    def account(self, person: str) -> ChatMember:
        """One account as it is now. An unknown id gives one that is not active."""

    @abstractmethod
    def channel_members(self, channel: Category) -> Iterable[str]:
        """The ids of the people in a channel."""

    def last_invitation(self, person: str) -> str | None:
        """The question that a bare "pass" from this person means, if that can be told."""
        return None

    def categories(self) -> list[Category]:
        """The help channels. Each sync begins here, so what the last one listed is dropped."""
        self.listed.clear()
        return self._help_channels()

    def help_channel(self, key: object) -> Category | None:
        """The channel with this id, if it is one that is read."""
        return next((one for one in self._help_channels() if one.id == str(key)), None)

    def listing(self, page: Any, since: datetime | None = None) -> Page:
        """A page is a channel's id and a place in that channel."""
        key, before = page or ("", None)
        # The channel of a resumed sweep may no longer be read.
        remaining = [channel for channel in self._help_channels() if channel.id >= key]
        if not remaining:
            return Page([])
        channel, *later = remaining
        entries, before = self.channel_page(channel, before if channel.id == key else None, since)
        return Page(
            entries, before and [channel.id, before], [later[0].id, None] if later else None
        )

    def threads(self, ids: Sequence[str], skipped: Counter[str]) -> Mapping[str, Thread]:
        found = {key: self.listed.pop(key, None) or self.thread(key, skipped) for key in ids}
        return {key: thread for key, thread in found.items() if thread is not None}

    def announce(self, host: Host, thread: str, *, only_known: bool = False) -> None:
        """Have a thread fetched afresh, because an event named it."""
        self.listed.pop(thread, None)
        host.fetch(thread, only_known=only_known)

    def member(self, person: str) -> ChatMember:
        """The account with this id."""
        accounts = self._everyone()
        return accounts.get(person) or accounts.setdefault(person, self.account(person))

    def is_member(self, person: Contact) -> bool:
        """Asked afresh, since an account may have been deactivated a moment ago."""
        return self.account(person.id).active

    def audience(self, question: Question) -> Collection[str]:
        """The members of a private channel."""
        channels = (one for one in self._help_channels() if one.visibility == question.visibility)
        return self._members_of(next(channels, None)) if question.visibility != PUBLIC else ()

    def assignable(self, question: Question) -> Collection[str]:
        """The active people who can open the question. Mentions reach only a channel's members."""
        channels = (one for one in self._help_channels() if one.name == question.category)
        members = self._members_of(channel := next(channels, None))
        # A channel may have become private since the question was stored.
        anyone = self.settings.invite == "direct" and not (channel and channel.restricted)
        return {
            key
            for key, one in list(self._everyone().items())
            if one.active and not one.person.bot and (key in members or (anyone and not one.guest))
        }

    def _everyone(self) -> dict[str, ChatMember]:
        return self._accounts.get("", lambda: {one.person.id: one for one in self.all_accounts()})

    def _members_of(self, channel: Category | None) -> set[str]:
        if channel is None:
            return set()
        return self._members.get(channel.id, lambda: set(self.channel_members(channel)))

    def _help_channels(self) -> list[Category]:
        return self._channels.get("", self._choose_channels)

    def _choose_channels(self) -> list[Category]:
        names = (*self.settings.channels, *self.settings.private)
        visible = self.visible_channels(names)
        chosen = [
            channel
            for channel, joined in visible.items()
            if is_named(channel, names)
            or (joined and not channel.restricted and not self.settings.channels)
        ]
        for name in names:
            if not any(is_named(channel, [name]) for channel in chosen):
                raise WhoknowsError(f"The bot cannot see a channel {name!r}. {self.how_to_join}")
        if not chosen:
            raise WhoknowsError(f"Name the help channels with --channels. {self.how_to_join}")
        return sorted(chosen, key=lambda channel: channel.id)

"""What each kind of site provides: its addresses, its threads, its news and its channel."""

import threading
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, ClassVar, Protocol, Self
from urllib.parse import SplitResult, urlsplit

from whoknows.data.posts import Person, Question
from whoknows.platforms.categories import Category
from whoknows.platforms.channels.base import Channel, Contact
from whoknows.platforms.client import Client
from whoknows.platforms.settings import SiteSettings
from whoknows.platforms.threads import Action, Thread


@dataclass(frozen=True, slots=True)
class Entry:
    """A thread as a site's list shows it."""

    id: str
    at: datetime  #: the time that the list is sorted by
    state: object  #: anything whose `repr` changes when the thread does
    withheld: bool = False  #: in a restricted category that the operator has not named
    fallback: bool = False  #: it counts only if no earlier page has listed the thread


@dataclass(frozen=True, slots=True)
class Page:
    """Part of the list, latest first but for pinned threads. `next` is JSON, or None at the end.

    The list goes on after an empty page that has a `next`.
    """

    entries: list[Entry]
    next: Any = None
    next_list: Any = None  #: the first page of a further list, on a site that has several


@dataclass(frozen=True, slots=True)
class News:
    """The thread that a webhook's event is about."""

    thread: str
    only_known: bool = False  #: it matters only if the thread has been listed before


@dataclass(frozen=True, slots=True)
class Suggestion:
    """A person who may know about something, and why. The reasons quote only public threads."""

    person: Person
    reasons: tuple[str, ...]
    link: str | None = None  #: the address of the thread that the first reason cites


class Host(Protocol):
    """The running service, as a site's listener sees it. Any thread may call it."""

    def fetch(self, thread: str, *, only_known: bool = False) -> None:
        """Durably note that a thread has changed. It is fetched within about a second."""

    def catch_up(self) -> None:
        """Poll soon, since pushed news may have been lost."""

    def who_knows(self, words: str, asker: str | None = None) -> list[Suggestion]:
        """The few people who know most about some words, of those who are willing to be asked."""

    def obey(self, person: str, action: Action, question: str | None = None) -> str:
        """Carry out a person's own command, and return the sentence that tells them so."""


class Site(ABC):
    """One site. Making it, from its settings alone, does not touch the network.

    Only `listing` and `threads` must be written.
    """

    #: Its `[site]` table. A subclass adds the keys that only this kind has.
    settings_type: ClassVar[type[SiteSettings]] = SiteSettings
    #: The header, in lower case, that signs its webhooks. None if it sends none.
    signature_header: ClassVar[str | None] = None
    #: How many threads `threads` takes at once.
    batch = 1
    #: How far behind the newest known activity a quick sync reads the list.
    lookback = timedelta(days=3)

    def __init__(self, settings: SiteSettings, client: Client) -> None:
        self.settings, self.client = settings, client

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.client.close()

    @classmethod
    def hosts(cls, page: SplitResult) -> bool:
        """Whether an address, by its look alone, belongs to this kind of site."""
        return False

    @classmethod
    def locate(cls, page: SplitResult) -> dict[str, Any]:
        """The `url` of the site that has this page, and other settings that the address implies."""
        return {"url": f"{page.scheme}://{page.netloc}"}

    @classmethod
    def runs_at(cls, url: str, ask: Callable[[str], dict[str, Any]]) -> bool:
        """Whether an unfamiliar site is of this kind.

        `ask` gets a whole address without any token, and returns its JSON object or an empty one.
        """
        return False

    @classmethod
    def news_in(cls, event: Any, settings: SiteSettings) -> News | None:
        """The thread that a signed event names, if any. The event may have any shape."""
        return None

    @property
    def name(self) -> str:
        """What tells this community from others in a workspace."""
        parts = urlsplit(self.settings.url)
        return (parts.netloc + parts.path).lower()

    def goes_by(self, name: str) -> bool:
        """Whether a workspace that holds the community of this name holds this site."""
        return name == self.name

    def check(self) -> None:  # noqa: B027
        """Raise `WhoknowsError` if a secret that reading needs is missing."""

    def discover(self) -> dict[str, Any]:
        """Settings that `connect` finds out from the site, and writes down unless they are set."""
        return {}

    def categories(self) -> list[Category]:
        """Ask the site for the categories that may be read. Some sites have none."""
        return []

    def unlisted_categories(self) -> list[Category]:
        """Readable categories that `categories` left out, and that came up while reading."""
        return []

    @abstractmethod
    def listing(self, page: Any, since: datetime | None = None) -> Page:
        """One page of the list of threads: the first for None, else an earlier page's `next`.

        Threads that have been idle since before `since` may be left out.
        """

    @abstractmethod
    def threads(self, ids: Sequence[str], skipped: Counter[str]) -> Mapping[str, Thread]:
        """Whole threads by id. Those that are gone, or may not be read, are left out."""

    def audience(self, question: Question) -> Collection[str]:
        """The ids of the people who may read a restricted question."""
        return ()

    def is_member(self, person: Contact) -> bool:
        """Whether a person can still read the site, which matters if it is only for members."""
        return True

    def assignable(self, question: Question) -> Collection[str] | None:
        """The ids of the only people whom the site can ask about a question, or None for anyone."""
        return None

    def owners(self, question: Question) -> Collection[str]:
        """The ids of the people whom the site itself names as a question's experts."""
        return ()

    def channel(self) -> Channel | None:
        """How the site itself carries invitations, if it can."""
        return None

    def listen(self, host: Host, stop: threading.Event) -> None:  # noqa: B027
        """Take pushed news until `stop` is set. If it returns or raises, it is called again.

        It runs on a thread of its own, beside the polling, which finds whatever it misses.
        """

"""What each kind of site provides: a list of its threads, and the threads themselves."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Self
from urllib.parse import urlsplit

from whoknows.data.posts import Question
from whoknows.platforms.categories import Category
from whoknows.platforms.client import Client
from whoknows.platforms.settings import SiteSettings
from whoknows.platforms.threads import Thread


@dataclass(frozen=True, slots=True)
class Entry:
    """A thread as a site's list shows it."""

    id: str
    at: datetime  #: the time that the list is sorted by
    state: object  #: anything whose `repr` changes when the thread does
    withheld: bool = False  #: in a restricted category that the operator has not named


@dataclass(frozen=True, slots=True)
class Page:
    """Part of the list, latest first but for pinned threads. `next` is JSON, or None at the end."""

    entries: list[Entry]
    next: Any = None
    next_list: Any = None  #: the first page of a further list, on a site that has several


class Site(ABC):
    """One site. Making it does not touch the network."""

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

    @property
    def name(self) -> str:
        """What tells this community from others in a workspace."""
        parts = urlsplit(self.settings.url)
        return (parts.netloc + parts.path).lower()

    def check(self) -> None:  # noqa: B027
        """Raise `WhoknowsError` if a secret that reading needs is missing."""

    def categories(self) -> list[Category]:
        """Ask the site for the categories that may be read. Some sites have none."""
        return []

    def unlisted_categories(self) -> list[Category]:
        """Readable categories that `categories` left out, and that came up while reading."""
        return []

    @abstractmethod
    def listing(self, page: Any) -> Page:
        """One page of the list of threads: the first for None, else an earlier page's `next`."""

    @abstractmethod
    def threads(self, ids: Sequence[str], skipped: Counter[str]) -> Mapping[str, Thread]:
        """Whole threads by id. Those that are gone, or may not be read, are left out."""

    def audience(self, question: Question) -> Collection[str]:
        """The ids of the people who may read a restricted question."""
        return ()

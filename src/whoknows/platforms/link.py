"""What a connected site adds to the service."""

import threading
from collections.abc import Callable, Collection
from dataclasses import dataclass

from whoknows.data.posts import Question
from whoknows.platforms.channels.base import Channel, Contact


@dataclass(frozen=True, kw_only=True)
class SiteLink:
    """Each part is optional. Making one must not touch the network."""

    #: Used where `delivery.channels` names "site".
    channel: Channel | None = None
    #: The ids of the people who may see a restricted question. If it raises, nobody is invited
    #: for now and it is asked again later.
    audience: Callable[[Question], Collection[str]] | None = None
    #: The ids of the only people whom the site can ask about a question, or None for anyone.
    assignable: Callable[[Question], Collection[str] | None] | None = None
    #: Whether a person can still read the site. On one that is only for members, those who have
    #: left must not be sent its titles. It is asked just before each message, and may raise.
    is_member: Callable[[Contact], bool] | None = None
    #: The ids of the people whom the site itself names as a question's experts (CODEOWNERS).
    owners: Callable[[Question], Collection[str]] | None = None
    #: Pulls what is new. It runs on a thread of its own, at the start and then every
    #: `sync_seconds`, and should return soon after the event that it is given is set.
    sync: Callable[[threading.Event], object] | None = None
    sync_seconds: float = 300
    #: Takes pushed news, on a thread of its own, until the event that it is given is set: when
    #: the service stops, or another link replaces this one. It is called again if it ends sooner.
    listen: Callable[[threading.Event], object] | None = None

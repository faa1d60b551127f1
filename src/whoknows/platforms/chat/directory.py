"""A chat's accounts and channels, as its API and its exports both give them."""

from collections.abc import Iterable
from dataclasses import dataclass

from whoknows.data.posts import Person
from whoknows.platforms.categories import Category


@dataclass(frozen=True, slots=True)
class ChatMember:
    """An account. A guest reads only the channels that they are in."""

    person: Person
    active: bool = True
    guest: bool = False


def channel_category(key: str, name: str, *, private: bool) -> Category:
    """A chat channel as the category of its questions."""
    return Category(id=key, name=name.lower(), restricted=private, answerable=True)


def is_named(channel: Category, names: Iterable[str]) -> bool:
    """Whether one of the operator's names is this channel's name or id, with or without `#`."""
    own = (channel.name, channel.id.lower())
    return any(name.strip().lower().removeprefix("#") in own for name in names)

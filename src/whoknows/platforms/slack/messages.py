"""Slack's messages and accounts, as the API and exports both give them."""

import re
from datetime import datetime
from typing import Annotated

from pydantic import Field

from whoknows.data.posts import Person
from whoknows.data.times import from_micros
from whoknows.platforms.categories import Category
from whoknows.platforms.chat.directory import ChatMember, channel_category
from whoknows.platforms.payloads import Payload

#: Begins the `block_id` of everything that whoknows posts.
MARKER = "whoknows-"
CHECK_MARKS = ("white_check_mark", "heavy_check_mark", "ballot_box_with_check", "check", "solved")

_Timestamp = Annotated[str, Field(pattern=r"^\d{1,10}\.\d{6}$")]
#: The subtypes that somebody wrote. The others tell of joining, pinning and the like.
_WRITTEN = (None, "thread_broadcast", "file_share", "me_message", "bot_message")
_POST_ID = re.compile(r"([A-Za-z0-9]+)p(\d{1,10})(\d{6})")


class SlackProfile(Payload):
    """The names in an account's profile, or in the copy that an exported message carries."""

    name: str | None = None
    real_name: str | None = None
    display_name: str | None = None


class SlackAccount(Payload):
    """An item of `users.list` or `users.json`."""

    id: str
    name: str | None = None
    team_id: str | None = None
    profile: SlackProfile = SlackProfile()
    deleted: bool = False
    is_bot: bool = False
    is_restricted: bool = False

    def as_member(self) -> ChatMember:
        """Slackbot does not call itself a bot."""
        name = self.profile.real_name or self.profile.display_name or None
        bot = self.is_bot or self.id == "USLACKBOT"
        person = Person(id=self.id, handle=self.name or self.profile.name, name=name, bot=bot)
        return ChatMember(person, active=not self.deleted, guest=self.is_restricted)


class Room(Payload):
    """What Slack calls a conversation: a channel, or a direct message, which has no name."""

    id: str = Field(pattern=r"^[A-Za-z0-9]+$")
    name: str | None = None
    is_private: bool = False
    is_im: bool = False
    is_mpim: bool = False

    def as_category(self, *, private: bool = False) -> Category:
        """`private` says so for the lists of an export, whose items do not."""
        private = private or self.is_private or self.is_im or self.is_mpim
        return channel_category(self.id, self.name or self.id, private=private)


class _Reaction(Payload):
    name: str
    users: tuple[str, ...] = ()


class _Block(Payload):
    block_id: str | None = None


class SlackMessage(Payload):
    """One message. `thread_ts` is the `ts` of its thread's first message."""

    ts: _Timestamp
    thread_ts: _Timestamp | None = None
    subtype: str | None = None
    user: str | None = None
    bot_id: str | None = None
    username: str | None = None
    user_profile: SlackProfile | None = None
    text: str | None = None
    blocks: list[_Block] | None = None
    reactions: tuple[_Reaction, ...] = ()
    reply_count: int = 0
    latest_reply: _Timestamp | None = None

    @property
    def root(self) -> str:
        """The `ts` of its thread."""
        return self.thread_ts or self.ts

    @property
    def written(self) -> bool:
        """Whether a person or another app wrote it. A notice counts once it has replies."""
        ours = self.bot_id and any(block.startswith(MARKER) for block in self.block_ids)
        answered = self.reply_count > 0 and self.subtype != "tombstone"
        return not ours and (self.subtype in _WRITTEN or answered)

    @property
    def block_ids(self) -> list[str]:
        """What its sender called its blocks."""
        return [block.block_id for block in self.blocks or () if block.block_id]

    @property
    def checked_by(self) -> set[str]:
        """The people who gave it a check mark."""
        return {user for one in self.reactions if one.name in CHECK_MARKS for user in one.users}


def post_id(channel: str, ts: str) -> str:
    """A message's id, spelt as the end of its permalink."""
    return f"{channel}p{ts.replace('.', '')}"


def place_of(post: str) -> tuple[str, str] | None:
    """The channel and the `ts` in a message's id, or None if it is not one."""
    parts = _POST_ID.fullmatch(post)
    return (parts[1], f"{parts[2]}.{parts[3]}") if parts else None


def time_of(ts: str) -> datetime:
    """The time in a `ts`, to the microsecond."""
    return from_micros(int(ts.replace(".", "")))

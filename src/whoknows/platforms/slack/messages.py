"""Slack's messages and accounts, as the API and exports both give them, and their threads."""

import html
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Annotated

from pydantic import Field

from whoknows.data.limits import MAX_PEOPLE_NAMED
from whoknows.data.posts import Answer, Person, Question
from whoknows.data.times import from_micros
from whoknows.platforms.categories import Category
from whoknows.platforms.channels.wording import one_line
from whoknows.platforms.chat.site import Member, channel_category
from whoknows.platforms.chat.solutions import solved
from whoknows.platforms.payloads import Payload
from whoknows.platforms.threads import Reply, Thread

#: Begins the `block_id` of everything that whoknows posts.
MARKER = "whoknows-"
CHECK_MARKS = ("white_check_mark", "heavy_check_mark", "ballot_box_with_check", "check", "solved")

_Timestamp = Annotated[str, Field(pattern=r"^\d{1,10}\.\d{6}$")]
#: The subtypes that somebody wrote. The others tell of joining, pinning and the like.
_WRITTEN = (None, "thread_broadcast", "file_share", "me_message", "bot_message")
_POST_ID = re.compile(r"([A-Za-z0-9]+)p(\d{1,10})(\d{6})")
_REFERENCE = re.compile(r"<([^<>|\s]+)(?:\|([^<>]*))?>")
_MENTION = re.compile(r"<@([UW][A-Z0-9]+)[|>]")
# A quote is one line after ">", or all that follows ">>>". In code, ">" is a prompt.
_CODE_OR_QUOTE = re.compile(r"(?ms)(```.*?```)|^(?:&gt;){3}.*|^(?:&gt;|>)[^\n]*\n?")
_SENTENCE_END = re.compile(r"(?<=[.?!])\s+|\n")
_GREETING = re.compile(r"(?i)^(hi|hey|hello|good \w+)\b[\w @]{0,20}([,!.:\n]+(\w+:)?)")
_NOT_IN_TITLE = re.compile(rf"{_GREETING.pattern}|https?://\S+")
_HEADING = re.compile(r"[*_]?(\w[^\n ]{0,40}( [^\n ]{0,40}\w){1,2})[*_]?\n")
_TITLE_LENGTH = 120
_TITLE_SEARCH_LENGTH = 2_000
#: A sentence with fewer words than this says too little.
_FEWEST_WORDS = 4
#: A message such as "thanks all!" asks nothing, so nobody is invited to it.
_REMARK = re.compile(r"[!->@-~]*( [!->@-~]+)?")


class Profile(Payload):
    """The names in an account's profile, or in the copy that an exported message carries."""

    name: str | None = None
    real_name: str | None = None
    display_name: str | None = None


class Account(Payload):
    """An item of `users.list` or `users.json`."""

    id: str
    name: str | None = None
    team_id: str | None = None
    profile: Profile = Profile()
    deleted: bool = False
    is_bot: bool = False
    is_restricted: bool = False

    def as_member(self) -> Member:
        """Slackbot does not call itself a bot."""
        name = self.profile.real_name or self.profile.display_name or None
        bot = self.is_bot or self.id == "USLACKBOT"
        person = Person(id=self.id, handle=self.name or self.profile.name, name=name, bot=bot)
        return Member(person, active=not self.deleted, guest=self.is_restricted)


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
    user_profile: Profile | None = None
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


class ThreadMaker:
    """Makes one channel's messages into threads. `find` gives the person with an id."""

    def __init__(self, channel: Category, origin: str, find: Callable[[str], Person]) -> None:
        self._channel, self._origin, self._find = channel, origin, find

    def thread(
        self, first: SlackMessage, rest: Iterable[SlackMessage], skipped: Counter[str]
    ) -> Thread:
        """A message at the top of the channel, and the replies under it."""
        written = []
        for message in rest:
            if message.written:
                written.append(message)
            else:
                skipped["notice"] += 1
        text, channel = self._plain(first.text or ""), self._channel
        solution = _checked_reply(first, written)
        question = Question(
            id=post_id(channel.id, first.ts),
            created_at=time_of(first.ts),
            title=_title(text),
            category=channel.name,
            url=f"{self._origin}/archives/{channel.id}/p{first.ts.replace('.', '')}",
            visibility=channel.visibility,
            mentions=_mentions(first.text or ""),
            closed=_REMARK.fullmatch(text) is not None,
        )
        replies = [self._reply(message, accepted=message is solution) for message in written]
        mentioned = {*question.mentions, *(key for reply in replies for key in reply.mentions)}
        others = [self._find(key) for key in sorted(mentioned)]
        thread = Thread(question, self._author(first), replies, text, others=others)
        return solved(thread) if first.checked_by and solution is None else thread

    def answer(self, question: str, message: SlackMessage) -> Answer:
        """A reply whose thread's first message is not at hand."""
        reply = self._reply(message)
        return Answer(
            id=reply.id,
            question_id=question,
            author=reply.author.id if reply.author else None,
            created_at=reply.created_at,
            body=reply.text or None,
            mentions=reply.mentions,
        )

    def _reply(self, message: SlackMessage, *, accepted: bool = False) -> Reply:
        own = _CODE_OR_QUOTE.sub(lambda found: found[1] or "", message.text or "")
        return Reply(
            id=post_id(self._channel.id, message.ts),
            author=self._author(message),
            created_at=time_of(message.ts),
            text=self._plain(own),
            mentions=_mentions(own),
            accepted=accepted,
        )

    def _author(self, message: SlackMessage) -> Person | None:
        if (key := message.user or message.bot_id) is None:
            return None
        person = self._find(key) if message.user else Person(id=key, name=message.username)
        # An app that posts for a person gives their id beside its own, and they have a handle.
        return replace(person, bot=True) if message.bot_id and not person.handle else person

    def _plain(self, markup: str) -> str:
        """Slack escapes only &, < and >, and writes links and mentions in angle brackets."""
        return html.unescape(_REFERENCE.sub(self._shown, markup)).strip()

    def _shown(self, reference: re.Match[str]) -> str:
        target, label = reference.groups()
        if _MENTION.match(reference[0]):
            person = self._find(target[1:])
            return f"@{name}" if (name := person.name or person.handle) else ""
        if target.startswith("#"):
            return f"#{label}" if label else ""
        return label or target.replace("!", "@", target.startswith("!"))


def _mentions(markup: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_MENTION.findall(markup)))[:MAX_PEOPLE_NAMED]


def _checked_reply(first: SlackMessage, replies: Sequence[SlackMessage]) -> SlackMessage | None:
    """The reply that the asker checked, or else the first that anyone but its author did."""
    by_asker = [reply for reply in replies if first.user in reply.checked_by]
    by_others = [reply for reply in replies if reply.checked_by - {reply.user}]
    return next(iter(by_asker + by_others), None)


def _title(text: str) -> str | None:
    """Slack has no titles, so a heading or the first full sentence stands for one."""
    if (heading := _HEADING.match(text)) and not _GREETING.match(text):
        return one_line(heading[1])
    sentences = _SENTENCE_END.split(_NOT_IN_TITLE.sub("", text[:_TITLE_SEARCH_LENGTH]))
    full = (sentence for sentence in sentences if len(sentence.split()) >= _FEWEST_WORDS)
    return one_line(next(full, text), _TITLE_LENGTH) or None

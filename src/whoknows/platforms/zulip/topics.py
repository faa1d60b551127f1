"""Zulip's messages, as the API and archives both give them, and a topic as a thread.

A thread's id is that of its first message, which renaming, resolving or moving a topic keeps.
"""

import html
import re
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from urllib.parse import quote

from pydantic import Field

from whoknows.data.limits import MAX_PEOPLE_NAMED, MAX_TITLE_LENGTH
from whoknows.data.posts import Person, Question
from whoknows.platforms.categories import Category
from whoknows.platforms.chat.solutions import solved
from whoknows.platforms.payloads import Payload
from whoknows.platforms.threads import Reply, Thread
from whoknows.sources.io.markup import plain_text

RESOLVED = "✔ "
_RESOLVED_PREFIX = re.compile(r"✔ [ ✔]*")
_NOTIFIER = "Notification Bot"
_MARKED = re.compile(r"has marked this topic as (un)?resolved")
# Users' own "<" is escaped, so these match only what Zulip rendered.
_MENTION = re.compile(r'<span (?=[^>]*class="user-mention")[^>]*data-user-id="(\d+)"[^>]*>@([^<]*)')
_ATTRIBUTION = re.compile(
    r'<span [^>]*class="user-mention[^>]*>[^<]*</span> <a href="[^"]*narrow/[^>]*>[^<]*</a>[^<]?:'
    r"(?=</p>\s*<blockquote>)"
)
#: A formula is given three times, of which its TeX is kept. An embed is a linked page's summary.
_UNWRITTEN = ".katex-html, .katex-mathml mrow, .message_embed"


class ZulipMessage(Payload):
    """One message, rendered as HTML. An archive has only the first four fields."""

    id: int
    content: str
    sender_full_name: str
    timestamp: int = Field(ge=0, lt=2**35)
    sender_id: str | None = None
    stream_id: str | None = None
    subject: str = ""
    #: A channel's name, or the people in a direct message.
    display_recipient: str | list[object] = ""

    @property
    def sent_at(self) -> datetime:
        """When it was sent."""
        return datetime.fromtimestamp(self.timestamp, UTC)

    @property
    def is_notice(self) -> bool:
        """Whether it only tells that the topic was moved or resolved."""
        return self.sender_full_name == _NOTIFIER

    @property
    def mentions(self) -> dict[str, str]:
        """The names, by id, of the people whom it notifies. A silent mention notifies nobody."""
        found = _MENTION.findall(self.content)[:MAX_PEOPLE_NAMED]
        return {key: html.unescape(name) for key, name in found}

    def text(self, *, opening: bool = False) -> str | None:
        """Its own words. What an opening message quotes is its error, unless someone said it."""
        content, quoted_replies = _ATTRIBUTION.subn("", self.content)
        without = _UNWRITTEN if opening and not quoted_replies else f"{_UNWRITTEN}, blockquote"
        return plain_text(f"<div>{content}</div>", without=without)


def unresolved(topic: str) -> str:
    """A topic's name without the check mark that resolving puts before it."""
    return topic[mark.end() :] if (mark := _RESOLVED_PREFIX.match(topic)) else topic


def topic_key(topic: str) -> str:
    """What the names of one topic have in common. Zulip ignores their case."""
    return unresolved(topic).lower()


def thread_of(
    messages: Sequence[ZulipMessage],
    channel: Category,
    find: Callable[[str | None, str], Person],
    skipped: Counter[str],
    origin: str | None,
) -> Thread | None:
    """A topic's messages, in order, as a thread, or None if nobody wrote any.

    `find` gives the person with an id, which may be missing, and a name. `origin` is the
    organisation's address, if that is known.
    """
    written = [message for message in messages if not message.is_notice]
    skipped["notice"] += len(messages) - len(written)
    if not written:
        return None
    others: list[Person] = []

    def mentioned(message: ZulipMessage) -> tuple[str, ...]:
        people = [find(*mention) for mention in message.mentions.items()]
        others.extend(people)
        return tuple(person.id for person in people)

    first, *rest = written
    question = Question(
        id=str(first.id),
        created_at=first.sent_at,
        title=unresolved(messages[-1].subject)[:MAX_TITLE_LENGTH] or None,
        category=channel.name,
        url=origin and _permalink(origin, channel, messages[-1].subject, first.id),
        visibility=channel.visibility,
        mentions=mentioned(first),
    )
    replies = [
        Reply(
            id=str(message.id),
            author=find(message.sender_id, message.sender_full_name),
            # Times are whole seconds, and an imported message may be older than its id says.
            created_at=max(message.sent_at, first.sent_at),
            text=message.text(),
            mentions=mentioned(message),
        )
        for message in rest
    ]
    asker = find(first.sender_id, first.sender_full_name)
    thread = Thread(question, asker, replies, first.text(opening=True), others=others)
    return _with_solution(thread, messages)


def _with_solution(thread: Thread, messages: Sequence[ZulipMessage]) -> Thread:
    """A name says that a topic was resolved, and the last notice when, or that it is no more."""
    if not any(message.subject.startswith(RESOLVED) for message in messages):
        return thread
    for message in reversed(messages):
        if message.is_notice and (marked := _MARKED.search(message.content)):
            if not marked[1]:
                return solved(thread, message.sent_at)
            if not message.subject.startswith(RESOLVED):
                return thread
    return solved(thread)


def _permalink(origin: str, channel: Category, topic: str, message: int) -> str:
    # Zulip's addresses have "." for "%", which some browsers decode in a fragment.
    encoded = quote(topic, safe="", errors="replace").replace(".", "%2E").replace("%", ".")
    return f"{origin}/#narrow/stream/{channel.id}/topic/{encoded}/near/{message}"

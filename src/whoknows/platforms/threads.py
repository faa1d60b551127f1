"""A thread as any site tells it, and the question, answers, comments and people that it holds."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal, TypeVar

from whoknows.data.history import History
from whoknows.data.limits import MAX_BODY_LENGTH, MAX_PEOPLE_NAMED
from whoknows.data.posts import Answer, Comment, Person, Question, Row
from whoknows.sources.io.markup import mentioned_names, own_text, plain_text

Command = Literal["pass", "snooze", "stop"]
Action = Literal[Command, "resume"]
#: How a thread's texts are written. "plain" text is stored as it is. From the others the quotes
#: are taken out, and an `@handle` in what is left mentions whoever has that handle.
Markup = Literal["plain", "html", "markdown"]
#: Finds a stored person's id by their handle in lower case.
LookUp = Callable[[str], str | None]
_Message = TypeVar("_Message", Answer, Comment)

_MENTIONS_NOBODY = "code, pre, blockquote, aside"
#: Templates for issues and pull requests leave their instructions in comments.
_UNSHOWN = re.compile(r"<!--(?:(?!<!--).)*?-->", re.DOTALL)
_BOT_NAME = re.compile(
    r"(?i:\bbot\b|_bot$)|Bot$"
    r"|^(?!.*(tal|ab|ca|cha|bar|ri)bot$)[a-z0-9-]+bot$"  # not the surnames Talbot, Abbot, ...
    r"|^(bors|(.*-)?highfive|codecov(-.*)?|coveralls|CLAassistant|whoknows)$"
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Reply:
    """One message after the question, at any depth. `author` is None for a deleted account."""

    id: str
    author: Person | None
    created_at: datetime
    text: str | None = None
    mentions: tuple[str, ...] = ()  #: people's ids, besides those that the markup gives
    score: int | None = None
    accepted: bool = False
    comment: bool = False  #: it is no answer: a remark, a review request or an assignment
    command: Command | None = None  #: set in a reply to an invitation, which is not stored


@dataclass(frozen=True, slots=True)
class Thread:
    """A question with all of its replies. `asker` decides the question's author."""

    question: Question
    asker: Person | None
    replies: list[Reply] = field(default_factory=list)
    text: str | None = None  #: the question's body, where it is still to be read from markup
    markup: Markup = "plain"
    others: Sequence[Person] = ()  #: people who are mentioned or assigned, and wrote nothing


@dataclass(frozen=True, slots=True)
class ThreadPosts:
    """One thread as the records that are stored."""

    question: Question
    answers: list[Answer]
    comments: list[Comment]
    people: list[Person]

    def __iter__(self) -> Iterator[Row]:
        yield from self.people
        yield self.question
        yield from self.answers
        yield from self.comments


def is_bot_name(name: str) -> bool:
    """Whether a name is a program's. Many have ordinary accounts, and only that to tell by."""
    return _BOT_NAME.search(name) is not None


def posts_of(
    threads: Sequence[Thread],
    skipped: Counter[str],
    bots: Collection[str] = (),
    look_up: LookUp = lambda handle: None,
) -> list[ThreadPosts]:
    """Every message of each thread, with its own words and its mentions.

    `bots` holds handles in lower case, and `skipped` counts what is left out.
    """
    handles = {
        person.handle.lower(): person.id
        for thread in threads
        for person in _people(thread)
        if person.handle
    }

    def id_of(handle: str) -> str | None:
        return handles.get(handle.lower()) or look_up(handle.lower())

    return [_posts(_as_plain(thread, id_of), skipped, bots) for thread in threads]


def history_of(threads: Iterable[ThreadPosts]) -> History:
    """The tables of some threads."""
    return History.from_records(record for posts in threads for record in posts)


def _as_plain(thread: Thread, id_of: LookUp) -> Thread:
    if thread.markup == "plain":
        return thread
    html = thread.markup == "html"

    def mentions(known: tuple[str, ...], text: str | None) -> tuple[str, ...]:
        if text is None or "@" not in text:
            return known
        own = plain_text(text, without=_MENTIONS_NOBODY) if html else _own_words(text, html)
        return (*known, *filter(None, map(id_of, mentioned_names(own))))[:MAX_PEOPLE_NAMED]

    question = replace(thread.question, mentions=mentions(thread.question.mentions, thread.text))
    replies = [
        replace(one, text=_own_words(one.text, html), mentions=mentions(one.mentions, one.text))
        for one in thread.replies
    ]
    text = plain_text(thread.text and _UNSHOWN.sub("", thread.text))
    return replace(thread, question=question, text=text, replies=replies, markup="plain")


def _own_words(text: str | None, html: bool) -> str | None:
    # Markdown may hold HTML too, which must go before its quoted lines can be told.
    return own_text(text if html else plain_text(text and _UNSHOWN.sub("", text)), html)


def _posts(thread: Thread, skipped: Counter[str], bots: Collection[str]) -> ThreadPosts:
    question = replace(
        thread.question,
        author=thread.asker.id if thread.asker else None,
        body=_cut(thread.text) or thread.question.body,
    )
    key, asked = question.id, question.created_at
    assert key is not None and asked is not None
    answers, comments = [], []
    for reply in sorted(thread.replies, key=lambda reply: (reply.created_at, reply.id)):
        if reply.command or reply.created_at < asked:
            skipped["reply to an invitation" if reply.command else "reply before its question"] += 1
        elif reply.comment:
            comments.append(_message(Comment, reply, key))
        else:
            answers.append(_message(Answer, reply, key, score=reply.score))
            if reply.accepted and question.accepted_id is None:
                marked = question.accepted_at and max(question.accepted_at, reply.created_at)
                question = replace(question, accepted_id=reply.id, accepted_at=marked)
    people = [
        replace(person, bot=True) if (person.handle or "").lower() in bots else person
        for person in _people(thread)
    ]
    return ThreadPosts(question, answers, comments, people)


def _message(kind: type[_Message], reply: Reply, question: str, **more: Any) -> _Message:
    return kind(
        id=reply.id,
        question_id=question,
        author=reply.author.id if reply.author else None,
        created_at=reply.created_at,
        body=_cut(reply.text),
        mentions=reply.mentions,
        **more,
    )


def _people(thread: Thread) -> list[Person]:
    """Each person once. An author's own record is the fullest, unless it lacks their name."""
    met = filter(None, [*thread.others, thread.asker, *(reply.author for reply in thread.replies)])
    return list({one.id: one for one in sorted(met, key=lambda one: bool(one.name))}.values())


def _cut(text: str | None) -> str | None:
    return text[:MAX_BODY_LENGTH] if text else None

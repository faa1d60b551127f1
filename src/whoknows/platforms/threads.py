"""A thread as any site tells it, and the question, answers and people that it counts as."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Literal

import polars as pl

from whoknows.data.history import History
from whoknows.data.posts import Answer, Person, Question
from whoknows.data.timeline import VISIBILITY_LAG
from whoknows.sources.io.markup import html_to_text

MARK_LAG = timedelta(microseconds=VISIBILITY_LAG)

Command = Literal["pass", "snooze", "opt-out"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Reply:
    """One post after the question, at any depth. `author` is None for a deleted account."""

    id: str
    author: Person | None
    created_at: datetime
    score: int | None = None
    accepted: bool = False
    command: Command | None = None  #: set in a reply to an invitation, which is no answer


@dataclass(frozen=True, slots=True)
class Thread:
    """A question with all of its replies. `asker` decides the question's author."""

    question: Question
    asker: Person | None
    replies: list[Reply] = field(default_factory=list)
    html: str | None = None  #: the question's body, where the site gives it as HTML


@dataclass(frozen=True, slots=True)
class Posts:
    """What one thread counts as."""

    question: Question
    answers: list[Answer]
    people: list[Person]

    def __iter__(self) -> Iterator[Question | Answer | Person]:
        yield from self.people
        yield self.question
        yield from self.answers


def posts_of(
    threads: Sequence[Thread], skipped: Counter[str], bots: Collection[str] = ()
) -> list[Posts]:
    """Count each thread as one question and at most one answer a person.

    A person's answer has the id, time and score of their first reply, so that nothing that they
    wrote later shows early. Replies by the asker or a bot are no answers, but one that is
    accepted is kept with no author: the thread is solved and nobody is credited. `bots` holds
    handles in lower case, and `skipped` counts what is left out.
    """
    texts = html_to_text(pl.Series([thread.html for thread in threads], dtype=pl.String))
    return [_posts(*pair, skipped, bots) for pair in zip(threads, texts, strict=True)]


def _posts(thread: Thread, text: str | None, skipped: Counter[str], bots: Collection[str]) -> Posts:
    people: dict[str, Person] = {}

    def meet(person: Person | None) -> Person | None:
        if person is None:
            return None
        if (person.handle or "").lower() in bots:
            person = replace(person, bot=True)
        return people.setdefault(person.id, person)

    asker = meet(thread.asker)
    question = replace(
        thread.question, author=asker.id if asker else None, body=text or thread.question.body
    )
    assert question.id is not None and question.created_at is not None
    answers: dict[tuple[str, str], Answer] = {}
    for reply in sorted(thread.replies, key=lambda reply: (reply.created_at, reply.id)):
        author = meet(reply.author)
        if reply.command or reply.created_at < question.created_at:
            skipped["reply to an invitation" if reply.command else "reply before its question"] += 1
            continue
        if author is not None and (author.bot or author == asker):
            if not reply.accepted:
                skipped["reply by a bot" if author.bot else "follow-up by the asker"] += 1
                continue
            author = None
        answer = answers.setdefault(
            ("person", author.id) if author else ("reply", reply.id),
            Answer(
                id=reply.id,
                question_id=question.id,
                author=author.id if author else None,
                created_at=reply.created_at,
                score=reply.score,
            ),
        )
        if answer.id != reply.id:
            skipped["further reply by the same person"] += 1
        if reply.accepted and question.accepted_id is None:
            question = replace(
                question, accepted_id=answer.id, accepted_at=_marked(question, reply, answer)
            )
    return Posts(question, list(answers.values()), list(people.values()))


def _marked(question: Question, reply: Reply, answer: Answer) -> datetime | None:
    """When a mark became visible. An undated one lags the accepted reply, not an earlier one."""
    if question.accepted_at is not None:
        return max(question.accepted_at, reply.created_at)
    return None if answer.id == reply.id else reply.created_at + MARK_LAG


def history_of(threads: Iterable[Posts]) -> History:
    """The tables of some threads."""
    return History.from_records(record for posts in threads for record in posts)

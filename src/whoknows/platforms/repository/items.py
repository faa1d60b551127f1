"""An issue, pull request or discussion as any host tells it, and the thread that it counts as."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from whoknows.data.posts import Person, Question
from whoknows.platforms.channels.commands import command_in
from whoknows.platforms.threads import Reply, Thread, is_bot_name

RepositoryPart = Literal["discussions", "issues", "pulls"]
#: A repository has no categories of issues, so each of these parts is one.
CATEGORY_OF: dict[RepositoryPart, str] = {"issues": "issues", "pulls": "pull requests"}
#: Each of our comments begins with this. The token may be a person's, whose own answers count.
MARKER = "<!-- whoknows "
#: Stands among a question's assignees for a team whose review is requested.
TEAM = "team"

#: Hosts stamp the labels that an item was opened with a moment after the item itself.
_OPENING = timedelta(seconds=5)


@dataclass(frozen=True, slots=True, kw_only=True)
class Event:
    """One thing that happened to an item.

    A "message" is a comment, a review or a remark on a line. A "call" assigns `subject` or
    requests their review, and a "release" takes that back. A "label" adds the one in `text`.
    """

    kind: Literal["message", "call", "release", "label"]
    id: str
    actor: Person | None
    at: datetime
    text: str | None = None
    subject: Person | None = None
    score: int | None = None
    accepted: bool = False
    hidden: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Item:
    """An item as it is now, with its events."""

    part: RepositoryPart
    number: int
    title: str
    text: str | None
    author: Person | None
    created_at: datetime
    url: str | None
    closed: bool
    draft: bool = False
    category: str | None = None  #: a discussion's own
    accepted_at: datetime | None = None
    labels: Sequence[str] = ()
    assignees: Sequence[Person] = ()
    reviewers: Sequence[Person | None] = ()  #: those still requested; None is a team
    paths: Sequence[str] = ()
    events: Sequence[Event] = ()
    mentioned: Sequence[Person] = ()
    node: str | None = None  #: what the host's API calls it, if not its number


def account(key: int | None, login: str, name: str | None, *, bot: bool) -> Person | None:
    """A host's account as a person."""
    if key is None or login.lower() == "ghost":
        return None
    return Person(id=str(key), handle=login, name=name or login, bot=bot or is_bot_name(login))


def thread_of(item: Item, skipped: Counter[str], own_account: str | None = None) -> Thread:
    """An item as a thread, in which nothing shows before it happened."""
    opening = _opening_labels(item)
    busy = [*item.assignees, *item.reviewers]
    question = Question(
        id=str(item.number),
        created_at=item.created_at,
        title=item.title,
        tags=tuple(label for label in item.labels if label in opening),
        later_tags=tuple(label for label in item.labels if label not in opening),
        category=item.category or CATEGORY_OF[item.part],
        url=item.url,
        closed=item.closed,
        accepted_at=item.accepted_at,
        paths=tuple(item.paths),
        draft=item.draft,
        assignees=tuple(person.id if person else TEAM for person in busy),
    )
    named = [*item.mentioned, *busy, *(event.subject for event in item.events)]
    replies = list(_replies(item.events, skipped, own_account))
    return Thread(question, item.author, replies, item.text, "markdown", list(filter(None, named)))


def _opening_labels(item: Item) -> set[str | None]:
    if item.part == "discussions":
        # Their labels have no dates, and are mostly those of the category's form.
        return set(item.labels)
    opened = item.created_at + _OPENING
    return {event.text for event in item.events if event.kind == "label" and event.at <= opened}


def _replies(events: Sequence[Event], skipped: Counter[str], own: str | None) -> Iterator[Reply]:
    invited = False
    for event in sorted(events, key=lambda event: event.at):
        actor, subject = event.actor and event.actor.id, event.subject and event.subject.id
        if event.kind == "message":
            ours = (event.text or "").startswith(MARKER)
        else:
            ours = event.kind == "call" and own is not None and actor == own != subject
        if ours:
            # To learn from these would teach the routers their own choices.
            skipped["invitation"] += 1
            invited = True
        elif event.kind == "message":
            yield from _message(event, skipped, invited=invited)
        elif event.kind == "call" and subject and subject != actor:
            yield Reply(
                id=event.id,
                author=event.actor,
                created_at=event.at,
                mentions=(subject,),
                comment=True,
            )
        elif event.kind == "release" and invited and subject and subject == actor:
            yield Reply(id=event.id, author=event.actor, created_at=event.at, command="pass")


def _message(event: Event, skipped: Counter[str], *, invited: bool) -> Iterator[Reply]:
    command = None if event.accepted else command_in(event.text or "", invited=invited)
    if event.hidden and not command:
        skipped["hidden or deleted reply"] += 1
        return
    yield Reply(
        id=event.id,
        author=event.actor,
        created_at=event.at,
        text=event.text,
        score=event.score,
        accepted=event.accepted,
        command=command,
    )

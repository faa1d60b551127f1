"""The shapes of GitHub's GraphQL replies."""

from typing import Any, Generic, Literal, TypeVar

from pydantic import ConfigDict, Field
from pydantic.alias_generators import to_camel

from whoknows.data.posts import Person
from whoknows.platforms.payloads import Payload, Time
from whoknows.platforms.repository.items import Event, account

Node = TypeVar("Node")

_EVENT_KINDS: dict[str, Literal["call", "release", "label"]] = {
    "LabeledEvent": "label",
    "AssignedEvent": "call",
    "ReviewRequestedEvent": "call",
    "UnassignedEvent": "release",
    "ReviewRequestRemovedEvent": "release",
}


class _Object(Payload):
    model_config = ConfigDict(alias_generator=to_camel)


class PageInfo(_Object):
    has_next_page: bool
    end_cursor: str | None = None


class Connection(_Object, Generic[Node]):
    nodes: list[Node | None]
    page_info: PageInfo | None = None

    @property
    def after(self) -> str | None:
        """Where the next page starts, if there is one."""
        more = self.page_info
        return more.end_cursor if more and more.has_next_page else None


def present(page: Connection[Node] | None) -> list[Node]:
    """A page's nodes, without those that the token may not see."""
    return [node for node in page.nodes if node is not None] if page else []


class Named(_Object):
    name: str


class DiscussionCategory(Named):
    id: str
    slug: str
    is_answerable: bool


class Categories(_Object):
    has_discussions_enabled: bool
    discussion_categories: Connection[DiscussionCategory]


class Listed(_Object):
    number: int
    updated_at: Time
    title: str
    closed: bool
    locked: bool
    is_draft: bool = False
    answer_chosen_at: Time | None = None
    category: Named | None = None
    comments: Any


class Actor(_Object):
    typename: str = Field(alias="__typename")
    id: str | None = None
    login: str = ""
    database_id: int | None = None
    name: str | None = None


def person(actor: Actor | None) -> Person | None:
    """Who an actor is. A team, or the placeholder of an imported account, has no id here."""
    if actor is None:
        return None
    return account(actor.database_id, actor.login, actor.name, bot=actor.typename == "Bot")


class EventNode(_Object):
    """A comment, a review, a remark on a line, or an event of the timeline."""

    typename: str = Field("", alias="__typename")
    id: str
    database_id: str | None = None
    full_database_id: str | None = None
    created_at: Time
    submitted_at: Time | None = None
    deleted_at: Time | None = None
    is_minimized: bool = False
    is_answer: bool = False
    upvote_count: int | None = None
    body: str | None = None
    author: Actor | None = None
    actor: Actor | None = None
    subject: Actor | None = None
    reviewer: Actor | None = None
    label: Named | None = None

    def message(self, prefix: str) -> Event:
        """It as a message. Each kind has ids of its own, which the prefix tells apart."""
        return Event(
            kind="message",
            id=f"{prefix}{self.full_database_id or self.database_id or self.id}",
            actor=person(self.author),
            at=self.submitted_at or self.created_at,
            text=self.body,
            score=self.upvote_count,
            accepted=self.is_answer,
            hidden=bool(self.deleted_at or self.is_minimized),
        )

    def events(self) -> list[Event]:
        """It as an entry of the timeline."""
        if self.typename == "IssueComment":
            return [self.message("i")]
        if (kind := _EVENT_KINDS.get(self.typename)) is None:
            return []
        actor, subject = person(self.actor), person(self.subject or self.reviewer)
        text = self.label.name if self.label else None
        return [
            Event(
                kind=kind, id=self.id, actor=actor, at=self.created_at, text=text, subject=subject
            )
        ]


class Threaded(EventNode):
    """A discussion's comment with its replies, or a review with its remarks."""

    replies: Connection[EventNode] | None = None
    comments: Connection[EventNode] | None = None


class ReviewRequest(_Object):
    reviewer: Actor | None = None


class File(_Object):
    path: str


class Whole(_Object):
    """A discussion, an issue or a pull request, with the first page of each of its lists."""

    typename: Literal["Discussion", "Issue", "PullRequest"] = Field(alias="__typename")
    id: str
    number: int
    title: str
    body: str
    url: str
    created_at: Time
    closed: bool
    locked: bool
    is_draft: bool = False
    answer_chosen_at: Time | None = None
    author: Actor | None = None
    category: Named | None = None
    labels: Connection[Named] | None = None
    assignees: Connection[Actor] | None = None
    review_requests: Connection[ReviewRequest] | None = None
    files: Connection[File] | None = None
    comments: Connection[Threaded] | None = None
    reviews: Connection[Threaded] | None = None
    timeline_items: Connection[EventNode] | None = None

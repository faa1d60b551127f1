"""The objects of GitHub's REST API, which Gitea's and Forgejo's follow."""

import re
from collections.abc import Sequence

from whoknows.data.posts import Person
from whoknows.platforms.payloads import Payload, Time
from whoknows.platforms.repository.items import Event, Item, account

_PULL = re.compile(r"/pulls?/\d+$")


class User(Payload):
    id: int | None = None
    login: str | None = None
    full_name: str | None = None
    type: str | None = None


def person(user: User | None) -> Person | None:
    """Who a user is. Gitea's own accounts, such as that of its Actions, have ids below zero."""
    if user is None or not user.id or not user.login or user.type == "Mannequin":
        return None
    return account(user.id, user.login, user.full_name, bot=user.type == "Bot" or user.id < 0)


def people(users: Sequence[User | None] | None) -> list[Person]:
    """Those of some users who still have an account."""
    return list(filter(None, map(person, users or ())))


class IssueLabel(Payload):
    name: str | None = None


class ChangedFile(Payload):
    filename: str


class _Written(Payload):
    user: User | None = None
    body: str | None = None
    original_author: str | None = None

    @property
    def author(self) -> Person | None:
        """Gitea shows what it migrated from another host under the account that migrated it."""
        return None if self.original_author else person(self.user)


class Note(_Written):
    """A comment, a review, or a remark on a line."""

    id: int
    created_at: Time | None = None
    submitted_at: Time | None = None
    state: str | None = None
    comments_count: int = 0

    def events(self, prefix: str) -> list[Event]:
        """It as a message, unless it is a review that is unfinished or only requested."""
        at = self.submitted_at or self.created_at
        if at is None or (self.state or "").upper() in ("PENDING", "REQUEST_REVIEW"):
            return []
        return [
            Event(kind="message", id=f"{prefix}{self.id}", actor=self.author, at=at, text=self.body)
        ]


class _PullRequest(Payload):
    draft: bool | None = None


class Issue(_Written):
    """An issue, or a pull request as either its own or the issues' endpoint gives it."""

    number: int
    title: str | None = None
    created_at: Time
    updated_at: Time | None = None
    html_url: str | None = None
    state: str | None = None
    locked: bool | None = None
    is_locked: bool | None = None
    draft: bool | None = None
    labels: list[IssueLabel] | None = None
    assignees: list[User | None] | None = None
    pull_request: _PullRequest | None = None

    @property
    def is_pull(self) -> bool:
        """Whether it is a pull request."""
        return self.pull_request is not None or bool(_PULL.search(self.html_url or ""))

    def item(self) -> Item:
        """It without its events, paths and reviewers."""
        return Item(
            part="pulls" if self.is_pull else "issues",
            number=self.number,
            title=self.title or "",
            text=self.body,
            author=self.author,
            created_at=self.created_at,
            url=self.html_url,
            closed=bool(self.state == "closed" or self.locked or self.is_locked),
            draft=bool(self.draft or (self.pull_request and self.pull_request.draft)),
            labels=[label.name for label in self.labels or () if label.name],
            assignees=people(self.assignees),
        )

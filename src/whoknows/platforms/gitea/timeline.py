"""Gitea's timeline, which dates labels, assignments and review requests."""

from collections.abc import Iterable

from whoknows.data.posts import Person
from whoknows.platforms.payloads import Payload, Time
from whoknows.platforms.repository.items import Event
from whoknows.platforms.repository.rest import IssueLabel, User, person

#: The body of a step that adds a label. One that removes it has none.
_ADDED = "1"


class _RequestedTeam(Payload):
    id: int


class TimelineEntry(Payload):
    """One entry of the timeline."""

    id: int
    type: str
    created_at: Time
    user: User | None = None
    body: str | None = None
    label: IssueLabel | None = None
    assignee: User | None = None
    assignee_team: _RequestedTeam | None = None
    removed_assignee: bool = False

    def events(self) -> list[Event]:
        """It as an event, if it is one that matters."""
        key, actor, at = f"e{self.id}", person(self.user), self.created_at
        if self.type == "label" and self.label and self.body == _ADDED:
            return [Event(kind="label", id=key, actor=actor, at=at, text=self.label.name)]
        if self.type not in ("assignees", "review_request"):
            return []
        subject = person(self.assignee)
        if self.removed_assignee:
            return [Event(kind="release", id=key, actor=actor, at=at, subject=subject)]
        return [Event(kind="call", id=key, actor=actor, at=at, subject=subject)]


def reviewers(steps: Iterable[TimelineEntry]) -> list[Person | None]:
    """Those whose review was requested and not withdrawn. None is a team."""
    requested: dict[Person | int, Person | None] = {}
    for step in (step for step in steps if step.type == "review_request"):
        if who := step.assignee_team.id if step.assignee_team else person(step.assignee):
            requested[who] = who if isinstance(who, Person) else None
            if step.removed_assignee:
                del requested[who]
    return list(requested.values())

"""Invitations in a repository: a review request, an assignment or one comment."""

from typing import TYPE_CHECKING

from whoknows.errors import WhoknowsError
from whoknows.platforms.channels import wording
from whoknows.platforms.channels.base import Message, Refused
from whoknows.platforms.channels.site import SiteChannel, markdown
from whoknows.platforms.repository.items import MARKER, Item
from whoknows.platforms.settings import TOKEN_VARIABLE

if TYPE_CHECKING:
    from whoknows.platforms.repository.site import Repository

_HOW_TO_DECLINE = (
    "Reply `/pass` to leave this one to others, "
    f"`/snooze` for {wording.SNOOZE_DAYS} days without invitations, or `/opt-out` to stop them."
)


class RepositoryChannel(SiteChannel):
    """Everyone who is invited together is asked at once, in public, and so with no links."""

    group = True

    def __init__(self, repository: "Repository") -> None:
        self._repository = repository

    def check(self) -> None:
        """Reading may need no token, but writing does."""
        if not self._repository.client.token:
            raise WhoknowsError(
                f"Set {TOKEN_VARIABLE} to a token that may write, to invite people."
            )

    def deliver(self, message: Message) -> None:
        """The item is read first, since its own events show what an earlier attempt did."""
        if not (number := message.question.id or "").isdecimal():
            raise Refused("The question did not come from the site.")
        if not (items := self._repository.items([number], patient=False)):
            raise Refused(f"Number {number} is gone.")
        match self._repository.settings.invite, items[0].part:
            case "review", "pulls":
                self._call(items[0], message, review=True)
            case "assign", "pulls" | "issues":
                self._call(items[0], message, review=False)
            case _:
                self._comment(items[0], message)

    def _call(self, item: Item, message: Message, *, review: bool) -> None:
        called = {event.subject.id for event in item.events if event.subject}
        if not (new := [person.id for person in message.people if person.id not in called]):
            return
        self._refuse_if_settled(item)
        # By id, since logins change. GitHub also drops without a word those whom it cannot assign.
        allowed = {person.id: person for person in self._repository.collaborators(review=review)}
        if not allowed.keys() >= set(new):
            raise Refused("Someone who was chosen can no longer be assigned.")
        call = self._repository.request_review if review else self._repository.assign
        call(item, [allowed[person] for person in new])

    def _comment(self, item: Item, message: Message) -> None:
        marker = f"{MARKER}{message.key} -->"
        if any((event.text or "").startswith(marker) for event in item.events):
            return
        self._refuse_if_settled(item)
        lines = [
            ": ".join([f"- @{person.address}", *map(markdown, wording.reasons_of(person)[:1])])
            for person in message.people
        ]
        wanted = "a review" if item.part == "pulls" else "an answer"
        parts = [f"This is waiting for {wanted}, and you may know it:", "\n".join(lines)]
        self._repository.comment(item, f"{marker}\n" + "\n\n".join([*parts, _HOW_TO_DECLINE]))

    def _refuse_if_settled(self, item: Item) -> None:
        """The item may have changed since the last sync, on which the choice was made."""
        if item.closed or item.draft:
            raise Refused(f"Number {item.number} is now closed, or a draft.")
        busy = {person and person.id for person in (*item.assignees, *item.reviewers)}
        if busy and (own := self._repository.own_account(patient=False)):
            ours = (one for one in item.events if one.actor and one.actor.id == own)
            if busy - {one.subject.id for one in ours if one.subject}:
                raise Refused(f"Number {item.number} now has an assignee or a reviewer.")

"""A comment on a GitHub discussion, and what people's replies to it ask for."""

from typing import TYPE_CHECKING

from whoknows.platforms.channels import wording
from whoknows.platforms.channels.base import Message, Refused
from whoknows.platforms.channels.site import SiteChannel, markdown

if TYPE_CHECKING:
    from whoknows.platforms.github.discussions import Discussions

_HOW_TO_DECLINE = (
    "Reply `/pass` to leave this one to others, "
    f"`/snooze` for {wording.SNOOZE_DAYS} days without invitations, or `/opt-out` to stop them."
)


class GitHubChannel(SiteChannel):
    """One comment mentions everyone. Anybody can read it, so it holds no personal links."""

    group = True

    def __init__(self, discussions: "Discussions") -> None:
        self._discussions = discussions

    def check(self) -> None:
        """The token must be set."""
        self._discussions.check()

    def deliver(self, message: Message) -> None:
        """Post the comment."""
        if not (number := message.question.id or "").isdecimal():
            raise Refused("The question did not come from the site.")
        lines = [
            ": ".join([f"- @{person.address}", *map(markdown, wording.reasons_of(person)[:1])])
            for person in message.people
        ]
        parts = ["This is waiting for an answer, and you may know it:", "\n".join(lines)]
        self._discussions.comment(number, message.key, "\n\n".join([*parts, _HOW_TO_DECLINE]))

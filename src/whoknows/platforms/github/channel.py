"""A comment on a GitHub discussion, and what people's replies to it ask for."""

from datetime import timedelta

from whoknows.data.times import micros
from whoknows.platforms.channels import wording
from whoknows.platforms.channels.base import Message, Refused
from whoknows.platforms.channels.site import SiteChannel, markdown
from whoknows.platforms.github.discussions import Discussions
from whoknows.platforms.threads import Reply
from whoknows.store.database import Database
from whoknows.store.service.ledger import Ledger
from whoknows.store.service.preferences import Preferences

_HOW_TO_DECLINE = (
    "Reply `/pass` to leave this one to others, "
    f"`/snooze` for {wording.SNOOZE_DAYS} days without invitations, or `/opt-out` to stop them."
)


class GitHubChannel(SiteChannel):
    """One comment mentions everyone. Anybody can read it, so it holds no personal links."""

    group = True

    def __init__(self, discussions: Discussions) -> None:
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


class Commands:
    """Carries out `/pass`, `/snooze` and `/opt-out`, always for the reply's own author."""

    def __init__(self, database: Database) -> None:
        self._ledger, self._preferences = Ledger(database), Preferences(database)

    def __call__(self, question: str, reply: Reply) -> None:
        """Obey one reply. Each of the three also passes on the question."""
        if reply.author is None:
            return
        person = reply.author.id
        self._ledger.decline(question, person, micros(reply.created_at))
        if reply.command == "opt-out":
            self._preferences.opt_out(person)
        elif reply.command == "snooze":
            until = reply.created_at + timedelta(days=wording.SNOOZE_DAYS)
            earlier = self._preferences.get(person).snoozed_until
            self._preferences.update(person, snoozed_until=max(until, earlier or until))

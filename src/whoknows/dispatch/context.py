"""The tables and readers that planning and delivery share."""

from collections.abc import Collection
from typing import NamedTuple

from whoknows.data.posts import Question
from whoknows.dispatch.policy.recommender import Recommender
from whoknows.dispatch.policy.rules import Rules
from whoknows.dispatch.policy.site_clock import SiteClock
from whoknows.dispatch.policy.threads import Threads
from whoknows.platforms.channels.base import Contact
from whoknows.store.people.directory import Directory
from whoknows.store.service.contacts import Contacts
from whoknows.store.service.ledger import Ledger
from whoknows.store.service.preferences import Preference, Preferences


class PersonRecord(NamedTuple):
    """What is on record about one person."""

    contact: Contact
    preference: Preference
    barred: bool  #: a bot, or erased

    def objection(self, question: Question, rules: Rules, now: int) -> str | None:
        """Why this person must not be invited to a question, however well they fit it."""
        if self.barred or self.contact.id in rules.never:
            return "never invited"
        return self.preference.objection(question.labels, now)


class DispatchContext:
    """One community's ledger, people and threads."""

    def __init__(self, recommender: Recommender) -> None:
        self.recommender, self.workspace = recommender, recommender.workspace
        self.database = self.workspace.database
        self.ledger = Ledger(self.database)
        self.preferences = Preferences(self.database)
        self.contacts = Contacts(self.database)
        self.directory = Directory(self.workspace)
        self.threads = Threads(recommender, self.directory)
        self.site_clock = SiteClock(self.workspace)

    def records(self, ids: Collection[str]) -> dict[str, PersonRecord]:
        """The standing of each of these people, as it is at this moment."""
        addresses, preferences = self.contacts.of(ids), self.preferences.of(ids)
        erased = self.workspace.forgotten.among(ids)
        return {
            key: PersonRecord(
                Contact(id=key, handle=person.handle, name=person.name, **addresses.get(key, {})),
                preferences.get(key) or Preference(),
                person.bot or key in erased,
            )
            for key, person in self.directory.people(ids).items()
        }

    standings = records


Desk = DispatchContext

"""The tables and readers that planning and delivery share."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from whoknows.data.posts import Question
from whoknows.data.times import DAY
from whoknows.dispatch.estimates.activity import Activity
from whoknows.dispatch.policy.forecast import Forecaster
from whoknows.dispatch.policy.recommender import Recommender
from whoknows.dispatch.policy.rules import Rules
from whoknows.dispatch.policy.threads import Threads, read_threads
from whoknows.platforms.channels.base import Contact
from whoknows.progress import log
from whoknows.store.people.directory import Directory
from whoknows.store.service.contacts import Contacts
from whoknows.store.service.ledger import PLAIN_REASON, Invitation, Ledger
from whoknows.store.service.preferences import Preference, Preferences
from whoknows.store.workspace import Workspace

#: Edits of old posts come all day, and reading again for each would hold planning up.
_STALE_SHARE = 0.01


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


class RecentActivity:
    """A workspace's activity, read again each day, after an import, and as the past changes."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._read: tuple[tuple[int, int], Activity] | None = None
        self._changes = 0

    def __call__(self, now: int) -> Activity:
        """All that was posted before today."""
        key, read = (now // DAY, self._workspace.version().generation), self._read
        if read is None or read[0] != key:
            self._changes = 0
            self._read = read = key, Activity.of(self._workspace.history(), now)
        return read[1]

    def note_changes(self, posts: int) -> None:
        """Take account of posts from before today that have arrived, changed or gone."""
        self._changes += posts
        if (read := self._read) and self._changes > _STALE_SHARE * len(read[1].posts.at):
            self._read = None


class DispatchContext:
    """One community's ledger, people and threads."""

    def __init__(self, workspace: Workspace, recommender: Recommender) -> None:
        self.workspace, self.database = workspace, workspace.database
        self.ledger = Ledger(self.database)
        self.preferences = Preferences(self.database)
        self.contacts = Contacts(self.database)
        self.directory = Directory(workspace)
        self.threads = Threads(partial(read_threads, workspace, self.directory), recommender)
        self.activity = RecentActivity(workspace)
        self.forecaster = Forecaster(recommender, self.activity)

    def records(self, ids: Collection[str]) -> dict[str, PersonRecord]:
        """The record of each of these people, as it is at this moment."""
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

    def report_failure(self, question: str, error: Exception) -> None:
        """Say that a question could not be reviewed, and will be tried again."""
        log.warning("Question %s is put off for a minute: %s", question, error)

    def still_valid(self, drafts: Sequence[Invitation]) -> list[Invitation]:
        """Drafts without the people erased, or the reasons made secret, while they were written."""
        if not drafts:
            return []
        erased = self.workspace.forgotten.among([one.person for one in drafts])
        public = self.workspace.public_questions({key for one in drafts for key in one.cited})
        return [
            one
            if public.issuperset(one.cited)
            else replace(one, reasons=(PLAIN_REASON,), cited=(), link=None)
            for one in drafts
            if one.person not in erased
        ]

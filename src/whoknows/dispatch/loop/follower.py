"""Turning what the journal says into cases to review and outcomes in the ledger."""

from collections.abc import Iterable

from whoknows.data.posts import Answer, Deletion, Question, Record
from whoknows.data.times import DAY, micros
from whoknows.dispatch.policy.site_clock import SiteClock
from whoknows.dispatch.policy.threads import Threads, ThreadState
from whoknows.store.service.ledger import Ledger
from whoknows.store.workspace import Version, Workspace

_FOLLOWED = "dispatch.followed"
#: An import may bring the answers to questions this old, which the service never saw arrive.
_LOOK_BACK = 60 * DAY


class Follower:
    """Reads on from where it stopped, whichever process wrote. Imported tables open no case."""

    def __init__(
        self, workspace: Workspace, ledger: Ledger, threads: Threads, clock: SiteClock
    ) -> None:
        self._workspace, self._ledger = workspace, ledger
        self._threads, self._clock = threads, clock

    def follow(self, now: int, max_age: int) -> None:
        """Take in every change since the last call. A crash repeats it, which is harmless."""
        database, cases = self._workspace.database, self._ledger.cases
        with database.transaction(write=False):
            seen, version = Version(*database.get(_FOLLOWED, (0, 0))), self._workspace.version()
            if version == seen:
                return
            records = [record for _, record in self._workspace.journal.since(seen.position)]
        fresh = {
            one.id: (min(micros(one.created_at), now), one.labels)
            for one in records
            if isinstance(one, Question) and one.id and one.created_at
            if micros(one.created_at) > now - max_age
        }
        touched = {key for key in map(_question_of, records) if key and cases.get(key)}
        touched.update(fresh)
        if version.generation != seen.generation:
            touched.update(case.question for case in cases.since(now - max_age - _LOOK_BACK))
        elif any(isinstance(one, Deletion) and one.kind == "answer" for one in records):
            # A deletion does not say which question it leaves unanswered.
            recent = cases.since(now - max_age)
            touched.update(case.question for case in recent if case.status == "answered")
        threads = self._threads.read(touched)
        with database.transaction():
            for key, (asked_at, labels) in fresh.items():
                cases.watch(key, asked_at, labels)
            for key, thread in threads.items():
                self._take_in(key, thread, now)
            database.set(_FOLLOWED, version)
        for one in records:
            if isinstance(one, Question | Answer) and one.created_at:
                self._clock.note(micros(one.created_at))

    def _take_in(self, key: str, thread: ThreadState, now: int) -> None:
        cases = self._ledger.cases
        if (case := cases.get(key)) is None:
            return
        cases.nudge(key)
        invitations = self._ledger.invitations(question=key)
        labels = thread.question.labels if thread.question else ()
        # Only a tag that it never had counts, so that taking one off and on asks nobody new.
        if added := tuple(label for label in labels if label not in case.labels):
            cases.update(key, labels=case.labels + added, retagged_at=now if invitations else None)
        for invitation in invitations:
            first = _first(reply for reply in thread.replies if reply.author == invitation.person)
            if first is not None and invitation.answered_at is None:
                self._ledger.update(invitation, answered_at=first)
        if (drawn := case.drawn_at) is not None:
            later = (reply for reply in thread.replies if micros(reply.created_at) >= drawn)
            cases.update(key, answered_at=_first(later))


def _question_of(record: Record) -> str | None:
    if isinstance(record, Answer):
        return record.question_id
    deleted = isinstance(record, Deletion) and record.kind == "question"
    return record.id if deleted or isinstance(record, Question) else None


def _first(replies: Iterable[Answer]) -> int | None:
    return min((micros(reply.created_at) for reply in replies), default=None)

"""Turning what the journal says into cases to review and outcomes in the ledger."""

from collections.abc import Iterable

import polars as pl

from whoknows.data.history import TIME
from whoknows.data.posts import Answer, Comment, Deletion, Question, Record
from whoknows.data.times import DAY, micros
from whoknows.dispatch.context import DispatchContext
from whoknows.dispatch.policy.threads import ThreadState
from whoknows.store.importing.merging import NEWS
from whoknows.store.workspace import Version

_FOLLOWED = "dispatch.followed"
#: An import may bring the answers to questions this old, which the service never saw arrive.
_LOOK_BACK = 60 * DAY


class Follower:
    """Reads on from where it stopped, whichever process wrote.

    Imported tables open no case, unless they are a source's only news, as a mailing list's are.
    """

    def __init__(self, context: DispatchContext) -> None:
        self._context, self._workspace, self._ledger = context, context.workspace, context.ledger

    def follow(self, now: int, max_age: int) -> None:
        """Take in every change since the last call. A crash repeats it, which is harmless."""
        database, cases = self._workspace.database, self._ledger.cases
        with database.transaction(write=False):
            seen, version = Version(*database.get(_FOLLOWED, (0, 0))), self._workspace.version()
            if version == seen:
                return
            records = [record for _, record in self._workspace.journal.since(seen.position)]
        if imported := version.generation != seen.generation:
            records += self._imported_news(now - max_age)
        fresh = {
            one.id: (min(micros(one.created_at), now), one.labels)
            for one in records
            if isinstance(one, Question) and one.id and one.created_at
            if micros(one.created_at) > now - max_age
        }
        touched = {key for key in set(map(_question_of, records)) if key and cases.get(key)}
        touched.update(fresh)
        if imported:
            touched.update(case.question for case in cases.since(now - max_age - _LOOK_BACK))
        elif any(isinstance(one, Deletion) and one.kind == "answer" for one in records):
            # A deletion does not say which question it leaves unanswered.
            recent = cases.since(now - max_age)
            touched.update(case.question for case in recent if case.status == "answered")
        threads = self._context.threads.read(touched)
        with database.transaction():
            for key, (asked_at, labels) in fresh.items():
                cases.watch(key, asked_at, labels)
            for key, thread in threads.items():
                self._take_in(key, thread, now)
            database.set(_FOLLOWED, version)
        today = now // DAY * DAY
        self._context.activity.note_changes(sum(_changes_the_past(one, today) for one in records))

    def _imported_news(self, since: int) -> list[Question]:
        if not self._workspace.database.get(NEWS):
            return []
        recent = self._workspace.bulk().questions.filter(pl.col("created_at") > pl.lit(since, TIME))
        return [Question(**row) for row in recent.collect().iter_rows(named=True)]

    def _take_in(self, key: str, thread: ThreadState, now: int) -> None:
        cases = self._ledger.cases
        if (case := cases.get(key)) is None:
            return
        entries = self._ledger.invitations(question=key, digest=None)
        labels = thread.question.labels if thread.question else ()
        # Only a tag that it never had counts, so that taking one off and on asks nobody new.
        if added := tuple(label for label in labels if label not in case.labels):
            invited = any(not one.digest for one in entries)
            cases.update(key, labels=case.labels + added, retagged_at=now if invited else None)
        cases.nudge(key, rank=bool(added))
        # The replies are oldest first, so each person's first is the one that is left.
        firsts = {reply.author: micros(reply.created_at) for reply in reversed(thread.replies)}
        for entry in entries:
            if entry.person in firsts and entry.answered_at is None:
                self._ledger.update(entry, answered_at=firsts[entry.person])
        if (drawn := case.drawn_at) is not None:
            later = (reply for reply in thread.replies if micros(reply.created_at) >= drawn)
            cases.update(key, answered_at=_first(later))


def _question_of(record: Record) -> str | None:
    if isinstance(record, Answer | Comment):
        return record.question_id
    deleted = isinstance(record, Deletion) and record.kind == "question"
    return record.id if deleted or isinstance(record, Question) else None


def _changes_the_past(record: Record, today: int) -> bool:
    if isinstance(record, Question | Answer | Comment):
        return record.created_at is not None and micros(record.created_at) < today
    return isinstance(record, Deletion) or record.bot


def _first(replies: Iterable[Answer]) -> int | None:
    return min((micros(reply.created_at) for reply in replies), default=None)

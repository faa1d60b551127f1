"""Every invitation and what became of it. The ledger is also the queue of messages to send."""

import json
import time
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any, Literal, NamedTuple

from whoknows.data.times import DAY
from whoknows.store.database import Database
from whoknows.store.service.cases import Cases
from whoknows.store.service.pinned_names import PinnedNames

#: An invitation that has had no response for this long counts as ignored.
RESPONSE_WINDOW = 3 * DAY

State = Literal[
    "collected", "recorded", "queued", "sending", "sent", "unconfirmed", "failed", "cancelled"
]
Outcome = Literal["pending", "answered", "passed", "ignored"]
Basis = Literal["ranked", "newcomer", "named", "overdue", "operator"]
ON_ITS_WAY: tuple[State, ...] = ("queued", "sending")
UNSENT: tuple[State, ...] = ("collected", "queued")
#: What is said of someone when there is nothing more particular to say.
PLAIN_REASON = "has answered questions here"


def wall_clock() -> int:
    """The time that the service runs on, in microseconds since 1970."""
    return time.time_ns() // 1000


@dataclass(frozen=True, slots=True, kw_only=True)
class Invitation:
    """One person asked about one question. Times are microseconds.

    "collected" waits for the person's next digest. "recorded" is what would have been sent, had
    sending been on. "unconfirmed" was cut off on its way, and may have arrived.
    """

    question: str
    person: str
    created_at: int
    state: State
    basis: Basis = "ranked"
    digest: bool = False  #: a place in a digest, which is the rows that share a `message`
    probability: float | None = None  #: the calibrated chance that they help, before willingness
    reasons: tuple[str, ...] = ()
    cited: tuple[str, ...] = ()  #: the ids of the threads that the reasons quote
    link: str | None = None  #: the address of the thread that the first reason cites
    channel: str | None = None
    message: str | None = None  #: shared by the invitations that travel together
    due_at: int = 0  #: the next attempt
    attempts: int = 0
    cut_offs: int = 0
    sent_at: int | None = None
    declined_at: int | None = None
    answered_at: int | None = None
    note: str | None = None  #: why it failed, was cancelled or is late

    def outcome(self, now: int) -> Outcome | None:
        """What the person did, or None if they are not known to have been asked."""
        if self.state != "sent" or self.sent_at is None:
            return None
        if self.answered_at is not None:
            return "answered"
        if self.declined_at is not None:
            return "passed"
        return "pending" if now < self.sent_at + RESPONSE_WINDOW else "ignored"


class Load(NamedTuple):
    """A person's messages in the last 24 hours and the last 7 days. A digest is one."""

    day: int = 0
    week: int = 0


class Burden(NamedTuple):
    """What one person was asked over a period, and to how many of those questions they replied."""

    person: str
    invitations: int
    digest_entries: int
    answered: int


_COLUMNS = [field.name for field in fields(Invitation)]
_LISTS = ("reasons", "cited")
_MADE = "state IN ('recorded', 'queued', 'sending', 'sent', 'unconfirmed')"


class Ledger:
    """The table of invitations. A question reaches a person once directly and once by digest."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.cases = Cases(database)
        database.define(
            """CREATE TABLE IF NOT EXISTS invitations (
                question TEXT NOT NULL,
                person TEXT NOT NULL,
                created_at INTEGER NOT NULL,
                state TEXT NOT NULL,
                basis TEXT NOT NULL,
                probability REAL,
                reasons TEXT NOT NULL,
                channel TEXT,
                message TEXT,
                due_at INTEGER NOT NULL,
                attempts INTEGER NOT NULL,
                cut_offs INTEGER NOT NULL,
                sent_at INTEGER,
                declined_at INTEGER,
                answered_at INTEGER,
                note TEXT,
                digest INTEGER NOT NULL DEFAULT 0,
                cited TEXT NOT NULL DEFAULT '[]',
                link TEXT,
                UNIQUE (question, person, digest))""",
            """CREATE INDEX IF NOT EXISTS invitations_by_person
                ON invitations (person, coalesce(sent_at, created_at))""",
            "CREATE INDEX IF NOT EXISTS invitations_by_state ON invitations (state, due_at)",
            "CREATE INDEX IF NOT EXISTS invitations_by_message ON invitations (message)",
        )

    def add(self, invitation: Invitation) -> None:
        """Enter a new invitation."""
        self._database.execute(
            f"INSERT INTO invitations ({', '.join(_COLUMNS)}) VALUES (:{', :'.join(_COLUMNS)})",
            _stored({name: getattr(invitation, name) for name in _COLUMNS}),
        )

    def update(self, invitation: Invitation, **columns: object) -> None:
        """Set some of an invitation's fields. If that frees its seat, someone else is sought."""
        assignments = ", ".join(f"{name} = :{name}" for name in columns)
        key = {"q": invitation.question, "p": invitation.person, "d": invitation.digest}
        frees_seat = "declined_at" in columns or columns.get("state") in ("failed", "cancelled")
        with self._database.transaction():
            self._database.execute(
                f"""UPDATE invitations SET {assignments}
                WHERE question = :q AND person = :p AND digest = :d""",
                _stored(columns) | key,
            )
            if not invitation.digest:
                self.cases.nudge(invitation.question, rank=frees_seat)

    def decline(self, question: str, person: str, at: int | None = None) -> bool:
        """Record a pass, so that the next person is asked. False if they were never invited."""
        found = self.invitations(question=question, person=person, digest=None)
        for invitation in found:
            if invitation.declined_at is None:
                self.update(invitation, declined_at=wall_clock() if at is None else at)
        return bool(found)

    def discard(self, entry: Invitation) -> None:
        """Forget a question that was collected for a digest, and is no longer wanted in it."""
        self._database.execute(
            """DELETE FROM invitations
            WHERE question = ? AND person = ? AND digest AND state = 'collected'""",
            (entry.question, entry.person),
        )

    def cancel_unsent(self, why: str, question: str | None = None) -> None:
        """Cancel what has not left yet, for one question or for all."""
        with self._database.transaction():
            for state in UNSENT:
                for invitation in self.invitations(question=question, state=state, digest=None):
                    self.update(invitation, state="cancelled", note=why)

    def scrub(self, threads: Iterable[str]) -> None:
        """Drop the stored reasons that quote or concern threads that may no longer be read."""
        self._database.execute(
            """WITH gone AS (SELECT value FROM json_each(?))
            UPDATE invitations SET reasons = ?, cited = '[]', link = NULL
            WHERE question IN gone
                OR cited != '[]' AND EXISTS (SELECT 1 FROM json_each(cited) WHERE value IN gone)
            """,
            (json.dumps(list(threads)), json.dumps([PLAIN_REASON])),
        )

    def invitations(
        self,
        *,
        question: str | None = None,
        person: str | None = None,
        state: str | None = None,
        message: str | None = None,
        digest: bool | None = False,
        limit: int = -1,
        offset: int = 0,
    ) -> list[Invitation]:
        """The invitations that match all that is given, newest first.

        They are the direct ones, or with `digest` the places in digests, or with None both.
        """
        given = {"question": question, "person": person, "state": state, "message": message}
        matches = {
            n: value for n, value in (given | {"digest": digest}).items() if value is not None
        }
        condition = " AND ".join(f"{name} = ?" for name in matches) or "true"
        return self._select(
            f"{condition} ORDER BY rowid DESC LIMIT ? OFFSET ?", *matches.values(), limit, offset
        )

    def digests_due(self, now: int) -> list[str]:
        """The people whose time for a digest has come."""
        query = "SELECT DISTINCT person FROM invitations WHERE state = 'collected' AND due_at <= ?"
        return sorted(person for (person,) in self._database.execute(query, (now,)))

    def last_digest(self, person: str, now: int, *, recorded: bool) -> int | None:
        """When a person's last digest of the past day left; `now` while one is on its way."""
        query = f"""SELECT max(iif(state IN ('queued', 'sending'), :now,
                coalesce(sent_at, created_at)))
            FROM invitations WHERE person = :person AND digest AND {_MADE}
                AND (:recorded OR state != 'recorded')
                AND (state IN ('queued', 'sending') OR coalesce(sent_at, created_at) > :day)"""
        values = {"person": person, "now": now, "day": now - DAY, "recorded": recorded}
        return self._database.execute(query, values).fetchone()[0]

    def next_to_send(self, channel: str, now: int) -> list[Invitation]:
        """The invitations of the next message on a channel.

        First attempts go before retries and a person has one message on its way at a time, so
        that a receiver who hangs cannot take up every worker.
        """
        first = self._select(
            """state = 'queued' AND due_at <= ? AND channel = ?
            AND person NOT IN (SELECT person FROM invitations WHERE state = 'sending')
            ORDER BY attempts, rowid LIMIT 1""",
            now,
            channel,
        )
        if not first:
            return []
        return self._select(
            "message = ? AND +state = 'queued' ORDER BY iif(digest, -probability, 0), rowid",
            first[0].message,
        )

    def waiting(self, now: int) -> dict[str, int]:
        """How many messages are due on each channel."""
        query = """SELECT channel, count(DISTINCT message) FROM invitations
            WHERE state = 'queued' AND due_at <= ? GROUP BY channel"""
        return dict(self._database.execute(query, (now,)))

    def loads(self, people: Iterable[str], now: int, *, recorded: bool) -> dict[str, Load]:
        """What counts against these people's caps.

        A message counts from when it was sent, and for as long as it is queued, so that a backlog
        cannot break a cap when it clears. `recorded` counts the invitations of a dry run too.
        """
        rows = self._database.execute(
            """SELECT person, count(DISTINCT iif(at > :day, key, NULL)), count(DISTINCT key) FROM (
                SELECT person, :now AS at, iif(digest, message, rowid) AS key FROM invitations
                WHERE state IN ('queued', 'sending')
                    AND +person IN (SELECT value FROM json_each(:people))
                UNION ALL
                SELECT person, coalesce(sent_at, created_at), iif(digest, message, rowid)
                FROM invitations
                WHERE person IN (SELECT value FROM json_each(:people))
                    AND coalesce(sent_at, created_at) > :week
                    AND (+state IN ('sent', 'unconfirmed') OR :recorded AND +state = 'recorded'))
            GROUP BY person""",
            {
                "people": json.dumps(list(people)),
                "now": now,
                "day": now - DAY,
                "week": now - 7 * DAY,
                "recorded": recorded,
            },
        )
        return {person: Load(day, week) for person, day, week in rows}

    def last_sent(self) -> dict[str, int]:
        """When each channel last carried a message."""
        query = "SELECT channel, max(sent_at) FROM invitations WHERE state = 'sent' GROUP BY 1"
        return dict(self._database.execute(query))

    def next_digest_at(self) -> int | None:
        """When the next digest is due."""
        query = "SELECT min(due_at) FROM invitations WHERE state = 'collected'"
        return self._database.execute(query).fetchone()[0]

    def counts(self, *, digest: bool = False) -> dict[str, int]:
        """How many direct invitations, or places in digests, are in each state."""
        query = "SELECT state, count(*) FROM invitations WHERE digest = ? GROUP BY state"
        return dict(self._database.execute(query, (digest,)))

    def outcomes(self, now: int, *, recorded: bool = False) -> dict[str, int]:
        """How many of the direct invitations, sent or else `recorded`, have each outcome."""
        query = """SELECT CASE WHEN answered_at IS NOT NULL THEN 'answered'
                WHEN declined_at IS NOT NULL THEN 'passed'
                WHEN coalesce(sent_at, created_at) > ? THEN 'pending'
                ELSE 'ignored' END AS outcome, count(*)
            FROM invitations WHERE state = ? AND NOT digest GROUP BY outcome"""
        state = "recorded" if recorded else "sent"
        return dict(self._database.execute(query, (now - RESPONSE_WINDOW, state)))

    def busiest(self, since: int = 0, limit: int = -1) -> list[Burden]:
        """Who carries the load, a dry run's included: those with the most invitations first."""
        query = f"""SELECT person, sum(NOT digest), sum(digest),
                count(DISTINCT iif(answered_at IS NULL, NULL, question))
            FROM invitations WHERE {_MADE} AND created_at >= ?
            GROUP BY person ORDER BY 2 DESC, 3 DESC, person LIMIT ?"""
        return [Burden(*row) for row in self._database.execute(query, (since, limit))]

    def erase(self, person: str) -> None:
        """Drop a person's invitations, and every other note that dispatch has of them."""
        for invitation in self.invitations(person=person):
            self.cases.nudge(invitation.question, rank=True)
        self._database.execute("DELETE FROM invitations WHERE person = ?", (person,))
        self.cases.erase(person)
        PinnedNames(self._database).erase(person)

    def _select(self, condition: str, *values: object) -> list[Invitation]:
        query = f"SELECT {', '.join(_COLUMNS)} FROM invitations WHERE {condition}"
        return [_invitation(row) for row in self._database.execute(query, values)]


def _stored(columns: dict[str, Any]) -> dict[str, Any]:
    return columns | {name: json.dumps(columns[name]) for name in _LISTS if name in columns}


def _invitation(row: tuple[Any, ...]) -> Invitation:
    stored = dict(zip(_COLUMNS, row, strict=True))
    stored |= {name: tuple(json.loads(stored[name])) for name in _LISTS}
    stored["digest"] = bool(stored["digest"])
    return Invitation(**stored)

"""Every invitation and what became of it. The ledger is also the queue of messages to send."""

import json
import time
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any, Literal, NamedTuple

from whoknows.data.times import DAY
from whoknows.store.database import Database
from whoknows.store.service.cases import Cases

#: An invitation that has had no response for this long counts as ignored.
RESPONSE_WINDOW = 3 * DAY

State = Literal["recorded", "queued", "sending", "sent", "unconfirmed", "failed", "cancelled"]
Outcome = Literal["pending", "answered", "passed", "ignored"]
Basis = Literal["ranked", "newcomer", "named"]
ON_ITS_WAY: tuple[State, ...] = ("queued", "sending")


def wall_clock() -> int:
    """The time that the service runs on, in microseconds since 1970."""
    return time.time_ns() // 1000


@dataclass(frozen=True, slots=True, kw_only=True)
class Invitation:
    """One person asked about one question. Times are microseconds.

    "recorded" is what would have been sent, had sending been on. "unconfirmed" was cut off on
    its way, and may have arrived.
    """

    question: str
    person: str
    created_at: int
    state: State
    basis: Basis = "ranked"
    probability: float | None = None  #: the router's, before any willingness
    reasons: tuple[str, ...] = ()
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
    """A person's invitations in the last 24 hours and the last 7 days."""

    day: int = 0
    week: int = 0


_COLUMNS = [field.name for field in fields(Invitation)]


class Ledger:
    """The table of invitations. Nobody is in it twice for one question."""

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
                UNIQUE (question, person))""",
            """CREATE INDEX IF NOT EXISTS invitations_by_person
                ON invitations (person, coalesce(sent_at, created_at))""",
            "CREATE INDEX IF NOT EXISTS invitations_by_state ON invitations (state, due_at)",
            "CREATE INDEX IF NOT EXISTS invitations_by_message ON invitations (message)",
        )

    def add(self, invitation: Invitation) -> None:
        """Enter a new invitation."""
        values = {name: getattr(invitation, name) for name in _COLUMNS}
        self._database.execute(
            f"INSERT INTO invitations ({', '.join(_COLUMNS)}) VALUES (:{', :'.join(_COLUMNS)})",
            values | {"reasons": json.dumps(invitation.reasons)},
        )

    def update(self, invitation: Invitation, **columns: object) -> None:
        """Set some of an invitation's fields, and have its question looked at again."""
        assignments = ", ".join(f"{name} = ?" for name in columns)
        with self._database.transaction():
            self._database.execute(
                f"UPDATE invitations SET {assignments} WHERE question = ? AND person = ?",
                (*columns.values(), invitation.question, invitation.person),
            )
            self.cases.nudge(invitation.question)

    def decline(self, question: str, person: str, at: int | None = None) -> bool:
        """Record a pass, so that the next person is asked. False if they were never invited."""
        found = self.invitations(question=question, person=person)
        if found and found[0].declined_at is None:
            self.update(found[0], declined_at=wall_clock() if at is None else at)
        return bool(found)

    def invitations(
        self,
        *,
        question: str | None = None,
        person: str | None = None,
        state: str | None = None,
        message: str | None = None,
        limit: int = -1,
        offset: int = 0,
    ) -> list[Invitation]:
        """The invitations that match all that is given, newest first."""
        given = {"question": question, "person": person, "state": state, "message": message}
        matches = {name: value for name, value in given.items() if value is not None}
        condition = " AND ".join(f"{name} = ?" for name in matches) or "true"
        return self._select(
            f"{condition} ORDER BY rowid DESC LIMIT ? OFFSET ?", *matches.values(), limit, offset
        )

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
        return self._select("message = ? AND +state = 'queued' ORDER BY rowid", first[0].message)

    def waiting(self, now: int) -> dict[str, int]:
        """How many invitations are due on each channel."""
        query = """SELECT channel, count(*) FROM invitations
            WHERE state = 'queued' AND due_at <= ? GROUP BY channel"""
        return dict(self._database.execute(query, (now,)))

    def loads(self, people: Iterable[str], now: int, *, recorded: bool) -> dict[str, Load]:
        """What counts against these people's caps.

        A message counts from when it was sent, and for as long as it is queued, so that a backlog
        cannot break a cap when it clears. `recorded` counts the invitations of a dry run too.
        """
        rows = self._database.execute(
            """SELECT person, sum(at > :day), count(*) FROM (
                SELECT person, :now AS at FROM invitations WHERE state IN ('queued', 'sending')
                    AND +person IN (SELECT value FROM json_each(:people))
                UNION ALL
                SELECT person, coalesce(sent_at, created_at) FROM invitations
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

    def counts(self) -> dict[str, int]:
        """How many invitations are in each state."""
        query = "SELECT state, count(*) FROM invitations GROUP BY state"
        return dict(self._database.execute(query))

    def outcomes(self, now: int) -> dict[str, int]:
        """How many of the sent invitations have each outcome."""
        query = """SELECT CASE WHEN answered_at IS NOT NULL THEN 'answered'
                WHEN declined_at IS NOT NULL THEN 'passed'
                WHEN sent_at > ? THEN 'pending' ELSE 'ignored' END AS outcome, count(*)
            FROM invitations WHERE state = 'sent' GROUP BY outcome"""
        return dict(self._database.execute(query, (now - RESPONSE_WINDOW,)))

    def erase(self, person: str) -> None:
        """Drop a person's invitations."""
        for invitation in self.invitations(person=person):
            self.cases.nudge(invitation.question)
        self._database.execute("DELETE FROM invitations WHERE person = ?", (person,))

    def _select(self, condition: str, *values: object) -> list[Invitation]:
        query = f"SELECT {', '.join(_COLUMNS)} FROM invitations WHERE {condition}"
        return [_invitation(row) for row in self._database.execute(query, values)]


def _invitation(row: tuple[Any, ...]) -> Invitation:
    stored = dict(zip(_COLUMNS, row, strict=True))
    stored["reasons"] = tuple(json.loads(stored["reasons"]))
    return Invitation(**stored)

"""The live questions that the service watches, and where each one stands."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple

from whoknows.store.database import Database

Status = Literal[
    "waiting",
    "inviting",
    "nobody fits",
    "no more invitations",
    "held back",
    "in digests",
    "answer expected",
    "no answer wanted",
    "left alone",
    "draft",
    "assigned",
    "by a bot",
    "answered",
    "solved",
    "closed",
    "deleted",
    "not routed",
    "too old",
]
OPEN: tuple[Status, ...] = (
    "waiting",
    "inviting",
    "nobody fits",
    "no more invitations",
    "held back",
    "in digests",
    "answer expected",
)


class Case(NamedTuple):
    """One watched question. Times are microseconds."""

    question: str
    asked_at: int
    labels: tuple[str, ...]  #: every tag and category that it has had
    status: Status
    due_at: int | None  #: when to look at it next
    rank_at: int  #: when to look for people next
    nudges: int
    retagged_at: int | None
    drawn_at: int | None  #: when the hold-back's lot was drawn, if it was
    held: bool
    answered_at: int | None  #: the first reply after the draw
    skipped: dict[str, int]  #: how many better-ranked people were passed over, by cause


class Cases:
    """The table of watched questions. Any process may nudge one; only the service reviews them."""

    def __init__(self, database: Database) -> None:
        self._database = database
        database.define(
            """CREATE TABLE IF NOT EXISTS cases (
                question TEXT PRIMARY KEY,
                asked_at INTEGER NOT NULL,
                labels TEXT NOT NULL,
                status TEXT NOT NULL DEFAULT 'waiting',
                due_at INTEGER DEFAULT 0,
                nudges INTEGER NOT NULL DEFAULT 0,
                retagged_at INTEGER,
                drawn_at INTEGER,
                held INTEGER NOT NULL DEFAULT 0,
                answered_at INTEGER,
                skipped TEXT NOT NULL DEFAULT '{}',
                rank_at INTEGER NOT NULL DEFAULT 0)""",
            """CREATE TABLE IF NOT EXISTS passed_over (
                question TEXT NOT NULL,
                person TEXT NOT NULL,
                cause TEXT NOT NULL,
                UNIQUE (question, person))""",
            "CREATE INDEX IF NOT EXISTS cases_by_due ON cases (due_at) WHERE due_at IS NOT NULL",
            "CREATE INDEX IF NOT EXISTS cases_by_age ON cases (asked_at)",
            "CREATE INDEX IF NOT EXISTS cases_by_status ON cases (status, asked_at)",
        )

    def watch(self, question: str, asked_at: int, labels: Iterable[str]) -> None:
        """Start watching a question."""
        self._database.execute(
            "INSERT OR IGNORE INTO cases (question, asked_at, labels) VALUES (?, ?, ?)",
            (question, asked_at, json.dumps(list(labels))),
        )

    def update(self, question: str, **columns: object) -> None:
        """Set some of the fields of `Case`."""
        values = [json.dumps(v) if isinstance(v, tuple | Mapping) else v for v in columns.values()]
        assignments = ", ".join(f"{name} = ?" for name in columns)
        self._database.execute(
            f"UPDATE cases SET {assignments} WHERE question = ?", (*values, question)
        )

    def nudge(self, question: str, *, rank: bool = False) -> None:
        """Have a question looked at again as soon as possible, and with `rank` its people too."""
        self._database.execute(
            """UPDATE cases SET due_at = 0, nudges = nudges + 1, rank_at = iif(?, 0, rank_at)
            WHERE question = ?""",
            (rank, question),
        )

    def conclude(self, case: Case, status: Status, due_at: int | None, rank_at: int = 0) -> None:
        """Record a review. A nudge, or the operator's word, since `case` was read still stands."""
        self._database.execute(
            """UPDATE cases SET status = iif(status = 'left alone', status, :status),
                due_at = iif(nudges = :nudges, :due, 0),
                rank_at = iif(nudges = :nudges, :rank, min(rank_at, :rank))
            WHERE question = :question""",
            {"status": status, "due": due_at, "rank": rank_at}
            | {"nudges": case.nudges, "question": case.question},
        )

    def pass_over(self, question: str, causes: Mapping[str, str]) -> None:
        """Add to the people who ranked high for a question but were not asked, with the cause."""
        if causes:
            self._database.connection.executemany(
                "INSERT OR IGNORE INTO passed_over VALUES (?, ?, ?)",
                [(question, *pair) for pair in causes.items()],
            )
            self.update(question, skipped=Counter(self.passed_over(question).values()))

    def passed_over(self, question: str) -> dict[str, str]:
        """Everyone who was passed over for a question, in order, each with the first cause."""
        query = "SELECT person, cause FROM passed_over WHERE question = ? ORDER BY rowid"
        return dict(self._database.execute(query, (question,)))

    def erase(self, person: str) -> None:
        """Drop every note that a person was passed over."""
        self._database.execute("DELETE FROM passed_over WHERE person = ?", (person,))

    def get(self, question: str) -> Case | None:
        """The case of one question."""
        return next(iter(self._select("question = ?", question)), None)

    def due(self, now: int, limit: int) -> list[Case]:
        """The cases to review now, those that have waited longest first."""
        return self._select("due_at <= ? ORDER BY due_at LIMIT ?", now, limit)

    def next_due_at(self) -> int | None:
        """When the next review is due."""
        query = "SELECT min(due_at) FROM cases WHERE due_at IS NOT NULL"
        return self._database.execute(query).fetchone()[0]

    def since(self, time: int) -> list[Case]:
        """The cases of the questions asked at a time or later."""
        return self._select("asked_at >= ?", time)

    def with_status(self, statuses: Iterable[str], limit: int = -1, offset: int = 0) -> list[Case]:
        """The cases in some states, newest first."""
        return self._select(
            "status IN (SELECT value FROM json_each(?)) ORDER BY asked_at DESC LIMIT ? OFFSET ?",
            json.dumps(list(statuses)),
            limit,
            offset,
        )

    def drawn_before(self, time: int) -> list[Case]:
        """The cases that entered the hold-back experiment before a time."""
        return self._select("drawn_at < ?", time)

    def counts(self) -> dict[str, int]:
        """How many questions have each status."""
        return dict(self._database.execute("SELECT status, count(*) FROM cases GROUP BY status"))

    def skips(self) -> dict[str, int]:
        """How often a better-ranked person was passed over, by cause."""
        query = "SELECT key, sum(value) FROM cases, json_each(skipped) GROUP BY key"
        return dict(self._database.execute(query))

    def _select(self, condition: str, *values: object) -> list[Case]:
        query = f"SELECT {', '.join(Case._fields)} FROM cases WHERE {condition}"
        return [_case(row) for row in self._database.execute(query, values)]


def _case(row: tuple[Any, ...]) -> Case:
    stored = dict(zip(Case._fields, row, strict=True))
    stored["labels"] = tuple(json.loads(stored["labels"]))
    stored["skipped"] = json.loads(stored["skipped"])
    stored["held"] = bool(stored["held"])
    return Case(**stored)

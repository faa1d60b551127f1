"""What each person has asked for: no invitations, none for a while, or none on some tags."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Any

from whoknows.data.posts import clean_tags
from whoknows.data.times import micros, utc
from whoknows.errors import WhoknowsError
from whoknows.store.database import Database
from whoknows.store.people.forgotten import Forgotten


@dataclass(frozen=True, slots=True, kw_only=True)
class Preference:
    """One person's settings. They are away in [away_from, away_until); either end may be open."""

    opted_out: bool = False
    away_from: datetime | None = None
    away_until: datetime | None = None
    snoozed_until: datetime | None = None
    muted_tags: tuple[str, ...] = ()
    per_day: int | None = None  #: replaces the policy's cap
    per_week: int | None = None

    def __post_init__(self) -> None:
        for name in ("away_from", "away_until", "snoozed_until"):
            if (time := getattr(self, name)) is not None:
                object.__setattr__(self, name, utc(time))
        object.__setattr__(self, "muted_tags", clean_tags(self.muted_tags))
        if self.away_from and self.away_until and self.away_until <= self.away_from:
            raise WhoknowsError("The time away must end after it begins.")
        if min(self.per_day or 0, self.per_week or 0) < 0:
            raise WhoknowsError("A cap on invitations cannot be negative.")

    def objection(self, labels: Iterable[str], now: int) -> str | None:
        """Why this person does not want an invitation now to a question with these tags."""
        if self.opted_out:
            return "opted out"
        if self.snoozed_until and now < micros(self.snoozed_until):
            return "away"
        begun = not self.away_from or micros(self.away_from) <= now
        ended = self.away_until and micros(self.away_until) <= now
        if (self.away_from or self.away_until) and begun and not ended:
            return "away"
        return None if set(self.muted_tags).isdisjoint(labels) else "muted"


class Preferences:
    """Everyone's settings. Any process may change them, and the service obeys at once."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._forgotten = Forgotten(database)
        database.define(
            "CREATE TABLE IF NOT EXISTS preferences (person TEXT PRIMARY KEY, value TEXT NOT NULL)"
        )

    def of(self, people: Iterable[str]) -> dict[str, Preference]:
        """The settings of those of these people who have any."""
        rows = self._database.execute(
            "SELECT * FROM preferences WHERE person IN (SELECT value FROM json_each(?))",
            (json.dumps(list(people)),),
        )
        return {person: Preference(**json.loads(value)) for person, value in rows}

    def get(self, person: str) -> Preference:
        """One person's settings."""
        return self.of([person]).get(person, Preference())

    def update(self, person: str, **changes: Any) -> Preference:
        """Change some of a person's settings, durably. Nothing is kept of an erased person."""
        with self._database.transaction():
            if person in self._forgotten:
                return Preference(opted_out=True)
            preference = replace(self.get(person), **changes)
            value = json.dumps(asdict(preference), default=datetime.isoformat)
            self._database.execute(
                "INSERT OR REPLACE INTO preferences VALUES (?, ?)", (person, value)
            )
        return preference

    def opt_out(self, person: str) -> None:
        """Stop all invitations to a person, including those that are already queued."""
        self.update(person, opted_out=True)

    def erase(self, person: str) -> None:
        """Drop a person's settings."""
        self._database.execute("DELETE FROM preferences WHERE person = ?", (person,))

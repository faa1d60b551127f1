"""What each person has asked for: whether, when, how and about what to be invited."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields, replace
from datetime import datetime
from functools import cache
from typing import Any, Literal, get_args
from zoneinfo import ZoneInfo, available_timezones

from whoknows.data.posts import clean_tags
from whoknows.data.times import from_micros, micros, utc
from whoknows.errors import WhoknowsError
from whoknows.store.database import Database
from whoknows.store.people.forgotten import Forgotten

DeliveryChoice = Literal["digest", "direct"]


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
    delivery: DeliveryChoice | None = None  #: None leaves it to the policy
    hours: tuple[int, ...] | None = None  #: [start, end) of the day; it may run past midnight
    time_zone: str | None = None  #: of `hours`, as in "Europe/Oslo"; None is UTC

    def __post_init__(self) -> None:
        for name in ("away_from", "away_until", "snoozed_until"):
            if (time := getattr(self, name)) is not None:
                object.__setattr__(self, name, utc(time))
        object.__setattr__(self, "muted_tags", clean_tags(self.muted_tags))
        if self.away_from and self.away_until and self.away_until <= self.away_from:
            raise WhoknowsError("The time away must end after it begins.")
        if min(self.per_day or 0, self.per_week or 0) < 0:
            raise WhoknowsError("A cap on invitations cannot be negative.")
        if self.delivery not in (None, *get_args(DeliveryChoice)):
            raise WhoknowsError(f'Choose "digest" or "direct" invitations, not {self.delivery!r}.')
        if self.hours is not None:
            object.__setattr__(self, "hours", _checked_hours(self.hours))
        if self.time_zone is not None:
            object.__setattr__(self, "time_zone", _checked_zone(self.time_zone))

    @property
    def zone(self) -> ZoneInfo:
        """The time zone of `hours`."""
        return ZoneInfo(self.time_zone or "UTC")

    def within_hours(self, time: int) -> bool:
        """Whether a time falls in the person's own hours. With none set, any does."""
        if self.hours is None:
            return True
        (start, end), hour = self.hours, from_micros(time).astimezone(self.zone).hour
        return start <= hour < end if start < end else not end <= hour < start

    def is_away(self, now: int) -> bool:
        """Whether the person has paused their invitations, or is within their time away."""
        if self.snoozed_until and now < micros(self.snoozed_until):
            return True
        begun = not self.away_from or micros(self.away_from) <= now
        ended = self.away_until and micros(self.away_until) <= now
        return bool(self.away_from or self.away_until) and begun and not ended

    def objection(self, labels: Iterable[str], now: int) -> str | None:
        """Why this person does not want an invitation now to a question with these tags."""
        if self.opted_out:
            return "opted out"
        if self.is_away(now):
            return "away"
        return None if set(self.muted_tags).isdisjoint(labels) else "muted"


def _checked_hours(hours: Any) -> tuple[int, int]:
    match hours:
        case [int(start), int(end)] if 0 <= start < 24 and 0 <= end <= 24 and start != end:
            return start, end
    raise WhoknowsError("Give two different whole hours between 0 and 24, such as 9 and 17.")


@cache
def time_zones() -> dict[str, str]:
    """The names of the time zones in alphabetical order, by their lower case."""
    return {name.lower(): name for name in sorted(available_timezones() - {"localtime"})}


def _checked_zone(name: str) -> str:
    if (zone := time_zones().get(str(name).strip().lower().replace(" ", "_"))) is None:
        raise WhoknowsError(f"There is no time zone {name!r}: write one such as Europe/Oslo.")
    return zone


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
        if unknown := changes.keys() - {field.name for field in fields(Preference)}:
            raise WhoknowsError(f"A person has no setting called {min(unknown)}.")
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

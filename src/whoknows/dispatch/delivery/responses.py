"""What an invited person can ask for, by link or by button, and what they are told in return."""

from datetime import datetime
from typing import Literal

from whoknows.data.times import DAY, from_micros, micros
from whoknows.platforms.channels.wording import SNOOZE_DAYS
from whoknows.store.database import Database
from whoknows.store.service.ledger import Ledger
from whoknows.store.service.preferences import Preference, Preferences

Action = Literal["pass", "snooze", "stop", "resume"]


def respond(database: Database, person: str, action: Action, question: str | None, now: int) -> str:
    """Do as a person asks, and return a sentence that says truly how things then stand."""
    ledger, preferences = Ledger(database), Preferences(database)
    with database.transaction():
        # Someone who pauses or stops will not take this one either, so the next need not wait.
        if question is not None and action != "resume":
            ledger.decline(question, person, now)
        match action:
            case "pass":
                case = ledger.cases.get(question) if question is not None else None
                if case is not None and case.status in ("answered", "solved"):
                    return "Thank you. This question has been answered in the meantime."
                return "Thank you. You will not be asked about this question again."
            case "snooze":
                paused = preferences.get(person).snoozed_until
                until = max(now + SNOOZE_DAYS * DAY, micros(paused) if paused else 0)
                preferences.update(person, snoozed_until=from_micros(until))
            case "stop":
                preferences.opt_out(person)
            case "resume":
                preferences.update(person, opted_out=False, snoozed_until=None)
        return describe(preferences.get(person), now)


def describe(preference: Preference, now: int) -> str:
    """Whether a person gets invitations at present, in a sentence addressed to them."""
    if preference.opted_out:
        return "Your invitations are stopped. You will get none unless you resume them."
    if not preference.is_away(now):
        return "Your invitations are on."
    if (back := _back_at(preference, now)) is None:
        return "You are marked as away, and will get no invitations until that is changed."
    return f"You will get no invitations until {back.day} {back:%B %Y}."


def _back_at(preference: Preference, now: int) -> datetime | None:
    """The first moment that neither the pause nor the time away covers, in the person's zone."""
    ends = sorted(filter(None, (preference.snoozed_until, preference.away_until)))
    free = (end for end in ends if micros(end) > now and not preference.is_away(micros(end)))
    return next((end.astimezone(preference.zone) for end in free), None)

"""The form for a person's settings. It saves only the fields that the operator changed.

Each field travels with the text that it first showed, as `was_NAME`. So a page that has been open
for a while cannot undo what was set elsewhere in the meantime.
"""

from collections.abc import Callable
from datetime import datetime, time
from typing import Any

from pydantic import TypeAdapter

from whoknows.api.operating.people import doubts
from whoknows.api.operating.service import Service
from whoknows.data.posts import clean_tags
from whoknows.errors import WhoknowsError
from whoknows.server.v1.fields import Tags, Time
from whoknows.server.v1.people import Cap
from whoknows.server.web.visit import Draft
from whoknows.store.service.preferences import Preference


def _hours(text: str) -> tuple[int, ...]:
    return tuple(int(hour) for hour in text.replace("to", "-").split("-"))


_DATE = (TypeAdapter[datetime](Time).validate_python, "Give a date between 1970 and 2199.")
_CAP = (TypeAdapter[int](Cap).validate_python, "Give a whole number from 0 to 1,000,000.")
#: For each field that may be blank: how to read it, and what to say if that fails.
_READERS: dict[str, tuple[Callable[[str], object], str]] = {
    "away_from": _DATE,
    "away_until": _DATE,
    "snoozed_until": _DATE,
    "muted_tags": (TypeAdapter(Tags).validate_python, "There are too many tags, or too long ones."),
    "per_day": _CAP,
    "per_week": _CAP,
    "delivery": (str, ""),
    "hours": (_hours, "Give two whole hours, such as 9-17."),
    "time_zone": (str, ""),
}


def filled_in(preference: Preference) -> dict[str, str]:
    """The form for some settings, as a browser would send it back unchanged."""
    shown = {name: _text(getattr(preference, name)) for name in _READERS}
    shown["opted_out"] = "on" if preference.opted_out else ""
    return shown | {f"was_{name}": text for name, text in shown.items()}


def _text(value: object) -> str:
    match value:
        case datetime():
            return f"{value:%Y-%m-%d}" if value.time() == time() else f"{value:%Y-%m-%dT%H:%M}"
        case (int(start), int(end)):
            return f"{start}-{end}"
        case tuple():
            return ", ".join(value)
    return "" if value is None else str(value)


def save(service: Service, person: str, form: dict[str, str]) -> Draft:
    """Save all of the changes or none. A refusal keeps what was typed."""
    changes, errors = _read(form)
    if errors:
        return Draft(form, errors)
    if "anyway" not in form and (slips := _slips(service, form, changes)):
        return Draft(form, slips, doubtful=True)
    try:
        service.context.preferences.update(person, **changes)
    except WhoknowsError as error:
        # Each field was good by itself, and only the two ends of a time away can conflict.
        return Draft(form, {"away_until": str(error)})
    return Draft(done="Saved." if changes else "Nothing was changed.")


def _read(form: dict[str, str]) -> tuple[dict[str, Any], dict[str, str]]:
    """The changed settings, and the errors by field."""
    changes: dict[str, Any] = {}
    errors = {}
    # A browser does not send a box that is not ticked.
    if (opted_out := bool(form.get("opted_out"))) != bool(form.get("was_opted_out")):
        changes["opted_out"] = opted_out
    for name, (read, complaint) in _READERS.items():
        if (text := form.get(name)) is None or text == form.get(f"was_{name}", ""):
            continue
        try:
            changes[name] = read(text) if text else getattr(Preference(), name)
            Preference(**{name: changes[name]})
        except WhoknowsError as error:
            errors[name] = str(error)
        except ValueError:
            errors[name] = complaint
    return changes, errors


def _slips(service: Service, form: dict[str, str], changes: dict[str, Any]) -> dict[str, str]:
    muted_before = clean_tags(form.get("was_muted_tags", ""))
    added = [tag for tag in changes.get("muted_tags", ()) if tag not in muted_before]
    return doubts(service.workspace, changes | {"muted_tags": added}, service.clock())

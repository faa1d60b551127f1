"""Filling in the templates, with every value escaped."""

from datetime import datetime
from urllib.parse import quote

from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from whoknows.platforms.channels.wording import safe_url


def person_url(person: str) -> str:
    """The address of a person's page."""
    return f"/people/{quote(person, safe='')}"


def anchor(question: str) -> str:
    """The name of a question's card within a page."""
    return f"q-{quote(question, safe='')}"


def _day(time: datetime | None) -> str:
    return f"{time.day} {time:%b %Y}" if time else ""


def _moment(time: datetime | None) -> str:
    return f"{time.day} {time:%b %Y, %H:%M} UTC" if time else ""


def _percent(share: float) -> str:
    """A share that is rounded to neither none nor all, unless it is so."""
    return "<1%" if 0 < share <= 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def _many(count: float, one: str, several: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else several or one + 's'}"


def _duration(hours: float, *, short: bool = False) -> str:
    """A time in minutes, hours or days, whichever reads best."""
    if round(hours * 60) < 60:
        amount, unit = float(max(round(hours * 60), 1)), "minute"
    else:
        amount, unit = (hours, "hour") if hours < 48 else (hours / 24, "day")
    amount = round(amount, 1 if amount < 10 else 0)
    amount = int(amount) if amount.is_integer() else amount
    return f"{amount}{unit[0]}" if short else _many(amount, unit)


def _between(start: datetime, end: datetime) -> str:
    return _duration(abs((end - start).total_seconds()) / 3600)


_TEMPLATES = Environment(
    loader=PackageLoader("whoknows.server.web"),
    autoescape=True,
    undefined=StrictUndefined,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(
    anchor=anchor,
    between=_between,
    day=_day,
    duration=_duration,
    many=_many,
    moment=_moment,
    number="{:,}".format,
    percent=_percent,
    person_url=person_url,
    safe_url=safe_url,
)


def render(template: str, status: int = 200, /, **values: object) -> HTMLResponse:
    """A page."""
    return HTMLResponse(_TEMPLATES.get_template(template).render(values), status)

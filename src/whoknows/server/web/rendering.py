"""Filling in the templates, with every value escaped."""

from datetime import datetime
from urllib.parse import quote

from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from whoknows.dispatch.outcomes.summary import counted
from whoknows.platforms.channels.wording import safe_url


def person_url(person: str) -> str:
    """The address of a person's page."""
    return f"/people/{quote(person, safe='')}"


def _day(time: datetime | None) -> str:
    return f"{time.day} {time:%b %Y}" if time else ""


def _moment(time: datetime | None) -> str:
    return f"{time.day} {time:%b, %H:%M} UTC" if time else ""


def _percent(share: float) -> str:
    return "<1%" if 0 < share < 0.005 else f"{share:.0%}"


def _many(count: int, one: str, several: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else several or one + 's'}"


_TEMPLATES = Environment(
    loader=PackageLoader("whoknows.server.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(
    day=_day,
    moment=_moment,
    percent=_percent,
    many=_many,
    counted=counted,
    safe_url=safe_url,
    person_url=person_url,
)


def render(template: str, status: int = 200, /, **values: object) -> HTMLResponse:
    """A page."""
    return HTMLResponse(_TEMPLATES.get_template(template).render(values), status)

"""The pages behind an invitation's links. A GET changes nothing: mail scanners send GETs."""

from typing import Annotated, Any, get_args

from fastapi import APIRouter, Form
from fastapi.responses import HTMLResponse

from whoknows.api.operating.service import Service
from whoknows.data.posts import PUBLIC, Question
from whoknows.dispatch.delivery.links import PREFIX, LinkSigner
from whoknows.dispatch.delivery.responses import Action, describe, respond
from whoknows.errors import WhoknowsError
from whoknows.platforms.channels.wording import SNOOZE_DAYS, whereabouts
from whoknows.server.context import Running
from whoknows.server.web.rendering import render
from whoknows.store.service.preferences import Preferences, time_zones

router = APIRouter(prefix=PREFIX.rstrip("/"))

_ACTIONS: dict[str, Action] = {action: action for action in get_args(Action)}
_SETTINGS, _QUESTION = "settings", "question"
Field = Annotated[str, Form()]


@router.api_route("{path:path}", methods=["GET", "HEAD"])
def show(path: str, service: Running) -> HTMLResponse:
    """Show how things stand, and ask the person to confirm."""
    if (link := _read(service, path)) is None:
        return _broken(path)
    question, person, page = link
    if page == _QUESTION:
        return _question_page(service, question)
    return _page(service, person, page)


@router.post("{path:path}")
def act(
    path: str,
    service: Running,
    delivery: Field = "",
    start: Field = "",
    end: Field = "",
    time_zone: Field = "",
) -> HTMLResponse:
    """Do it. A mail program's one-click unsubscribe comes here too."""
    if (link := _read(service, path)) is None or link[2] == _QUESTION:
        return _broken(path)
    (question, person, page), database = link, service.workspace.database
    if page != _SETTINGS:
        outcome = respond(database, person, _ACTIONS[page], question, service.clock())
        return _page(service, person, page, outcome=outcome)
    hours = [int(hour) for hour in (start, end) if hour.isdecimal() and len(hour) <= 2] or None
    try:
        Preferences(database).update(
            person, delivery=delivery or None, hours=hours, time_zone=time_zone or None
        )
    except WhoknowsError as error:
        form = {"delivery": delivery, "start": start, "end": end, "time_zone": time_zone}
        return _page(service, person, page, 422, error=str(error), form=form)
    return _page(service, person, page, outcome="Saved.")


def _read(service: Service, path: str) -> tuple[str, str, str] | None:
    """The question, the person and the page that a link names, or None if it is damaged."""
    token, _, page = path.removeprefix("/").partition("/")
    if page not in (*_ACTIONS, _SETTINGS, _QUESTION):
        return None
    pair = LinkSigner(service.workspace.database).read(token)
    return pair and (*pair, page)


def _broken(path: str) -> HTMLResponse:
    return render("link_broken.html", 404, root="../" * path.count("/"))


def _question_page(service: Service, question_id: str) -> HTMLResponse:
    """Stands in for a question that has no address of its own."""
    question = service.workspace.get("question", question_id)
    if not isinstance(question, Question) or question.visibility != PUBLIC:
        return render("link_question.html", 404, root="../../", question=None)
    place, site = whereabouts(question), service.workspace.site
    return render("link_question.html", root="../../", question=question, place=place, site=site)


def _page(
    service: Service, person: str, page: str, status: int = 200, **values: Any
) -> HTMLResponse:
    preference, now = Preferences(service.workspace.database).get(person), service.clock()
    start, end = map(str, preference.hours or ("", ""))
    stored = {"delivery": preference.delivery or "", "time_zone": preference.time_zone or ""}
    paused = preference.snoozed_until is not None and preference.is_away(now)
    # Nothing of the question is shown: it may be restricted, and links get forwarded.
    shown = {
        "root": "../../",
        "page": page,
        "site": service.workspace.site,
        "days": SNOOZE_DAYS,
        "standing": describe(preference, now),
        "stopped": preference.opted_out,
        "paused": paused,
        "form": stored | {"start": start, "end": end},
        "zones": time_zones().values(),
        "outcome": None,
        "error": None,
    }
    template = "link_settings.html" if page == _SETTINGS else "link.html"
    return render(template, status, **shown | values)

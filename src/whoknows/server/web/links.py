"""The pages behind an invitation's links. A GET only shows a button: mail scanners send GETs."""

from fastapi import APIRouter, HTTPException
from fastapi.responses import HTMLResponse

from whoknows.api.operating.service import Service
from whoknows.data.times import DAY, from_micros
from whoknows.dispatch.delivery.links import PREFIX, Action
from whoknows.platforms.channels.wording import SNOOZE_DAYS
from whoknows.server.context import Running
from whoknows.server.web.rendering import render

router = APIRouter(prefix=PREFIX.rstrip("/"))


@router.api_route("/{token}/{action}", methods=["GET", "HEAD"])
def ask(token: str, action: Action, service: Running) -> HTMLResponse:
    """Ask the person to confirm."""
    _read(service, token)
    return _page(service, action, done=False)


@router.post("/{token}/{action}")
def act(token: str, action: Action, service: Running) -> HTMLResponse:
    """Do it. A mail program's one-click unsubscribe comes here too."""
    (question, person), now = _read(service, token), service.clock()
    preferences = service.desk.preferences
    match action:
        case "pass":
            service.ledger.decline(question, person, now)
        case "snooze":
            preferences.update(person, snoozed_until=from_micros(now + SNOOZE_DAYS * DAY))
        case "stop":
            preferences.opt_out(person)
        case "resume":
            preferences.update(person, opted_out=False, snoozed_until=None)
    if action in ("snooze", "stop"):
        # They will not take this one either, so the next person need not wait.
        service.ledger.decline(question, person, now)
    return _page(service, action, done=True)


def _read(service: Service, token: str) -> tuple[str, str]:
    if (pair := service.dispatcher.courier.signer.read(token)) is None:
        raise HTTPException(404, "This link is not whole. Copy all of it from the invitation.")
    return pair


def _page(service: Service, action: Action, *, done: bool) -> HTMLResponse:
    # Nothing of the question is shown: it may be restricted, and links get forwarded.
    site = service.workspace.site
    return render("link.html", action=action, done=done, site=site, days=SNOOZE_DAYS)

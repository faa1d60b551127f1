"""The record of new questions, the backlog of old ones, and what the operator can do to either."""

from collections.abc import Callable
from functools import partial
from typing import Literal, get_args

from fastapi import APIRouter
from fastapi.responses import HTMLResponse, RedirectResponse

from whoknows.api.operating import overview
from whoknows.api.operating.backlog import waiting_threads
from whoknows.errors import WhoknowsError
from whoknows.server.web.rendering import anchor
from whoknows.server.web.visit import Draft, Typed, Visit, Visiting
from whoknows.store.service.cases import OPEN, Status

router = APIRouter()

Tab = Literal["all", "open", "answered", "other"]

_QUESTIONS = 20
_MOST_THREADS = 2**31
_ANSWERED: tuple[Status, ...] = ("answered", "solved")
_ALL: tuple[Status, ...] = tuple(status for status in get_args(Status) if status != "deleted")
_TABS: dict[Tab, tuple[Status, ...]] = {
    "all": _ALL,
    "open": OPEN,
    "answered": _ANSWERED,
    "other": tuple(status for status in _ALL if status not in OPEN + _ANSWERED),
}


@router.get("/queue")
def queue(visit: Visiting, show: Tab = "all") -> HTMLResponse:
    """The questions that the service has seen: who was asked, who was not, and who answered."""
    counts = visit.service.ledger.cases.counts()
    tabs = {tab: sum(counts.get(one, 0) for one in statuses) for tab, statuses in _TABS.items()}
    paging = visit.paging(tabs[show], _QUESTIONS)
    questions = overview.queue(visit.service, paging.size, paging.offset, _TABS[show])
    return visit.render("queue", questions=questions, tabs=tabs, show=show, paging=paging)


@router.get("/backlog")
def backlog(visit: Visiting) -> HTMLResponse:
    """Old threads with no answer, each with who could answer it."""
    service = visit.service
    read = partial(waiting_threads, service.context, service.settings, now=service.clock())
    wanted = visit.paging(_MOST_THREADS, _QUESTIONS).offset
    found = read(_QUESTIONS, wanted)
    if (paging := visit.paging(found.total, _QUESTIONS)).offset != wanted:
        found = read(_QUESTIONS, paging.offset)
    invited = {
        item.id: overview.invitation_rows(service, service.ledger.invitations(question=item.id))
        for item in found.questions
    }
    return visit.render("backlog", questions=found.questions, invited=invited, paging=paging)


@router.post("/queue/invite")
def invite(visit: Visiting, form: Typed) -> RedirectResponse:
    """Invite a person of the operator's choice."""

    def act(question: str) -> str:
        if not form.get("person"):
            raise WhoknowsError("Give the name, handle or id of the person to invite.")
        invitation = visit.service.invite(question, form["person"])
        name = overview.invitation_rows(visit.service, [invitation])[0]["name"] or invitation.person
        if invitation.state == "recorded":
            return f"The invitation to {name} is recorded, but not sent: this is a dry run."
        return f"{name} is being invited."

    return _carry_out(visit, form, act)


@router.post("/queue/leave-alone")
def leave_alone(visit: Visiting, form: Typed) -> RedirectResponse:
    """Invite nobody more to a question, or take that back."""

    def act(question: str) -> str:
        visit.service.leave_alone(question, undo="undo" in form)
        if "undo" in form:
            return "The question is no longer left alone."
        return "The question is left alone: nobody more will be asked."

    return _carry_out(visit, form, act)


def _carry_out(visit: Visit, form: dict[str, str], act: Callable[[str], str]) -> RedirectResponse:
    """Act on the form's question, and go back to its card with what came of that."""
    question = form.get("question", "")
    try:
        draft = Draft(form, done=act(question))
    except WhoknowsError as error:
        draft = Draft(form, {"person": str(error)})
    return visit.redirect(form.get("back", "/queue"), draft, anchor(question))

"""The ledger, and the questions that are waiting for help."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query

from whoknows.api.operating import backlog, overview
from whoknows.server.context import Running
from whoknows.server.v1.fields import Id, Label, Limit, Offset, PathId, Strict
from whoknows.store.people.directory import UnknownPerson
from whoknows.store.service.ledger import State

router = APIRouter(prefix="/v1", tags=["invitations"])


class Pair(Strict):
    """One invitation."""

    question: Id
    person: Id


@router.get("/invitations")
def invitations(
    service: Running,
    question: Label | None = None,
    person: Label | None = None,
    state: State | None = None,
    digests: bool = False,
    limit: Limit = 100,
    offset: Offset = 0,
) -> dict[str, list[overview.Row]]:
    """Direct invitations, or the places in digests, with states and outcomes, newest first."""
    who = None if person is None else service.context.directory.identify(person)
    found = service.ledger.invitations(
        question=question, person=who, state=state, digest=digests, limit=limit, offset=offset
    )
    return {"invitations": overview.invitation_rows(service, found)}


@router.post("/invitations", status_code=201)
def invite(pair: Pair, service: Running) -> overview.Row:
    """Invite a person of your own choice to an open question. Their wishes and caps hold."""
    return overview.invitation_rows(service, [service.invite(pair.question, pair.person)])[0]


@router.post("/invitations/pass", status_code=204)
def decline(pair: Pair, service: Running) -> None:
    """Record that a person passes on a question, so that the next is asked."""
    try:
        person = service.context.directory.identify(pair.person)
    except UnknownPerson as error:
        raise HTTPException(404, str(error)) from None
    if not service.ledger.decline(pair.question, person, service.clock()):
        raise HTTPException(404, "That person was not invited to that question.")


@router.get("/queue")
def queue(
    service: Running, limit: Limit = 100, offset: Offset = 0
) -> dict[str, list[overview.QuestionRecord]]:
    """The open questions and who was invited to each, newest first."""
    return {"questions": overview.queue(service, limit, offset)}


@router.put("/queue/{id}/left-alone", status_code=204)
def leave_alone(id: PathId, service: Running) -> None:
    """Invite nobody more to a question, and cancel what has not been sent."""
    service.leave_alone(id)


@router.delete("/queue/{id}/left-alone", status_code=204)
def take_up(id: PathId, service: Running) -> None:
    """Take up again a question that was left alone."""
    service.leave_alone(id, undo=True)


@router.get("/backlog")
def waiting_threads(
    service: Running,
    limit: Limit = 20,
    offset: Offset = 0,
    k: Annotated[int, Query(ge=1, le=backlog.MOST_PEOPLE)] = 3,
    hours: Annotated[float, Query(ge=0, le=backlog.LONGEST_HOURS)] = 24,
) -> backlog.Backlog:
    """The threads with no reply after some hours, newest first, each with who could answer."""
    return backlog.waiting_threads(
        service.context, service.settings, limit, offset, k=k, hours=hours, now=service.clock()
    )

"""The ledger, and the questions that are waiting for help."""

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel

from whoknows.api.operating import overview
from whoknows.server.context import Running
from whoknows.server.v1.fields import Id, Label, Limit, Offset
from whoknows.store.service.ledger import State

router = APIRouter(prefix="/v1", tags=["invitations"])


class Pair(BaseModel):
    """One invitation."""

    question: Id
    person: Id


@router.get("/invitations")
def invitations(
    service: Running,
    question: Label | None = None,
    person: Label | None = None,
    state: State | None = None,
    limit: Limit = 100,
    offset: Offset = 0,
) -> dict[str, list[overview.Row]]:
    """Invitations with their states and outcomes, newest first."""
    found = service.ledger.invitations(
        question=question, person=person, state=state, limit=limit, offset=offset
    )
    return {"invitations": overview.invitation_rows(service, found)}


@router.post("/invitations/pass", status_code=204)
def decline(pair: Pair, service: Running) -> None:
    """Record that a person passes on a question, so that the next is asked."""
    if not service.ledger.decline(pair.question, pair.person, service.clock()):
        raise HTTPException(404, "That person was not invited to that question.")


@router.get("/queue")
def queue(
    service: Running, limit: Limit = 100, offset: Offset = 0
) -> dict[str, list[overview.OpenQuestion]]:
    """The open questions and who was invited to each, newest first."""
    return {"questions": overview.queue(service, limit, offset)}

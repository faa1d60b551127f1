"""Where a connected site posts their events."""

from fastapi import APIRouter, HTTPException, Request
from fastapi.concurrency import run_in_threadpool

from whoknows.platforms.sync.cursor import Cursor
from whoknows.platforms.webhooks import Unsigned, receive, takes_webhooks

router = APIRouter(tags=["webhooks"])


@router.post(
    "/webhooks/{kind}",
    responses={
        400: {"description": "The event is not JSON."},
        403: {"description": "The signature is missing or wrong."},
        404: {"description": "No such site is connected."},
    },
)
async def site_event(kind: str, request: Request) -> dict[str, bool]:
    """Take a signed event. `queued` says whether it names a thread, which is then fetched."""
    service = request.app.state.service
    site = service.settings.site
    if site is None or not takes_webhooks(site, kind):
        raise HTTPException(404, "This workspace takes no webhooks from that kind of site.")
    body = await request.body()
    try:
        queued = await run_in_threadpool(
            lambda: receive(Cursor(service.workspace.database), site, request.headers, body)
        )
    except Unsigned as error:
        raise HTTPException(403, str(error)) from None
    return {"queued": queued}

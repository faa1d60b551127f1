"""Whether the service is up, and what it has done."""

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse

from whoknows.api.monitoring.dashboard import Overview
from whoknows.api.operating.dispatching import summary
from whoknows.server.context import Running

router = APIRouter(tags=["monitoring"])


@router.head("/healthz", include_in_schema=False)
@router.get("/healthz")
async def health() -> dict[str, str]:
    """Answers once the router is ready. It needs no token."""
    return {"status": "ok"}


@router.get("/v1/status")
def status(service: Running) -> dict[str, object]:
    """What `whoknows status --json` prints, and any fault in the settings."""
    report = summary(service.workspace, service.settings, service.clock())
    return report | {"problem": service.problem}


@router.get("/v1/overview")
def overview(request: Request) -> Overview:
    """The figures of the first page: how questions fare, the load, and the service's health."""
    return request.app.state.dashboard.overview()


@router.get("/metrics", responses={200: {"content": {"text/plain": {}}}})
def metrics(request: Request) -> PlainTextResponse:
    """Figures for Prometheus."""
    return PlainTextResponse(
        request.app.state.metrics.text(), media_type="text/plain; version=0.0.4"
    )

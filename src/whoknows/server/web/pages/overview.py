"""The first page: is it helping?"""

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

from whoknows.api.monitoring.dashboard import LOAD_DAYS
from whoknows.api.monitoring.trends import COMPARED, WINDOW
from whoknows.server.web.visit import Visiting
from whoknows.store.service.cases import OPEN

router = APIRouter()


@router.get("/")
def overview(request: Request, visit: Visiting) -> HTMLResponse:
    """How questions fare, what the service has done about it, and what to do next."""
    figures, settings = request.app.state.dashboard.overview(), visit.service.settings
    return visit.render(
        "overview",
        overview=figures,
        open_questions=sum(figures.status["questions"].get(status, 0) for status in OPEN),
        mode=visit.service.mode(),
        hold_back=settings.policy.hold_back,
        window_days=WINDOW.days,
        compared=COMPARED,
        load_days=LOAD_DAYS,
    )

"""The ASGI application."""

from importlib.metadata import version
from importlib.resources import files
from typing import Any

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from whoknows.api.monitoring.dashboard import Dashboard
from whoknows.api.operating.service import Service
from whoknows.server import problems, webhooks
from whoknows.server.access import Access
from whoknows.server.admission import Admission, Queues
from whoknows.server.guard import Guard
from whoknows.server.metrics import Metrics
from whoknows.server.v1 import invitations, monitoring, people, posts, routing
from whoknows.server.v1.fields import Problem
from whoknows.server.web import links, sign_in
from whoknows.server.web.pages import find, overview, queue, tags
from whoknows.server.web.pages import people as people_pages
from whoknows.server.web.visit import Drafts

_PROBLEMS: dict[int | str, dict[str, Any]] = {
    code: {"model": Problem, "description": "Refused; `detail` says why."}
    for code in (422, "4XX", 503)
}


def create_app(service: Service, token: str) -> FastAPI:
    """The API and the pages over a service. It starts none of the service's background work."""
    app = FastAPI(
        title="whoknows",
        summary="Routes each new question to the few people most likely to answer it well.",
        version=version("whoknows"),
        # FastAPI's documentation pages load their scripts from other hosts.
        docs_url=None,
        redoc_url=None,
    )
    access, metrics, queues = Access(token, service.workspace.database), Metrics(service), Queues()
    app.state.service, app.state.access = service, access
    app.state.metrics, app.state.queues = metrics, queues
    app.state.dashboard, app.state.drafts = Dashboard(service), Drafts()
    for module in (routing, posts, people, invitations, monitoring):
        app.include_router(module.router, responses=_PROBLEMS)
    for module in (webhooks, links, sign_in, overview, queue, find, people_pages, tags):
        app.include_router(module.router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=str(files("whoknows.server.web") / "static")))
    # The last to be added is the first that a request meets.
    app.add_middleware(Admission, queues)
    app.add_middleware(Guard, access, metrics, lambda: service.settings.server)
    for failure in problems.EXPECTED:
        app.add_exception_handler(failure, problems.explain)
    _declare_token(app)
    return app


def _declare_token(app: FastAPI) -> None:
    """Tell OpenAPI about the token, which `Guard` checks where FastAPI cannot see it."""
    describe = app.openapi

    def with_token() -> dict[str, Any]:
        schema = describe()
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{"token": []}]
        schema["paths"]["/healthz"]["get"]["security"] = []
        return schema

    app.openapi = with_token  # type: ignore[method-assign]

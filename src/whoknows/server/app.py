"""The ASGI application."""

import sqlite3
from functools import partial
from importlib.metadata import version
from importlib.resources import files
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from whoknows.api.operating.service import Service
from whoknows.errors import WhoknowsError
from whoknows.progress import log
from whoknows.server import webhooks
from whoknows.server.access import Access
from whoknows.server.fast_path import Express
from whoknows.server.guard import Guard
from whoknows.server.metrics import Metrics
from whoknows.server.v1 import invitations, monitoring, people, posts, routing
from whoknows.server.v1.fields import Problem
from whoknows.server.web import links, pages, sign_in
from whoknows.server.web.rendering import render

_PROBLEMS: dict[int | str, dict[str, Any]] = {
    code: {"model": Problem, "description": "Refused; `detail` says why."} for code in (422, "4XX")
}
_MOST_COMPLAINTS = 3


class _Fronted(FastAPI):
    """Requests meet `front` first. Middleware would come after several layers of FastAPI's own."""

    front: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self.front(scope, receive, send)


def create_app(service: Service, token: str) -> FastAPI:
    """The API and the pages over a service. It starts none of the service's background work."""
    app = _Fronted(
        title="whoknows",
        summary="Routes each new question to the few people most likely to answer it well.",
        version=version("whoknows"),
        # FastAPI's documentation pages load their scripts from other hosts.
        docs_url=None,
        redoc_url=None,
    )
    access, metrics = Access(token), Metrics(service)
    app.state.service, app.state.access, app.state.metrics = service, access, metrics
    for module in (routing, posts, people, invitations, monitoring):
        app.include_router(module.router, responses=_PROBLEMS)
    for module in (webhooks, links, sign_in, pages):
        app.include_router(module.router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=str(files("whoknows.server.web") / "static")))
    express = Express(partial(FastAPI.__call__, app), service.community)
    app.front = Guard(express, access, metrics, lambda: service.settings.server)
    failures = (WhoknowsError, RequestValidationError, HTTPException, ClientDisconnect)
    for failure in (*failures, sqlite3.OperationalError):
        app.add_exception_handler(failure, _explain)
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


async def _explain(request: Request, error: Exception) -> Response:
    """One line that names the cause: as a page for a browser, and otherwise as JSON."""
    status, detail, headers = 400, str(error), None
    if isinstance(error, HTTPException):
        status, detail, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, RequestValidationError):
        status, detail = 422, "; ".join(map(_complaint, error.errors()[:_MOST_COMPLAINTS])) + "."
    elif isinstance(error, sqlite3.OperationalError):
        log.error("The workspace cannot be written: %s", error)
        status, detail = 503, f"Nothing was stored, so send it again later: {error}."
    # The cause may quote the request, and JSON can carry half of a surrogate pair.
    detail = detail.encode(errors="backslashreplace").decode()
    if "text/html" in request.headers.get("accept", "") and not request.url.path.startswith("/v1/"):
        return render("problem.html", status, detail=detail)
    return JSONResponse({"detail": detail}, status, headers)


def _complaint(error: dict[str, Any]) -> str:
    if error["type"] == "json_invalid":
        return f"The body is not valid JSON: {error['ctx']['error']}"
    where = ".".join(map(str, error["loc"][1:])) or error["loc"][0]
    return f"{where[:100]}: {error['msg'].removeprefix('Value error, ')[:300].rstrip('.')}"

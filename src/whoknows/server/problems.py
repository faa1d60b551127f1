"""Saying what went wrong: as a page to a browser, and as one line of JSON to a program."""

import sqlite3
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi.exceptions import RequestValidationError
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import Scope

from whoknows.errors import WhoknowsError
from whoknows.progress import log
from whoknows.server.web.rendering import render
from whoknows.store.people.directory import UnknownPerson

#: The failures that `explain` knows.
EXPECTED = (
    WhoknowsError,
    RequestValidationError,
    HTTPException,
    ClientDisconnect,
    sqlite3.OperationalError,
)
_FOR_PROGRAMS = ("/v1/", "/metrics", "/openapi.json")
_MOST_COMPLAINTS = 3


def is_for_programs(path: str) -> bool:
    """Whether a path belongs to the API, and not to a page."""
    return path.startswith(_FOR_PROGRAMS)


def is_link(path: str) -> bool:
    """Whether a path is that of an invited member's link, even one that was cut or mistyped."""
    first = path.lstrip("/").partition("/")[0].lower()
    return bool(first) and ("links".startswith(first) or first.startswith("link"))


def refusal(
    scope: Scope, status: int, detail: str, headers: Mapping[str, str] | None = None
) -> Response:
    """The reply to a request that is not carried out."""
    # The cause may quote the request, and JSON can carry half of a surrogate pair.
    detail = detail.encode(errors="backslashreplace").decode()
    path = scope["path"]
    if is_for_programs(path) or "text/html" not in Headers(scope=scope).get("accept", ""):
        return JSONResponse({"detail": detail}, status, headers)
    if is_link(path) and status == HTTPStatus.NOT_FOUND:
        page = render("link_broken.html", status, root="/")
    else:
        detail = "There is no such page." if detail == HTTPStatus.NOT_FOUND.phrase else detail
        page = render("problem.html", status, detail=detail, for_operator=not is_link(path))
    page.headers.update(headers or {})
    return page


async def explain(request: Request, error: Exception) -> Response:
    """Turn an endpoint's failure into a refusal that names the cause."""
    match error:
        case HTTPException():
            return refusal(request.scope, error.status_code, error.detail, error.headers)
        case UnknownPerson() if not is_for_programs(request.scope["path"]):
            return refusal(request.scope, 404, str(error))
        case RequestValidationError():
            complaints = map(_complaint, error.errors()[:_MOST_COMPLAINTS])
            return refusal(request.scope, 422, "; ".join(complaints) + ".")
        case sqlite3.OperationalError():
            log.error("The workspace cannot be written: %s", error)
            detail = f"Nothing was stored, so send it again later: {error}."
            return refusal(request.scope, 503, detail)
    return refusal(request.scope, 400, str(error))


def _complaint(error: dict[str, Any]) -> str:
    if error["type"] == "json_invalid":
        return f"The body is not valid JSON: {error['ctx']['error']}"
    where = (".".join(map(str, error["loc"][1:])) or error["loc"][0])[:100]
    if error["type"] == "extra_forbidden":
        return f"{where}: there is no such field"
    return f"{where}: {error['msg'].removeprefix('Value error, ')[:300].rstrip('.')}"

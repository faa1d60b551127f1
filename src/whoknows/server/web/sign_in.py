"""Trading the token for a session cookie."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, Request
from fastapi.responses import RedirectResponse, Response

from whoknows.server.access import COOKIE, SESSION_SECONDS
from whoknows.server.guard import SIGN_IN
from whoknows.server.web.rendering import render

router = APIRouter()

#: A path on this host. Browsers read `//host` and `/\host` as another one.
_OWN_PATH = re.compile(r"/\w[\w/%.~-]*", re.ASCII)


@router.get(SIGN_IN)
async def form(request: Request, next: str = "/", code: str = "") -> Response:
    """The form, or a session for whoever brings a code that `serve --open` made."""
    if request.app.state.access.spend_code(code):
        return _enter(request, next)
    return render("sign_in.html", next=next, wrong=False)


@router.post(SIGN_IN)
async def sign_in(
    request: Request, token: Annotated[str, Form()] = "", next: Annotated[str, Form()] = "/"
) -> Response:
    """Check the token."""
    if request.app.state.access.is_token(token.encode(errors="replace")):
        return _enter(request, next)
    return render("sign_in.html", 401, next=next, wrong=True)


@router.post("/sign-out")
async def sign_out() -> Response:
    """Drop this browser's cookie."""
    response = RedirectResponse(SIGN_IN, 303)
    response.delete_cookie(COOKIE)
    return response


def _enter(request: Request, path: str) -> Response:
    response = RedirectResponse(path if _OWN_PATH.fullmatch(path) else "/", 303)
    origin = request.headers.get("origin", "")
    response.set_cookie(
        COOKIE,
        request.app.state.access.new_session(),
        max_age=SESSION_SECONDS,
        httponly=True,
        samesite="lax",
        secure=request.scope["scheme"] == "https" or origin.startswith("https:"),
    )
    return response

"""Trading the token for a session cookie."""

from typing import Annotated

from fastapi import APIRouter, Form, Request
from fastapi.responses import RedirectResponse, Response

from whoknows.server.access import SESSION_SECONDS
from whoknows.server.guard import SIGN_IN, SIGN_OUT
from whoknows.server.web.rendering import render
from whoknows.server.web.visit import own_path

router = APIRouter()


@router.get(SIGN_IN)
def form(request: Request, next: str = "/", code: str = "", unsaved: bool = False) -> Response:
    """The form, or a session for whoever brings a code that `serve --open` made."""
    if request.app.state.access.spend_code(code):
        return _enter(request, next)
    return render("sign_in.html", next=next, wrong=False, unsaved=unsaved)


@router.post(SIGN_IN)
def sign_in(
    request: Request, token: Annotated[str, Form()] = "", next: Annotated[str, Form()] = "/"
) -> Response:
    """Check the token."""
    if request.app.state.access.is_token(token.encode(errors="replace")):
        return _enter(request, next)
    return render("sign_in.html", 401, next=next, wrong=True, unsaved=False)


@router.post(SIGN_OUT)
def sign_out(request: Request) -> Response:
    """End this browser's session."""
    access = request.app.state.access
    access.end_session(request.cookies.get(access.cookie, ""))
    response = RedirectResponse(SIGN_IN, 303)
    response.delete_cookie(access.cookie)
    return response


def _enter(request: Request, path: str) -> Response:
    response = RedirectResponse(own_path(path), 303)
    access, origin = request.app.state.access, request.headers.get("origin", "")
    response.set_cookie(
        access.cookie,
        access.new_session(),
        max_age=SESSION_SECONDS,
        httponly=True,
        samesite="lax",
        secure=request.scope["scheme"] == "https" or origin.startswith("https:"),
    )
    return response

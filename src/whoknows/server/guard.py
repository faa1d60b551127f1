"""What every request passes first: who it is from, how large it is, and how often they ask.

Every path needs the token unless it is listed here, so a new endpoint is closed by default.
"""

import time
from collections.abc import Callable
from urllib.parse import urlencode, urlsplit

from starlette.exceptions import HTTPException
from starlette.requests import cookie_parser
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from whoknows.dispatch.settings.schema import Server
from whoknows.server import limits
from whoknows.server.access import Access
from whoknows.server.metrics import Metrics
from whoknows.server.problems import is_for_programs, is_link, refusal

SIGN_IN, SIGN_OUT = "/sign-in", "/sign-out"
_HEALTH = "/healthz"
_STATIC = "/static/"
_WEBHOOKS = "/webhooks/"

_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; "
        b"base-uri 'none'; frame-ancestors 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]

Headers = dict[bytes, bytes]


class Guard:
    """ASGI middleware. It refuses a request before any of its body is read."""

    def __init__(
        self, app: ASGIApp, access: Access, metrics: Metrics, server: Callable[[], Server]
    ) -> None:
        self._app, self._access, self._metrics, self._server = app, access, metrics, server
        self._trusted = limits.RateWindow(1)
        self._open, self._sign_ins, self._webhooks = (limits.RateWindow(60) for _ in range(3))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started, status = time.perf_counter(), 500

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), *_HEADERS]
            await send(message)

        headers = dict(scope["headers"])
        verdict = self._admit(scope, headers)
        try:
            if isinstance(verdict, Response):
                await verdict(scope, receive, send_with_headers)
            elif int(headers.get(b"content-length", 0)) > verdict:
                await refusal(scope, 413, _too_large(verdict))(scope, receive, send_with_headers)
            else:
                await self._app(scope, _bounded(receive, verdict), send_with_headers)
        finally:
            route = getattr(scope.get("route"), "path", "none")
            self._metrics.record(route, status, time.perf_counter() - started)

    def _admit(self, scope: Scope, headers: Headers) -> Response | int:
        """A refusal, or the most bytes that the request's body may have."""
        path, changes = scope["path"], scope["method"] not in ("GET", "HEAD")
        if path == _HEALTH:
            return limits.MAX_OPEN_BODY
        if path.startswith(_WEBHOOKS):
            busy = _limited(self._webhooks, scope, limits.WEBHOOKS_PER_MINUTE)
            return busy or limits.MAX_WEBHOOK_BODY
        if path == SIGN_IN and changes:
            busy = _limited(self._sign_ins, scope, limits.SIGN_INS_PER_MINUTE)
            return busy or self._cross_site(scope, headers) or limits.MAX_OPEN_BODY
        if path == SIGN_IN or path.startswith(_STATIC) or is_link(path):
            busy = _limited(self._open, scope, limits.OPEN_REQUESTS_PER_MINUTE)
            return busy or limits.MAX_OPEN_BODY

        scheme, _, offered = headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() == b"bearer" and self._access.is_token(offered):
            if changes and path.startswith("/v1/"):
                _read_as_json(scope, headers)
        elif not self._has_session(headers):
            return _unauthorised(scope, headers)
        elif changes and (foreign := self._cross_site(scope, headers, required=True)):
            return foreign
        return _limited(self._trusted, scope, self._server().requests_per_second) or limits.MAX_BODY

    def _has_session(self, headers: Headers) -> bool:
        cookies = cookie_parser(headers.get(b"cookie", b"").decode("latin-1"))
        session = cookies.get(self._access.cookie)
        return session is not None and self._access.is_session(session)

    def _cross_site(
        self, scope: Scope, headers: Headers, *, required: bool = False
    ) -> Response | None:
        """Refuse what another site made a browser send.

        A SameSite cookie is not enough: another port or subdomain counts as the same site.
        """
        if (site := headers.get(b"sec-fetch-site")) is not None:
            ours = site == b"same-origin"
        elif (origin := headers.get(b"origin")) is not None:
            public = urlsplit(self._server().public_url or "").netloc.encode()
            host = origin.partition(b"://")[2]
            ours = bool(host) and host in (headers.get(b"host"), public)
        else:
            ours = not required
        return None if ours else refusal(scope, 403, "This request came from another site.")


def _unauthorised(scope: Scope, headers: Headers) -> Response:
    """Send a browser to sign in, and from there back to the page that it was on."""
    is_page = not is_for_programs(scope["path"])
    if is_page and scope["method"] == "GET":
        wanted = b"?".join(filter(None, [scope["raw_path"], scope["query_string"]]))
        return RedirectResponse(f"{SIGN_IN}?{urlencode({'next': wanted}, safe='/')}", 303)
    if scope["path"] == SIGN_OUT:
        return RedirectResponse(SIGN_IN, 303)
    if is_page and b"text/html" in headers.get(b"accept", b""):
        form_page = b"/" + b"".join(headers.get(b"referer", b"").split(b"/", 3)[3:])
        query = urlencode({"next": form_page, "unsaved": 1}, safe="/")
        return RedirectResponse(f"{SIGN_IN}?{query}", 303)
    detail = "Send the token in a header: Authorization: Bearer TOKEN."
    return refusal(scope, 401, detail, {"www-authenticate": "Bearer"})


def _limited(window: limits.RateWindow, scope: Scope, limit: int) -> Response | None:
    if window.admits((scope.get("client") or ("",))[0], limit):
        return None
    detail = f"Too many requests: the limit is {limit:,} in {window.seconds} s."
    return refusal(scope, 429, detail, {"retry-after": str(window.seconds)})


def _too_large(limit: int) -> str:
    return f"The request is too large: the limit is {limit:,} bytes."


def _bounded(receive: Receive, limit: int) -> Receive:
    """Stop a body that comes in chunks, with no length declared, as soon as it passes the limit."""
    size = 0

    async def bounded() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > limit:
            raise HTTPException(413, _too_large(limit))
        return message

    return bounded


def _read_as_json(scope: Scope, headers: Headers) -> None:
    # `curl -d` labels its JSON as a form. No other site can send the token, so the label is moot.
    if headers.get(b"content-type") != b"application/json":
        others = [pair for pair in scope["headers"] if pair[0] != b"content-type"]
        scope["headers"] = [*others, (b"content-type", b"application/json")]

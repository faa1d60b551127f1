"""A short way round FastAPI for ordinary `POST /v1/route` requests.

FastAPI's own work on a request, and the trip to a thread, cost about as much as the routing.
Whatever is large, slow or wrong goes on to the endpoint itself, so the replies are the same.
"""

import asyncio

from fastapi.concurrency import run_in_threadpool
from pydantic import TypeAdapter, ValidationError
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from whoknows.api.routing.community import Community
from whoknows.errors import WhoknowsError
from whoknows.routers.base import Routing
from whoknows.server.v1.routing import Asked, recommend

_MOST_BYTES = 32_000
_MOST_PEOPLE = 20
_ROUTING = TypeAdapter(Routing)


class Express:
    """ASGI middleware that routes on the event loop itself."""

    path = "/v1/route"

    def __init__(self, app: ASGIApp, community: Community) -> None:
        self._app, self._community = app, community
        self._turn = asyncio.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not self._is_ordinary(scope):
            await self._app(scope, receive, send)
            return
        messages = [await receive()]
        while messages[-1].get("more_body"):
            messages.append(await receive())
        routing = await self._route(b"".join(message.get("body", b"") for message in messages))
        if routing is not None:
            scope["route"] = self
            reply = Response(_ROUTING.dump_json(routing), media_type="application/json")
            await reply(scope, receive, send)
            return

        async def again() -> Message:
            return messages.pop(0) if messages else await receive()

        await self._app(scope, again, send)

    def _is_ordinary(self, scope: Scope) -> bool:
        if (scope.get("method"), scope.get("path")) != ("POST", self.path):
            return False
        return 0 < int(dict(scope["headers"]).get(b"content-length", 0)) <= _MOST_BYTES

    async def _route(self, body: bytes) -> Routing | None:
        try:
            asked = Asked.model_validate_json(body)
            if asked.k > _MOST_PEOPLE or asked.model != "live":
                return None
            # While the router is busy, one request waits for it on a thread and the rest wait
            # here. Were they all on threads, they would keep it busy for each other for ever.
            async with self._turn:
                routing = self._community.recommend_at_once(asked.question(), asked.k)
                return routing or await run_in_threadpool(recommend, self._community, asked)
        except (ValidationError, WhoknowsError):
            return None

"""Shedding load: past its capacity, the service refuses queries at once and keeps the rest quick.

Posts, settings, links and webhooks wait in no queue here, so a flood of queries cannot stop them.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from time import monotonic

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from whoknows.server import limits
from whoknows.server.problems import refusal

_BUSY = (503, "The service is past its capacity: try again in a moment.", {"retry-after": "1"})
#: The weight of the latest turn in the moving average of their lengths.
_SMOOTHING = 1 / 32
#: A queue that has not been empty for this long is overloaded, and not just absorbing a burst.
_OVERLOAD_SECONDS = 0.25
#: The share of the longest wait that a newcomer may expect while the queue is overloaded.
_OVERLOAD_SHARE = 1 / 3


class TurnQueue:
    """Requests that are served in order, a few at a time. Only the event loop may use it.

    A newcomer is refused if expected wait = queue length * mean time between turns is too long,
    and so is a request that has waited too long after all. As in CoDel, a standing queue is kept
    shorter than a passing one. A short queue refuses nobody: its delay comes from one slow job,
    which shedding load would not speed up.
    """

    def __init__(self, at_once: int, longest_wait_seconds: float) -> None:
        self._slots, self._longest_wait = asyncio.Semaphore(at_once), longest_wait_seconds
        self._length, self._seconds_per_turn = 0, 0.001
        self._last_empty = self._last_finish = 0.0

    def is_full(self) -> bool:
        """Whether a request that came now would be refused."""
        if not self._is_long():
            return False
        share = _OVERLOAD_SHARE if monotonic() - self._last_empty > _OVERLOAD_SECONDS else 1
        return self._length * self._seconds_per_turn > share * self._longest_wait

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """Wait to be served, or raise a 503."""
        if self.is_full():
            raise HTTPException(*_BUSY)
        arrival, is_first = monotonic(), self._length == 0
        self._length += 1
        try:
            async with self._slots:
                if is_first:
                    self._last_empty = arrival
                    # The work may never yield. Without this, requests that came together would
                    # each find the queue empty, and none could be refused.
                    await asyncio.sleep(0)
                elif self._is_long() and monotonic() - arrival > self._longest_wait:
                    raise HTTPException(*_BUSY)
                yield
                self._note_finish(arrival)
        finally:
            self._length -= 1

    def _is_long(self) -> bool:
        return self._length > limits.SHORT_QUEUE

    def _note_finish(self, arrival: float) -> None:
        now = monotonic()
        seconds = min(now - max(arrival, self._last_finish), self._longest_wait)
        self._seconds_per_turn += _SMOOTHING * (seconds - self._seconds_per_turn)
        self._last_finish = now


class Queues:
    """A queue for ordinary routes, which run on the event loop, and one for queries on threads."""

    def __init__(self) -> None:
        self.routes = TurnQueue(1, limits.ROUTE_WAIT_SECONDS)
        self.queries = TurnQueue(limits.QUERIES_AT_ONCE, limits.QUERY_WAIT_SECONDS)


class Admission:
    """ASGI middleware. It refuses before a body is parsed, so that refusing costs little."""

    def __init__(self, app: ASGIApp, queues: Queues) -> None:
        self._app, self._queues = app, queues

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("path", "")
        # The endpoint takes a route's turn itself, once it knows how much work is asked for.
        if path == "/v1/route" and self._queues.routes.is_full():
            await refusal(scope, *_BUSY)(scope, receive, send)
        elif path == "/v1/route/batch" or (path.startswith("/v1/") and scope["method"] == "GET"):
            try:
                async with self._queues.queries.turn():
                    await self._app(scope, receive, send)
            except HTTPException:
                await refusal(scope, *_BUSY)(scope, receive, send)
        else:
            await self._app(scope, receive, send)

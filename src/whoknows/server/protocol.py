"""Uvicorn's fast HTTP parser, with the limits on slow and numerous clients that it lacks."""

import asyncio
import json
import sys
from contextlib import suppress
from typing import Any

from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from whoknows.server import limits


def most_connections() -> int:
    """How many connections leave the service the files that it needs. Raises the soft limit."""
    if sys.platform == "win32":
        return limits.MAX_CONNECTIONS
    import resource

    wanted = limits.MAX_CONNECTIONS + limits.RESERVED_FILES
    soft, hard = (
        wanted if limit == resource.RLIM_INFINITY else min(limit, wanted)
        for limit in resource.getrlimit(resource.RLIMIT_NOFILE)
    )
    if soft < hard:
        with suppress(ValueError, OSError):
            ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
            resource.setrlimit(resource.RLIMIT_NOFILE, (hard, ceiling))
            soft = hard
    return max(soft - limits.RESERVED_FILES, soft // 4)


class Connections:
    """Keeps the number of connections within a limit, by dropping those that keep us waiting."""

    def __init__(self, most: int) -> None:
        self.most = most
        self.open: set[BoundedProtocol] = set()
        #: Those whose client has yet to send, or to read. The longest wait comes first.
        self.awaited: dict[BoundedProtocol, None] = {}

    def add(self, connection: "BoundedProtocol") -> None:
        """Take a new connection. It is itself the one to go if all the others are being served."""
        self.open.add(connection)
        self.awaited[connection] = None
        if len(self.open) > self.most:
            next(iter(self.awaited)).drop(503, "The service has too many connections.")

    def discard(self, connection: "BoundedProtocol") -> None:
        """Forget a connection."""
        self.open.discard(connection)
        self.awaited.pop(connection, None)


class BoundedProtocol(HttpToolsProtocol):
    """Drops a connection whose request is endless or has stalled, or whose place is needed."""

    def __init__(self, connections: Connections, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._all = connections
        self._header_bytes = 0
        self._in_headers = self._in_request = True
        self._deadline: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._set_deadline()
        self._all.add(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self._clear_deadline()
        self._all.discard(self)
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        # A read that begins a request may also hold the end of the last one, so it is not counted.
        self._header_bytes += len(data)
        super().data_received(data)
        if self._in_headers and self._header_bytes > limits.MAX_HEADERS:
            self.drop(400, f"The headers are too long: the limit is {limits.MAX_HEADERS:,} bytes.")
        # A body may take as long as it keeps coming. The headers have one deadline in all.
        elif self._in_request and not (self._in_headers and self._deadline):
            self._set_deadline()

    def on_message_begin(self) -> None:
        self._in_headers = self._in_request = True
        self._header_bytes = 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._in_headers = False
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._in_request = False
        if not self.cycle.response_complete:
            self._clear_deadline()
            self._all.awaited.pop(self, None)
        super().on_message_complete()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._await_client()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._await_client()

    def drop(self, status: int, detail: str) -> None:
        """Close at once. A client in the middle of a request is told why."""
        self._all.discard(self)
        if self._in_request and not self.transport.is_closing():
            body = json.dumps({"detail": detail}).encode()
            head = f"content-type: application/json\r\ncontent-length: {len(body)}\r\n"
            self.transport.write(
                STATUS_LINE[status] + head.encode() + b"connection: close\r\n\r\n" + body
            )
        self.transport.abort()

    def _await_client(self) -> None:
        if self in self._all.open:
            self._all.awaited[self] = None

    def _set_deadline(self) -> None:
        self._clear_deadline()
        self._deadline = self.loop.call_later(limits.STALL_SECONDS, self._time_out)

    def _clear_deadline(self) -> None:
        if self._deadline is not None:
            self._deadline.cancel()
            self._deadline = None

    def _time_out(self) -> None:
        if self.flow.read_paused:
            # The delay is ours: the endpoint has not asked for the rest yet.
            self._set_deadline()
        else:
            self.drop(408, f"The request stalled for {limits.STALL_SECONDS} s.")

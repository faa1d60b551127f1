"""Uvicorn's fast HTTP parser, with the limit on headers that it lacks."""

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from whoknows.server.limits import MAX_HEADERS


class BoundedProtocol(HttpToolsProtocol):
    """Drops a connection whose headers go on and on, which would otherwise fill the memory."""

    _header_bytes = 0
    _in_headers = False

    def data_received(self, data: bytes) -> None:
        # A read that begins a request may also hold the end of the last one, so it is not counted.
        self._header_bytes += len(data)
        super().data_received(data)
        too_long = self._in_headers and self._header_bytes > MAX_HEADERS
        if too_long and not self.transport.is_closing():
            self.send_400_response(f"The headers are too long: the limit is {MAX_HEADERS:,} bytes.")

    def on_message_begin(self) -> None:
        self._in_headers, self._header_bytes = True, 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._in_headers = False
        super().on_headers_complete()

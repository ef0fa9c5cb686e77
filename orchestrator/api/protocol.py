"""Uvicorn's HTTP protocol, with the limits that it lacks. They apply before authentication."""

import asyncio

import httptools
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from orchestrator.api.errors import ApiError

MAX_HEAD_SIZE = 64 << 10
"""Of the URL, the headers and the trailers together."""
MAX_PIPELINED_REQUESTS = 256
_MAX_READ_PER_ITERATION = 64 << 10
_LINGER_SECONDS = 5
_URL_TOO_LONG = ApiError(414, "url_too_long", f"The URL is over {MAX_HEAD_SIZE >> 10} KiB.")
_HEADERS_TOO_LARGE = ApiError(
    431, "headers_too_large", f"The URL and headers are over {MAX_HEAD_SIZE >> 10} KiB."
)


class BoundedHttpProtocol(HttpToolsProtocol):
    url = b""
    _unparsed_size = 0
    """Received since the parser last made progress. It buffers a header until that is complete."""
    _header_count: int | None = None
    """Of the request whose body is being received. Any further header is a trailer."""
    _is_rejected = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.timeout_keep_alive_task = self.loop.call_later(
            self.timeout_keep_alive, self.timeout_keep_alive_handler
        )

    def data_received(self, data: bytes | memoryview) -> None:
        if self._is_rejected:
            return
        self._unparsed_size += len(data)
        # Uvicorn would cancel the idle timer on any byte. Here only a complete head does.
        idle_timer, self.timeout_keep_alive_task = self.timeout_keep_alive_task, None
        previous_cycle = self.cycle
        super().data_received(data)
        if self.cycle is previous_cycle:
            self.timeout_keep_alive_task = idle_timer
        elif idle_timer:
            idle_timer.cancel()
        if self._unparsed_size > MAX_HEAD_SIZE:
            self._reject()
        elif len(data) >= _MAX_READ_PER_ITERATION and not self.transport.is_closing():
            # uvloop would read up to 32 times before it runs any other callback.
            self.transport.pause_reading()
            self.loop.call_soon(self._resume_reading)

    def on_headers_complete(self) -> None:
        self._check_head_size()
        if len(self.pipeline) >= MAX_PIPELINED_REQUESTS:
            raise httptools.HttpParserError("too many pipelined requests")
        self._unparsed_size, self._header_count = 0, len(self.headers)
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._unparsed_size = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        if len(self.headers) != self._header_count:
            self._check_head_size()
        self._unparsed_size, self._header_count = 0, None
        super().on_message_complete()

    def send_400_response(self, msg: str) -> None:
        if not self._is_rejected:
            super().send_400_response(msg)

    def _resume_reading(self) -> None:
        if not (self.flow.read_paused or self.transport.is_closing()):
            self.transport.resume_reading()

    def _check_head_size(self) -> None:
        size = len(self.url)
        for name, value in self.headers:
            size += len(name) + len(value) + len(b": \r\n")
        if size > MAX_HEAD_SIZE:
            self._reject()
            raise httptools.HttpParserError("the request head is too large")

    def _reject(self) -> None:
        """Respond, and discard input for a while: closing now would reset the connection."""
        if self._is_rejected or self.transport.is_closing():
            return
        self._is_rejected, cycle = True, self.cycle
        if self._header_count is None:
            can_respond = cycle is None or cycle.response_complete
        else:
            can_respond = not (cycle.response_started or self.pipeline)
        if not can_respond:  # The client would take it for part of another response.
            self.transport.close()
            return
        if cycle:
            cycle.disconnected = True
            cycle.message_event.set()
        error = _URL_TOO_LONG if len(self.url) > MAX_HEAD_SIZE else _HEADERS_TOO_LARGE
        response = error.response()
        headers = b"".join(b"%b: %b\r\n" % header for header in response.raw_headers)
        head = b"%b%bconnection: close\r\n\r\n" % (STATUS_LINE[error.status], headers)
        self.transport.write(head + response.body)
        self.flow.resume_reading()
        self.loop.call_later(_LINGER_SECONDS, self.transport.close)

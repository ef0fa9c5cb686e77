"""Lines of JSON over a socket."""

import asyncio
from typing import cast

_LONGEST_LINE = 256 << 20


class LineProtocol(asyncio.Protocol):
    """All that is sent in one turn of the event loop goes out in one write."""

    transport: asyncio.Transport

    def __init__(self) -> None:
        self._partial = bytearray()
        self._unsent: list[bytes] = []

    def line_received(self, line: bytes) -> None:
        raise NotImplementedError

    def handle_overlong_line(self) -> None:
        self.transport.abort()

    def send(self, line: bytes) -> None:
        if not self._unsent:
            asyncio.get_running_loop().call_soon(self.flush)
        self._unsent += line, b"\n"

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        *lines, rest = data.split(b"\n")
        if lines and self._partial:
            lines[0] = b"".join((self._partial, lines[0]))
            self._partial.clear()
        self._partial += rest
        for line in lines:
            self.line_received(line)
        if len(self._partial) > _LONGEST_LINE:
            self._partial.clear()
            self.handle_overlong_line()

    def flush(self) -> None:
        if self._unsent and not self.transport.is_closing():
            self.transport.write(b"".join(self._unsent))
        self._unsent.clear()

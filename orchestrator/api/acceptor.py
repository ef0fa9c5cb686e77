"""Takes all the connections that wait.

The event loop's own server takes one in each turn. Under load a turn is long, and new clients would
wait many times longer than those that are connected.
"""

import asyncio
import socket
from collections.abc import Callable

from toolq.background import Background

_BACKLOG = 8192
_SECONDS_TO_REST = 0.1


class Acceptor:
    def __init__(self, listener: socket.socket, protocol: Callable[[], asyncio.Protocol]) -> None:
        self._listener = listener
        self._protocol = protocol
        self._loop = asyncio.get_running_loop()
        self._connecting = Background()
        self._rest: asyncio.TimerHandle | None = None
        listener.setblocking(False)
        listener.listen(_BACKLOG)
        self._watch()

    async def stop(self) -> None:
        self._loop.remove_reader(self._listener)
        if self._rest:
            self._rest.cancel()
        await self._connecting.finished()

    def _watch(self) -> None:
        self._loop.add_reader(self._listener, self._accept_all)

    def _accept_all(self) -> None:
        try:
            while True:
                connection, _ = self._listener.accept()
                self._connecting.spawn(
                    self._loop.connect_accepted_socket(self._protocol, connection)
                )
        except BlockingIOError:
            pass
        except OSError:  # It is out of files or memory. The clients can wait in the backlog.
            self._loop.remove_reader(self._listener)
            self._rest = self._loop.call_later(_SECONDS_TO_REST, self._watch)

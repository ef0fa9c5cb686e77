"""Makes a connection to a store fail within seconds if the other machine stops answering.

Left alone, TCP doubles its pauses, and stays silent for as long again after a partition has healed.
"""

import socket

_WANTED = {"TCP_KEEPIDLE": 2, "TCP_KEEPINTVL": 1, "TCP_KEEPCNT": 2, "TCP_USER_TIMEOUT": 4000}
TCP_OPTIONS: dict[int, int] = {
    getattr(socket, name): value for name, value in _WANTED.items() if hasattr(socket, name)
}
"""Those that this system has. The last is in milliseconds, and the first two in seconds."""


def keep_alive(connection: socket.socket) -> None:
    if connection.family != socket.AF_UNIX:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for option, value in TCP_OPTIONS.items():
            connection.setsockopt(socket.IPPROTO_TCP, option, value)

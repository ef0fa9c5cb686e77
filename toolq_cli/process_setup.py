"""What every long-running command does first."""

import errno
import signal
import socket

from toolq import open_files
from toolq.errors import ToolqError
from toolq.signals.logs import start_logging

LOOPBACK = "127.0.0.1"


def prepare_process(role: str) -> None:
    # A script's background job inherits an ignored SIGINT, and could not be stopped with it.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    start_logging(role)
    open_files.raise_the_limit()


def bind(host: str, port: int, option: str, *, shared: bool = False) -> socket.socket:
    """A socket that doesn't listen yet. `option` is the one that chooses another port.

    The system spreads connections evenly over the `shared` sockets of one port.
    """
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, shared)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        if error.errno == errno.EADDRINUSE:
            raise ToolqError(f"port {port} is taken: choose another with {option}") from None
        raise ToolqError(f"can't listen on {host}:{port}: {error.strerror}") from None
    return listener

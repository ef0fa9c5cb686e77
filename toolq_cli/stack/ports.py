"""Ports for the embedded servers."""

import socket

from toolq.errors import ToolqError
from toolq_cli.data_folder import DataFolder
from toolq_cli.process_setup import LOOPBACK, bind


def port_for(server: str, data: DataFolder) -> int:
    """The one that it had last time if that is free, so that saved URLs go on working."""
    memory = data.subfolder("ports") / server
    try:
        probe = bind(LOOPBACK, int(memory.read_text()), "")
    except FileNotFoundError, ValueError, ToolqError:
        probe = bind(LOOPBACK, 0, "")
    with probe:
        port: int = probe.getsockname()[1]
    data.write_file(memory, str(port))
    return port


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0

"""`site/servers/modern.py` over HTTP, on a port that it keeps across restarts."""

import signal
import sys
from pathlib import Path

from tests.support.processes import Daemon, free_port
from tests.support.waiting import eventually

SERVER = Path(__file__).parent / "site" / "servers" / "modern.py"
TOKEN = "open-sesame"


class RemoteServer:
    def __init__(self, folder, *options):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}/mcp"
        self._command = [sys.executable, SERVER, port, *options]
        self._folder = folder
        self.daemon = None

    def start(self, *options):
        self.daemon = Daemon([*self._command, *options], cwd=self._folder)
        eventually(lambda: self.daemon.says("Uvicorn running"))

    def kill(self):
        if self.daemon:
            self.daemon.stop(signal.SIGKILL)

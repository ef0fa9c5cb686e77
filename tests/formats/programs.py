"""The programs of others that these tests run."""

import sys
from pathlib import Path

from tests.support.npm import npm_install

EVERYTHING = "@modelcontextprotocol/server-everything"
EVERYTHING_VERSION = "2026.8.31"
PATH_WITHOUT_NODE = str(Path(sys.executable).parent)


def install_everything_server(cache):
    """Gives its command. Only stdio will do: its HTTP mode listens on all interfaces."""
    package = npm_install(cache, EVERYTHING, EVERYTHING_VERSION)
    return ["node", str(package / "dist" / "index.js"), "stdio"]

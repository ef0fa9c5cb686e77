"""What a warm call that does nothing costs in each format, as a direct call over HTTP."""

import statistics
import sys

from bench.common import BENCH, Connection, running

PLUGINS = BENCH / "plugins"
TOOLS = [
    "async_python",
    "sync_python",
    "base_tool",
    "plain_function",
    "python_definition",
    "js_definition",
    "js_listing",
    "mcp_bare_server",
    "mcp_sdk_server",
    "stateful",
]

with running(
    PluginDirs=[str(PLUGINS)],
    PythonFunctions=[{"Path": str(PLUGINS / "_functions.py")}],
    McpServers={
        "mcp": {"Command": [sys.executable, str(PLUGINS / "_bare_server.py")]},
        "mcp_sdk": {"Command": [sys.executable, str(PLUGINS / "_server.py")]},
    },
) as stack:
    connection = Connection(stack.port)
    # In turns, so that the machine's noise falls on all alike.
    turns = [
        {tool: connection.milliseconds(f"/v1/tools/{tool}/calls", {}) for tool in TOOLS}
        for _ in range(350)
    ]

medians = {tool: statistics.median(turn[tool] for turn in turns[50:]) for tool in TOOLS}
for tool, median in medians.items():
    print(f"{tool:<18} {median:5.1f} ms  {median - medians['async_python']:+.1f}")

"""How long eight parallel calls of a second take, and how soon a timeout has killed everything."""

import time

from bench.common import RIG, Connection, running, scripted
from tests.support.api import in_background
from tests.support.stack import PLUGINS
from tests.support.waiting import eventually, is_gone

TIMEOUT = 1

with running(
    PluginDirs=[str(RIG / "plugins"), str(PLUGINS)], tools={"spin": {"Timeout": TIMEOUT * 1000}}
) as stack:
    connection = Connection(stack.port)
    for tool in ("block", "wait"):
        body = scripted({"calls": [[tool, {"text": "", "ms": 1000}]] * 8}, {})
        cold, warm = (connection.milliseconds("/v1/chat/completions", body) for _ in range(2))
        print(f"8 calls of {tool}: {cold:.0f} ms with no host started, {warm:.0f} ms warm")

    delays, marker = [], stack.folder / "pids"
    for _ in range(5):
        call = in_background(stack.call, "spin", folder=str(stack.folder))
        eventually(marker.exists)
        pids = [int(pid) for pid in marker.read_text().split()]
        while not all(map(is_gone, pids)):
            time.sleep(0.001)
        gone_at = time.time()
        [row] = stack.sql("SELECT started_at FROM tool_calls WHERE id = $1", call.result()["id"])
        delays.append(gone_at - row["started_at"].timestamp() - TIMEOUT)
        marker.unlink()
    print(f"gone with its 3 children, at most {max(delays) * 1000:.0f} ms after the timeout")

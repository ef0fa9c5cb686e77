"""Each kind of work at three sizes, each ten times the last, through each interface.

The times are medians in milliseconds, with one client. They include the scripted model's.
"""

import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from bench.common import BENCH, Connection, running, scripted
from bench.interfaces import CONVERSATIONS, SINGLE_CALLS, Json, Request

NOTHING = ["produce", {}]
TOOL = """
@tool
async def find_{number}(name: str, city: str | None = None, most: int = 10) -> list:
    "Looks up the customers of branch {number} by name, and gives their open orders."
    return []
"""


def conversation(*rounds: list[list], earlier: int = 0) -> dict[str, Request]:
    history = [{"role": role, "content": "lorem ipsum " * 20} for role in ("user", "assistant")]
    steps = [*({"calls": calls} for calls in rounds), {"say": "Done."}]
    messages = history * (earlier // 2) + scripted(*steps)["messages"]
    return {name: request(messages) for name, request in CONVERSATIONS.items()}


def one_call(tool: str, **arguments: object) -> dict[str, Request]:
    single = {name: request(tool, arguments) for name, request in SINGLE_CALLS.items()}
    return conversation([[tool, arguments]]) | single


WORK = {
    "calls in a round": (10, lambda size: conversation([NOTHING] * size)),
    "sync calls": (10, lambda size: conversation([["sync_python", {}]] * size)),
    "JavaScript calls": (10, lambda size: conversation([["js_definition", {}]] * size)),
    "calls on a state": (1, lambda size: conversation([["stateful", {}]] * size)),
    "rounds": (5, lambda size: conversation(*[[NOTHING]] * size)),
    "earlier messages": (100, lambda size: conversation([NOTHING], earlier=size)),
    "result, characters": (100_000, lambda size: one_call("produce", characters=size)),
    "argument, characters": (10_000, lambda size: one_call("consume", text="x" * size)),
    "state, characters": (10_000, lambda size: one_call("hoard", characters=size)),
}


def median_ms(connection: Connection, path: str, body: Json) -> float:
    connection.milliseconds(path, body)
    times, until = [], time.monotonic() + 0.3
    while len(times) < 3 or time.monotonic() < until:
        times.append(connection.milliseconds(path, body))
    return statistics.median(times)


def show(work: str, size: int, port: int, requests: dict[str, Request]) -> None:
    connection = Connection(port)
    times = [f"{median_ms(connection, *request):13.1f}" for request in requests.values()]
    print(f"{work:<21}{size:>10,}", *times, sep="", flush=True)


def is_wanted(work: str) -> bool:
    return not sys.argv[1:] or any(word in work for word in sys.argv[1:])


print(" " * 31, *(f"{name:>13}" for name in (*CONVERSATIONS, *SINGLE_CALLS)), sep="")
with running(PluginDirs=[str(BENCH / "plugins")], MaxToolsPerRequest=1000) as stack:
    for work, (smallest, requests) in WORK.items():
        for size in (smallest, smallest * 10, smallest * 100) * is_wanted(work):
            show(work, size, stack.port, requests(size))

for size in (50, 500, 5000) * is_wanted("tools in the catalog"):
    with ExitStack() as held:
        folder = held.enter_context(tempfile.TemporaryDirectory())
        tools = [TOOL.format(number=number) for number in range(size)]
        Path(folder, "branches.py").write_text("".join(["from toolq import tool\n", *tools]))
        stack = held.enter_context(running(PluginDirs=[folder]))
        show("tools in the catalog", size, stack.port, one_call("find_7", name="Ann"))

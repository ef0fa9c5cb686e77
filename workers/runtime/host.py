"""A host's life: load one plugin, take its settings, then serve calls until it is killed."""

import asyncio
import os
import resource
import socket
import threading
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from toolq import Context, ToolError, jsonio
from toolq.plugin.tool import Declaration
from workers.runtime import printing
from workers.runtime.concurrent import serve_concurrently
from workers.runtime.exhaustion import ExhaustionDetector
from workers.runtime.formats import Format
from workers.runtime.formats.function import FunctionTool
from workers.runtime.formats.python import capture_python, load_python
from workers.runtime.formats.python_snapshot import Snapshot
from workers.runtime.replies import explain
from workers.runtime.tools import Loaded, Message

_NODE_HOST = Path(__file__).with_name("formats") / "node.mjs"
_NODE_CODE_RANGE_MB = 512
"""Node maps this much as it starts. It stays all but empty, and Linux counts it in full."""


def warm_up() -> None:
    """Does once, before any fork, the imports that pydantic puts off until first use."""

    def sample(text: str, context: Context, count: int = 1) -> None:
        """Does nothing."""

    FunctionTool(sample, Declaration(name="sample"), "").configure({})


def serve(pipe: socket.socket, memory_mb: int) -> None:
    printing.label_output()
    lines, sending, runner = pipe.makefile("rb"), threading.Lock(), asyncio.Runner()

    def send(message: Message) -> None:
        with sending:  # A tool may report progress from any thread.
            pipe.sendall(jsonio.dumps(message) + b"\n")

    def receive() -> Any:
        return jsonio.loads(lines.readline() or os._exit(0))

    send({"op": "started", "pid": os.getpid()})
    try:
        loaded = _load(receive(), pipe, runner, memory_mb)
    except BaseException as error:
        if not isinstance(error, ToolError):
            traceback.print_exc()
        send({"op": "refused", "message": explain(error)})
        return
    tools = [tool.description for tool in loaded.tools.values()]
    send({"op": "loaded", "tools": tools, "errors": loaded.errors, "snapshot": loaded.snapshot})

    order = receive()
    problems = loaded.configure(order)
    exhaustion = ExhaustionDetector()
    send({"op": "configured", "problems": problems})
    if order["concurrent"]:
        runner.run(serve_concurrently(pipe, loaded.tools, exhaustion))
        return
    # On the main thread and with no event loop, as in a script: signals and asyncio.run work.
    while call := receive():
        reply = loaded.tools[call["tool"]].call(call, send)
        send({"op": "result", "id": call["id"], "exhausted": exhaustion.resource, **reply})
        del reply  # A large result must not occupy memory during the next call.


def _load(order: Message, pipe: socket.socket, runner: asyncio.Runner, memory_mb: int) -> Loaded:
    os.environ.update(order["env"])
    kind = Format(order["format"])
    _cap_memory(memory_mb + (0 if kind.is_python else _NODE_CODE_RANGE_MB))
    match kind:
        case Format.NODE:
            _become_node(pipe)
        case Format.MCP:
            from workers.runtime.formats.mcp import load_mcp  # Slow to import.

            return runner.run(load_mcp(order["target"]))
    load = capture_python if order["capture"] else load_python
    return load(kind, order["target"], Snapshot.decode(order["snapshot"]))


def _cap_memory(megabytes: int) -> None:
    with suppress(ValueError):  # A lower limit is in force already.
        resource.setrlimit(resource.RLIMIT_DATA, (megabytes << 20, megabytes << 20))


def _become_node(pipe: socket.socket) -> NoReturn:
    pipe.set_inheritable(True)
    quiet = "--disable-warning=MODULE_TYPELESS_PACKAGE_JSON"
    try:
        os.execvp("node", ["node", quiet, str(_NODE_HOST), str(pipe.fileno())])
    except FileNotFoundError:
        raise ToolError(
            "it needs Node.js 26 or newer on the PATH. `toolq up` installs one when it starts."
        ) from None

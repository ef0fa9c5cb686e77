"""Serves many calls at once, on one event loop."""

import asyncio
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

from toolq import jsonio
from toolq.lines import LineProtocol
from toolq.process_tree import has_children
from toolq.records.results import Outcome, Result
from workers.runtime.exhaustion import ExhaustionDetector
from workers.runtime.replies import explain, failure_of
from workers.runtime.tools import HostedTool, Message

_UNWIND_SECONDS = 0.05
_THREAD_STACK = 1 << 20  # The usual 8 MiB would count against the memory cap, used or not.
_MOST_THREADS = 1024  # The worker limits the calls, so the executor needn't.


class _Server(LineProtocol):
    def __init__(self, tools: dict[str, HostedTool], exhaustion: ExhaustionDetector) -> None:
        super().__init__()
        self._tools = tools
        self._exhaustion = exhaustion
        self._calls: dict[str, asyncio.Task[None]] = {}
        self._stoppers: set[asyncio.Task[None]] = set()
        self._loop = asyncio.get_running_loop()
        self.closed = asyncio.Event()

    def line_received(self, line: bytes) -> None:
        message = jsonio.loads(line)
        if message["op"] == "call":
            self._calls[message["id"]] = asyncio.create_task(self._call(message))
        else:
            stopper = asyncio.create_task(self._stop(message["id"]))
            self._stoppers.add(stopper)
            stopper.add_done_callback(self._stoppers.discard)

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()

    async def _call(self, call: Message) -> None:
        try:
            reply = await self._tools[call["tool"]].call_concurrently(call, self._send_at_once)
        except asyncio.CancelledError as error:
            # If the worker didn't ask for it, the tool has cancelled itself, and that's an answer.
            reply = {"result": Result.failure(Outcome.TOOL_ERROR, explain(error))}
        except Exception as error:  # No thread could be started for a sync tool.
            reply = failure_of(error)
        if self._calls.pop(call["id"], None):
            header = {"op": "result", "id": call["id"], "exhausted": self._exhaustion.resource}
            self.send(jsonio.dumps(header | reply))

    def _send_at_once(self, message: Message) -> None:
        """The tool may not let the loop turn for a while, or be on another thread."""
        if threading.current_thread() is threading.main_thread():
            self.send(jsonio.dumps(message))
            self.flush()
        else:
            self._loop.call_soon_threadsafe(self.send, jsonio.dumps(message))

    async def _stop(self, call_id: str) -> None:
        if task := self._calls.get(call_id):
            task.cancel()
            await asyncio.wait([task], timeout=_UNWIND_SECONDS)
            self._calls.pop(call_id, None)
        self.send(jsonio.dumps({"op": "stopped", "id": call_id, "clean": self._runs_only_calls()}))

    def _runs_only_calls(self) -> bool:
        """Any other task, thread or child process might be the cancelled call's work."""
        others = asyncio.all_tasks().difference(self._calls.values(), self._stoppers)
        only_the_main_task = len(others) == 1
        return only_the_main_task and threading.active_count() == 1 and not has_children()


async def serve_concurrently(
    pipe: socket.socket, tools: dict[str, HostedTool], exhaustion: ExhaustionDetector
) -> None:
    loop = asyncio.get_running_loop()
    threading.stack_size(_THREAD_STACK)
    loop.set_default_executor(ThreadPoolExecutor(_MOST_THREADS))
    _, server = await loop.create_unix_connection(lambda: _Server(tools, exhaustion), sock=pipe)
    await server.closed.wait()

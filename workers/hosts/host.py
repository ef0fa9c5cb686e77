"""One host process: its start, its calls, and how a call is made to stop."""

import asyncio
import os
import signal
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from typing import Any, cast

from msgspec import Struct, to_builtins

from toolq import jsonio
from toolq.lines import LineProtocol
from toolq.plugin.usage import UsageReport
from toolq.records.calls import Hold
from toolq.records.codec import encode
from toolq.records.results import Outcome, Result
from workers.hosts.launcher import Launcher
from workers.hosts.messages import HostMessage, parse_message
from workers.hosts.order import Answer, Order
from workers.hosts.output import Output
from workers.redaction import Redactor
from workers.runtime.formats import Format
from workers.runtime.interfaces import is_same_interface
from workers.runtime.replies import OUTDATED_MESSAGE
from workers.toolbox import Plugin

_ANSWER_CANCEL_WITHIN = timedelta(milliseconds=350)
_MOST_ENDED = 1024
_MAX_READ_SECONDS = 0.01


class LoadFailure(Exception):
    """A host could not load its plugin."""


class Objection(Struct, frozen=True, kw_only=True):
    """A tool's, to its settings."""

    cause: str
    leaves_out: bool
    """Whether the worker may start without the tool. If not, the config has a mistake."""


class _OpenCall(Struct, frozen=True):
    order: Order
    answer: asyncio.Future[Answer]

    def end(self, answer: Answer) -> None:
        if not self.answer.done():
            self.answer.set_result(answer)

    def fail(self, result: Result) -> None:
        self.end({"result": to_builtins(result)})


class Host(LineProtocol):
    def __init__(
        self,
        plugin: Plugin,
        on_change: Callable[[], None] = lambda: None,
        on_answer: Callable[[str, HostMessage], None] = lambda *_: None,
    ) -> None:
        """`on_change` is called when the host has died, or takes calls again.

        `on_answer` gets a tool's name and its answer, before the host can take another call.
        """
        super().__init__()
        self._plugin = plugin
        self._on_change = on_change
        self._on_answer = on_answer
        self.pid: int | None = None
        self._reply: asyncio.Future[HostMessage] | None = None
        self.descriptions: dict[str, dict[str, Any]] = {}
        """Of the tools that it has loaded, by name."""
        self.outdated_tools: set[str] = set()
        """The tools that it has loaded otherwise than its plugin's inspection did."""
        self._read_seconds = 0.0
        self._calls: dict[str, _OpenCall] = {}
        self._stopping: dict[str, asyncio.TimerHandle] = {}
        self._orders: dict[str, Order] = {}
        # Output comes by another pipe, so it may arrive after its call has ended.
        self._ended_redactors: deque[Redactor] = deque(maxlen=_MOST_ENDED)
        self._ended_calls: deque[Hold] = deque(maxlen=_MOST_ENDED)
        self._serving = False
        self._cause: str | None = None
        self.dead = False

    @property
    def accepts_calls(self) -> bool:
        return self._serving and not self._stopping

    @property
    def is_gone(self) -> bool:
        """Dead, or killed before it ever had a process."""
        return self.dead or (self.dying and self.pid is None)

    @property
    def dying(self) -> bool:
        return self._cause is not None

    async def start(self, launcher: Launcher, *, concurrent: bool) -> None:
        await self.load(launcher)
        offered, loaded = self._plugin.descriptions, self.descriptions
        self.outdated_tools = {
            name
            for name in offered.keys() | loaded.keys()
            if not is_same_interface(offered.get(name), loaded.get(name))
        }
        if objections := await self.configure(self._plugin, concurrent=concurrent):
            raise LoadFailure("; ".join(objection.cause for objection in objections.values()))

    async def load(self, launcher: Launcher, *, capture: bool = False) -> HostMessage:
        """Starts the process, and gives its `loaded` message, with a new snapshot if `capture`."""
        loop, plugin = asyncio.get_running_loop(), self._plugin
        pipe, output = launcher.launch(plugin.source)
        printed = Output(plugin.source.name, self._redact, self._run_of)
        await loop.connect_read_pipe(lambda: printed, output)
        await loop.create_unix_connection(lambda: self, sock=pipe)
        order = {
            "op": "load",
            "format": plugin.source.format,
            "target": plugin.target,
            "env": plugin.env,
            "snapshot": plugin.snapshot,
            "capture": capture,
        }
        if plugin.source.format is Format.NODE:
            await self._ask(order, "executed")
        loaded = await self._ask(order, "loaded")
        self.descriptions = {str(tool.get("name")): tool for tool in loaded["tools"]}
        loaded["errors"] = {tool: self._redact(cause) for tool, cause in loaded["errors"].items()}
        return loaded

    async def configure(self, plugin: Plugin, *, concurrent: bool) -> dict[str, Objection]:
        """Hands each tool its settings, and gives what is wrong with them, by tool."""
        self._plugin = plugin  # It may know of more secrets than the one that was loaded.
        order = {"settings": plugin.settings, "typed_settings": plugin.typed_settings}
        reply = await self._ask(
            {"op": "configure", "concurrent": concurrent, **order}, "configured"
        )
        self._serving = not reply["problems"] and not self.dying
        return {
            tool: Objection(cause=self._redact(problem["cause"]), leaves_out=problem["leaves_out"])
            for tool, problem in reply["problems"].items()
        }

    async def call(self, order: Order) -> Answer:
        """Always ends by the deadline."""
        if order.tool in self.outdated_tools:
            self.retire()
            result = Result.failure(Outcome.UNAVAILABLE, OUTDATED_MESSAGE)
            return {"result": to_builtins(result), "is_free": True}
        loop, claim = asyncio.get_running_loop(), order.claim
        call = self._calls[claim.hold.id] = _OpenCall(order, loop.create_future())
        self._orders[claim.hold.id] = order
        self.send(encode(order.message()))
        timer = loop.call_later(
            order.deadline - time.time(), self._time_out, claim.hold.id, claim.timeout
        )
        try:
            return await call.answer
        finally:
            timer.cancel()
            self._orders.pop(claim.hold.id, None)
            self._ended_calls.append(claim.hold)
            if order.credentials:
                self._ended_redactors.append(order.redact)

    def stop(self, call_id: str, result: Result) -> None:
        """Ends a call with this result, and its work with it."""
        if not (call := self._calls.pop(call_id, None)):
            return
        # Killing the client of a remote server would stop nothing, and ask nothing either.
        if self._calls or self._plugin.source.is_remote:
            self.send(encode({"op": "cancel", "id": call_id}))
            self._stopping[call_id] = asyncio.get_running_loop().call_later(
                _ANSWER_CANCEL_WITHIN.total_seconds(),
                self.kill,
                "was killed because another call in it would not stop",
            )
        else:
            self.kill()
        call.fail(result)

    def retire(self) -> None:
        """It takes no more calls, and is killed once it has none."""
        self._serving = False
        self._kill_if_spent()

    def kill(self, cause: str = "was killed") -> None:
        self._serving = False
        self._cause = self._cause or cause
        if self.pid and not self.dead:
            with suppress(OSError):
                os.killpg(self.pid, signal.SIGKILL)

    def data_received(self, data: bytes) -> None:
        """Yields to the event loop now and then, so that a flood of messages can't block it."""
        started_at = time.monotonic()
        super().data_received(data)
        self._read_seconds += time.monotonic() - started_at
        if self._read_seconds > _MAX_READ_SECONDS and not self.transport.is_closing():
            self.transport.pause_reading()
            asyncio.get_running_loop().call_soon(self._resume_reading)
            self._read_seconds = 0

    def _resume_reading(self) -> None:
        if not self.transport.is_closing():
            self.transport.resume_reading()

    def handle_overlong_line(self) -> None:
        self._disconnect("was killed because its answer was too large")

    def line_received(self, line: bytes) -> None:
        if self.transport.is_closing():
            return
        try:
            self._handle(parse_message(line))
        except ValueError, LookupError, RecursionError:
            self._disconnect("broke off in the middle of a message, or sent a malformed one")

    def _disconnect(self, cause: str) -> None:
        self.kill(cause)
        self.transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        self.kill("was lost")
        self.dead = True
        for timer in self._stopping.values():
            timer.cancel()
        if self._reply and not self._reply.done():
            self._reply.set_exception(LoadFailure(f"its process {self._cause}"))
        message = f"The tool's process {self._cause}. The call may or may not have taken effect."
        for call in self._calls.values():
            call.fail(Result.failure(Outcome.INTERRUPTED, message))
        self._calls.clear()
        self._on_change()

    def _handle(self, message: HostMessage) -> None:
        match message["op"]:
            case "result":
                if call := self._calls.pop(message["id"], None):
                    call.end(cast(Answer, message))
                    self._on_answer(call.order.tool, message)
                    self._kill_if_spent()
            case "progress":
                if call := self._calls.get(message["id"]):
                    call.order.on_progress(message["payload"])
            case "usage":
                if call := self._calls.get(message["id"]):
                    call.order.add_usage_report(UsageReport.model_validate_json(message["payload"]))
            case "stopped":
                self._stopping.pop(message["id"]).cancel()
                self._serving &= message["clean"] or self._plugin.source.is_remote
                self._kill_if_spent()
                self._on_change()
            case "started" if self.pid is None:  # A second one would come from the plugin.
                self.pid = message["pid"]
                if self.dying:
                    self.kill()
            case "exited":
                self._disconnect(message["cause"])
                self.pid = None
            case _ if self._reply and not self._reply.done():
                self._reply.set_result(message)
            case op:
                raise ValueError(f"unexpected op {op}")

    async def _ask(self, order: dict[str, Any], expected_op: str) -> HostMessage:
        within = self._plugin.load_timeout
        if self.dead:
            raise LoadFailure(f"its process {self._cause}")
        self._reply = asyncio.get_running_loop().create_future()
        self.send(jsonio.dumps(order))
        try:
            reply = await asyncio.wait_for(self._reply, within.total_seconds())
        except TimeoutError:
            raise LoadFailure(f"it did not load within {within.total_seconds():g} s") from None
        if reply["op"] == "refused":
            raise LoadFailure(self._redact(reply["message"]))
        if reply["op"] != expected_op:
            raise LoadFailure(f"its process sent {reply['op']!r} instead of {expected_op!r}")
        return reply

    def _time_out(self, call: str, limit: timedelta) -> None:
        message = f"The tool did not finish within {limit.total_seconds():g} s and was stopped."
        self.stop(call, Result.failure(Outcome.TIMEOUT, message))

    def _kill_if_spent(self) -> None:
        if not self._serving and not self._calls:
            self.kill()

    def _run_of(self, call: str) -> str | None:
        if order := self._orders.get(call):
            return order.claim.hold.run_id
        return next((hold.run_id for hold in reversed(self._ended_calls) if hold.id == call), None)

    def _redact(self, text: str) -> str:
        current = (order.redact for order in self._orders.values() if order.credentials)
        for redact in (*current, *self._ended_redactors, self._plugin.secrets):
            text = redact(text)
        return text

"""The one model of a tool inside a host, whatever its format."""

import asyncio
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from toolq import Context, LeftOut, StreamWriter, ToolInnerState, jsonio
from toolq.plugin.usage import usage_handler
from workers.runtime.printing import current_call
from workers.runtime.progress import Send, rationed_writer
from workers.runtime.replies import failure_of, reply_of

Message = dict[str, Any]


@dataclass(frozen=True, kw_only=True, slots=True)
class Invocation:
    arguments: str
    context: Context
    state: ToolInnerState | None
    writer: StreamWriter


class HostedTool(ABC):
    description: dict[str, Any]
    """The fields of its catalog entry that the plugin decides."""
    first_state: str | None = None
    """JSON, if it keeps state."""
    settings: dict[str, Any]

    @abstractmethod
    def invoke(self, call: Invocation) -> Any:
        """Gives the tool's value, or a coroutine for it."""

    def configure(self, typed_settings: dict[str, Any]) -> None:
        """Raises ValueError, which names the wrong key, or LeftOut."""
        if typed_settings:
            raise ValueError(f"{next(iter(typed_settings))}: unknown key")

    def invocation(self, call: Message, send: Send) -> Invocation:
        current_call.set(call["id"])
        usage_handler.set(
            lambda report: send(
                {"op": "usage", "id": call["id"], "payload": report.model_dump_json()}
            )
        )
        caller, state = call["caller"], self.first_state and (call["state"] or self.first_state)
        context = Context(
            call_id=call["id"],
            service=caller["service"],
            user=caller["user"],
            group=caller["group"],
            approved_by=call["approved_by"],
            deadline=datetime.fromtimestamp(call["deadline"], UTC),
            settings=self.settings,
            credentials=call["credentials"],
        )
        return Invocation(
            arguments=call["arguments"],
            context=context,
            state=ToolInnerState.model_validate_json(state) if state else None,
            writer=rationed_writer(call["id"], send),
        )

    def run(self, call: Invocation) -> Message:
        """Lets an exception through."""
        value = self.invoke(call)
        return reply_of(asyncio.run(value) if inspect.iscoroutine(value) else value, call.state)

    def call(self, call: Message, send: Send) -> Message:
        try:
            return self.run(self.invocation(call, send))
        except BaseException as error:
            return failure_of(error)

    async def call_concurrently(self, call: Message, send: Send) -> Message:
        if not self.description["is_async"]:
            return await asyncio.to_thread(self.call, call, send)
        try:
            invocation = self.invocation(call, send)
            return reply_of(await self.invoke(invocation), invocation.state)
        except BaseException as error:
            task = asyncio.current_task()
            if isinstance(error, asyncio.CancelledError) and task and task.cancelling():
                raise
            return failure_of(error)


@dataclass
class Loaded:
    """A plugin's tools, and why any others are left out."""

    tools: dict[str, HostedTool] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)
    snapshot: dict[str, str] = field(default_factory=dict)
    """Set if the load captured one."""

    def add(self, name: str, make: Callable[[], HostedTool]) -> None:
        if name in self.tools:
            self.errors[name] = "a second tool has this name"
            return
        try:
            tool = make()
            jsonio.dumps(tool.description)
        except Exception as error:
            self.errors[name] = str(error).partition("\n")[0]
        else:
            self.tools[name] = tool

    def configure(self, order: Message) -> dict[str, Message]:
        """Gives what is wrong with the settings, by tool."""
        problems = {}
        for name, typed_settings in order["typed_settings"].items():
            if not (tool := self.tools.get(name)):
                continue  # It has gone since the worker first looked. Its calls will say so.
            try:
                tool.settings = order["settings"][name]
                tool.configure(typed_settings)
            except (ValueError, LeftOut) as error:
                problems[name] = {"cause": str(error), "leaves_out": isinstance(error, LeftOut)}
        return problems

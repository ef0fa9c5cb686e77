"""Keeps a session with an MCP server, and opens another when it has broken."""

import asyncio
import os
import re
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from http import HTTPStatus
from typing import Any

import httpx2
from mcp import Client, StdioServerParameters, stdio_client, types
from mcp.client import MCPMessage, SendNext
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from toolq.records.results import Outcome
from workers.runtime.replies import CallFailure, explain

_NO_SUCH_SESSION = re.compile(rb"session|not initialized", re.IGNORECASE)


class Unreachable(CallFailure):
    def __init__(self, cause: str) -> None:
        super().__init__(Outcome.UNAVAILABLE, f"The MCP server can't be reached: {cause}")


class Connection:
    def __init__(self, server: dict[str, Any], on_tools_changed: Callable[[], None]) -> None:
        self._server = server
        self._on_tools_changed = on_tools_changed
        self._opening = asyncio.Lock()
        self._session: _Session | None = None

    @asynccontextmanager
    async def client(self) -> AsyncIterator[Client]:
        async with self._opening:
            if not (self._session and self._session.is_usable):
                if self._session:
                    self._session.retire()
                self._session = _Session(self._server, self._on_tools_changed)
            session = self._session
            client = await session.opened
        with session.in_use():
            yield client


class _Session:
    def __init__(self, server: dict[str, Any], on_tools_changed: Callable[[], None]) -> None:
        self._server = server
        self._on_tools_changed = on_tools_changed
        self._users = 0
        self._is_retired = False
        self._has_exited: Callable[[], bool] = lambda: False
        self._http_error: str | None = None
        self.opened: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        self._keeper = asyncio.create_task(self._keep_open())

    @property
    def is_usable(self) -> bool:
        has_failed = self.opened.cancelled() or self._keeper.done() or self._has_exited()
        return not (has_failed or self._is_retired)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        self._users += 1
        try:
            yield
        except SessionNotFoundError:
            self.retire()
            raise
        finally:
            self._users -= 1
            self._close_if_spent()

    def retire(self) -> None:
        """Calls under way keep it open: each must hear for itself that it didn't run."""
        self._is_retired = True
        self._close_if_spent()

    def _close_if_spent(self) -> None:
        if self._is_retired and not self._users and not self._keeper.cancelling():
            self._keeper.cancel()

    async def _keep_open(self) -> None:
        """A session must be closed by the task that opened it."""
        try:
            # A result that breaks its own schema is still the result of a call that has run.
            async with Client(
                self._over_http() if self._server["url"] else self._over_stdio(),
                middleware=[_with_object_schemas],
                message_handler=self._handle_message,
                validate_tool_results=False,
            ) as client:
                self.opened.set_result(client)
                await asyncio.Future()
        except Exception as error:
            if not self.opened.done():
                self.opened.set_exception(Unreachable(self._why_not_open(error)))

    async def _handle_message(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._on_tools_changed()

    def _why_not_open(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        match error:
            case FileNotFoundError() if self._server["command"]:
                return f"there is no program {self._server['command'][0]!r}"
            case ConnectionClosedError() if self._server["command"]:
                return "it ended before it answered"
            case MCPError() if error.__cause__:
                return explain(error.__cause__)
            case MCPError() if self._http_error:
                return f"{self._http_error} ({error.message})"
        return explain(error)

    @asynccontextmanager
    async def _over_stdio(self) -> AsyncIterator[Any]:
        command, *arguments = self._server["command"]
        program = StdioServerParameters(command=command, args=arguments, env=dict(os.environ))
        async with stdio_client(program) as streams:
            output: Any = streams[0]
            self._has_exited = lambda: not output.statistics().open_send_streams
            yield streams

    @asynccontextmanager
    async def _over_http(self) -> AsyncIterator[Any]:
        async with (
            httpx2.AsyncClient(
                headers=self._server["headers"],
                # No limits here: a call's time and the number of calls are the worker's to keep.
                timeout=httpx2.Timeout(None, connect=10),
                limits=httpx2.Limits(max_connections=None, max_keepalive_connections=20),
                event_hooks={"response": [self._note_status, _with_404_for_a_lost_session]},
            ) as http,
            streamable_http_client(
                self._server["url"], http_client=http, keep_open_on_network_error=True
            ) as streams,
        ):
            yield streams

    async def _note_status(self, response: httpx2.Response) -> None:
        """The SDK's errors leave it out."""
        self._http_error = f"HTTP {response.status_code}" if response.is_error else None


async def _with_404_for_a_lost_session(response: httpx2.Response) -> None:
    """Many servers say 400, on which the SDK would keep the dead session for ever."""
    if (
        response.status_code == HTTPStatus.BAD_REQUEST
        and "mcp-session-id" in response.request.headers
        and _NO_SUCH_SESSION.search(await response.aread())
    ):
        response.status_code = HTTPStatus.NOT_FOUND


async def _with_object_schemas(message: MCPMessage[Any], send: SendNext) -> dict[str, Any]:
    """The SDK refuses a whole listing if one schema in it doesn't say that it is an object."""
    result = await send(message)
    if message.method == "tools/list":
        for tool in result.get("tools", ()):
            tool["inputSchema"] = {"type": "object", **(tool.get("inputSchema") or {})}
            tool.pop("outputSchema", None)
    return result

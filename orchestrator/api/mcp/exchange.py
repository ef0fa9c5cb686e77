"""One HTTP request, answered by an MCP server that lives no longer than it does."""

import asyncio
from collections.abc import Mapping
from datetime import timedelta
from importlib.metadata import version

from mcp.server import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

from orchestrator.api.backend import Backend
from orchestrator.api.mcp.message import McpMessage
from orchestrator.api.mcp.tools import Tools
from orchestrator.api.request_body import LARGEST_BODY
from toolq.records.calls import Caller

_VERSION = version("toolq")
_TIME_FOR_A_LAST_ANSWER = timedelta(seconds=1)
# MCP demands a check of `Origin`. `Host` needs none, since a rebound name brings no key.
_NO_FOREIGN_PAGES = TransportSecuritySettings(
    validate_host=False,
    allowed_origins=["http://localhost:*", "http://127.0.0.1:*", "http://[::1]:*"],
)


class Exchange(Response):
    """Nothing outlasts it, so any orchestrator can take the client's next request."""

    def __init__(
        self, backend: Backend, caller: Caller, credentials: Mapping[str, str], message: McpMessage
    ) -> None:
        super().__init__()
        self._tools = Tools(backend, caller, credentials, message)
        self._envelope = message.envelope

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answering = asyncio.create_task(self._answer(scope, receive, send))
        try:
            await asyncio.shield(answering)
        except asyncio.CancelledError:  # The orchestrator stops. The client is still owed a result.
            self._tools.interrupt()
            await asyncio.wait([answering], timeout=_TIME_FOR_A_LAST_ANSWER.total_seconds())
            answering.cancel()

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        """When the client leaves, the transport cancels the handler."""
        unread: list[Message] = [{"type": "http.request", "body": self._envelope}]

        async def replay_body() -> Message:
            return unread.pop() if unread else await receive()

        transport = StreamableHTTPSessionManager(
            self._server(),
            stateless=True,
            security_settings=_NO_FOREIGN_PAGES,
            max_request_body_size=LARGEST_BODY,
        )
        async with transport.run():
            await transport.handle_request(scope, replay_body, send)

    def _server(self) -> Server:
        server = Server(
            "toolq",
            version=_VERSION,
            on_list_tools=self._tools.list,
            on_call_tool=self._tools.call,
            # No schema of ours maps arguments to headers, so a call needn't list the tools first.
            get_tool_input_schema=lambda _: None,
        )
        server.middleware.clear()  # It traces by default, and the rest of the API doesn't.
        return server

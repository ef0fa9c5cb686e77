"""The tools of an MCP server, over stdio or streamable HTTP."""

import asyncio
import base64
import math
import time
from functools import partial
from typing import Any

import httpx2
from mcp import Client, types
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from toolq import File, InvalidArguments, ToolError, jsonio
from toolq.records.results import Outcome
from workers.runtime.formats.mcp_connection import Connection, Unreachable
from workers.runtime.interfaces import is_same_interface
from workers.runtime.replies import CallFailure, OutdatedToolError, explain
from workers.runtime.tools import HostedTool, Invocation, Loaded

_REMOTE_LISTING_MAX_AGE_SECONDS = 60
"""A remote server can be upgraded without a new session."""


async def load_mcp(server: dict[str, Any]) -> Loaded:
    listing = ToolListing(_REMOTE_LISTING_MAX_AGE_SECONDS if server["url"] else math.inf)
    loaded = Loaded()
    connection = Connection(server, on_tools_changed=listing.disable_refresh)
    async with connection.client() as client:
        for tool in await listing.get_tools(client):
            loaded.add(tool.name, partial(McpTool, connection, listing, tool))
    return loaded


class ToolListing:
    """Caches the server's tools, which may differ in a new session.

    A change that the server announces is taken as its session's state, which a new inspection
    could not reproduce. The listing then stays as it is, and the server validates the arguments.
    """

    def __init__(self, max_age_seconds: float) -> None:
        self._max_age_seconds = max_age_seconds
        self._lock = asyncio.Lock()
        self._tools: list[types.Tool] = []
        self._client: Client | None = None
        self._expires_at = 0.0

    def disable_refresh(self) -> None:
        self._expires_at = math.inf

    async def get_tools(self, client: Client) -> list[types.Tool]:
        async with self._lock:
            if client is not self._client or time.monotonic() >= self._expires_at:
                self._client, self._expires_at = None, time.monotonic() + self._max_age_seconds
                self._tools, self._client = await _fetch_tools(client), client
            return self._tools


async def _fetch_tools(client: Client) -> list[types.Tool]:
    tools, cursor = [], None
    while True:
        page = await client.list_tools(cursor=cursor, cache_mode="refresh")
        tools += page.tools
        if not (cursor := page.next_cursor):
            return tools


class McpTool(HostedTool):
    def __init__(self, connection: Connection, listing: ToolListing, tool: types.Tool) -> None:
        self._connection = connection
        self._listing = listing
        self._name = tool.name
        self.description = {
            "name": tool.name,
            "description": tool.description or tool.title,
            "parameters": tool.input_schema,
            "is_async": True,
        }

    async def invoke(self, call: Invocation) -> Any:
        try:
            try:
                result = await self._call(call)
            except SessionNotFoundError:  # The server has restarted, and didn't run the call.
                result = await self._call(call)
        except ConnectionClosedError as error:
            if isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout):
                raise Unreachable(explain(error.__cause__)) from None
            message = (
                "The MCP server's connection broke. The call may or may not have taken effect."
            )
            raise CallFailure(Outcome.INTERRUPTED, message) from None
        except MCPError as error:
            kind = InvalidArguments if error.code == types.INVALID_PARAMS else ToolError
            raise kind(error.message) from None
        return _value_of(result)

    async def _call(self, call: Invocation) -> types.CallToolResult:
        async def relay(progress: float, total: float | None, message: str | None) -> None:
            call.writer.put({"progress": progress, "total": total, "message": message})

        async with self._connection.client() as client:
            await self._check_schema(client)
            return await client.call_tool(
                self._name, jsonio.loads(call.arguments), progress_callback=relay
            )

    async def _check_schema(self, client: Client) -> None:
        try:
            tools = await self._listing.get_tools(client)
        except SessionNotFoundError:
            raise
        except MCPError as error:
            raise Unreachable(explain(error.__cause__ or error)) from None
        schema = next((tool.input_schema for tool in tools if tool.name == self._name), None)
        if not is_same_interface(self.description["parameters"], schema):
            raise OutdatedToolError


def _value_of(result: types.CallToolResult) -> object:
    parts = [_part_of(block) for block in result.content]
    texts = [part for part in parts if isinstance(part, str)]
    if result.is_error:
        raise ToolError("\n".join(texts) or "The MCP server reported an error.")
    if not texts and result.structured_content is not None:
        parts.insert(0, result.structured_content)
    if len(texts) == len(parts):
        return "\n".join(texts)
    return parts[0] if len(parts) == 1 else parts


def _part_of(block: types.ContentBlock) -> object:
    match block:
        case types.TextContent():
            return block.text
        case types.ImageContent() | types.AudioContent():
            return File(base64.b64decode(block.data), block.mime_type)
        case types.EmbeddedResource(resource=types.BlobResourceContents() as blob):
            return File(
                base64.b64decode(blob.blob), blob.mime_type, name=blob.uri.rpartition("/")[2]
            )
    return block.model_dump(
        mode="json", by_alias=True, exclude_none=True, exclude={"meta", "annotations"}
    )

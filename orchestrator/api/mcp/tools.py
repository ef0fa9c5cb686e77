"""`tools/list` and `tools/call`, on behalf of one caller."""

import asyncio
from collections.abc import Mapping
from copy import replace
from functools import partial
from typing import Any

from mcp import types
from mcp.server import ServerRequestContext

from orchestrator.api.backend import Backend
from orchestrator.api.errors import api_error
from orchestrator.api.mcp.message import McpMessage
from orchestrator.api.mcp.progress import ProgressRelay
from orchestrator.api.mcp.results import failure_of, result_of
from orchestrator.catalog import Tool
from orchestrator.loop.failures import RunLost
from orchestrator.loop.opening import Asked
from toolq.background import persist
from toolq.offloading import offload
from toolq.records.calls import Caller
from toolq.records.results import FileRef


class Tools:
    def __init__(
        self, backend: Backend, caller: Caller, credentials: Mapping[str, str], message: McpMessage
    ) -> None:
        self._backend = backend
        self._caller = caller
        self._credentials = credentials
        self._message = message
        self._interrupted = asyncio.Future[Any]()

    async def list(
        self, _: ServerRequestContext, __: types.PaginatedRequestParams | None
    ) -> types.ListToolsResult:
        await self._backend.catalog.catch_up()
        offered = self._backend.gate.offer(self._caller)
        return types.ListToolsResult(tools=[_listed(tool) for tool in offered])

    async def call(
        self, context: ServerRequestContext, asked: types.CallToolRequestParams
    ) -> types.CallToolResult:
        # A task of its own is cancelled once. Here AnyIO would cancel its every clean-up as well.
        running = asyncio.create_task(self._run(context, asked))
        try:
            await asyncio.wait([running, self._interrupted], return_when=asyncio.FIRST_COMPLETED)
            if not running.done():
                raise RunLost
            return running.result()
        except Exception as error:
            return failure_of(api_error(error))
        finally:
            running.cancel()

    def interrupt(self) -> None:
        """Stops the call, and has it answer `interrupted`."""
        self._interrupted.set_result(None)

    async def _run(
        self, context: ServerRequestContext, asked: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if not self._backend.catalog.find(asked.name):
            await self._backend.catalog.catch_up()
        arguments = self._message.arguments or asked.arguments or {}
        call = Asked.for_a_call(self._caller, self._credentials, asked.name, arguments)
        call = replace(
            call, traceparent=_traceparent_of(context), reservation=self._message.reservation
        )
        ended = await self._backend.loop.call(call, ProgressRelay(context.session))
        files = [found for file in ended.result.files if (found := await self._read(file))]
        size = len(ended.result.content) + sum(len(content) for _, content in files)
        return await offload(size, result_of, ended, files, context.protocol_version)

    async def _read(self, file: FileRef) -> tuple[FileRef, bytes] | None:
        """Waits out an outage: the tool has run, and `unavailable` would say that it hasn't."""
        return await persist(partial(self._backend.store.files.read, file.id, self._caller))


def _traceparent_of(context: ServerRequestContext) -> str | None:
    """The message's own comes before that of the HTTP request."""
    if isinstance(own := (context.meta or {}).get("traceparent"), str):
        return own
    return context.request.headers.get("traceparent") if context.request else None


def _listed(tool: Tool) -> types.Tool:
    return types.Tool(
        name=tool.name,
        description=tool.entry.description,
        input_schema=tool.entry.parameters,
        annotations=types.ToolAnnotations(idempotent_hint=tool.idempotent),
    )

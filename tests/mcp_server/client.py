"""The `mcp` package's own client, pointed at a toolq."""

import asyncio
from contextlib import asynccontextmanager

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.support.api import KEY

STATELESS, HANDSHAKE = "2026-07-28", "2025-11-25"


@asynccontextmanager
async def connected(api, revision, headers=None, **http_options):
    headers = {"Authorization": f"Bearer {KEY}", **(headers or {})}
    async with httpx2.AsyncClient(
        headers=headers, timeout=60, trust_env=False, **http_options
    ) as http:
        transport = streamable_http_client(f"{api.url}/mcp", http_client=http)
        async with Client(transport, mode="legacy" if revision == HANDSHAKE else "auto") as client:
            assert client.protocol_version == revision
            yield client


class Watched:
    """A call that is under way, and its progress as (progress, total, message)."""

    def __init__(self, client, tool, **arguments):
        self._reports = asyncio.Queue()
        self.result = asyncio.create_task(
            client.call_tool(tool, arguments, progress_callback=self._note)
        )

    async def reports(self, count):
        async with asyncio.timeout(30):
            return [await self._reports.get() for _ in range(count)]

    async def _note(self, *report):
        self._reports.put_nowait(report)


def error_of(result):
    assert result.is_error, result
    return result.structured_content["error"]

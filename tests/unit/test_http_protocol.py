import asyncio
from contextlib import suppress
from functools import partial

import pytest
import uvicorn
from uvicorn.server import ServerState

from orchestrator.api.protocol import BoundedHttpProtocol

IDLE_TIMEOUT_SECONDS = 0.2


async def respond_slowly(scope, receive, send):
    await asyncio.sleep(2 * IDLE_TIMEOUT_SECONDS)
    await send({"type": "http.response.start", "status": 204})
    await send({"type": "http.response.body"})


@pytest.fixture
async def connection():
    config = uvicorn.Config(
        respond_slowly, ws="none", log_config=None, timeout_keep_alive=IDLE_TIMEOUT_SECONDS
    )
    protocol = partial(BoundedHttpProtocol, config, ServerState(), {})
    async with await asyncio.get_running_loop().create_server(protocol, "127.0.0.1") as server:
        reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
        yield reader, writer
        writer.close()


async def test_silent_connection_is_closed(connection):
    reader, _ = connection
    assert await asyncio.wait_for(reader.read(), 30) == b""


async def test_trickling_head_does_not_keep_a_connection_open(connection):
    reader, writer = connection
    writer.write(b"GET / HTTP/1.1\r\nX: ")
    async with asyncio.timeout(30):
        with suppress(ConnectionError):
            while not reader.at_eof():
                writer.write(b"a")
                await writer.drain()
                await asyncio.sleep(IDLE_TIMEOUT_SECONDS / 10)
    assert reader.at_eof() or writer.is_closing()


async def test_slow_response_outlasts_the_idle_timeout(connection):
    reader, writer = connection
    writer.write(b"GET / HTTP/1.1\r\nHost: x\r\n\r\n")
    assert (await reader.readline()).startswith(b"HTTP/1.1 204")

"""Passes one loopback port on to another, and holds each request back for a millisecond."""

import asyncio
import sys
from functools import partial

import uvloop

DELAY_SECONDS = 0.001


async def carry(source: asyncio.StreamReader, sink: asyncio.StreamWriter, delay: float) -> None:
    while data := await source.read(1 << 20):
        await asyncio.sleep(delay)
        sink.write(data)
    sink.close()


async def link(port: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    replies, requests = await asyncio.open_connection("127.0.0.1", port)
    await asyncio.gather(carry(reader, requests, DELAY_SECONDS), carry(replies, writer, 0))


async def main(own_port: int, port: int) -> None:
    server = await asyncio.start_server(partial(link, port), "127.0.0.1", own_port)
    await server.serve_forever()


uvloop.run(main(*map(int, sys.argv[1:])))

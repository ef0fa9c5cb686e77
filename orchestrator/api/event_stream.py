"""Server-sent events."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from orchestrator.api.cancelling import while_connected
from orchestrator.api.errors import ApiError
from toolq.large_json import serialize_json

_KEEP_ALIVE_SECONDS = 15
_SECONDS_FOR_LAST_WORDS = 1
_MOST_UNSENT = 256


def frame(data: object, name: str | None = None, size: int = 0) -> bytes:
    """`size` is the estimated size of `data`."""
    naming = b"event: %b\n" % name.encode() if name else b""
    return b"".join([naming, b"data: ", serialize_json(data, size), b"\n\n"])


class EventStream(Response):
    """Frames that are ready together go out in one write."""

    media_type = "text/event-stream"

    def __init__(self, first: bytes, rest: AsyncGenerator[bytes]) -> None:
        self.status_code, self.background = 200, None
        self.init_headers({"Cache-Control": "no-cache", "X-Accel-Buffering": "no"})
        self._rest = rest
        self._unsent = asyncio.Queue[bytes | None](_MOST_UNSENT)
        self._first = first

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with aclosing(self._rest):
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
            await send({"type": "http.response.body", "body": self._first, "more_body": True})
            producer = asyncio.create_task(self._produce())
            try:
                with while_connected(receive):
                    more = True
                    while more:
                        frames = await self._ready_frames()
                        more = frames[-1] is not None
                        body = b"".join(filter(None, frames))
                        await send({"type": "http.response.body", "body": body, "more_body": more})
            except ClientDisconnect:
                pass
            except ApiError as error:
                with suppress(TimeoutError):  # A client that doesn't read must not stop a shutdown.
                    async with asyncio.timeout(_SECONDS_FOR_LAST_WORDS):
                        await send({"type": "http.response.body", "body": frame(error.body())})
            finally:
                producer.cancel()
                await asyncio.wait([producer])

    async def _produce(self) -> None:
        async for piece in self._rest:
            await self._unsent.put(piece)
        await self._unsent.put(None)

    async def _ready_frames(self) -> list[bytes | None]:
        try:
            async with asyncio.timeout(_KEEP_ALIVE_SECONDS):
                first = await self._unsent.get()
        except TimeoutError:
            return [b": waiting\n\n"]  # Or a proxy would close the stream during a long call.
        return [first, *(self._unsent.get_nowait() for _ in range(self._unsent.qsize()))]

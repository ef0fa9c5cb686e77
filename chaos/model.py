"""A stand-in model that keeps its own count. A request's name is its user message."""

import asyncio
import json
import random
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from itertools import count, takewhile

from aiohttp import web

from chaos.network import free_port
from toolq.testing import Turn, chat_wire
from toolq.testing.script import Json

PONDERING = "pondering"
"""In a request with this in its name, the first model call ends only when it is sent again."""
LINGERING = "lingering"
"""A request with this in its name calls `linger`."""
OUTPUT_TOKENS = 10
_SHARE_THAT_STALLS = 0.03


@dataclass(frozen=True, kw_only=True, slots=True)
class Prompting:
    serial: int
    """Billed as the input tokens, so a row of usage tells which reply it counts."""
    sender: str
    at: float


class Model:
    def __init__(self, host: str) -> None:
        self._host, self._port = host, free_port()
        self.url = f"http://{host}:{self._port}/v1"
        self.promptings: defaultdict[tuple[str, int], list[Prompting]] = defaultdict(list)
        """By the request's name and the round."""
        self.illegal_histories: list[str] = []
        self._serials = count(1)

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        app = web.Application()
        app.router.add_post("/v1/chat/completions", self._answer)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await runner.setup()
        try:
            await web.TCPSite(runner, self._host, self._port, backlog=4096).start()
            yield
        finally:
            await runner.cleanup()

    async def _answer(self, http: web.Request) -> web.StreamResponse:
        try:
            body = await http.json()
        except ConnectionError:
            return web.Response(status=400)
        request, round = _place_in(body["messages"])
        try:
            chat_wire.check_history(body["messages"])
        except ValueError as error:
            self.illegal_histories.append(f"{request}: {error}")
        sender = http.headers["Authorization"].removeprefix("Bearer ")
        prompting = Prompting(serial=next(self._serials), sender=sender, at=time.time())
        equals = self.promptings[request, round]
        equals.append(prompting)
        while PONDERING in request and round == 0 and len(equals) == 1:  # noqa: ASYNC110
            await asyncio.sleep(0.05)

        turn = _turn(request, round, prompting.serial)
        if not body.get("stream"):
            await asyncio.sleep(0.05)
            return web.json_response(chat_wire.completion(turn, body))
        stream = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        with suppress(ConnectionError):
            await stream.prepare(http)
            for piece in _in_two_pieces(chat_wire.chunks(turn, body)):
                await stream.write(piece)
                await asyncio.sleep(0.05)
        return stream


def answer_to(request: str, serial: int) -> str:
    return f"{request} done {serial}"


def _in_two_pieces(chunks: Iterable[Json | str]) -> tuple[bytes, bytes]:
    """A fault can come between them, but can't part the reply's end from its usage."""
    texts = (chunk if isinstance(chunk, str) else json.dumps(chunk) for chunk in chunks)
    frames = [f"data: {text}\n\n".encode() for text in texts]
    return b"".join(frames[:2]), b"".join(frames[2:])


def _place_in(messages: list[Json]) -> tuple[str, int]:
    since = list(takewhile(lambda message: message["role"] != "user", reversed(messages)))
    request = messages[-len(since) - 1]["content"]
    return request, sum(message["role"] == "assistant" for message in since)


def _turn(request: str, round: int, serial: int) -> Turn:
    dice, tokens = random.Random(request), (serial, OUTPUT_TOKENS)
    calls: list[tuple[str, Json]]
    if round == 0:
        calls = [(tool, {"seconds": dice.uniform(0, 0.4)}) for tool in ("pay", "look_up")]
        calls += [("stall", {})] * (dice.random() < _SHARE_THAT_STALLS)
        calls += [("linger", {})] * (LINGERING in request)
    elif round == 1:
        calls = [("draw", {}), ("tally", {})]
    else:
        return Turn(answer_to(request, serial), tokens=tokens)
    calls = [(tool, arguments | {"request": request}) for tool, arguments in calls]
    return Turn(calls=calls, tokens=tokens)

"""Loopback stand-ins for outside services.

Each rejects what its service is known to reject. The wording of their errors is made up, except
where an adapter has nothing else to go by.
"""

import asyncio
import json
import socket
import threading
from collections import deque
from dataclasses import dataclass, field
from typing import Any

from aiohttp import web

KEY = "right/key+0123456789abcdef"


@dataclass
class Answer(Exception):
    """Returned or raised. A body that is a string is sent as it is."""

    status: int
    body: Any
    headers: dict = field(default_factory=dict)


@dataclass
class Request:
    method: str
    path: str
    headers: Any
    query: dict
    content_type: str
    body: Any


HANG = object()
HANG_UP = object()


class StandIn:
    routes = {}
    """The method's name for each "VERB /path"."""
    troubles = {}
    """The service's own answer for each kind of trouble."""

    def __init__(self, url):
        self.url = url
        self.requests = []
        self._planned = deque()

    def plan(self, *answers):
        """For the next requests: a trouble's name, an Answer, or None for the usual answer."""
        self._planned += [
            self.troubles[answer] if isinstance(answer, str) else answer for answer in answers
        ]

    def answer(self, request):
        self.requests.append(request)
        if self._planned and (planned := self._planned.popleft()):
            return planned
        if not (handler := self.routes.get(f"{request.method} {request.path}")):
            return Answer(404, "<h1>Not Found</h1>")
        try:
            return Answer(200, getattr(self, handler)(request))
        except Answer as refusal:
            return refusal


def demand(condition, refusal):
    if not condition:
        raise refusal


class Server:
    """Serves each stand-in under a path of its own."""

    def __init__(self):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._stand_ins = []
        self._loop = asyncio.new_event_loop()
        self._stop = asyncio.Event()
        self._thread = threading.Thread(target=self._loop.run_until_complete, args=[self._serve()])

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()
        self._loop.close()

    def start(self, kind):
        port = self._listener.getsockname()[1]
        self._stand_ins.append(kind(f"http://127.0.0.1:{port}/{len(self._stand_ins)}"))
        return self._stand_ins[-1]

    async def _serve(self):
        app = web.Application()
        app.router.add_route("*", "/{number}{path:/.*}", self._handle)
        runner = web.AppRunner(app, access_log=None, handler_cancellation=True)
        await runner.setup()
        await web.SockSite(runner, self._listener).start()
        await self._stop.wait()
        await runner.cleanup()

    async def _handle(self, http):
        is_json = http.content_type == "application/json"
        request = Request(
            method=http.method,
            path=http.match_info["path"],
            headers=http.headers,
            query=dict(http.query),
            content_type=http.content_type,
            body=await http.json() if is_json else dict(await http.post()),
        )
        answer = self._stand_ins[int(http.match_info["number"])].answer(request)
        if answer is HANG_UP:
            http.transport.abort()
        if answer in (HANG, HANG_UP):
            await self._stop.wait()
            return web.Response()
        text = answer.body if isinstance(answer.body, str) else json.dumps(answer.body)
        return web.Response(status=answer.status, text=text, headers=answer.headers)

"""A model server on loopback that does as it is told."""

import asyncio
import json
import socket
import threading
from collections.abc import Iterable
from typing import Self

from aiohttp import web

from toolq.testing import chat_wire, responses_wire
from toolq.testing.script import Failure, Json, Raw, Script, Step

_TICK = 0.01


class ScriptedModel:
    """A context manager. Point `OPENAI_BASE_URL`, or `Model.BaseUrl`, at its `base_url`.

    It speaks Chat Completions and Responses.
    Like a real server, it refuses a history whose calls and results don't pair up.
    """

    name = "scripted"

    def __init__(self, port: int = 0) -> None:
        self._listener = socket.create_server(("127.0.0.1", port), backlog=4096)
        self.base_url = f"http://127.0.0.1:{self._listener.getsockname()[1]}/v1"
        self.keys_seen: set[str] = set()
        self._scripts: dict[str, Script] = {}
        self._loop = asyncio.new_event_loop()
        self._stop = asyncio.Event()
        self._thread = threading.Thread(
            target=self._loop.run_until_complete, args=[self._serve()], daemon=True
        )

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()
        self._loop.close()

    def script(self, *steps: Step, question: str | None = None) -> Script:
        """Plays the steps to a conversation with this user message, which by default is made up."""
        script = Script(question or f"Question {len(self._scripts) + 1}", steps)
        self._scripts[script.question] = script
        return script

    async def _serve(self) -> None:
        app = web.Application(client_max_size=1 << 30)
        app.router.add_post("/v1/chat/completions", self._answer)
        app.router.add_post("/v1/responses", self._answer)
        app.router.add_get("/v1/models", self._list_models)
        runner = web.AppRunner(
            app, access_log=None, shutdown_timeout=0.1, handler_cancellation=True
        )
        await runner.setup()
        await web.SockSite(runner, self._listener, backlog=4096).start()
        await self._stop.wait()
        await runner.cleanup()

    async def _list_models(self, _: web.Request) -> web.Response:
        model = {"id": self.name, "object": "model", "created": 0, "owned_by": "toolq"}
        return web.json_response({"object": "list", "data": [model]})

    async def _answer(self, http: web.Request) -> web.StreamResponse:
        self.keys_seen.add(http.headers.get("Authorization", "").removeprefix("Bearer "))
        request, is_chat = await http.json(), http.path.endswith("/completions")
        messages = (
            request["messages"] if is_chat else responses_wire.as_chat_messages(request["input"])
        )
        step = self._step_for(request, messages)
        match step:
            case Failure():
                error = {"message": step.message, "type": "scripted", "code": step.code}
                return web.json_response({"error": error}, status=step.status, headers=step.headers)
            case Raw(dict(body)):
                return web.json_response(body)
            case Raw(events):
                return await _stream(http, events, stalls=step.stalls)
        while step.hold and not step.hold.is_set():  # noqa: ASYNC110
            await asyncio.sleep(_TICK)
        if request.get("stream"):
            return await _stream(
                http, (chat_wire.chunks if is_chat else responses_wire.events)(step, request)
            )
        return web.json_response(
            (chat_wire.completion if is_chat else responses_wire.response)(step, request)
        )

    def _step_for(self, request: Json, messages: list[Json]) -> Step:
        try:
            chat_wire.check_history(messages)
        except ValueError as error:
            return Failure(400, f"The history is illegal: {error}")
        for message in reversed(messages):
            content = message["content"] if message["role"] == "user" else []
            for text in [content] if isinstance(content, str) else [p.get("text") for p in content]:
                if script := self._scripts.get(text):
                    return script.next_step(request)
        return Failure(400, "No script has any of this conversation's user messages.")


async def _stream(
    http: web.Request, events: Iterable[Json | str], *, stalls: bool = False
) -> web.StreamResponse:
    stream = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await stream.prepare(http)
    for event in events:
        await stream.write(
            f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode()
        )
    while stalls:
        await stream.write(b": still here\n\n")
        await asyncio.sleep(_TICK)
    return stream

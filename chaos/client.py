"""Sends requests as an OpenAI SDK behind a load balancer would."""

import asyncio
import json
import random
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import suppress
from itertools import count

import aiohttp

from toolq.testing.script import Json

SDK_RETRIES = 2
_BROKEN = aiohttp.ClientError, TimeoutError
# Shorter than the longest faults, so that some clients give up on a request that is still alive.
TIMEOUT = aiohttp.ClientTimeout(sock_connect=2, sock_read=8)


class Refused(Exception):
    """With the code of the last error."""


class Client:
    def __init__(self, http: aiohttp.ClientSession, urls: Sequence[str], seed: int) -> None:
        self._http = http
        self._urls = urls
        self._dice = random.Random(seed)

    def at(self, url: str) -> Client:
        """One that reaches only this orchestrator."""
        return Client(self._http, [url], 0)

    async def send(
        self,
        path: str,
        body: Json | None = None,
        headers: Mapping[str, str] | None = None,
        *,
        most_retries: int | None = None,
    ) -> Json:
        """A POST if it has a body. By default, there is no end to its retries."""
        method = "GET" if body is None else "POST"
        for retries in count():
            marked = {**(headers or {}), "x-stainless-retry-count": str(retries)}
            try:
                async with self._http.request(
                    method, self._url(path), json=body, headers=marked
                ) as reply:
                    content: Json = await reply.json()
            except _BROKEN:
                code = "connection_error"
            else:
                if reply.ok:
                    return content
                code = content["error"]["code"]
                if not _is_worth_a_retry(reply):
                    break
            if retries == most_retries:
                break
            await asyncio.sleep(min(0.5 * 2**retries, 2) * self._dice.uniform(0.75, 1))
        raise Refused(code)

    async def follow(self, response_id: str) -> tuple[list[Json], int]:
        """A background response's events to its end, and how often the stream was resumed."""
        events: list[Json] = []
        resumptions = 0
        while True:
            before = len(events)
            after = events[-1]["sequence_number"] if events else -1
            path = f"/v1/responses/{response_id}?stream=true&starting_after={after}"
            with suppress(*_BROKEN):
                async for event in self._events(path):
                    events.append(event)
                    if event["type"] in _LAST_EVENTS:
                        return events, resumptions
            resumptions += len(events) > before
            await asyncio.sleep(0.2)

    async def _events(self, path: str) -> AsyncIterator[Json]:
        async with self._http.get(self._url(path)) as reply:
            if not (reply.ok or _is_worth_a_retry(reply)):
                raise Refused((await reply.json())["error"]["code"])
            async for line in reply.content:
                if line.startswith(b"data: {") and line.endswith(b"\n"):
                    event = json.loads(line.removeprefix(b"data: "))
                    if "sequence_number" in event:  # Else it is an error, which ends the stream.
                        yield event

    def _url(self, path: str) -> str:
        return self._dice.choice(self._urls) + path


_LAST_EVENTS = "response.completed", "response.failed", "response.incomplete"


def _is_worth_a_retry(reply: aiohttp.ClientResponse) -> bool:
    if advice := reply.headers.get("x-should-retry"):
        return advice == "true"
    return reply.status in (408, 409, 429) or reply.status >= 500

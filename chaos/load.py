"""Conversations of every kind, and what their clients were told."""

import asyncio
import random
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from itertools import count

from chaos.client import SDK_RETRIES, Client, Refused
from chaos.site import BUDGETED, BUDGETED_USER_COUNT
from chaos.waiting import PATIENCE, eventually
from toolq.testing.script import Json

_MOST_AT_ONCE = 150
_CONVERSATIONS_PER_USER = 12
_BURST_SIZE = 3


@dataclass(kw_only=True)
class Request:
    name: str
    user: str
    has_a_key: bool = True
    answer: str | None = None
    input_tokens: int | None = None
    refusal: str | None = None
    events: list[tuple[int, str]] = field(default_factory=list)
    """Of a background response: each one's number and a digest of it."""
    replayed_events: list[tuple[int, str]] = field(default_factory=list)
    resumptions: int = 0

    @property
    def headers(self) -> dict[str, str]:
        key = {"Idempotency-Key": self.name} if self.has_a_key else {}
        return {"X-Toolq-User": self.user, **key}

    @property
    def body(self) -> Json:
        return {"model": "stand-in", "input": self.name}

    def note(self, response: Json) -> None:
        if response["status"] != "completed":
            raise Refused(response["status"])
        self.answer = response["output"][-1]["content"][0]["text"]
        self.input_tokens = response["usage"] and response["usage"]["input_tokens"]


class Load:
    def __init__(self, client: Client, seed: int) -> None:
        self.client = client
        self.conversations = 0
        """How many have begun."""
        self.requests: list[Request] = []
        self.transcripts: list[tuple[list[Request], list[str]]] = []
        """The turns of each stored conversation, and the messages that it holds."""
        self.unfinished: list[str] = []
        """The conversations that were given up on, also between two requests."""
        self._seed = seed
        self._burst_numbers = count()

    @asynccontextmanager
    async def flowing(self, per_second: float) -> AsyncIterator[None]:
        """At its end, it waits for the conversations that have begun."""
        async with asyncio.TaskGroup() as group:
            source = group.create_task(self._begin_conversations(group, per_second))
            yield
            source.cancel()

    async def has_begun(self, conversations: int) -> None:
        while self.conversations < conversations:  # noqa: ASYNC110
            await asyncio.sleep(0.05)

    async def has_answered(self, how_many: int) -> None:
        """Returns when this many of the requests that begin from now on have their answers."""
        first = len(self.requests)

        async def is_so() -> bool:
            return sum(bool(request.answer) for request in self.requests[first:]) >= how_many

        await eventually(is_so)

    async def in_the_background(self, name: str, user: str, via: Client | None = None) -> None:
        with self._request(name, user) as request:
            body = request.body | {"background": True}
            accepted = await (via or self.client).send("/v1/responses", body, request.headers)
            events, request.resumptions = await self.client.follow(accepted["id"])
            request.events = _digests(events)
            request.replayed_events = _digests((await self.client.follow(accepted["id"]))[0])
            request.note(events[-1]["response"])

    async def _in_turns(self, name: str, user: str) -> None:
        conversation = (await self.client.send("/v1/conversations", {}))["id"]
        turns = []
        for turn in (1, 2):
            with self._request(f"{name}-turn-{turn}", user) as request:
                turns.append(request)
                body = request.body | {"conversation": conversation}
                request.note(await self.client.send("/v1/responses", body, request.headers))
        items = await self.client.send(f"/v1/conversations/{conversation}/items?order=asc")
        said = [item["content"][0]["text"] for item in items["data"] if item["type"] == "message"]
        self.transcripts.append((turns, said))

    async def _with_a_key(self, name: str, user: str) -> None:
        with self._request(name, user) as request:
            await self._chat(request, most_retries=None)

    async def _plainly(self, name: str, user: str) -> None:
        with self._request(name, user, has_a_key=False) as request:
            await self._chat(request, most_retries=SDK_RETRIES)

    async def _send_burst(self, name: str, _: str) -> None:
        """Concurrent requests of one user, whose token budget doesn't cover them all."""
        user = f"{BUDGETED}{next(self._burst_numbers) % BUDGETED_USER_COUNT}"
        await asyncio.gather(*(self._plainly(f"{name}-{n}", user) for n in range(_BURST_SIZE)))

    async def _chat(self, request: Request, most_retries: int | None) -> None:
        body = {"model": "stand-in", "messages": [{"role": "user", "content": request.name}]}
        reply = await self.client.send(
            "/v1/chat/completions", body, request.headers, most_retries=most_retries
        )
        request.answer = reply["choices"][0]["message"]["content"]
        request.input_tokens = reply.get("usage") and reply["usage"]["prompt_tokens"]

    @contextmanager
    def _request(self, name: str, user: str, *, has_a_key: bool = True) -> Iterator[Request]:
        self.requests.append(request := Request(name=name, user=user, has_a_key=has_a_key))
        try:
            yield request
        except Refused as refusal:
            request.refusal = str(refusal)

    async def _begin_conversations(self, group: asyncio.TaskGroup, per_second: float) -> None:
        kinds: dict[str, Callable[[str, str], Awaitable[None]]] = {
            "background": self.in_the_background,
            "stored": self._in_turns,
            "keyed": self._with_a_key,
            "plain": self._plainly,
            "burst": self._send_burst,
        }
        dice, room = random.Random(self._seed), asyncio.Semaphore(_MOST_AT_ONCE)

        async def converse(kind: str, number: int) -> None:
            name = f"{kind}-{self._seed}-{number}"
            user = f"user-{number // _CONVERSATIONS_PER_USER}"
            try:
                async with asyncio.timeout(PATIENCE):
                    await kinds[kind](name, user)
            except TimeoutError:
                self.unfinished.append(name)
            finally:
                room.release()

        for number in count():
            await room.acquire()
            self.conversations += 1
            group.create_task(converse(dice.choice(list(kinds)), number))
            await asyncio.sleep(dice.expovariate(per_second))


def _digests(events: list[Json]) -> list[tuple[int, str]]:
    return [(event["sequence_number"], f"{hash(repr(event)):x}") for event in events]

"""A background run's events, committed in batches. Its streams are read from here alone."""

import asyncio
from collections.abc import Awaitable, Callable

from msgspec import convert

from orchestrator.loop.events import Began, CallBegan, CallEnded, CallProgressed, Event, Said, Spoke
from toolq.large_json import parse_counted_json
from toolq.offloading import offload
from toolq.records.codec import encode
from toolq.sizes import estimate_size

# The others follow from the run itself.
_LOGGED = {
    "began": Began,
    "spoke": Spoke,
    "said": Said,
    "call_began": CallBegan,
    "call_progressed": CallProgressed,
    "call_ended": CallEnded,
}
_NAMES: dict[type, str] = {shape: name for name, shape in _LOGGED.items()}
_MOST_PROGRESS = 10_000


class EventLog:
    def __init__(self, batches: int, write: Callable[[int, str], Awaitable[None]]) -> None:
        """`batches` is how many there are already."""
        self._batches = batches
        self._write = write
        self._unwritten: list[tuple[str, Event]] = []
        self._writer: asyncio.Task[None] | None = None
        self._progress = 0

    def add(self, event: Event) -> None:
        """Raises what an earlier write has raised."""
        is_progress = isinstance(event, CallProgressed)
        self._progress += is_progress
        if type(event) not in _NAMES or (is_progress and self._progress > _MOST_PROGRESS):
            return
        self._unwritten.append((_NAMES[type(event)], event))
        if self._writer and self._writer.done():
            self._writer.result()
        elif not self._writer:
            self._writer = asyncio.create_task(self._write_all())

    async def settled(self) -> None:
        if self._writer:
            await self._writer

    def abandon(self) -> None:
        if self._writer and not self._writer.cancel() and not self._writer.cancelled():
            self._writer.exception()

    async def _write_all(self) -> None:
        while self._unwritten:
            batch, self._unwritten = self._unwritten, []
            self._batches += 1
            body = await offload(estimate_size(batch), _encode_batch, batch)
            await self._write(self._batches, body)
        self._writer = None


def _encode_batch(batch: list[tuple[str, Event]]) -> str:
    return encode(batch).decode()


async def events_in(batch: str) -> list[Event]:
    entries = await offload(len(batch), parse_counted_json, batch)
    return [convert(fields, _LOGGED[name]) for name, fields in entries]

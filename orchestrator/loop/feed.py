"""Carries a run's events to the request that started it."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import suppress

from orchestrator.inbox import Inbox
from orchestrator.loop.events import Event

_MOST_UNREAD = 256


class Feed:
    """A slow reader slows the run down, until its deadline. One that has left doesn't."""

    deadline = math.inf
    """The run's, on the event loop's clock."""

    def __init__(self, *, is_read: bool = True) -> None:
        self._is_read = is_read
        self._inbox: Inbox[Event | Exception | None] = Inbox()
        self._room: asyncio.Event | None = None

    async def put(self, event: Event) -> None:
        if self._is_full:
            self._room = self._room or asyncio.Event()
            with suppress(TimeoutError):
                async with asyncio.timeout_at(None if self.deadline == math.inf else self.deadline):
                    while self._is_full:
                        self._room.clear()
                        await self._room.wait()
        if self._is_read:
            self._inbox.put(event)

    @property
    def _is_full(self) -> bool:
        return self._is_read and self._inbox.unread >= _MOST_UNREAD

    def finish(self, error: Exception | None = None) -> None:
        self._inbox.put(error)

    def leave(self) -> None:
        self._is_read = False
        self._make_room()

    def __aiter__(self) -> AsyncIterator[Event]:
        return self

    async def __anext__(self) -> Event:
        news = await self._inbox.get()
        self._make_room()
        if news is None or isinstance(news, Exception):
            raise news or StopAsyncIteration
        return news

    def _make_room(self) -> None:
        if self._room:
            self._room.set()

"""A queue for one reader. Each run has two, and asyncio's own takes four times the memory."""

import asyncio
from collections import deque


class Inbox[T]:
    __slots__ = ("_arrival", "_unread")

    def __init__(self) -> None:
        self._unread: deque[T] = deque()
        self._arrival: asyncio.Future[None] | None = None

    @property
    def unread(self) -> int:
        return len(self._unread)

    def put(self, news: T) -> None:
        self._unread.append(news)
        if self._arrival and not self._arrival.done():
            self._arrival.set_result(None)

    async def get(self) -> T:
        """Nothing is lost if it is cancelled."""
        if not self._unread:
            self._arrival = asyncio.get_running_loop().create_future()
            await self._arrival
        return self._unread.popleft()

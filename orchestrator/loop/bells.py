"""Wakes those in this process who poll Postgres, when this process has news for them."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_FIRST_PAUSE, _LONGEST_PAUSE = 0.02, 0.2


class Ear:
    def __init__(self) -> None:
        self.rung = asyncio.Event()
        self._pause = _FIRST_PAUSE

    async def wait(self, *, had_news: bool = False) -> None:
        """For the bell, or for a pause that grows while there is no news from elsewhere."""
        self._pause = _FIRST_PAUSE if had_news else min(self._pause * 1.5, _LONGEST_PAUSE)
        with suppress(TimeoutError):
            async with asyncio.timeout(self._pause):
                await self.rung.wait()
        self.rung.clear()


class Bells:
    def __init__(self) -> None:
        self._ears: dict[str, set[Ear]] = {}

    def ring(self, *topics: str | None) -> None:
        for topic in filter(None, topics):
            for ear in self._ears.get(topic, ()):
                ear.rung.set()

    @contextmanager
    def listen(self, topic: str) -> Iterator[Ear]:
        ears = self._ears.setdefault(topic, set())
        ears.add(ear := Ear())
        try:
            yield ear
        finally:
            ears.remove(ear)
            if not ears:
                del self._ears[topic]

"""The driver waits on state."""

import asyncio
from collections.abc import Awaitable, Callable

PATIENCE = 120
"""Seconds after which whatever hasn't happened is taken never to happen."""


async def eventually[T](check: Callable[[], Awaitable[T | None]]) -> T:
    """The first true value of `check`."""
    async with asyncio.timeout(PATIENCE):
        while not (value := await check()):  # noqa: ASYNC110
            await asyncio.sleep(0.05)
    return value

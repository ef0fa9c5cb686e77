"""Work that goes on beside requests, and through outages."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine
from datetime import timedelta
from typing import Any, Self

from toolq.backoff import compute_backoff
from toolq.errors import StatementTimeoutError, ToolqError, Unavailable

RETRY_PAUSE = timedelta(milliseconds=250)
TICK = 0.002
"""Seconds. The event loop rounds its timers, so one may fire this much too soon."""
_CANCEL_AGAIN_AFTER = timedelta(seconds=1)
_MAX_STATEMENT_TIMEOUTS = 3
_OUTAGE_BACKOFF = timedelta(milliseconds=50), timedelta(milliseconds=500)
_JOB_BACKOFF = timedelta(milliseconds=100), timedelta(seconds=2)
log = logging.getLogger(__name__)


async def persist[T](operation: Callable[[], Awaitable[T]]) -> T:
    """Repeats an operation until its store is back. It must be safe to do twice.

    An outage may last any time. StatementTimeoutError is raised on its third occurrence.
    """
    attempt = timeout_count = 0
    while True:
        try:
            return await operation()
        except StatementTimeoutError:
            timeout_count += 1
            if timeout_count == _MAX_STATEMENT_TIMEOUTS:
                raise
        except Unavailable:
            pass
        attempt += 1
        await asyncio.sleep(compute_backoff(attempt, *_OUTAGE_BACKOFF).total_seconds())


async def run_job(job: Callable[[], Awaitable[object]]) -> bool:
    """Awaits `job` and logs its exception instead of raising it. Returns whether it succeeded."""
    try:
        await job()
    except Unavailable:
        return False  # Each store's client logs an outage once.
    except ToolqError as error:
        log.error("%s", error)
        return False
    except Exception:
        log.exception("%s failed", getattr(job, "__qualname__", "a background job"))
        return False
    return True


async def retry_job(job: Callable[[], Awaitable[object]]) -> None:
    """Runs `job` again after any exception, with backoff, until it returns."""
    attempt = 0
    while not await run_job(job):
        attempt += 1
        await asyncio.sleep(compute_backoff(attempt, *_JOB_BACKOFF).total_seconds())


class Background:
    """Owns tasks that nobody awaits. It logs their failures, and cancels them on exit."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[Any]] = set()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        while self._tasks:  # A library may swallow a cancel.
            for task in self._tasks:
                task.cancel()
            await self.finished(within=_CANCEL_AGAIN_AFTER)

    def spawn[T](self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._forget)
        return task

    def every(self, pause: timedelta, chore: Callable[[], Awaitable[object]]) -> None:
        """Repeats a chore for good, whatever it raises.

        It runs at multiples of `pause` on the clock, so that chores wake an idle process together.
        """
        seconds, clock = pause.total_seconds(), asyncio.get_running_loop().time

        async def repeat() -> None:
            while True:
                await asyncio.sleep(seconds + TICK - (clock() + TICK) % seconds)
                await run_job(chore)

        self.spawn(repeat())

    async def finished(self, within: timedelta | None = None) -> None:
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=within.total_seconds() if within else None)

    def _forget(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("a background task failed", exc_info=error)

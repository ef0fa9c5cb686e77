"""Keeps parts running, and stops them in order."""

import asyncio
import logging
import signal
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import timedelta

from toolq.background import Background, retry_job, run_job
from toolq.backoff import compute_backoff
from toolq.errors import ToolqError
from toolq.process_tree import how_it_ended
from toolq_cli.stack.parts import Part

log = logging.getLogger(__name__)
_RESTART_BACKOFF = timedelta(milliseconds=50), timedelta(seconds=2)


class Supervisor:
    def __init__(self, on_change: Callable[[list[Part]], None]) -> None:
        """`on_change` gets all parts whenever one has a new process. It is retried if it raises."""
        self._on_change = on_change
        self._parts: list[Part] = []
        self._keepers: dict[Part, asyncio.Task[None]] = {}
        self._background = Background()
        self._reporter: asyncio.Task[None] | None = None

    async def spawn(self, parts: Sequence[Part]) -> None:
        for part in parts:
            await part.spawn()
            self._parts.append(part)
        self._report_change()

    async def bring_up(self, parts: Sequence[Part]) -> None:
        """Waits until they are ready. From then on, one that ends is started again."""
        await asyncio.gather(*(part.come_up() for part in parts))
        for part in parts:
            if not part.ready:
                ending = how_it_ended(await part.process.wait())
                raise ToolqError(f"{part} did not start: it {ending}{part.last_words()}")
            self._keepers[part] = self._background.spawn(self._keep_running(part))

    async def take_on(self, part: Part) -> None:
        """One that was spawned when the stack was up. If it doesn't start, it is tried again."""
        self._parts.append(part)
        await run_job(part.come_up)
        self._keepers[part] = self._background.spawn(self._keep_running(part))
        self._report_change()

    async def stop(self, parts: Sequence[Part], how: signal.Signals, within: timedelta) -> None:
        """Those that take longer are killed."""
        spawned = [part for part in parts if part in self._parts]
        for part in spawned:
            if keeper := self._keepers.pop(part, None):
                keeper.cancel()
                await asyncio.wait([keeper])
            with suppress(ProcessLookupError):
                part.ask_to_stop(how)
        with suppress(TimeoutError):
            await asyncio.wait_for(self._ended(spawned), within.total_seconds())
        self.kill(spawned)
        await self._ended(spawned)

    def restart(self, parts: Sequence[Part]) -> None:
        for part in parts:
            with suppress(ProcessLookupError):
                part.ask_to_stop(signal.SIGINT)

    def kill(self, parts: Sequence[Part]) -> None:
        for part in parts:
            if part in self._parts:
                with suppress(ProcessLookupError):
                    part.process.kill()

    async def _ended(self, parts: Sequence[Part]) -> None:
        for part in parts:
            await part.process.wait()

    async def _keep_running(self, part: Part) -> None:
        attempt = 0
        while True:
            ending = how_it_ended(await part.process.wait())
            log.warning("%s %s, and is started again", part, ending)
            attempt = 1 if part.ready else attempt + 1
            await asyncio.sleep(compute_backoff(attempt, *_RESTART_BACKOFF).total_seconds())
            await retry_job(part.spawn)
            self._report_change()
            await run_job(part.come_up)

    def _report_change(self) -> None:
        async def report_parts() -> None:
            self._on_change(self._parts)

        if not self._reporter or self._reporter.done():  # Else its next attempt has this change.
            self._reporter = self._background.spawn(retry_job(report_parts))

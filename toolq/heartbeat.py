"""Tells Postgres that this process lives."""

import asyncio
import time
from contextlib import suppress
from datetime import timedelta
from typing import Self

from toolq.background import Background
from toolq.errors import StoreUnavailable, Unavailable
from toolq.presence import Presence
from toolq.records.processes import Process, Pulse
from toolq.store import Store

BEAT = timedelta(milliseconds=250)
_LAPSE = 3 * BEAT
_OUTAGE = timedelta(seconds=3)


class Heartbeat:
    pulse: Pulse
    """The newest reply."""

    def __init__(self, store: Store, process: Process) -> None:
        self._store = store
        self._process = process
        self._background = Background()
        self.presence = Presence(BEAT, max_gap=_LAPSE)
        self._steady_since = self._latest = time.monotonic()

    async def __aenter__(self) -> Self:
        await self.beat()
        self._background.every(BEAT, self.beat)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._background.__aexit__()
        with suppress(Unavailable):
            await self._store.processes.leave(self._process)

    @property
    def silent_for(self) -> timedelta:
        return timedelta(seconds=time.monotonic() - self._latest)

    @property
    def steady_for(self) -> timedelta:
        """How long the beats have gone through without a lapse.

        Others have had no longer than this to be heard, so only this much silence counts.
        """
        steady = timedelta(seconds=self._latest - self._steady_since)
        return steady if self.silent_for < _LAPSE else timedelta(0)

    def has_lapsed_since(self, moment: float) -> bool:
        """On the monotonic clock. If so, the others may have taken this process for dead."""
        return self.silent_for >= _LAPSE or self._steady_since > moment

    async def require_the_store(self) -> None:
        """A frozen or cut-off Postgres gives no error, and would keep new work waiting."""
        if self.silent_for < _OUTAGE:
            return
        for _ in range(3):  # It may have been this process that stalled.
            await asyncio.sleep(BEAT.total_seconds())
            if self.silent_for < _OUTAGE:
                return
        raise StoreUnavailable

    async def beat(self) -> None:
        self.pulse = await self._store.processes.beat(self._process)
        self.presence.update(self.pulse.peers)
        lapsed = self.silent_for >= _LAPSE
        self._latest = time.monotonic()
        if lapsed:
            self._steady_since = self._latest

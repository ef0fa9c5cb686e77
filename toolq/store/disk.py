"""Detects a full disk under Postgres.

A heartbeat can't: it updates one row in place, which needs no new page.
"""

import asyncio
import math
import time
from contextlib import suppress

import asyncpg

from toolq.batching import Batcher
from toolq.errors import DiskFullError, StoreUnavailable
from toolq.store.database import Database

_PROBE_INTERVAL_SECONDS = 0.5
_PROBE_TIMEOUT_SECONDS = 3
# The rows exceed `work_mem`, so Postgres writes about 140 kB to a temporary file. That takes no
# privilege and no WAL, and leaves nothing to vacuum.
_WRITE_TEMPORARY_FILE = """
    SELECT set_config('work_mem', '64kB', true);
    SELECT count(*) FROM generate_series(1, 10000)
"""


class DiskProbe:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._requests = Batcher(self._probe)
        self._probed_at = -math.inf

    async def was_full_within(self, seconds: float) -> bool:
        """Whether a write failed for lack of space in the last `seconds`, or would fail now."""
        try:
            await asyncio.wait_for(self._requests.submit(None), _PROBE_TIMEOUT_SECONDS)
        except TimeoutError:
            raise StoreUnavailable("the disk probe timed out") from None
        return time.monotonic() - self._database.disk_full_at < seconds

    async def _probe(self, requests: list[None]) -> list[None]:
        if time.monotonic() - self._probed_at >= _PROBE_INTERVAL_SECONDS:
            # `Database` records a full disk. Any other refusal, such as that of a low
            # `temp_file_limit`, says nothing about the disk.
            with suppress(DiskFullError, asyncpg.PostgresError):
                await self._database.run_probe(_WRITE_TEMPORARY_FILE)
            self._probed_at = time.monotonic()
        return requests

"""Finds the calls that ran past their deadline, or waited too long for a pool with no worker.

Each wait is measured on this process's monotonic clock, from the sweep that first saw the call in
its current state, so that a step of the wall clock ends no call.
"""

import time
from collections.abc import Mapping
from datetime import timedelta

from toolq.config.pools import PoolConfig
from toolq.node import Node
from toolq.records.calls import CallStatus
from toolq.store.strays import Stray, TimedCall

PAST_DEADLINE = timedelta(seconds=10)
"""How long after a call's timeout its worker may still commit the result."""


class CallTimeouts:
    def __init__(self, node: Node, pools: Mapping[str, PoolConfig]) -> None:
        self._store = node.store
        self._heartbeat = node.heartbeat
        self._presence = node.heartbeat.presence
        self._pools = pools
        self._deadlines: dict[TimedCall, float] = {}

    async def find_expired_calls(self) -> list[Stray]:
        calls = await self._store.strays.find_timed_calls(self._presence.served_pools)
        self._deadlines = {
            call: self._deadlines.get(call) or self._read_clock(call) + self._get_timeout(call)
            for call in calls
        }
        expired = [call for call in calls if self._read_clock(call) >= self._deadlines[call]]
        if any(call.is_running for call in expired) and await self._may_results_be_pending():
            expired = [call for call in expired if not call.is_running]
        states = {(call.id, call.attempt, call.is_running) for call in expired}
        return [
            stray
            for stray in await self._store.strays.find_open_calls([call.id for call in expired])
            if ((hold := stray.hold).id, hold.attempt, hold.status is CallStatus.RUNNING) in states
        ]

    def _read_clock(self, call: TimedCall) -> float:
        return time.monotonic() if call.is_running else self._presence.get_unserved_time(call.pool)

    def _get_timeout(self, call: TimedCall) -> float:
        if call.is_running:
            return (call.timeout + PAST_DEADLINE).total_seconds()
        # An orchestrator with another config may have queued the call.
        return (self._pools.get(call.pool) or PoolConfig()).no_worker_timeout.total_seconds()

    async def _may_results_be_pending(self) -> bool:
        """After an outage or a full disk, a worker may still be retrying a timely result."""
        if self._heartbeat.steady_for < PAST_DEADLINE:
            return True
        return await self._store.disk.was_full_within(PAST_DEADLINE.total_seconds())

"""Ends, or starts again, the work that a dead process or a lost message has left behind.

Every orchestrator does this. Each write is fenced, so it does no harm when two do the same.
"""

import asyncio
import logging
import time
from contextlib import suppress
from datetime import timedelta
from functools import partial

from orchestrator.call_timeouts import CallTimeouts
from orchestrator.loop import failures
from orchestrator.loop.drivers import Drivers
from toolq.background import run_job
from toolq.config import Config
from toolq.errors import BrokerUnavailable
from toolq.heartbeat import BEAT
from toolq.node import Node
from toolq.records.calls import CallStatus, Ending
from toolq.records.processes import Peer
from toolq.records.results import INTERRUPTED, Outcome, Result
from toolq.records.runs import Status
from toolq.store.strays import Stray

DEAD_AFTER = timedelta(seconds=10)
DEAD_AFTER_HANGING_UP = timedelta(milliseconds=750)
MOST_ATTEMPTS = 3
MOST_OWNERS = 25
"""A run that has had this many may be what kills them."""
_SWEEP_SECONDS = 1
_REPUBLISH_AFTER = timedelta(seconds=1), timedelta(seconds=4)

log = logging.getLogger(__name__)
_UNSERVED = Result.failure(
    Outcome.UNAVAILABLE, "No worker serves this tool now, so it did not run."
)


class Recovery:
    def __init__(self, node: Node, config: Config, drivers: Drivers) -> None:
        self._node = node
        self._drivers = drivers
        self._strays = node.store.strays
        self._pools = list(config.pools)
        self._timeouts = CallTimeouts(node, config.pools)
        self._swept_at = 0.0
        node.background.every(BEAT / 4, self._watch)

    async def _watch(self) -> None:
        pulse, now = self._node.heartbeat.pulse, time.monotonic()
        has_buried = await self._bury_the_dead()
        if has_buried or (pulse.has_open_runs and now - self._swept_at > _SWEEP_SECONDS):
            self._swept_at = now
            # A stage that keeps failing must not disable the others.
            for stage in (
                self._node.store.budgets.settle_orphans,
                self._adopt_runs,
                self._abort_runs,
                self._recover_calls,
                self._time_out_calls,
            ):
                await run_job(stage)
            # A worker takes with it the tasks that it had fetched and not yet claimed.
            await self._publish_again(at_once=has_buried)

    async def _bury_the_dead(self) -> bool:
        heartbeat, dead = self._node.heartbeat, []

        def silent_for(limit: timedelta) -> list[Peer]:
            """Unless they have been heard since the last pulse, which a burial checks."""
            is_steady = heartbeat.steady_for >= limit
            return heartbeat.presence.get_silent_peers(limit) if is_steady else []

        if suspects := silent_for(DEAD_AFTER):
            dead += await self._node.store.processes.bury(suspects)
        if by_id := {peer.id: peer for peer in silent_for(DEAD_AFTER_HANGING_UP)}:
            with suppress(BrokerUnavailable):
                nudges = self._node.broker.nudges
                if gone := await nudges.hung_up(by_id, for_at_least=DEAD_AFTER_HANGING_UP):
                    dead += await self._node.store.processes.bury([by_id[id] for id in gone])
        for name in dead:
            log.warning("%s is dead", name)
        return bool(dead)

    async def _adopt_runs(self) -> None:
        owner, drivers = self._node.process.id, self._drivers
        if not drivers.is_draining and await self._strays.adopt_runs(owner, MOST_OWNERS):
            await drivers.compare_with_postgres()

    async def _abort_runs(self) -> None:
        for run, is_detached in (await self._strays.orphaned_runs(MOST_OWNERS)).items():
            status = Status.INTERRUPTED if is_detached else Status.CANCELLED
            await run_job(partial(self._node.abort_run, run, status, failures.INTERRUPTED))

    async def _recover_calls(self) -> None:
        self._node.broker.publish(await self._strays.requeue_idempotent(MOST_ATTEMPTS))
        await asyncio.gather(*map(self._end, await self._strays.interrupted_calls(MOST_ATTEMPTS)))

    async def _time_out_calls(self) -> None:
        await asyncio.gather(*map(self._end, await self._timeouts.find_expired_calls()))

    async def _publish_again(self, *, at_once: bool) -> None:
        least, most = _REPUBLISH_AFTER
        drained = await self._node.broker.drained(self._pools)
        due = self._strays.due_for_publishing(drained, least, timedelta(0) if at_once else most)
        self._node.broker.publish(await due)

    async def _end(self, stray: Stray) -> None:
        is_running = stray.hold.status is CallStatus.RUNNING
        result = INTERRUPTED if is_running else stray.last_failure or _UNSERVED
        if await self._node.end_call(Ending(hold=stray.hold, result=result)) and stray.worker:
            self._node.broker.events.ended(stray.hold.id, stray.worker, result.outcome)

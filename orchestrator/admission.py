"""Moves waiting calls on when the gate's policies let them, and ends those that they don't."""

import asyncio
import logging
import math
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cache

from orchestrator.catalog import Catalog
from orchestrator.gate import FAILED, Gate
from orchestrator.gate.refusal import Refusal
from orchestrator.gate.turn import Candidate, TurnPolicy
from toolq.background import persist, run_job
from toolq.heartbeat import BEAT
from toolq.node import Node
from toolq.records.calls import CallStatus, Ending, ToolCall, WaitingCall
from toolq.records.results import Outcome
from toolq.store.admissions import Sitting

log = logging.getLogger(__name__)
_MOST_PER_TOOL = 256
_REWIND_INTERVAL_SECONDS = 1
_DISK_CHECK_INTERVAL = timedelta(seconds=1)
_BUSY = Refusal(Outcome.RATE_LIMITED, "The tool is busy with other calls. Try again later.")


@dataclass(slots=True)
class _HeldCall:
    """`MaxWait` runs on the pool's served time, so it stops while the pool has no worker."""

    call: ToolCall
    attempt: int
    deadline: float


@dataclass
class _Verdicts:
    overdue: set[str]
    """The ids of the calls that may wait no longer."""
    charges: dict[str, list[str]] = field(default_factory=dict)
    """By the id of each call that may go."""
    endings: list[Ending] = field(default_factory=list)
    next_sitting: timedelta = BEAT


class Admitter:
    """It acts for every orchestrator's calls, but only while it holds some itself.

    Only a call's own orchestrator enforces its `MaxWait`.
    """

    def __init__(self, node: Node, catalog: Catalog, gate: Gate) -> None:
        self._node = node
        self._catalog = catalog
        self._gate = gate
        self._presence = node.heartbeat.presence
        self._held: dict[str, _HeldCall] = {}
        self._rewound_at = -math.inf
        self._due = asyncio.Event()
        node.background.spawn(self._sit_when_due())
        node.background.every(_DISK_CHECK_INTERVAL, self._restart_waits_if_disk_is_full)

    def hold(self, call: ToolCall) -> None:
        """For a call that was born waiting. Until it is over, it may have to wait again."""
        self._start_wait(call, attempt=0)
        self._due.set()

    def release(self, call_id: str) -> None:
        """For any call that is over. It may be the turn of the next."""
        if held := self._held.pop(call_id, None):
            call = held.call
            tool = self._catalog.tools.get(call.tool)
            if call.state_key or call.cache_key or (tool and tool.policy.max_concurrent):
                self._due.set()

    def _start_wait(self, call: ToolCall, attempt: int) -> None:
        assert call.pool and call.max_wait is not None
        deadline = self._presence.get_served_time(call.pool) + call.max_wait.total_seconds()
        self._held[call.id] = _HeldCall(call, attempt, deadline)

    async def _restart_waits_if_disk_is_full(self) -> None:
        """The calls ahead can't commit their results then, so no turn can come."""
        interval = _DISK_CHECK_INTERVAL.total_seconds()
        if self._held and await self._node.store.disk.was_full_within(interval):
            for held in list(self._held.values()):
                self._start_wait(held.call, held.attempt)

    def _find_overdue(self, ids: Iterable[str]) -> set[str]:
        get_served_time = cache(self._presence.get_served_time)
        return {
            id
            for id in ids
            if (held := self._held.get(id)) and get_served_time(held.call.pool) >= held.deadline
        }

    async def _sit_when_due(self) -> None:
        pause = BEAT
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(pause.total_seconds() if self._held else None):
                    await self._due.wait()
            self._due.clear()
            try:
                pause = await persist(self._sit)
            except Exception:
                log.exception("the gate failed")
                await run_job(self._refuse_held_calls)

    async def _sit(self) -> timedelta:
        """Gives the time after which a waiting call may have its turn."""
        async with self._node.store.admissions.sitting() as sitting:
            waiting = await self._read_waiting_calls(sitting)
            # A tool that this process doesn't know yet is left to the one that does.
            tools = self._catalog.tools
            line = [
                Candidate(call, tools[call.tool])
                for call in waiting
                if not call.is_blocked and call.tool in tools
            ]
            policies = self._gate.turn_policies()
            verdicts = _Verdicts(self._find_overdue(call.hold.id for call in waiting))
            for policy in policies:
                await policy.look(sitting, line)
            for candidate in line:
                _judge(candidate, policies, verdicts)
            for call in waiting:
                if call.is_blocked or call.tool not in tools:
                    _keep_waiting(call, _BUSY, verdicts)
            tickets = await sitting.queue(verdicts.charges)
            endings = await sitting.end(verdicts.endings)
        self._node.broker.publish(tickets)
        for ending in endings:
            self._node.broker.nudges.send(ending)
            self._node.signals.call_ended(ending)
        # An ending may have freed a state, and a full line may have more behind it.
        if endings or len(tickets) >= _MOST_PER_TOOL:
            self._due.set()
        return verdicts.next_sitting

    async def _read_waiting_calls(self, sitting: Sitting) -> list[WaitingCall]:
        if time.monotonic() - self._rewound_at >= _REWIND_INTERVAL_SECONDS:
            await sitting.rewind_future_times()
            self._rewound_at = time.monotonic()
        waiting = await sitting.waiting(_MOST_PER_TOOL, self._find_overdue(self._held))
        for call in waiting:  # Each attempt has a `MaxWait` of its own.
            if (held := self._held.get(call.hold.id)) and held.attempt != call.hold.attempt:
                self._start_wait(held.call, call.hold.attempt)
        return waiting

    async def _refuse_held_calls(self) -> None:
        endings = [
            Ending(hold=call.hold, result=call.last_failure or FAILED.result)
            for call in await self._node.store.strays.find_open_calls(self._held)
            if call.hold.status is CallStatus.WAITING
        ]
        await asyncio.gather(*map(self._node.end_call, endings), return_exceptions=True)


def _judge(candidate: Candidate, policies: list[TurnPolicy], verdicts: _Verdicts) -> None:
    hold = candidate.call.hold
    try:
        for policy in policies:
            if result := policy.judge(candidate):
                verdicts.endings.append(Ending(hold=hold, result=result, is_cached=True))
                return
    except Refusal as refusal:
        if refusal.outcome is Outcome.RATE_LIMITED:
            _keep_waiting(candidate.call, refusal, verdicts)
        else:
            verdicts.endings.append(_refused(candidate.call, refusal))
        return
    for policy in policies:
        policy.count(candidate)
    verdicts.charges[hold.id] = candidate.charges


def _refused(call: WaitingCall, why: Refusal) -> Ending:
    """A refusal says that the tool didn't run, which isn't so for a call that waits for a retry."""
    return Ending(hold=call.hold, result=call.last_failure or why.result)


def _keep_waiting(call: WaitingCall, why: Refusal, verdicts: _Verdicts) -> None:
    if call.hold.id in verdicts.overdue:
        verdicts.endings.append(_refused(call, why))
    elif why.retry_after:
        verdicts.next_sitting = min(verdicts.next_sitting, why.retry_after)

"""Sends committed calls on their way, and hands what comes back to the run that waits for it."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec import Struct

from orchestrator.admission import Admitter
from orchestrator.inbox import Inbox
from toolq.background import persist
from toolq.broker.nudges import Receiver
from toolq.heartbeat import BEAT
from toolq.node import Node
from toolq.records.calls import CallStatus, Ticket, ToolCall, lane_of
from toolq.records.results import Result

_MOST_UNREAD_PROGRESS = 2000


class Progress(Struct, frozen=True):
    payload: object


type Arrivals = Inbox[tuple[str, Progress | Result]]
"""By the call's id. Each call's result comes once, after its progress."""


class Dispatcher(Receiver):
    def __init__(self, node: Node, admitter: Admitter) -> None:
        self._node = node
        self._admitter = admitter
        self._awaited: dict[str, tuple[Arrivals, float]] = {}
        self._too_long_to_carry: list[str] = []
        node.background.spawn(node.broker.nudges.listen(node.process.id, self))
        node.background.every(BEAT, self._read_unnudged)

    @contextmanager
    def dispatch(self, calls: Sequence[ToolCall], service: str) -> Iterator[Arrivals]:
        arrivals: Arrivals = Inbox()
        now, tickets = time.monotonic(), []
        lane = lane_of(service)
        for call in calls:
            self._awaited[call.id] = arrivals, now
            if call.max_wait is not None:
                self._admitter.hold(call)
            if call.pool and call.status is not CallStatus.WAITING:
                tickets.append(Ticket(id=call.id, tool=call.tool, pool=call.pool, lane=lane))
        self._node.broker.publish(tickets)
        try:
            yield arrivals
        finally:
            for call in calls:
                self._forget(call.id)

    def progressed(self, call: str, payload: object) -> None:
        if (awaited := self._awaited.get(call)) and awaited[0].unread < _MOST_UNREAD_PROGRESS:
            awaited[0].put((call, Progress(payload)))

    def ended(self, call: str, result: Result | None) -> None:
        if result is None:
            if not self._too_long_to_carry:
                self._node.background.spawn(self._read_long_results())
            self._too_long_to_carry.append(call)
        elif arrivals := self._forget(call):
            arrivals.put((call, result))

    def _forget(self, call: str) -> Arrivals | None:
        self._admitter.release(call)
        awaited = self._awaited.pop(call, None)
        return awaited[0] if awaited else None

    async def _read_long_results(self) -> None:
        calls, self._too_long_to_carry = self._too_long_to_carry, []
        await persist(lambda: self._read(calls))

    async def _read_unnudged(self) -> None:
        before = time.monotonic() - BEAT.total_seconds()
        if calls := [call for call, (_, since) in self._awaited.items() if since < before]:
            await self._read(calls)

    async def _read(self, calls: list[str]) -> None:
        for call, result in (await self._node.store.calls.results(calls)).items():
            self.ended(call, result)

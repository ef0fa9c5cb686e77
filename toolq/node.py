"""What every orchestrator and worker has: an identity, both stores and a heartbeat."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from toolq.background import Background
from toolq.broker import Broker
from toolq.heartbeat import Heartbeat
from toolq.records.calls import CallStatus, Ending
from toolq.records.processes import Process
from toolq.records.runs import Status
from toolq.records.terms import Failure
from toolq.seal import Seal
from toolq.signals import Signals
from toolq.store import Store


@dataclass(frozen=True, kw_only=True)
class Access:
    """What a process needs to join the others."""

    database: str = field(repr=False)
    broker: str = field(repr=False)
    seal: Seal


@dataclass(frozen=True, kw_only=True)
class Node:
    process: Process
    store: Store
    broker: Broker
    heartbeat: Heartbeat
    background: Background
    seal: Seal
    signals: Signals

    async def end_call(self, ending: Ending, *, has_a_span: bool = False) -> bool:
        """Commits a result, then nudges the run's owner. False if the hold was stale."""
        if committed := await self.store.calls.end(ending):
            self.broker.nudges.send(ending)
            self.signals.call_ended(ending, has_a_span=has_a_span)
        return committed

    async def abort_run(
        self,
        run_id: str,
        status: Status,
        failure: Failure | None = None,
        *,
        epoch: int | None = None,
        frees_its_key: bool = False,
    ) -> bool:
        """`RunStore.abort`, and its signals. False if the run had ended, or was taken over."""
        abort = await self.store.runs.abort(
            run_id, status, failure, epoch=epoch, frees_its_key=frees_its_key
        )
        if not abort:
            return False
        for ending in abort.cut_off:
            is_on_a_worker = ending.hold.status is CallStatus.RUNNING and ending.hold.attempt > 0
            self.signals.call_ended(ending, has_a_span=is_on_a_worker)
        self.signals.run_ended(run_id, status, failure.code if failure else None)
        return True


@asynccontextmanager
async def join(access: Access, process: Process) -> AsyncIterator[Node]:
    async with (
        Signals(process) as signals,
        Store(access.database) as store,
        Broker(access.broker) as broker,
        Heartbeat(store, process) as heartbeat,
        Background() as background,
    ):
        yield Node(
            process=process,
            store=store,
            broker=broker,
            heartbeat=heartbeat,
            background=background,
            seal=access.seal,
            signals=signals,
        )

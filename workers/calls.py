"""Takes each fetched call through its steps: a place in a host, the claim, the tool, the result."""

import asyncio
import logging
import time
from collections.abc import Callable, Collection
from datetime import timedelta
from functools import partial
from typing import Protocol

from msgspec import Struct

from toolq.background import Background, persist
from toolq.backoff import compute_backoff
from toolq.errors import StatementTimeoutError, StoreUnavailable, ToolqError
from toolq.heartbeat import BEAT
from toolq.node import Node
from toolq.plugin.usage import UsageReport
from toolq.records.calls import LANES, RETRY_BACKOFF, CallStatus, Claim, Ending, Ticket
from toolq.records.results import Outcome, Result
from toolq.signals.logs import fields
from workers.answers import ending_of, order_for
from workers.hosts.fleet import Berth, Fleet
from workers.hosts.host import Host, LoadFailure
from workers.hosts.order import Order
from workers.model_usage import ModelUsageRecorder
from workers.toolbox import ServedTool

log = logging.getLogger(__name__)
_MOST_WAITING = 10_000
_WORTH_A_RETRY = (Outcome.TOOL_ERROR, Outcome.TIMEOUT, Outcome.INTERRUPTED, Outcome.UNAVAILABLE)
_CANCELLED = Result.failure(Outcome.CANCELLED, "An operator cancelled the call.")
_ABANDONED = Result.failure(
    Outcome.INTERRUPTED, "The worker was shut down. The call may or may not have taken effect."
)
_UNSTORED = Result.failure(
    Outcome.INTERRUPTED,
    "The call's result could not be stored in the database. The call may have taken effect.",
)
_UNCLAIMABLE = Result.failure(
    Outcome.UNAVAILABLE, "The database timed out on starting the call, so the tool did not run."
)


class Task(Protocol):
    """Celery's side of a call."""

    ticket: Ticket
    is_revoked: bool

    def began(self) -> None: ...
    def finished(self) -> None: ...


class _Job(Struct):
    task: Task
    claim: Claim | None = None
    host: Host | None = None
    usage_reports: Collection[UsageReport] = ()
    claimed_at: float = 0
    """On the monotonic clock."""

    @property
    def elapsed_seconds(self) -> float:
        return time.monotonic() - self.claimed_at

    @property
    def start_time(self) -> float:
        """The time of the claim by the wall clock as it is now, which may have stepped since."""
        return time.time() - self.elapsed_seconds


class _Draining(Exception):
    """The worker takes no more calls."""


class CallRunner:
    on_room: Callable[[], None] = staticmethod(lambda: None)
    """Called when a full worker can fetch again."""

    def __init__(
        self, node: Node, fleet: Fleet, concurrency: int, usage_recorder: ModelUsageRecorder
    ) -> None:
        self._node = node
        self._fleet = fleet
        self._usage_recorder = usage_recorder
        self._concurrency = concurrency
        self._loop = asyncio.get_running_loop()
        self._work = Background()
        self._jobs: dict[str, _Job] = {}
        self._draining = False
        # Celery's thread writes the first count and the event loop the others: no lock is needed.
        self._fetched = self._finished = 0
        self._waiting = [0] * LANES
        node.background.every(BEAT, self._stop_calls_taken_away)

    @property
    def host_pids(self) -> list[int]:
        return self._fleet.pids

    def room(self) -> int:
        """How many more calls to fetch. Those that wait for a host don't hold up other tools'."""
        if self._draining or (waiting := sum(self._waiting)) >= _MOST_WAITING:
            return 0
        return self._concurrency - (self._fetched - self._finished - waiting)

    def unserved_lanes(self) -> set[int]:
        """For a full worker: those whose calls may overtake the ones that already wait here."""
        if self._draining or not any(self._waiting):
            return set()
        return {lane for lane, calls in enumerate(self._waiting) if not calls}

    def submit(self, tasks: list[Task]) -> None:
        """For Celery's thread."""
        self._fetched += len(tasks)
        self._loop.call_soon_threadsafe(self._begin, tasks)

    def terminate(self, call: str) -> None:
        """For Celery's thread."""
        self._loop.call_soon_threadsafe(self._stop, call, _CANCELLED)

    def withdraw(self, call: str) -> None:
        """For Celery's thread. Ends a call of any pool, unless a worker has claimed it."""
        self._loop.call_soon_threadsafe(lambda: self._work.spawn(self._withdraw(call)))

    async def drain(self, within: timedelta) -> None:
        """Hands back the calls that haven't begun, and gives the others this long to end."""
        self._draining = True
        self._fleet.turn_away(_Draining())
        await self._work.finished(within)
        for call in list(self._jobs):
            self._stop(call, _ABANDONED)
        await self._work.finished(timedelta(seconds=2))
        await self._work.__aexit__()

    def _begin(self, tasks: list[Task]) -> None:
        for task in tasks:
            if task.ticket.id in self._jobs:
                self._count(finished=1)
            else:
                job = self._jobs[task.ticket.id] = _Job(task)
                self._work.spawn(self._run(job))

    async def _run(self, job: _Job) -> None:
        ticket = job.task.ticket
        try:
            if ending := await self._execute(job):
                self._node.signals.trace_call(ending.hold, ending.result.outcome, job.start_time)
                if job.usage_reports:
                    await self._usage_recorder.record(
                        ticket.id, job.usage_reports, ending.result.outcome
                    )
                await self._commit(job, ending)
        except _Draining:
            self._node.broker.publish([ticket])
        finally:
            del self._jobs[ticket.id]
            job.task.finished()
            self._count(finished=1)

    async def _execute(self, job: _Job) -> Ending | None:
        """None if the claim is lost."""
        try:
            return await self._place_claim_and_call(job)
        except StatementTimeoutError:
            await self._end_unclaimable(job.task.ticket.id)
            return None
        except (LoadFailure, ToolqError) as error:
            if not (claim := await self._claim(job)):
                return None
            about = fields(run_id=claim.hold.run_id, call_id=claim.hold.id)
            log.error("can't run %s: %s", claim.hold.tool, error, extra=about)
            result = Result.failure(Outcome.UNAVAILABLE, f"The tool could not be started: {error}")
        except _Draining:
            if not job.claim:
                raise
            result = Result.failure(
                Outcome.UNAVAILABLE, "The worker shut down before the tool ran."
            )
        claim = await self._claim(job)
        return Ending(hold=claim.hold, result=result, is_free=True) if claim else None

    async def _place_claim_and_call(self, job: _Job) -> Ending | None:
        """The place comes first, so that waiting for a host doesn't count against the timeout."""
        if not (tool := self._fleet.tools.get(job.task.ticket.tool)):
            raise LoadFailure("this worker doesn't have it")
        while True:
            berth = await self._place(tool, job)
            try:
                if not (claim := await self._claim(job)):
                    return None
                if job.task.is_revoked:
                    return Ending(hold=claim.hold, result=_CANCELLED, is_free=True)
                if berth.host.accepts_calls:  # Else it died or was retired during the claim.
                    job.host = berth.host
                    order = self._order(tool, claim, job.start_time)
                    job.usage_reports = order.usage_reports.values()  # A live view.
                    return ending_of(await berth.host.call(order), tool, order)
            finally:
                job.host = None
                self._fleet.release(tool, berth)

    def _order(self, tool: ServedTool, claim: Claim, since: float) -> Order:
        sealed = claim.sealed_credentials if tool.credentials else None
        return order_for(
            tool,
            claim,
            deadline=since + claim.timeout.total_seconds(),
            credentials=self._node.seal.open(sealed) if sealed else {},
            on_progress=partial(self._node.broker.nudges.send_progress, claim.hold),
        )

    async def _place(self, tool: ServedTool, job: _Job) -> Berth:
        if self._draining and not job.claim:
            raise _Draining
        if berth := self._fleet.take(tool):
            return berth
        lane = job.task.ticket.lane
        self._count(waiting=1, lane=lane)
        try:
            return await self._fleet.wait(tool, lane)
        finally:
            self._count(waiting=-1, lane=lane)

    async def _claim(self, job: _Job) -> Claim | None:
        if job.claim:
            return job.claim
        ticket, worker, calls = job.task.ticket, self._node.process, self._node.store.calls
        try:
            claim = await calls.claim(ticket.id, worker)
        except StoreUnavailable:
            claim = await persist(lambda: calls.claim(ticket.id, worker, unconfirmed=True))
        if claim:
            job.claim, job.claimed_at = claim, time.monotonic()
            job.task.began()
            events = self._node.broker.events
            events.started(ticket.id, worker.name, tool=ticket.tool, attempt=claim.hold.attempt)
        return claim

    async def _commit(self, job: _Job, ending: Ending) -> None:
        """If the ending can't be stored, a short one without state or files replaces it."""
        try:
            if job.claim and job.claim.may_retry and ending.result.outcome in _WORTH_A_RETRY:
                await self._put_back(ending)
            else:
                await self._report(ending, job.elapsed_seconds)
        except Exception:
            about = fields(run_id=ending.hold.run_id, call_id=ending.hold.id)
            log.exception("can't store the result of %s", ending.hold.tool, extra=about)
            unstored = Ending(hold=ending.hold, result=_UNSTORED, is_free=ending.is_free)
            await self._report(unstored, job.elapsed_seconds)

    async def _put_back(self, failed: Ending) -> None:
        node, hold = self._node, failed.hold
        pause = compute_backoff(hold.attempt, *RETRY_BACKOFF)
        await persist(lambda: node.store.calls.put_back(failed, pause))
        node.broker.events.put_back(hold.id, node.process.name, failed.result.outcome)

    async def _report(self, ending: Ending, seconds: float) -> None:
        node, call = self._node, ending.hold.id
        outcome: str | None = ending.result.outcome
        if not await persist(lambda: node.end_call(ending, has_a_span=True)):
            stored = await persist(lambda: node.store.calls.taken_from(node.process, [call]))
            outcome = stored.get(call)
        if outcome:
            node.broker.events.ended(call, node.process.name, Outcome(outcome), seconds)

    async def _end_unclaimable(self, call: str) -> None:
        """Ends a call whose claim keeps timing out, which would else be published without end."""
        node = self._node
        for stray in await persist(lambda: node.store.strays.find_open_calls([call])):
            if stray.hold.status is CallStatus.QUEUED:
                ending = Ending(hold=stray.hold, result=stray.last_failure or _UNCLAIMABLE)
                await persist(partial(node.end_call, ending))

    async def _withdraw(self, call: str) -> None:
        node = self._node
        while hold := await persist(lambda: node.store.calls.unclaimed(call)):
            if await persist(partial(node.end_call, Ending(hold=hold, result=_CANCELLED))):
                node.broker.events.withdrawn(call, node.process.name, tool=hold.tool)

    async def _stop_calls_taken_away(self) -> None:
        """Their run was cancelled, or this worker was taken for dead."""
        cutoff = time.monotonic() - BEAT.total_seconds()
        if calls := [id for id, job in self._jobs.items() if job.host and job.claimed_at < cutoff]:
            for call in await self._node.store.calls.taken_from(self._node.process, calls):
                self._stop(call, _CANCELLED)

    def _stop(self, call: str, result: Result) -> None:
        if (job := self._jobs.get(call)) and job.host:
            job.host.stop(call, result)

    def _count(self, *, finished: int = 0, waiting: int = 0, lane: int = 0) -> None:
        self._finished += finished
        self._waiting[lane] += waiting
        self.on_room()

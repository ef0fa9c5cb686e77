"""The tasks that drive this orchestrator's runs, and what becomes of a run whose task stops."""

import asyncio
from copy import replace
from datetime import timedelta
from functools import partial

from msgspec import Struct

from orchestrator.loop.byte_budget import ByteBudget, Reservation
from orchestrator.loop.capacity import Capacity
from orchestrator.loop.dialogue import Dialogue, Stage
from orchestrator.loop.events import Event
from orchestrator.loop.failures import RunLost, failure_of
from orchestrator.loop.feed import Feed
from orchestrator.loop.journal import Journal
from orchestrator.loop.retelling import last_events, retold
from orchestrator.loop.spans import code_of, start_run_span
from toolq.background import Background, persist, retry_job
from toolq.config import Config
from toolq.errors import Unavailable
from toolq.heartbeat import BEAT
from toolq.node import Node
from toolq.offloading import current_service, offload
from toolq.records.items import Item
from toolq.records.runs import Run, RunKind, Status
from toolq.records.terms import End, Failure, Terms
from toolq.signals.logs import mark_task
from toolq.sizes import estimate_size, measure_size

_TIME_TO_RECORD_ABORTS = timedelta(seconds=3)
_LOOK_FOR_UNDRIVEN_RUNS = timedelta(seconds=5)


class _Driver(Struct, frozen=True):
    journal: Journal
    task: asyncio.Task[None]


class Drivers:
    is_draining = False

    def __init__(self, node: Node, stage: Stage, config: Config, byte_budget: ByteBudget) -> None:
        self._node = node
        self._stage = stage
        self._run_timeout = config.tool_system.run_timeout
        self._capacity = Capacity(config)
        self._byte_budget = byte_budget
        self._drivers: dict[str, _Driver] = {}
        self._aborts = Background()
        self._takings = node.heartbeat.pulse.takings_revision
        self._comparing = asyncio.Lock()
        node.background.every(BEAT / 2, self._mind_takings)
        # A first commit that Postgres didn't confirm may go through at any later time.
        node.background.every(_LOOK_FOR_UNDRIVEN_RUNS, self.compare_with_postgres)

    def start(
        self, run: Run, terms: Terms, inputs: list[Item], reservation: Reservation | None
    ) -> Feed:
        self._capacity.require_room(run)
        journal = self._journal(run, terms, inputs, Feed(), reservation)
        self._drive(journal, [])
        return journal.feed

    def stop(self, run_id: str) -> None:
        """A run that isn't detached is cancelled with its task. Any other is left as it stands."""
        if (driver := self._drivers.get(run_id)) and not driver.journal.is_ending:
            driver.task.cancel()

    async def compare_with_postgres(self) -> None:
        """Stops driving what was taken from this process, and takes up all else that it owns."""
        async with self._comparing:
            runs = [each.journal.run for each in self._drivers.values() if each.journal.is_accepted]
            epochs = await self._node.store.strays.epochs(self._node.process.id)
            for run in runs:
                if epochs.get(run.id) != run.epoch:
                    self.stop(run.id)
            runs += [each.journal.run for each in self._drivers.values()]
            driven = {run.id: run.epoch for run in runs}
            undriven = [id for id, epoch in epochs.items() if epoch > driven.get(id, 0)]
            await asyncio.gather(*map(self._resume, undriven))

    async def drain(self, until: float) -> None:
        """Lets go of each run between two model calls, or at this time on the loop's clock."""
        clock = asyncio.get_running_loop().time
        while self._drivers:
            for driver in self._drivers.values():
                journal = driver.journal
                if clock() >= until or not (journal.is_asking or journal.is_ending):
                    driver.task.cancel()
            await asyncio.wait([driver.task for driver in self._drivers.values()], timeout=0.02)
        await self._aborts.finished(_TIME_TO_RECORD_ABORTS)
        await self._aborts.__aexit__()

    async def _mind_takings(self) -> None:
        revision = self._node.heartbeat.pulse.takings_revision
        if revision != self._takings:
            await self.compare_with_postgres()
            self._takings = revision

    async def _resume(self, run_id: str) -> None:
        stored = await persist(partial(self._node.store.archive.run, run_id))
        size = await offload(estimate_size(stored), measure_size, stored)
        if not (stored and stored.terms) or stored.status.is_final or self.is_draining:
            return
        if stored.run.owner != self._node.process.id:
            return
        journal = self._journal(stored.run, stored.terms, stored.inputs, Feed(is_read=False))
        journal.restore(stored)
        if stored.run.handling.is_detached:
            journal.reservation.add(size)
            # Its last owner may have committed more than it had logged.
            self._drive(journal, list(retold(stored)))
        else:
            await self._abort(journal, Status.CANCELLED)

    def _journal(
        self,
        run: Run,
        terms: Terms,
        inputs: list[Item],
        feed: Feed,
        reservation: Reservation | None = None,
    ) -> Journal:
        # Only its tool's own limits bound a single call.
        timeout = None if run.kind is RunKind.DIRECT_CALL else self._run_timeout
        store, bells = self._node.store.runs, self._stage.bells
        reservation = (
            reservation.retain()
            if reservation
            else Reservation(self._byte_budget, run.caller.service)
        )
        return Journal(
            run,
            terms,
            inputs,
            store=store,
            bells=bells,
            feed=feed,
            timeout=timeout,
            reservation=reservation,
        )

    def _drive(self, journal: Journal, told: list[Event]) -> None:
        driver = _Driver(journal, asyncio.create_task(self._play(journal, told)))
        self._drivers[journal.run.id] = driver
        self._capacity.take(journal.run)
        driver.task.add_done_callback(lambda _: self._forget(driver))
        if tracer := self._node.signals.tracer:
            span = start_run_span(tracer, journal.run)
            driver.task.add_done_callback(lambda _: span.end(self._error_of(journal)))
            if not journal.is_accepted:  # Else workers go by the one that is stored.
                journal.run = replace(journal.run, traceparent=span.traceparent)

    def _error_of(self, journal: Journal) -> str | None:
        """For a run whose task has stopped. One that is left to another owner has none."""
        is_handed_on = self.is_draining and journal.run.handling.is_detached
        is_well = journal.status is Status.COMPLETED or is_handed_on
        return journal.error_code or (None if is_well else Status.CANCELLED.value)

    def _forget(self, driver: _Driver) -> None:
        run = driver.journal.run
        if self._drivers.get(run.id) is driver:
            del self._drivers[run.id]
        self._capacity.give_back(run)
        driver.journal.reservation.release()
        driver.journal.close()
        self._stage.bells.ring(run.id, run.handling.conversation_id)

    async def _play(self, journal: Journal, told: list[Event]) -> None:
        mark_task(journal.run.id)
        current_service.set(journal.run.caller.service)
        try:
            for event in told:
                await journal.tell(event)
            await Dialogue(journal, self._stage).play()
        except RunLost:
            self._aborts.spawn(self._save_uncommitted_call(journal))
        except asyncio.CancelledError:
            if not journal.run.handling.is_detached:
                self._spawn_abort(journal, Status.CANCELLED)
            else:
                self._aborts.spawn(self._save_uncommitted_call(journal))
            raise
        except Exception as error:
            if journal.is_accepted:
                await self._fail(journal, failure_of(error))
                return
            journal.error_code = code_of(error)
            journal.feed.finish(error)
            # Its first commit may have gone through. If it is detached, a retry may have joined it.
            if isinstance(error, Unavailable) and not journal.run.handling.is_detached:
                self._spawn_abort(journal, Status.INTERRUPTED)

    def _spawn_abort(self, journal: Journal, status: Status) -> None:
        """The run's content stays in memory until its pending commit and the abort are done."""
        reservation = journal.reservation.retain()
        task = self._aborts.spawn(self._abort(journal, status))
        task.add_done_callback(lambda _: reservation.release())

    async def _fail(self, journal: Journal, failure: Failure) -> None:
        journal.is_ending, journal.error_code = True, failure.code
        if await self._abort(journal, Status.FAILED, failure) and not journal.run.handling.stored:
            # Nothing is left in Postgres to tell its client why.
            calls = journal.model_calls.values()
            await journal.feed.put(last_events(Status.FAILED, End(failure=failure), [], calls)[-1])

    async def _abort(self, journal: Journal, status: Status, why: Failure | None = None) -> bool:
        await self._save_uncommitted_call(journal)
        run = journal.run
        is_free = status is Status.FAILED and not (journal.calls_made or run.handling.background)
        abort = partial(self._node.abort_run, run.id, status, why)
        return await persist(partial(abort, epoch=run.epoch, frees_its_key=is_free))

    async def _save_uncommitted_call(self, journal: Journal) -> None:
        """Charge the model call that was in flight when the task stopped, and no unsent one."""
        if not (call := journal.uncommitted_call):
            return
        store = self._node.store
        if call.settlement:  # No other process releases it while this one lives.
            await retry_job(partial(store.budgets.settle, call.settlement))
        await retry_job(partial(store.runs.amend_model_call, journal.run, call))

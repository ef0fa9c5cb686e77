"""A run's state, and the commits that keep Postgres level with it."""

import asyncio
import math
import time
from collections.abc import Sequence
from copy import replace
from datetime import timedelta
from itertools import takewhile

from msgspec import Struct

from orchestrator.loop.bells import Bells
from orchestrator.loop.byte_budget import Reservation
from orchestrator.loop.event_log import EventLog
from orchestrator.loop.events import Accepted, Event
from orchestrator.loop.failures import RunLost
from orchestrator.loop.feed import Feed
from toolq.background import TICK, persist
from toolq.ids import time_of
from toolq.records.calls import CallStatus, ToolCall
from toolq.records.items import Call, Handover, Item
from toolq.records.results import FileRef, Result
from toolq.records.runs import (
    END_POSITION,
    TERMS_POSITION,
    ModelCall,
    Run,
    Status,
    Step,
    StoredRun,
    Usage,
)
from toolq.records.terms import End, Terms
from toolq.sizes import estimate_size
from toolq.store.runs import RunStore

_PLAIN_END = End()


class OpenCall(Struct, kw_only=True):
    """A call of the current round. One that was refused has its result from the start."""

    item: Call
    row: ToolCall
    result: Result | None = None


Round = list[OpenCall | Handover]


class Journal:
    def __init__(
        self,
        run: Run,
        terms: Terms,
        inputs: Sequence[Item],
        *,
        store: RunStore,
        bells: Bells,
        feed: Feed,
        timeout: timedelta | None,
        reservation: Reservation,
    ) -> None:
        self.run, self.terms, self.feed = run, terms, feed
        self.reservation = reservation
        self.status = Status.QUEUED if run.handling.conversation_id else Status.RUNNING
        self.items = list(inputs)
        """Those that are added here go with the next commit."""
        self.round: list[OpenCall] = []
        self.steps: dict[str, OpenCall] = {}
        """Those that chains had begun under an earlier owner, by their `call_id`."""
        self.model_calls: dict[int, ModelCall] = {}
        self.uncommitted_call: ModelCall | None = None
        """What the newest model call's row must become if the run stops here."""
        self.calls_made = 0
        self.error_code: str | None = None
        self.is_accepted = False
        self.is_ending = False
        self.is_asking = False
        """Whether a model call is under way, which a new owner would have to repeat."""
        self.owned_at = -math.inf
        """When the run was last known to be this process's, on the monotonic clock."""
        self._clock = asyncio.get_running_loop().time
        age = max(0, time.time() - time_of(run.id))  # Ids keep rising when the clock steps back.
        time_left = timeout.total_seconds() - age if timeout else math.inf
        self.deadline = feed.deadline = self._clock() + time_left
        self._store, self._bells = store, bells
        self._log = EventLog(0, self._write_events) if run.handling.background else None
        self._written = 0
        self._lowest_position = 0

    def restore(self, stored: StoredRun) -> None:
        """Takes up what an earlier owner has committed."""
        self.status, self.is_accepted = stored.status, True
        self.model_calls = {call.round: call for call in stored.model_calls}
        self._log = self._log and EventLog(stored.event_batches, self._write_events)
        self.items += stored.outputs
        self._written = len(self.items)
        self.calls_made = sum(isinstance(item, Call) for item in self.outputs)
        for at, item in stored.items.items():
            if at < 0 and isinstance(item, Call):
                self.steps[item.call_id] = _as_it_stands(stored, item, at - 1)
                self._lowest_position = min(self._lowest_position, at - 1)
        newest = takewhile(lambda item: isinstance(item, Call | Handover), reversed(self.outputs))
        calls = [item for item in newest if isinstance(item, Call)]
        self.round = [
            _as_it_stands(stored, call, result_at)
            for result_at, call in enumerate(reversed(calls), self.next_position)
        ]

    @property
    def next_position(self) -> int:
        return len(self.items) + 1

    @property
    def outputs(self) -> list[Item]:
        return self.items[self.run.inputs :]

    @property
    def files(self) -> list[FileRef]:
        return [file for item in self.items if isinstance(item, Result) for file in item.files]

    @property
    def is_past_its_deadline(self) -> bool:
        return self._clock() + TICK >= self.deadline

    def limit_backpressure(self, timeout: timedelta) -> None:
        """After `timeout`, `tell` no longer waits for a slow reader."""
        self.feed.deadline = min(self.deadline, self._clock() + timeout.total_seconds())

    async def tell(self, event: Event) -> None:
        if self._log:
            self._log.add(event)
        await self.feed.put(event)

    async def commit(
        self, *, round: Round | None = None, model_calls: Sequence[ModelCall] = ()
    ) -> None:
        """The first commit raises StoreUnavailable in an outage. Later ones wait for its end."""
        members = round or []
        calls = [member for member in members if isinstance(member, OpenCall)]
        appended = [member.item if isinstance(member, OpenCall) else member for member in members]
        step = self._step(model_calls, appended)
        step.items |= {call.row.result_position: call.result for call in calls if call.result}
        step.tool_calls = [call.row for call in calls]
        await self._commit(step)
        self.items += appended
        self._written = len(self.items)
        self.round += calls
        self.calls_made += len(calls)

    async def commit_end(
        self, end: End, model_calls: Sequence[ModelCall] = (), *, frees_its_key: bool = False
    ) -> None:
        step = self._step(model_calls)
        if end != _PLAIN_END:
            step.items[END_POSITION] = end
        if frees_its_key:
            step.run = replace(self.run, handling=replace(self.run.handling, idempotency_key=None))
        step.error_code = self.error_code = end.failure.code if end.failure else None
        step.status = Status.FAILED if end.failure else Status.COMPLETED
        if self.run.handling.conversation_id or not self.run.handling.stored:
            step.size = estimate_size([self.terms, self.items])  # They are copied or erased.
        await self._commit(step)

    def places_aside(self) -> tuple[int, int]:
        """Positions for a chain's step and its result."""
        self._lowest_position -= 2
        return self._lowest_position + 1, self._lowest_position

    async def commit_aside(self, call: OpenCall) -> None:
        step = Step(run=self.run, items={call.row.position: call.item}, tool_calls=[call.row])
        if call.result:
            step.items[call.row.result_position] = call.result
        await self._write(step)

    def close_round(self) -> None:
        """Appends the round's results, which whoever ended each call has stored already."""
        self.items += [call.result for call in self.round if call.result]
        self._written = len(self.items)
        self.round = []

    def close(self) -> None:
        if self._log:
            self._log.abandon()
        self.feed.finish()

    def _step(self, model_calls: Sequence[ModelCall], more: Sequence[Item] = ()) -> Step:
        unwritten = [*self.items[self._written :], *more]
        items = dict(enumerate(unwritten, self._written + 1))
        step = Step(run=self.run, items={**items}, model_calls=model_calls, status=self.status)
        if not self.is_accepted:
            step.items[TERMS_POSITION] = self.terms
        return step

    async def _commit(self, step: Step) -> None:
        if self._log:  # So that no reader of the log learns of a later thing before an earlier.
            await self._log.settled()
        self.is_ending = step.status.is_final
        await self._write(step)
        self.status = step.status
        self.model_calls |= {call.round: call for call in step.model_calls}
        if self.uncommitted_call in step.model_calls:
            self.uncommitted_call = None
        for call in step.model_calls:
            if call.pending_tokens is not None and not call.started_at:  # It is only planned.
                self.uncommitted_call = ModelCall(
                    round=call.round, model=call.model, attempts=0, usage=Usage()
                )
        if not self.is_accepted:
            self.is_accepted = True
            await self.tell(Accepted(run=self.run, terms=self.terms))

    async def _write_events(self, batch: int, body: str) -> None:
        await self._write(Step(run=self.run, events=(batch, body)))
        self._bells.ring(self.run.id)

    async def _write(self, step: Step) -> None:
        step.size += estimate_size([*step.items.values(), step.events])
        commit, sent_at = self._store.commit, time.monotonic()
        if not await (persist(lambda: commit(step)) if self.is_accepted else commit(step)):
            raise RunLost
        self.owned_at = sent_at


def _as_it_stands(stored: StoredRun, call: Call, result_at: int) -> OpenCall:
    result = stored.items.get(result_at)
    row = stored.open_calls.get(call.id) or ToolCall(
        id=call.id,
        run_id=stored.run.id,
        tool=call.name,
        position=next(at for at, item in stored.items.items() if item is call),
        result_position=result_at,
        status=CallStatus.ENDED,
    )
    return OpenCall(item=call, row=row, result=result if isinstance(result, Result) else None)

"""A run from wherever its journal stands: run the calls, ask the model, and so on to the end."""

import asyncio
from collections.abc import Awaitable, Callable
from copy import replace
from dataclasses import dataclass
from functools import partial

from orchestrator.gate import Gate
from orchestrator.gate.refusal import Refusal
from orchestrator.loop.asking import Asker
from orchestrator.loop.bells import Bells
from orchestrator.loop.events import Began, Ended, Said
from orchestrator.loop.failures import TIMED_OUT, RunFailed, bad_request, failure_of
from orchestrator.loop.handovers import decisions_in
from orchestrator.loop.history import History, without_earlier_calls
from orchestrator.loop.journal import Journal, OpenCall
from orchestrator.loop.planning import plan_decided, plan_round
from orchestrator.loop.retelling import as_one_message, last_events
from orchestrator.loop.rounds import Rounds
from orchestrator.loop.spans import traced
from orchestrator.models import Reply
from orchestrator.models.failures import ModelError
from orchestrator.models.roster import Roster
from toolq.background import persist
from toolq.errors import AlreadyTaken
from toolq.heartbeat import Heartbeat
from toolq.ids import new_id
from toolq.offloading import offload
from toolq.records.items import Handover, Item, Message
from toolq.records.results import Outcome, Result
from toolq.records.runs import ModelCall, RunKind, Status
from toolq.records.terms import End
from toolq.signals import Signals
from toolq.sizes import estimate_size, measure_size
from toolq.store import Store

_BYTE_BUDGET_POLL_SECONDS = 0.25
_WORTH_ANOTHER_REQUEST = (Outcome.QUOTA_EXCEEDED, Outcome.RATE_LIMITED, Outcome.UNAVAILABLE)


@dataclass(frozen=True, kw_only=True)
class Stage:
    """What all dialogues share."""

    store: Store
    heartbeat: Heartbeat
    gate: Gate
    models: Roster
    rounds: Rounds
    bells: Bells
    signals: Signals
    keeps_earlier_calls: bool


class Dialogue:
    def __init__(self, journal: Journal, stage: Stage) -> None:
        self._journal = journal
        self._stage = stage
        self._history = History()
        self._in_history = 0
        """How many of the journal's items."""

    async def play(self) -> None:
        journal, stage, asker = self._journal, self._stage, None
        if not journal.terms.sole_call:
            route = await stage.models.route(journal.terms.model)
            asker = Asker(journal, route, stage.gate, stage.store.files, stage.heartbeat)
        if journal.status is Status.QUEUED:
            await self._wait_for_its_turn()
        if journal.run.handling.conversation_id or journal.run.handling.previous_id:
            await self._load_history()
        if not (journal.model_calls or journal.calls_made):
            await self._begin(asker)
        await journal.tell(Began())
        await (self._converse(asker) if asker else self._answer_with_the_result())

    async def _wait_for_its_turn(self) -> None:
        journal, conversation = self._journal, self._journal.run.handling.conversation_id
        assert conversation
        if not journal.is_accepted:
            await journal.commit()
        with self._stage.bells.listen(conversation) as ear:
            while not await persist(partial(self._stage.store.runs.take_turn, journal.run)):
                if journal.is_past_its_deadline:
                    raise RunFailed(TIMED_OUT)
                await ear.wait()
        journal.status = Status.RUNNING

    async def _load_history(self) -> None:
        """Its size is known only once it is read, so one history may exceed the byte budget."""
        journal = self._journal
        while True:
            if self._check_byte_budget():
                items = await self._read(self._earlier_items)
                size = await offload(estimate_size(items), measure_size, items)
                if self._check_byte_budget():  # Concurrent runs may have used it up.
                    journal.reservation.add_history(size)
                    return await offload(size, self._history.extend, items)
                del items
            if journal.is_past_its_deadline:
                raise RunFailed(TIMED_OUT)
            await asyncio.sleep(_BYTE_BUDGET_POLL_SECONDS)

    def _check_byte_budget(self) -> bool:
        """Return whether it has room. If not, a run that isn't accepted yet fails with 429."""
        try:
            self._journal.reservation.reserve(0)
        except RunFailed:
            if not self._journal.is_accepted:
                raise
            # The bytes may all belong to turns that are queued behind this one.
            return self._journal.reservation.is_first_history
        return True

    async def _earlier_items(self) -> list[Item]:
        run, store = self._journal.run, self._stage.store
        if conversation := run.handling.conversation_id:
            if not await store.conversations.find(run.caller, conversation):
                raise bad_request("conversation", "The conversation was deleted before this turn.")
            return await store.conversations.items(conversation)
        previous = run.handling.previous_id
        return await store.archive.lineage(previous) if previous else []

    async def _begin(self, asker: Asker | None) -> None:
        journal, gate, terms = self._journal, self._stage.gate, self._journal.terms
        decisions = await offload(
            journal.reservation.size, decisions_in, journal.items, self._history
        )
        self._in_history = len(journal.items)
        if terms.sole_call:
            await journal.commit(round=await plan_round(gate, journal, [terms.sole_call]))
            return
        assert asker
        await self._read(partial(gate.check_model_access, journal.run.caller))
        first = await offload(
            journal.reservation.size, lambda: asker.plan_first_call(self._for_the_model())
        )
        try:
            await journal.commit(
                round=await plan_decided(gate, journal, decisions), model_calls=[first]
            )
        except AlreadyTaken:
            refs = [decision.ref for decision in decisions]
            used_by = await self._read(partial(self._stage.store.archive.run_that_used, refs))
            if not used_by:
                raise
            # If that run failed, its client got an error, and learns of it only here.
            message = f"An approval request takes one response, and had it in resp_{used_by}."
            raise bad_request("input", message, code="approval_used") from None

    async def _read[Found](self, read: Callable[[], Awaitable[Found]]) -> Found:
        """Only a run that is accepted waits through an outage."""
        return await (persist(read) if self._journal.is_accepted else read())

    async def _converse(self, asker: Asker) -> None:
        journal = self._journal
        while True:
            await self._play_round()
            if any(isinstance(item, Handover) for item in journal.outputs):
                return await self._end(End(turns_left_out=asker.route.turns_left_out))
            try:
                reply = await self._ask(asker)
            except (ModelError, Refusal, RunFailed) as error:
                return await self._end(End(failure=failure_of(error)), asker.record)
            asked = asker.record
            assert asked
            journal.items += reply.said
            if not reply.calls:
                left_out = asker.route.turns_left_out
                end = End(finish_reason=reply.finish_reason, turns_left_out=left_out)
                return await self._end(end, asked, said=as_one_message(reply.said))
            round = await plan_round(self._stage.gate, journal, reply.calls)
            # The next one goes on record now, which saves a commit between results and request.
            is_last = not all(isinstance(member, OpenCall) for member in round)
            following = [] if is_last else [asker.plan_next_call(asked)]
            await journal.commit(round=round, model_calls=[asked, *following])
            journal.is_asking = False
            if any(isinstance(item, Message) and item.id for item in reply.said):
                await journal.tell(Said(as_one_message(reply.said)))

    async def _ask(self, asker: Asker) -> Reply:
        history = await offload(self._journal.reservation.size, self._for_the_model)
        asking, tracer = asker.ask(history), self._stage.signals.tracer
        return await (traced(tracer, self._journal.run, asker, asking) if tracer else asking)

    async def _answer_with_the_result(self) -> None:
        journal = self._journal
        await self._play_round()
        result = journal.items[-1]
        assert isinstance(result, Result)
        answer = None
        if journal.run.kind is not RunKind.DIRECT_CALL:
            journal.items.append(
                answer := Message(id=new_id(), role="assistant", content=result.content)
            )
        await self._end(End(), said=answer)

    async def _play_round(self) -> None:
        journal, calls = self._journal, self._journal.round
        if not calls:
            return
        await self._stage.rounds.play(journal, calls, journal.tell)
        journal.close_round()
        if any(call.result and call.result.outcome is Outcome.CANCELLED for call in calls):
            await journal.commit()  # Fails if it was the whole run that was cancelled.

    def _for_the_model(self) -> list[Item]:
        self._history.extend(self._journal.items[self._in_history :])
        self._in_history = len(self._journal.items)
        items = self._history.for_the_model()
        return items if self._stage.keeps_earlier_calls else without_earlier_calls(items)

    async def _end(
        self, end: End, asked: ModelCall | None = None, *, said: Message | None = None
    ) -> None:
        journal, handling = self._journal, self._journal.run.handling
        contents = {} if handling.stored else await self._contents_of_files()
        did_nothing = (end.failure or journal.run.kind is RunKind.DIRECT_CALL) and all(
            item.outcome in _WORTH_ANOTHER_REQUEST
            for item in journal.outputs
            if isinstance(item, Result)
        )
        await journal.commit_end(
            end,
            [asked] if asked else [],
            frees_its_key=bool(did_nothing) and not handling.background,
        )
        self._stage.signals.run_ended(journal.run.id, journal.status, journal.error_code)
        last = last_events(journal.status, end, journal.outputs, journal.model_calls.values())
        for event in [*([Said(said)] if said else []), *last]:
            await journal.feed.put(
                replace(event, contents=contents) if isinstance(event, Ended) else event
            )

    async def _contents_of_files(self) -> dict[str, bytes]:
        read, reader = self._stage.store.files.read, self._journal.run.caller
        found = [await persist(partial(read, file.id, reader)) for file in self._journal.files]
        return {file.id: content for file, content in filter(None, found)}

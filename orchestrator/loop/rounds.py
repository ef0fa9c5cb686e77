"""A round of tool calls: out to the workers, and back."""

import asyncio
import logging
import math
from collections.abc import Awaitable, Callable, Sequence
from copy import replace

from orchestrator.catalog import Catalog
from orchestrator.dispatch import Arrivals, Dispatcher, Progress
from orchestrator.gate import Gate
from orchestrator.loop.chains import run_chain
from orchestrator.loop.events import CallBegan, CallEnded, CallProgressed, Event
from orchestrator.loop.failures import TIMED_OUT, RunFailed, RunLost
from orchestrator.loop.journal import Journal, OpenCall
from orchestrator.loop.planning import plan_step
from toolq.background import persist
from toolq.errors import StatementTimeoutError
from toolq.node import Node
from toolq.records.calls import Ending, Hold
from toolq.records.items import Call
from toolq.records.results import Outcome, Result
from toolq.records.runs import Run
from toolq.signals.logs import fields, mark_task

log = logging.getLogger(__name__)
_BROKEN_CHAIN = Result.failure(Outcome.INTERRUPTED, "The chain failed. Some steps may have run.")


class Rounds:
    def __init__(self, node: Node, catalog: Catalog, gate: Gate, dispatcher: Dispatcher) -> None:
        self._node = node
        self._catalog = catalog
        self._gate = gate
        self._dispatcher = dispatcher

    async def play(
        self, journal: Journal, calls: Sequence[OpenCall], tell: Callable[[Event], Awaitable[None]]
    ) -> None:
        """Runs committed calls all at once, and gives each its result."""
        self._tell_of_refusals(journal.run, calls)
        pending = {call.item.id: call for call in calls if call.result is None}
        chains = [
            asyncio.create_task(self._play_chain(journal, call))
            for call in pending.values()
            if not call.row.pool
        ]
        try:
            rows = [call.row for call in pending.values()]
            with self._dispatcher.dispatch(rows, journal.run.caller.service) as arrivals:
                for call in calls:
                    await tell(CallBegan(call.item))
                    if call.result:
                        await tell(CallEnded(call=call.item, result=call.result))
                while pending:
                    call_id, news = await _next_in_time(arrivals, journal)
                    if isinstance(news, Result):
                        call = pending.pop(call_id)
                        call.result = news
                        await tell(CallEnded(call=call.item, result=news))
                    else:
                        await tell(CallProgressed(id=call_id, payload=news.payload))
        finally:
            for chain in chains:
                chain.cancel()

    def _tell_of_refusals(self, run: Run, calls: Sequence[OpenCall]) -> None:
        for call in calls:
            if call.row.outcome and call.result:  # Only a row that was born ended has an outcome.
                # A name that the model made up is content.
                tool = self._catalog.find(call.item.name)
                hold = _hold_of(run, call, tool.name if tool else None)
                self._node.signals.call_ended(Ending(hold=hold, result=call.result))

    async def _play_chain(self, journal: Journal, chain: OpenCall) -> None:
        """Ends the chain's own call, as a worker ends any other."""
        mark_task(journal.run.id)

        async def pass_progress_on(event: Event) -> None:
            if isinstance(event, CallProgressed):
                self._dispatcher.progressed(chain.item.id, event.payload)

        async def run_step(item: Call) -> Result:
            item = replace(item, call_id=f"{chain.item.id} {item.call_id}")
            if not (step := journal.steps.get(item.call_id)):
                step = await plan_step(self._gate, journal, item, chain)
                await journal.commit_aside(step)
            await self.play(journal, [step], pass_progress_on)
            assert step.result
            return step.result

        try:
            tool = self._catalog.tools[chain.item.name]
            result = await run_chain(tool, chain.item.arguments, run_step)
        except RunLost, RunFailed:
            return  # Its call ends with the run.
        except Exception:
            log.exception(
                "the chain %s failed", chain.item.name, extra=fields(call_id=chain.item.id)
            )
            result = _BROKEN_CHAIN
        hold = _hold_of(journal.run, chain, chain.item.name)
        try:
            await self._end_chain(Ending(hold=hold, result=result))
        except StatementTimeoutError:
            await self._end_chain(Ending(hold=hold, result=_BROKEN_CHAIN))

    async def _end_chain(self, ending: Ending) -> None:
        if await persist(lambda: self._node.store.calls.end(ending)):
            self._node.signals.call_ended(ending)
            self._dispatcher.ended(ending.hold.id, ending.result)


def _hold_of(run: Run, call: OpenCall, tool: str | None) -> Hold:
    """For a call that no worker gets."""
    return Hold(
        id=call.item.id,
        status=call.row.status,
        attempt=0,
        owner=run.owner,
        run_id=run.id,
        tool=tool,
        traceparent=run.traceparent,
    )


async def _next_in_time(arrivals: Arrivals, journal: Journal) -> tuple[str, Progress | Result]:
    if arrivals.unread or journal.deadline == math.inf:
        return await arrivals.get()
    try:
        async with asyncio.timeout_at(journal.deadline):
            return await arrivals.get()
    except TimeoutError:
        raise RunFailed(TIMED_OUT) from None

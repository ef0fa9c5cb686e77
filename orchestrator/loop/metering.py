"""Accounts for one model call: the budget reservation, usage and cost of each of its attempts."""

import asyncio
from copy import replace
from datetime import UTC, datetime
from decimal import Decimal

from orchestrator.gate import Gate
from orchestrator.loop.failures import TIMED_OUT, RunFailed
from orchestrator.loop.journal import Journal
from orchestrator.models.attempt import Attempt
from toolq.heartbeat import Heartbeat
from toolq.ids import new_id
from toolq.records.limits import BudgetReservation, Settlement
from toolq.records.runs import ModelCall, Status, Usage


class CallMeter:
    def __init__(
        self, journal: Journal, gate: Gate, heartbeat: Heartbeat, *, may_have_been_sent: bool
    ) -> None:
        """Meters the run's newest model call, which an earlier owner `may_have_been_sent`."""
        self._journal = journal
        self._gate = gate
        self._heartbeat = heartbeat
        self._attempt: Attempt | None = None
        self._reservation_id: str | None = None
        stored = journal.model_calls[max(journal.model_calls)]
        self._call = replace(stored, usage=None, pending_tokens=None, pending_cost=None)
        if stored.usage and stored.usage.input_tokens:  # Of a reply that was never committed.
            self._call = replace(self._call, estimate=stored.usage + (stored.estimate or Usage()))
        self._is_recorded_as_pending = stored.pending_tokens is not None
        if not may_have_been_sent:
            self._call = replace(self._call, attempts=0)
        elif stored.pending_tokens is not None:
            self._add_estimate(Usage(input_tokens=stored.pending_tokens), stored.pending_cost)

    async def begin_attempt(self, attempt: Attempt) -> None:
        """Return when `attempt` may be sent. Raises Refusal for a block or a spent budget."""
        journal = self._journal
        self._end_attempt()
        if self._call.settlement:  # Or the attempt would wait for its predecessor's reservation.
            await journal.commit(model_calls=[self._call])
            self._call = replace(self._call, settlement=None)
        await self._reserve_budget(attempt)
        self._attempt = attempt
        call = self._call = replace(
            self._call, model=attempt.model, started_at=self._call.started_at or datetime.now(UTC)
        )
        # The commit counts a repeat, and stops a process whose run has been taken meanwhile.
        is_recorded = self._is_recorded_as_pending and not call.attempts
        if not is_recorded or self._heartbeat.has_lapsed_since(journal.owned_at):
            tokens = attempt.input_size.estimated_tokens
            pending = replace(
                call,
                attempts=call.attempts + 1,
                pending_tokens=tokens,
                pending_cost=attempt.prices.estimate_input_cost(attempt.model, tokens),
            )
            await journal.commit(model_calls=[pending])

    def finish(self, status: Status) -> ModelCall:
        """Return the call's record, with all attempts so far."""
        self._end_attempt()
        call = replace(self._call, status=status, ended_at=datetime.now(UTC))
        return call if call.attempts else replace(call, status=Status.CANCELLED, usage=Usage())

    async def _reserve_budget(self, attempt: Attempt) -> None:
        journal, run = self._journal, self._journal.run
        if not self._gate.get_token_budgets(run.caller):
            return
        self._reservation_id = new_id()
        reservation = BudgetReservation(
            id=self._reservation_id,
            owner=run.owner,
            max_amount=attempt.max_tokens,
            default_amount=attempt.input_size.estimated_tokens,
        )
        try:
            async with asyncio.timeout_at(journal.deadline):
                await self._gate.reserve_tokens(run.caller, reservation)
        except TimeoutError:
            # The step's settlement could overtake a reservation that is still being written.
            await self._gate.release_tokens(reservation)
            raise RunFailed(TIMED_OUT) from None

    def _end_attempt(self) -> None:
        attempt, self._attempt = self._attempt, None
        usage = None
        if attempt and attempt.reader:
            self._call = replace(self._call, attempts=self._call.attempts + 1)
            if usage := attempt.reply and attempt.reply.usage:
                self._call = replace(
                    self._call, usage=usage, cost=self._sum_cost(attempt.compute_cost(usage))
                )
            elif usage := attempt.estimate_usage():
                self._add_estimate(usage, attempt.compute_cost(usage))
        if self._reservation_id:
            settlement = Settlement(self._reservation_id, usage.total_tokens if usage else 0)
            self._call, self._reservation_id = replace(self._call, settlement=settlement), None

    def _add_estimate(self, usage: Usage, cost: Decimal | None) -> None:
        estimate = usage + (self._call.estimate or Usage())
        self._call = replace(self._call, estimate=estimate, cost=self._sum_cost(cost))

    def _sum_cost(self, cost: Decimal | None) -> Decimal | None:
        return None if cost is None else cost + (self._call.cost or 0)

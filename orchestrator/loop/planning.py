"""Puts calls to the gate, and makes rows of its verdicts."""

import asyncio
import time
from collections.abc import Sequence
from copy import replace
from functools import partial

from orchestrator.gate import Admission, Gate
from orchestrator.gate.arguments import is_object
from orchestrator.gate.refusal import Refusal
from orchestrator.loop.history import denial
from orchestrator.loop.journal import Journal, OpenCall, Round
from orchestrator.refs import hand_over
from toolq.ids import new_id
from toolq.offloading import offload
from toolq.records.calls import UNKNOWN_TOOL_NAME, CallStatus, ToolCall
from toolq.records.items import Approval, Call, Handover
from toolq.records.results import Outcome
from toolq.records.runs import Run
from toolq.records.terms import ToolScope

Judged = tuple[Call, Admission | Refusal]
_TIME_SLICE_SECONDS = 0.01
_GARBLED = Refusal(Outcome.INVALID_ARGUMENTS, "The arguments must be one whole JSON object.")


async def plan_round(gate: Gate, journal: Journal, calls: Sequence[Call]) -> Round:
    """To follow the journal's items."""
    run, callers_own = journal.run, {function.name for function in journal.terms.functions}
    members: list[Judged | Handover] = []
    earlier = journal.calls_made
    time_slice = _TimeSlice()
    for number, call in enumerate(calls):
        await time_slice.yield_if_expired()
        if call.name in callers_own:
            handover = hand_over(run.id, number, call, needs_approval=False)
            is_valid = await offload(len(call.arguments), is_object, call.arguments)
            members.append(handover if is_valid else (call, _GARBLED))
            earlier += not is_valid
            continue
        verdict = await gate.decide(run, call, earlier_calls=earlier)
        earlier += 1
        if isinstance(verdict, Admission) and verdict.needs_approval:
            members.append(
                hand_over(run.id, number, _as_admitted(call, verdict), needs_approval=True)
            )
        else:
            members.append((call, verdict))
    return _placed(journal, members)


async def plan_decided(gate: Gate, journal: Journal, decisions: Sequence[Approval]) -> Round:
    """The gate judges them again: much may have changed while they waited."""
    members: list[Judged] = []
    time_slice = _TimeSlice()
    for decision in decisions:
        await time_slice.yield_if_expired()
        assert decision.call
        call = replace(decision.call, approval=decision.ref)
        verdict = (
            await _chosen(gate, journal.run, call) if decision.is_granted else denial(decision)
        )
        members.append((call, verdict))
    return _placed(journal, members)


async def plan_step(gate: Gate, journal: Journal, call: Call, chain: OpenCall) -> OpenCall:
    call = replace(call, approved_by=chain.item.approved_by)
    step = _open(
        call, await _chosen(gate, journal.run, call), journal.run.id, *journal.places_aside()
    )
    step.row = replace(step.row, parent_id=chain.item.id)
    return step


async def _chosen(gate: Gate, run: Run, call: Call) -> Admission | Refusal:
    """For a call that has been held against its request's scope and count already."""
    return await gate.decide(replace(run, scope=ToolScope()), call, earlier_calls=0)


class _TimeSlice:
    def __init__(self) -> None:
        self._started_at = time.monotonic()

    async def yield_if_expired(self) -> None:
        if time.monotonic() - self._started_at > _TIME_SLICE_SECONDS:
            await asyncio.sleep(0)
            self._started_at = time.monotonic()


def _placed(journal: Journal, members: Sequence[Judged | Handover]) -> Round:
    planned: Round = []
    result_at = journal.next_position + len(members)
    for at, member in enumerate(members, journal.next_position):
        if isinstance(member, Handover):
            planned.append(member)
        else:
            planned.append(_open(*member, journal.run.id, at, result_at))
            result_at += 1
    return planned


def _as_admitted(call: Call, admission: Admission, id: str = "") -> Call:
    return replace(call, id=id, name=admission.tool.name, arguments=admission.arguments)


def _open(
    call: Call, verdict: Admission | Refusal, run_id: str, at: int, result_at: int
) -> OpenCall:
    id = new_id()
    row = partial(
        ToolCall,
        id=id,
        run_id=run_id,
        position=at,
        result_position=result_at,
        approval=call.approval,
        approved_by=call.approved_by,
    )
    if isinstance(verdict, Refusal):
        name = verdict.tool or (call.name if call.approval else UNKNOWN_TOOL_NAME)
        refused = row(tool=name, status=CallStatus.ENDED, outcome=verdict.outcome)
        return OpenCall(item=replace(call, id=id), row=refused, result=verdict.result)

    tool, call = verdict.tool, _as_admitted(call, verdict, id)
    if tool.chain:
        return OpenCall(item=call, row=row(tool=tool.name, status=CallStatus.RUNNING))
    admitted = row(
        tool=tool.name,
        status=CallStatus.QUEUED if verdict.max_wait is None else CallStatus.WAITING,
        pool=tool.pool,
        timeout=tool.timeout,
        idempotent=tool.idempotent,
        retries=tool.retries,
        price=tool.policy.price_per_call,
        max_wait=verdict.max_wait,
        state_key=verdict.state_key,
        cache_key=verdict.cache_key,
    )
    return OpenCall(item=call, row=admitted)

"""Takes up the calls that went back to the caller, when their answers come."""

import asyncio
from collections.abc import Iterable, Sequence
from copy import replace
from itertools import batched

from orchestrator.chat_messages import text_of
from orchestrator.loop.failures import bad_request, not_found
from orchestrator.loop.history import History
from orchestrator.refs import run_behind
from toolq.offloading import offload
from toolq.records.calls import Caller
from toolq.records.items import Approval, Handover, Item, Message, Output
from toolq.records.runs import StoredRun
from toolq.records.transcript import labels
from toolq.sizes import ELEMENT_SIZE
from toolq.store.archive import Archive

_MAX_CONCURRENT_READS = 32


async def runs_behind(items: Sequence[Item], archive: Archive, caller: Caller) -> list[StoredRun]:
    """The ended runs of the caller's service that the items name, oldest first.

    Raises RunFailed if one belongs to another group.
    """
    service = caller.service
    found: list[StoredRun | None] = []
    run_ids = await offload(len(items) * ELEMENT_SIZE, _find_run_ids, items)
    for ids in batched(run_ids, _MAX_CONCURRENT_READS, strict=False):
        # Each one's inputs may be the whole history before it.
        found += await asyncio.gather(*(archive.run(id, service, with_inputs=False) for id in ids))
    for stored in filter(None, found):
        if not caller.can_access(stored.run.caller.owning_group):
            raise not_found("response", f"resp_{stored.run.id}")
    return [stored for stored in found if stored and stored.status.is_final]


def _find_run_ids(items: Sequence[Item]) -> list[str]:
    refs = (item.ref for item in items if isinstance(item, Handover | Approval))
    return list(dict.fromkeys(run_id for ref in refs if (run_id := run_behind(ref))))


def with_hidden_items(items: Sequence[Item], runs: Iterable[StoredRun]) -> list[Item]:
    """Where the caller repeats what it saw of a run, all that the run made stands instead."""
    made = {
        item.ref: stored for stored in runs for item in stored.outputs if isinstance(item, Handover)
    }
    repeated = (made[item.ref] for item in items if isinstance(item, Handover) and item.ref in made)
    named = {stored.run.id: stored for stored in repeated}
    copied = {label for stored in named.values() for label in labels(stored.outputs) if label}
    whole: list[Item] = []
    restored: set[str] = set()
    for label, item in zip(labels(items), items, strict=True):
        if not (isinstance(item, Handover) and item.ref in made):
            whole += [] if label in copied else [item]
        elif (stored := made[item.ref]).run.id not in restored:
            restored.add(stored.run.id)
            _drop_what_it_said(whole, stored.outputs)
            whole += stored.outputs
    return whole


def _drop_what_it_said(items: list[Item], outputs: list[Item]) -> None:
    """From the end of the items. A copy of a message may have come without its id."""
    texts = [text_of(item.content) for item in outputs if isinstance(item, Message)]
    said = "\n\n".join(filter(None, texts))
    while (
        items
        and isinstance(last := items[-1], Message)
        and last.role == "assistant"
        and text_of(last.content) in said
    ):
        items.pop()


def decisions_in(inputs: Sequence[Item], history: History) -> list[Approval]:
    """Adds a request's items to the history. Raises RunFailed unless they answer all it awaits."""
    history.strays.clear()
    # An earlier turn's decision that was cancelled before it took effect must be sent again.
    history.decisions = {ref: replace(old, call=None) for ref, old in history.decisions.items()}
    excused = set(history.passed_over)
    history.extend(inputs)
    for stray in history.strays:
        what = "function call" if isinstance(stray, Output) else "approval request"
        raise bad_request(
            "input", f"No {what} with the id {stray.ref!r} awaits an answer. Each takes only one."
        )
    decisions: list[Approval] = []
    for ref, handover in history.awaited.items():
        decision = history.decisions.get(ref)
        if decision and decision.call:
            decisions.append(decision)
        elif decision:  # A refusal needs no stored call: the history has its result already.
            if decision.is_granted:
                raise bad_request("input", f"There is no stored approval request {ref!r}.")
        elif ref not in excused:
            if handover.needs_approval:
                raise bad_request("input", f"The approval request {ref!r} needs its response.")
            raise bad_request("input", f"The function call {ref!r} needs its output.")
    return decisions

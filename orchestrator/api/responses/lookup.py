"""Finds what an id names. To another service or group than its own, it doesn't exist."""

from orchestrator.api.backend import Backend
from orchestrator.loop.failures import not_found
from toolq.ids import is_id
from toolq.records.calls import Caller
from toolq.records.conversations import Conversation
from toolq.records.runs import RunKind, StoredRun
from toolq.store.acknowledgements import acknowledge_run


async def find_response(
    backend: Backend,
    caller: Caller,
    shown_id: str,
    param: str | None = None,
    *,
    with_inputs: bool = False,
) -> StoredRun:
    id = _own_id(shown_id, "resp")
    stored = (
        await backend.store.archive.run(id, caller.service, with_inputs=with_inputs) if id else None
    )
    if not (
        stored
        and stored.terms
        and stored.run.kind is RunKind.RESPONSE
        and stored.run.handling.stored
        and caller.can_access(stored.run.caller.owning_group)
    ):
        raise not_found("response", shown_id, param)
    if not param:  # A run that continues it does this in its first commit.
        await acknowledge_run(backend.store.database, stored.run)
    return stored


async def find_conversation(
    backend: Backend, caller: Caller, shown_id: str, param: str | None = None
) -> Conversation:
    id = _own_id(shown_id, "conv")
    if not (found := await backend.store.conversations.find(caller, id) if id else None):
        raise not_found("conversation", shown_id, param)
    return found


def _own_id(shown_id: str, prefix: str) -> str | None:
    kind, _, id = shown_id.partition("_")
    return id if kind == prefix and is_id(id) else None

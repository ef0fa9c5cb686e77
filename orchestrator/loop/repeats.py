"""Tells whether a request has come before, so that nothing happens twice."""

import asyncio
from datetime import timedelta

from orchestrator.loop.failures import RunFailed
from orchestrator.loop.opening import Asked
from toolq.heartbeat import BEAT
from toolq.records.runs import RunKind, StoredRun
from toolq.records.terms import Failure
from toolq.store.archive import Archive

_RETRIES_COME_WITHIN = timedelta(minutes=25)
"""On a connection that has gone silent the SDKs wait ten minutes, and they retry twice."""
_KEY_REUSED = Failure(
    code="idempotency_key_reused",
    message="This Idempotency-Key was used with another request. Make a new key for each.",
    status=409,
)
_KEY_OF_ANOTHER_GROUP = Failure(
    code="response_not_found",
    message="This Idempotency-Key names no run of the request's group. Make a new key.",
    status=404,
)


async def run_to_join(asked: Asked, archive: Archive) -> StoredRun | None:
    """Raises RunFailed if the request may neither join a run nor start one."""
    handling, service = asked.handling, asked.terms.caller.service
    if handling.idempotency_key:
        if not (keyed := await archive.keyed(service, handling.idempotency_key)):
            return None
        run_id, request_digest = keyed
        stored = await archive.run(run_id, with_inputs=False)
        if request_digest == handling.request_digest:
            return stored
        if stored and not asked.terms.caller.can_access(stored.run.caller.owning_group):
            raise RunFailed(_KEY_OF_ANOTHER_GROUP)
        raise RunFailed(_KEY_REUSED)
    if asked.is_a_retry:
        # Twice, since an earlier retry may have waited beside this one, and be the first to start.
        await _wait_for_twins(asked, archive)
        await _wait_for_twins(asked, archive)
    return None


async def _wait_for_twins(asked: Asked, archive: Archive) -> None:
    """Only for those that are open now, since equal requests may keep coming for good.

    A retry with no key never joins a run: that run may belong to an earlier, deliberate request.
    """
    service, digest = asked.terms.caller.service, asked.handling.request_digest
    newest = None
    while digest and (
        twin := await archive.unanswered_twin(
            service, digest, counts_within=_RETRIES_COME_WITHIN, no_newer_than=newest
        )
    ):
        if twin.has_acted:
            raise RunFailed(_describe_unsafe_retry(asked, twin.run_id))
        # It may yet act, until its orchestrator sees that its client has left.
        newest = newest or twin.run_id
        await asyncio.sleep(BEAT.total_seconds())


def _describe_unsafe_retry(asked: Asked, run_id: str) -> Failure:
    earlier = f"resp_{run_id}" if asked.kind is RunKind.RESPONSE else f"the run {run_id}"
    return Failure(
        code="unsafe_retry",
        message=f"This retry did not run: an equal request started {earlier}, whose work may not "
        "run twice. Send an Idempotency-Key, and a retry gets the first try's answer.",
        status=409,
    )

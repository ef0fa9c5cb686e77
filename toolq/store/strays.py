"""Finds the work that a fault has left behind."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

import sqlalchemy as sa

from toolq.records.calls import CallStatus, Hold, Ticket
from toolq.records.results import Result
from toolq.store.admissions import LAST_FAILURE, read_last_failure
from toolq.store.calls import HOLDS, hold_of, ticket_of
from toolq.store.database import Database
from toolq.store.processes import NOTE_A_TAKING
from toolq.store.schema import processes, runs, tool_calls

_AT_ONCE = 1000
_call = tool_calls.c
_now = sa.func.now()
_living = sa.select(processes.c.id)
_orphaned = sa.and_(runs.c.ended_at.is_(None), runs.c.owner.not_in(_living))
_detached = runs.c.background | runs.c.idempotency_key.is_not(None)
_queued = sa.and_(_call.ended_at.is_(None), _call.status == CallStatus.QUEUED)
# A chain has no pool. It runs in its orchestrator, and ends with its run.
_running = sa.and_(
    _call.ended_at.is_(None), _call.status == CallStatus.RUNNING, _call.pool.is_not(None)
)
_ticket = _call["id", "tool", "pool", "service"]

# A failure that an attempt before the lost one has stored is no longer the call's last outcome.
_REQUEUE = sa.text("""
    WITH requeued AS (
        UPDATE tool_calls
        SET status = CASE WHEN max_wait IS NULL THEN 'queued' ELSE 'waiting' END,
            published_at = now(), not_before = now()
        WHERE ended_at IS NULL AND status = 'running' AND pool IS NOT NULL
            AND worker_id NOT IN (SELECT id FROM processes)
            AND idempotent AND attempts < retries + :max_attempts
        RETURNING id, tool, pool, service, status, run_id, result_position
    ), stale_failures AS (
        DELETE FROM items USING requeued
        WHERE items.run_id = ANY(ARRAY(SELECT run_id FROM requeued)) -- Forces an index lookup.
            AND items.run_id = requeued.run_id AND position = result_position
    )
    SELECT id::text, tool, pool, service FROM requeued WHERE status = 'queued'
""")
_TIMED_CALLS = sa.text("""
    SELECT id::text, attempts, status = 'running', pool, timeout FROM tool_calls
    WHERE ended_at IS NULL AND pool IS NOT NULL AND (
        status = 'running'
        OR pool <> ALL(:served_pools) AND NOT (SELECT background FROM runs WHERE id = run_id)
    )
""")
_OPEN_CALLS = sa.text(f"""
    SELECT id::text, status, attempts, run_id::text, tool, worker, {LAST_FAILURE},
        (SELECT (owner::text, traceparent) FROM runs WHERE id = call.run_id) AS run
    FROM tool_calls AS call WHERE id = ANY(:ids) AND ended_at IS NULL
""")


@dataclass(frozen=True, kw_only=True, slots=True)
class Stray:
    hold: Hold
    worker: str | None
    last_failure: Result | None = None
    """The result of its last attempt. None if it has had none."""


class TimedCall(NamedTuple):
    """A call in a state that has a timeout."""

    id: str
    attempt: int
    is_running: bool
    """If not, it is waiting or queued in a pool with no worker."""
    pool: str
    timeout: timedelta


class StrayStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def orphaned_runs(self, most_owners: int) -> dict[str, bool]:
        """Those that no other orchestrator takes over, each with whether it is detached."""
        lost = sa.select(runs.c.id, _detached).where(_orphaned, ~_resumable(most_owners))
        return {row[0]: row[1] for row in await self._database.run(lost.limit(_AT_ONCE))}

    async def adopt_runs(self, owner: str, most_owners: int) -> bool:
        """Makes the other orphans this orchestrator's, and fences their last owners off."""
        orphans = sa.select(runs.c.id).where(_orphaned, _resumable(most_owners))
        chosen = orphans.limit(_AT_ONCE).with_for_update(skip_locked=True)
        adoption = runs.update().where(
            runs.c.id == sa.any_(sa.func.array(chosen.scalar_subquery()))
        )
        adoption = adoption.values(owner=owner, epoch=runs.c.epoch + 1)
        if not await self._database.run(orphans.limit(1)):
            return False
        async with self._database.transaction() as connection:
            await connection.execute(adoption)
            await connection.execute(NOTE_A_TAKING)
        return True

    async def epochs(self, owner: str) -> dict[str, int]:
        """Of the open runs that an orchestrator owns, by their ids."""
        owned = sa.select(runs.c.id, runs.c.epoch).where(
            runs.c.owner == owner, runs.c.ended_at.is_(None)
        )
        return {row.id: row.epoch for row in await self._database.run(owned)}

    async def requeue_idempotent(self, most_attempts: int) -> list[Ticket]:
        """Queues again the calls of dead workers that may run twice.

        One that had to wait for its turn must wait again, or a rate limit wouldn't hold.
        """
        rows = await self._database.run(_REQUEUE, {"max_attempts": most_attempts})
        return [ticket_of(row) for row in rows]

    async def interrupted_calls(self, most_attempts: int) -> list[Stray]:
        """The other calls of dead workers."""
        is_orphaned = _call.worker_id.not_in(_living) & ~_repeatable(most_attempts)
        query = HOLDS.add_columns(_call.worker).where(_running, is_orphaned).limit(_AT_ONCE)
        rows = await self._database.run(query)
        return [Stray(hold=hold_of(row), worker=row.worker) for row in rows]

    async def find_timed_calls(self, served_pools: Collection[str]) -> list[TimedCall]:
        """Returns all running calls, and the unclaimed ones outside `served_pools`.

        The unclaimed calls of background runs are omitted, since only `RunTimeout` limits those.
        """
        rows = await self._database.run(_TIMED_CALLS, {"served_pools": list(served_pools)})
        return [TimedCall(*row) for row in rows]

    async def find_open_calls(self, ids: Collection[str]) -> list[Stray]:
        rows = await self._database.run(_OPEN_CALLS, {"ids": list(ids)}) if ids else ()
        return [
            Stray(hold=hold_of(row), worker=row.worker, last_failure=read_last_failure(row))
            for row in rows
        ]

    async def due_for_publishing(
        self, drained: Collection[str], least: timedelta, most: timedelta
    ) -> list[Ticket]:
        """Queued calls whose task may be lost. Each is handed out again at doubling intervals.

        In a pool whose queue is drained, where a loss is likely, the interval stops at `most`.
        """
        # `published_at` may precede `created_at`, or lie in the future, if the clock stepped back.
        published_at, created_at = _call.published_at, _call.created_at
        doubling = sa.func.greatest(least, published_at - created_at, created_at - published_at)
        pause = sa.case((_call.pool.in_(drained), sa.func.least(most, doubling)), else_=doubling)
        is_due = (published_at + pause < _now) | (published_at > _now + least)
        due = sa.select(_call.id).where(_queued, is_due)
        chosen = due.order_by(published_at).limit(_AT_ONCE).with_for_update(skip_locked=True)
        among_chosen = _call.id == sa.any_(sa.func.array(chosen.scalar_subquery()))
        update = tool_calls.update().where(among_chosen).values(published_at=_now)
        return [ticket_of(row) for row in await self._database.run(update.returning(*_ticket))]


def _repeatable(most_attempts: int) -> sa.ColumnElement[bool]:
    return sa.and_(_call.idempotent, _call.attempts < _call.retries + most_attempts)


def _resumable(most_owners: int) -> sa.ColumnElement[bool]:
    return _detached & (runs.c.epoch < most_owners)

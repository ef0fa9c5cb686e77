"""Claims tool calls and ends them. Both are fenced, so each call gets exactly one result."""

import asyncio
from collections.abc import Collection
from datetime import timedelta
from typing import Any

import sqlalchemy as sa
from msgspec import Struct, convert
from sqlalchemy.dialects.postgresql import ARRAY

from toolq import jsonio
from toolq.batching import Batcher, PartitionedBatcher
from toolq.offloading import offload
from toolq.records.calls import Caller, CallStatus, Claim, Ending, Hold, Ticket, lane_of
from toolq.records.processes import Process
from toolq.records.results import Result
from toolq.records.state import StateScope, StateVersion
from toolq.store.bodies import body_of
from toolq.store.database import Database, Row
from toolq.store.files import add_files
from toolq.store.schema import Id, items, runs, tool_calls

_MAX_STATE_WRITERS = 100
"""A state that more runs have written outlives their deletion."""

_CLAIM_CALLS = sa.text("""
    UPDATE tool_calls AS call
    SET status = 'running', worker_id = :worker_id, worker = :worker, started_at = now(),
        attempts = attempts + (status = 'queued')::integer
    WHERE id = ANY(:ids) AND (
        status = 'queued'
        OR status = 'running' AND worker_id = :worker_id AND id = ANY(:unconfirmed)
    )
    RETURNING id::text, status, attempts, timeout, service, user_id, group_id, retries,
        run_id::text, tool, approved_by,
        (SELECT (owner::text, traceparent) FROM runs WHERE id = call.run_id) AS run,
        (SELECT body::text FROM items WHERE run_id = call.run_id AND position = call.position),
        (SELECT (body::text, version) FROM states WHERE key = call.state_key) AS state,
        (SELECT sealed FROM credentials WHERE run_id = call.run_id)
""")

# `id = ANY` repeats the join, which alone would keep a whole-table plan from when it was small.
END_CALLS = sa.text(f"""
    WITH ended AS (
        UPDATE tool_calls AS call
        SET status = 'ended', outcome = ending.outcome,
            ended_at = greatest(now(), started_at), -- The transaction may be older than the claim.
            cached = call.id = ANY(:cached_ids),
            free_attempts = least(attempts, free_attempts + (call.id = ANY(:free_ids))::integer)
        FROM unnest(
            CAST(:ids AS uuid[]), CAST(:statuses AS text[]), CAST(:attempts AS integer[]),
            CAST(:outcomes AS text[]), CAST(:bodies AS text[]),
            CAST(:states AS text[]), CAST(:state_versions AS bigint[])
        ) AS ending (id, status, attempt, outcome, body, state, state_version)
        WHERE call.id = ANY(:ids) AND call.id = ending.id
            AND call.status = ending.status AND call.attempts = ending.attempt
        RETURNING call.id, run_id, result_position, body, state_key, state, state_version,
            coalesce(group_id, inherited_group_id) AS owning_group,
            CASE WHEN attempts = free_attempts THEN quota_keys END AS refunded
    ), refunds AS (
        INSERT INTO quota_use (key, used)
        SELECT key, -count(*) FROM ended, unnest(refunded) AS key GROUP BY key ORDER BY key
        ON CONFLICT (key) DO UPDATE SET used = quota_use.used + excluded.used
    ), results AS (
        INSERT INTO items (run_id, position, kind, body)
        SELECT run_id, result_position, 'result', body::json FROM ended
        ON CONFLICT (run_id, position) DO UPDATE SET body = excluded.body
    ), new_states AS (
        INSERT INTO states (key, body, version, group_id, writer_run_ids)
        SELECT state_key, state::json, state_version + 1,
            CASE WHEN state_key::json ->> 2 <> '{StateScope.GLOBAL}' THEN owning_group END,
            ARRAY[run_id]
        FROM ended WHERE state IS NOT NULL AND state_key IS NOT NULL
        ON CONFLICT (key) DO UPDATE
            SET body = excluded.body, version = excluded.version, updated_at = now(),
                group_id = coalesce(states.group_id, excluded.group_id),
                writer_run_ids = CASE
                    WHEN states.writer_run_ids @> excluded.writer_run_ids THEN states.writer_run_ids
                    WHEN cardinality(states.writer_run_ids) < {_MAX_STATE_WRITERS}
                        THEN states.writer_run_ids || excluded.writer_run_ids
                END
            WHERE states.version < excluded.version -- Else one was loaded meanwhile, which wins.
    )
    SELECT id::text FROM ended
""")

# The failure waits in the result's place, in case no further attempt can be made.
_PUT_BACK = sa.text("""
    WITH waiting AS (
        UPDATE tool_calls
        SET status = 'waiting', not_before = now() + :pause, free_attempts = free_attempts + :free
        WHERE id = :id AND status = 'running' AND attempts = :attempt
        RETURNING run_id, result_position
    )
    INSERT INTO items (run_id, position, kind, body)
    SELECT run_id, result_position, 'result', CAST(:body AS text)::json FROM waiting
    ON CONFLICT (run_id, position) DO UPDATE SET body = excluded.body
""")

HOLDS = sa.select(
    *tool_calls.c["id", "status", "attempts", "run_id", "tool"],
    sa.func.row(sa.cast(runs.c.owner, sa.Text), runs.c.traceparent).label("run"),
).join(runs, runs.c.id == tool_calls.c.run_id)
_UNCLAIMED = HOLDS.where(
    tool_calls.c.id == sa.bindparam("id"),
    tool_calls.c.status.in_([CallStatus.WAITING, CallStatus.QUEUED]),
)

_AMONG_IDS = tool_calls.c.id == sa.any_(sa.bindparam("ids", type_=ARRAY(Id)))
_RESULTS = (
    sa.select(tool_calls.c.id, items.c.body)
    .join(items, items.c.run_id == tool_calls.c.run_id)
    .where(_AMONG_IDS, tool_calls.c.status == CallStatus.ENDED)
    .where(items.c.position == tool_calls.c.result_position)
)
_NOT_RUNNING_ON = sa.select(*tool_calls.c["id", "outcome"]).where(
    _AMONG_IDS,
    (tool_calls.c.status != CallStatus.RUNNING)
    | (tool_calls.c.worker_id != sa.bindparam("worker")),
)


def hold_of(row: Row) -> Hold:
    owner, traceparent = row.run
    return Hold(
        id=row.id,
        status=CallStatus(row.status),
        attempt=row.attempts,
        owner=owner,
        run_id=row.run_id,
        tool=row.tool,
        traceparent=traceparent,
    )


def ticket_of(row: Row) -> Ticket:
    return Ticket(id=row.id, tool=row.tool, pool=row.pool, lane=lane_of(row.service))


def end_parameters(endings: list[Ending]) -> dict[str, Any]:
    return {
        "ids": [ending.hold.id for ending in endings],
        "statuses": [ending.hold.status for ending in endings],
        "attempts": [ending.hold.attempt for ending in endings],
        "outcomes": [ending.result.outcome for ending in endings],
        "bodies": [body_of(ending.result) for ending in endings],
        "free_ids": [ending.hold.id for ending in endings if ending.is_free],
        "cached_ids": [ending.hold.id for ending in endings if ending.is_cached],
        "states": [ending.state and ending.state.body for ending in endings],
        "state_versions": [ending.state and ending.state.number for ending in endings],
    }


class _Bid(Struct, frozen=True):
    call: str
    worker: Process
    unconfirmed: bool


class CallStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._bids = Batcher(self._claim_all)
        self._endings = PartitionedBatcher(self._end_all)
        self._file_turns = asyncio.Semaphore(2)  # Large writes must not take every connection.

    async def claim(self, call: str, worker: Process, *, unconfirmed: bool = False) -> Claim | None:
        """None if the call isn't queued: it was published twice, or has been cancelled.

        Set `unconfirmed` when an earlier try got no answer, since that one may have won.
        """
        return await self._bids.submit(_Bid(call, worker, unconfirmed))

    async def end(self, ending: Ending) -> bool:
        """Commits a result. False if the hold is stale, and the call has or will get another."""
        if not ending.contents:
            return await self._endings.submit(ending, key=ending.hold.id, size=_get_size(ending))
        async with self._file_turns, self._database.transaction() as connection:
            ended = bool((await connection.execute(END_CALLS, end_parameters([ending]))).all())
            if ended:
                await add_files(connection, ending)
            return ended

    async def put_back(self, failed: Ending, pause: timedelta) -> None:
        """Makes a running call wait for another attempt, unless the hold is stale."""
        hold, body = failed.hold, body_of(failed.result)
        terms = {"pause": pause, "free": int(failed.is_free), "body": body}
        await self._database.run(_PUT_BACK, {"id": hold.id, "attempt": hold.attempt, **terms})

    async def results(self, calls: Collection[str]) -> dict[str, Result]:
        """Of those among the calls that have ended."""
        rows = await self._database.run(_RESULTS, {"ids": list(calls)})
        return {row.id: convert(row.body, Result) for row in rows}

    async def unclaimed(self, call: str) -> Hold | None:
        """None unless the call is waiting or queued."""
        return next(map(hold_of, await self._database.run(_UNCLAIMED, {"id": call})), None)

    async def taken_from(self, worker: Process, calls: Collection[str]) -> dict[str, str | None]:
        """Those among a worker's calls that it should stop, with their outcomes if they ended."""
        rows = await self._database.run(_NOT_RUNNING_ON, {"ids": list(calls), "worker": worker.id})
        return {row.id: row.outcome for row in rows}

    async def _claim_all(self, bids: list[_Bid]) -> list[Claim | None]:
        worker = bids[0].worker  # A store serves one process.
        parameters = {
            "ids": [bid.call for bid in bids],
            "unconfirmed": [bid.call for bid in bids if bid.unconfirmed],
            "worker_id": worker.id,
            "worker": worker.name,
        }
        won = {row.id: row for row in await self._database.run(_CLAIM_CALLS, parameters)}
        return [_claim_of(won.pop(bid.call)) if bid.call in won else None for bid in bids]

    async def _end_all(self, endings: list[Ending]) -> list[bool]:
        parameters = await offload(max(map(_get_size, endings)), end_parameters, endings)
        ended = {call for (call,) in await self._database.run(END_CALLS, parameters)}
        return [ending.hold.id in ended for ending in endings]


def _get_size(ending: Ending) -> int:
    return len(ending.result.content) + (len(ending.state.body) if ending.state else 0)


def _claim_of(row: Row) -> Claim:
    return Claim(
        hold=hold_of(row),
        arguments=jsonio.loads(row.body)["arguments"],
        caller=Caller(service=row.service, user=row.user_id, group=row.group_id),
        timeout=row.timeout,
        state=row.state and StateVersion(body=row.state[0], number=row.state[1]),
        sealed_credentials=row.sealed,
        may_retry=row.attempts <= row.retries,
        approved_by=row.approved_by,
    )

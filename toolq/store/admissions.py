"""The one step that lets waiting calls go on to their queue. Orchestrators take it in turn."""

from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any

import sqlalchemy as sa

from toolq import jsonio
from toolq.backoff import MAX_JITTER
from toolq.records.calls import (
    RETRY_BACKOFF,
    CachedResult,
    Caller,
    Ending,
    Load,
    Lookback,
    Ticket,
    WaitingCall,
)
from toolq.records.results import INTERRUPTED, Result
from toolq.records.state import StateScope
from toolq.store.bodies import item_of
from toolq.store.cached_files import assign_new_file_ids, copy_files, lock_files
from toolq.store.calls import END_CALLS, end_parameters, hold_of, ticket_of
from toolq.store.database import Database, Row
from toolq.store.direct import Direct
from toolq.store.groups import format_state_group
from toolq.store.limits import USE_OF_KEYS

_LOCK = int.from_bytes(b"toolq-a")

LAST_FAILURE = """
    CASE WHEN attempts > 0 THEN
        (SELECT body::text FROM items WHERE run_id = call.run_id AND position = result_position)
    END AS last_failure
"""
"""The column that `read_last_failure` reads, for a query on `tool_calls AS call`."""

# A user's state that another group owns is replaced by a per-group state: see `StateAddress.key`.
_RESOLVED_STATE_KEY = f"""
    CASE WHEN state_key IS NULL OR owning_group IS NULL THEN state_key
    WHEN state_key::json ->> 2 = '{StateScope.USER}' AND state_key::json ->> 4 IS NULL AND (
        (SELECT group_id <> owning_group FROM states WHERE key = state_key)
        OR EXISTS (SELECT FROM states WHERE key = per_group_key)
    ) THEN per_group_key ELSE state_key END
"""
_STATE_GROUP = format_state_group(
    "call.state_key", "(SELECT group_id FROM states WHERE key = call.state_key)"
)

# The clock is the statement's: the transaction's stopped before it waited for the lock.
_WAITING = sa.text(f"""
    WITH resolved AS MATERIALIZED (
        SELECT id, run_id, position, tool, service, user_id, group_id, inherited_group_id, status,
            attempts, cache_key, result_position, created_at, quota_keys, not_before,
            {_RESOLVED_STATE_KEY} AS state_key
        FROM tool_calls,
            LATERAL (SELECT coalesce(group_id, inherited_group_id)) AS owner (owning_group),
            LATERAL (
                SELECT left(state_key, -1) || ',' || to_json(owning_group)::text || ']'
            ) AS alternative (per_group_key)
        WHERE max_wait IS NOT NULL AND ended_at IS NULL
    ), held AS (
        SELECT id, run_id, position, tool, service, user_id, group_id, status, attempts, cache_key,
            state_key, result_position, created_at, quota_keys IS NOT NULL AS is_charged,
            inherited_group_id, statement_timestamp() - created_at AS waited,
            id IN (SELECT unnest(CAST(:overdue AS uuid[])))
                AND coalesce(not_before <= statement_timestamp(), true) AS is_overdue,
            coalesce(not_before > statement_timestamp(), false)
                OR state_key IS NOT NULL AND row_number() OVER (
                    PARTITION BY state_key ORDER BY status = 'waiting', created_at, run_id, position
                ) > 1
                OR cache_key IS NOT NULL AND bool_or(status <> 'waiting') OVER (
                    PARTITION BY cache_key
                ) AS is_blocked
        FROM resolved
    ), line AS (
        SELECT *, row_number() OVER (
            PARTITION BY tool, service, is_blocked ORDER BY created_at, run_id, position
        ) AS place
        FROM held WHERE status = 'waiting'
    )
    SELECT id::text, tool, service, user_id, group_id, status, attempts, cache_key, is_charged,
        is_blocked, waited, run_id::text, inherited_group_id, state_key, {LAST_FAILURE},
        CASE WHEN coalesce(group_id, inherited_group_id) IS NOT NULL THEN {_STATE_GROUP} END
            AS state_group,
        (SELECT (owner::text, traceparent) FROM runs WHERE id = call.run_id) AS run
    FROM line AS call WHERE is_overdue OR NOT is_blocked AND place <= :most
    ORDER BY place, random()
""")

_LOADS = sa.text("""
    SELECT limited.tool, statement_timestamp() AS counted_at,
        count(*) FILTER (
            WHERE status IN ('queued', 'running')
            OR outcome = 'cancelled' AND attempts > 0 AND ended_at > lately
        ) AS under_way,
        count(*) FILTER (WHERE status = 'queued')
            + coalesce(sum(attempts) FILTER (WHERE started_at > since), 0) AS recent,
        statement_timestamp() - min(started_at) FILTER (WHERE started_at > since) AS oldest_recent
    FROM unnest(
            CAST(:tools AS text[]), CAST(:periods AS interval[]),
            CAST(:afters AS timestamptz[]), CAST(:lingers AS interval[])
        ) AS limited (tool, period, after, linger),
        LATERAL (
            SELECT greatest(statement_timestamp() - period, after), statement_timestamp() - linger
        ) AS times (since, lately),
        LATERAL (
            SELECT status, outcome, attempts, started_at, ended_at FROM tool_calls
            WHERE max_wait IS NOT NULL AND tool = limited.tool AND ended_at IS NULL
            UNION ALL
            SELECT status, outcome, attempts, started_at, ended_at FROM tool_calls
            WHERE max_wait IS NOT NULL AND tool = limited.tool
                -- As a pair, only tool_calls_held can serve it, and no index of the tool's past.
                AND (ended_at, tool) > (least(since, lately), limited.tool)
        ) AS call
    GROUP BY limited.tool
""")

_NEWEST_RESULTS = sa.text("""
    SELECT key, statement_timestamp() - ended_at AS age,
        (SELECT body::text FROM items WHERE run_id = call.run_id AND position = result_position)
    FROM unnest(CAST(:keys AS text[])) AS key, LATERAL (
        SELECT * FROM tool_calls WHERE cache_key = key AND outcome = 'ok' AND NOT cached
        ORDER BY ended_at DESC LIMIT 1
    ) AS call
""")

_QUEUE = sa.text("""
    WITH queued AS (
        UPDATE tool_calls AS call
        SET status = 'queued', published_at = statement_timestamp(),
            not_before = statement_timestamp(), quota_keys = coalesce(quota_keys, charged),
            state_key = coalesce(admitted.state_key, call.state_key)
        FROM json_to_recordset(:calls) AS admitted (id uuid, charged text[], state_key text)
        WHERE call.id = ANY(:ids) AND call.id = admitted.id AND status = 'waiting'
        RETURNING call.id, tool, pool, service, charged
    ), charges AS (
        INSERT INTO quota_use (key, used)
        SELECT key, count(*) FROM queued, unnest(charged) AS key GROUP BY key ORDER BY key
        ON CONFLICT (key) DO UPDATE SET used = quota_use.used + excluded.used
    )
    SELECT id::text, tool, pool, service FROM queued
""")

# One offset for all rows keeps their order, their spacing and their durations.
_REWIND = sa.text("""
    WITH candidates AS (
        SELECT id, created_at, not_before, started_at, ended_at FROM tool_calls
        WHERE max_wait IS NOT NULL AND ended_at IS NULL
        UNION ALL
        SELECT id, created_at, not_before, started_at, ended_at FROM tool_calls
        WHERE max_wait IS NOT NULL AND ended_at > statement_timestamp()
    ), future AS (
        SELECT id, ahead FROM candidates, LATERAL (
            SELECT greatest(
                created_at, started_at, ended_at, not_before - CAST(:max_retry_delay AS interval)
            ) - statement_timestamp()
        ) AS times (ahead)
        WHERE ahead > interval '1 second'
    )
    UPDATE tool_calls
    SET created_at = created_at - step, published_at = published_at - step,
        not_before = not_before - step, started_at = started_at - step, ended_at = ended_at - step
    FROM (SELECT max(ahead) FROM future) AS clock (step)
    WHERE id = ANY(ARRAY(SELECT id FROM future))
""")


def read_last_failure(row: Row) -> Result | None:
    """None if the call has had no attempt. An attempt that stored no result lost its worker."""
    if not row.attempts:
        return None
    return item_of(Result.kind, row.last_failure) if row.last_failure else INTERRUPTED


class AdmissionStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    @asynccontextmanager
    async def sitting(self) -> AsyncIterator[Sitting]:
        async with self._database.in_turn(_LOCK) as connection:
            yield Sitting(connection)


class Sitting:
    """While it lasts, nothing else is admitted, so what it reads can only become less full."""

    def __init__(self, connection: Direct) -> None:
        self._connection = connection
        self._state_keys: dict[str, str | None] = {}
        """By call id, as `waiting` has resolved them. `queue` stores them."""

    async def rewind_future_times(self) -> None:
        """Moves the times of calls that lie in the future back, after the clock has stepped back.

        They would otherwise fill rate limits, delay retries and keep cached results fresh until
        the clock had caught up.
        """
        await self._connection.run(_REWIND, {"max_retry_delay": RETRY_BACKOFF[1] * MAX_JITTER})

    async def waiting(self, most: int, overdue: Collection[str] = ()) -> list[WaitingCall]:
        """For each tool and service `most` of those that aren't blocked.

        Each service's are oldest first, and the services take turns by lot. The calls whose ids
        are in `overdue` are always included, except during the delay before a retry.
        """
        parameters = {"most": most, "overdue": list(overdue)}
        rows = await self._connection.run(_WAITING, parameters)
        self._state_keys = {row.id: row.state_key for row in rows}
        return [
            WaitingCall(
                hold=hold_of(row),
                tool=row.tool,
                caller=Caller(
                    service=row.service,
                    user=row.user_id,
                    group=row.group_id,
                    inherited_group=row.inherited_group_id,
                ),
                cache_key=row.cache_key,
                state_group=row.state_group,
                is_charged=row.is_charged,
                is_blocked=row.is_blocked,
                waited=row.waited,
                last_failure=read_last_failure(row),
            )
            for row in rows
        ]

    async def loads(self, lookbacks: Mapping[str, Lookback]) -> dict[str, Load]:
        """By tool, for tools that have a call waiting."""
        rows = await self._read(
            _LOADS,
            tools=list(lookbacks),
            periods=[lookback.period for lookback in lookbacks.values()],
            afters=[lookback.after for lookback in lookbacks.values()],
            lingers=[lookback.linger for lookback in lookbacks.values()],
        )
        return {
            row.tool: Load(
                counted_at=row.counted_at,
                under_way=row.under_way,
                recent=row.recent,
                oldest_recent=row.oldest_recent,
            )
            for row in rows
        }

    async def used(self, quota_keys: Collection[str]) -> dict[str, int]:
        return {row.key: row.used for row in await self._read(USE_OF_KEYS, keys=list(quota_keys))}

    async def newest_results(self, cache_keys: Collection[str]) -> dict[str, CachedResult]:
        """Omits a result whose files are being deleted."""
        results = {
            row.key: CachedResult(result=item_of(Result.kind, row.body), age=row.age)
            for row in await self._read(_NEWEST_RESULTS, keys=list(cache_keys))
        }
        file_ids = [file.id for cached in results.values() for file in cached.result.files]
        locked = await lock_files(self._connection, file_ids)
        return {
            key: cached
            for key, cached in results.items()
            if all(file.id in locked for file in cached.result.files)
        }

    async def queue(self, charges: Mapping[str, Sequence[str]]) -> list[Ticket]:
        """Takes calls by their ids, each with the keys of the quotas that it uses."""
        calls = jsonio.dumps(
            [
                {"id": id, "charged": keys or None, "state_key": self._state_keys.get(id)}
                for id, keys in charges.items()
            ]
        )
        rows = await self._read(_QUEUE, ids=list(charges), calls=calls.decode())
        return [ticket_of(row) for row in rows]

    async def end(self, endings: list[Ending]) -> list[Ending]:
        """Gives those that held, each cache hit with copies of its files."""
        stored = [assign_new_file_ids(ending) for ending in endings]
        ended = {call for (call,) in await self._read(END_CALLS, **end_parameters(stored))}
        pairs = [pair for pair in zip(endings, stored, strict=True) if pair[0].hold.id in ended]
        await copy_files(self._connection, pairs)
        return [ending for _, ending in pairs]

    async def _read(self, statement: sa.TextClause, **lists: Any) -> Sequence[Row]:
        """Saves the round trip if there is nothing to ask about."""
        if not all(lists[name] for name in lists.keys() & {"ids", "keys", "tools"}):
            return ()
        return await self._connection.run(statement, lists)

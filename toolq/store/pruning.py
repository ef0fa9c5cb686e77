"""Deletes what has grown old, in short transactions, beside work that goes on. Totals stay."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from datetime import datetime, timedelta
from typing import cast

import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncConnection

from toolq.ids import NIL_ID, first_id_at
from toolq.records.runs import TERMS_POSITION
from toolq.records.state import StateScope
from toolq.store.closing import erase
from toolq.store.database import Database

AT_ONCE = 500
_LOCK = sa.select(sa.func.pg_advisory_xact_lock(int.from_bytes(b"toolq-p")))

# Each of these gives the keys of a batch in their order, and goes on after the last of them.
_RUNS_WITH_CONTENT = sa.text(f"""
    SELECT run_id::text FROM items
    WHERE run_id > CAST(:after AS uuid) AND run_id < :first_new AND position = {TERMS_POSITION}
        AND (SELECT ended_at FROM runs WHERE id = run_id) < :before
    ORDER BY items.run_id LIMIT {AT_ONCE}
""")
_CONVERSATIONS = sa.text(f"""
    WITH batch AS (
        SELECT id FROM conversations WHERE id > CAST(:after AS uuid) AND id < :first_new
        ORDER BY id LIMIT {AT_ONCE}
    ), old_turns AS (
        DELETE FROM conversation_items
        WHERE conversation_id = ANY(ARRAY(SELECT id FROM batch)) AND created_at < :before
    )
    SELECT id::text FROM batch ORDER BY batch.id
""")
_STATES = sa.text(f"""
    WITH batch AS (
        SELECT key FROM states WHERE key > :after ORDER BY key LIMIT {AT_ONCE}
    ), old_states AS (
        DELETE FROM states WHERE key = ANY(ARRAY(SELECT key FROM batch))
            AND updated_at < :before AND key::json ->> 2 = '{StateScope.CONVERSATION}'
    )
    SELECT key FROM batch ORDER BY key
""")
_RETAINED_RUNS = sa.text(
    f"SELECT id::text FROM runs WHERE is_retained AND ended_at < :before LIMIT {AT_ONCE}"
)
_ENDED_RUNS = sa.text(f"""
    SELECT id::text FROM runs
    WHERE id > CAST(:after AS uuid) AND id < :first_new AND ended_at < :before
    ORDER BY runs.id LIMIT {AT_ONCE}
""")

_LOCK_CONVERSATIONS = sa.text("""
    SELECT id FROM conversations AS kept WHERE id = ANY(:ids)
        AND NOT EXISTS (SELECT FROM conversation_items WHERE conversation_id = kept.id)
    FOR UPDATE SKIP LOCKED
""")
_DROP_EMPTY_CONVERSATIONS = sa.text("""
    DELETE FROM conversations AS kept WHERE id = ANY(:ids)
        AND NOT EXISTS (SELECT FROM conversation_items WHERE conversation_id = kept.id)
        AND NOT EXISTS (SELECT FROM runs WHERE conversation_id = kept.id AND ended_at IS NULL)
""")
_DROP_CALLS = sa.text("""
    WITH old_tool_calls AS (DELETE FROM tool_calls WHERE run_id = ANY(:ids)),
        old_model_calls AS (DELETE FROM model_calls WHERE run_id = ANY(:ids))
    DELETE FROM runs WHERE id = ANY(:ids)
""")
# A key begins with its day. Two days back is over in every time zone.
_DROP_SPENT_QUOTAS = sa.text("""
    DELETE FROM quota_use WHERE key < '["' || to_char(current_date - 2, 'YYYY-MM-DD')
""")


@asynccontextmanager
async def deleting(database: Database) -> AsyncIterator[AsyncConnection]:
    """One at a time, since two would take the same rows in different orders."""
    async with database.transaction() as connection:
        await connection.execute(_LOCK)
        yield connection


class Pruner:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def prune(self, content: timedelta, calls: timedelta | None = None) -> tuple[int, int]:
        """What is older than these. Gives how many runs have lost their content, and their rows."""
        now = await self._read_clock()
        emptied = await self.content(now - content)
        if calls is None:
            return emptied, 0
        return emptied, await self._in_batches(_ENDED_RUNS, now - calls, _drop_calls)

    async def content(self, before: datetime) -> int:
        """Tool state stays if it is a user's or global."""
        runs = await self._in_batches(_RUNS_WITH_CONTENT, before, erase)
        await self._in_batches(_CONVERSATIONS, before, _drop_empty_conversations)
        await self._in_batches(_STATES, before, None, after="")
        await self._database.run(_DROP_SPENT_QUOTAS)
        return runs

    async def erase_retained_runs(self, max_age: timedelta) -> None:
        """Erase the unstored runs that ended over `max_age` ago and were never continued."""
        await self._in_batches(_RETAINED_RUNS, await self._read_clock() - max_age, erase)

    async def _read_clock(self) -> datetime:
        [(now,)] = await self._database.run(sa.select(sa.func.now()))
        return cast(datetime, now)

    async def _in_batches(
        self,
        find: sa.TextClause,
        before: datetime,
        then: Callable[[AsyncConnection, list[str]], Awaitable[None]] | None,
        after: str = NIL_ID,
    ) -> int:
        bounds, count = {"before": before, "first_new": first_id_at(before)}, 0
        while True:
            async with deleting(self._database) as connection:
                keys = list(await connection.scalars(find, {**bounds, "after": after}))
                if not keys:
                    return count
                if then:
                    await then(connection, keys)
            after, count = keys[-1], count + len(keys)


async def _drop_empty_conversations(connection: AsyncConnection, ids: list[str]) -> None:
    # A statement of its own, so that the next sees any item that was being added.
    empty = list(await connection.scalars(_LOCK_CONVERSATIONS, {"ids": ids}))
    await connection.execute(_DROP_EMPTY_CONVERSATIONS, {"ids": empty})


async def _drop_calls(connection: AsyncConnection, ids: list[str]) -> None:
    await erase(connection, ids)
    await connection.execute(_DROP_CALLS, {"ids": ids})

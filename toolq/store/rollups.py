"""Moves the calls that have ended from `usage_news` into the tables of sums.

A row is moved by one statement, so a reader of both tables sees it exactly once, whatever the
clocks say and however late its call was committed.
"""

from datetime import datetime, timedelta

import sqlalchemy as sa

from toolq.batching import Batcher
from toolq.records.usage import BOUNDS, COUNTS, TOKENS
from toolq.store.database import Database
from toolq.store.sums import usage_callers, usage_days, usage_durations, usage_trends

HOURS_ARE_KEPT = timedelta(days=8)
_AT_ONCE = 20_000
_MOST_MODELS, _MOST_UNPROVEN_MODELS = 200, 50
"""That metrics name. Mistyped names never answer, so they can't take the room of real ones."""
_LOCK = int.from_bytes(b"toolq-u")


def _add_to(table: sa.Table, source: str) -> str:
    """`source` has the table's columns, by their names. A null adds nothing."""
    keys = ", ".join(table.primary_key.columns.keys())
    sums = [column.name for column in table.c if not column.primary_key]
    added = [f"{s} = coalesce(kept.{s} + excluded.{s}, kept.{s}, excluded.{s})" for s in sums]
    return f"""
        INSERT INTO {table} AS kept ({keys}, {", ".join(sums)})
        SELECT {keys}, {", ".join(f"sum({name})" for name in sums)} FROM {source} GROUP BY {keys}
        ON CONFLICT ({keys}) DO UPDATE SET {", ".join(added)}
    """


_SUMS = ", ".join(f"sum({name}) AS {name}" for name in (*COUNTS, *TOKENS, "seconds", "cost"))
_ROLL_UP = sa.text(f"""
    WITH moved AS (
        DELETE FROM usage_news WHERE ctid = ANY(ARRAY(SELECT ctid FROM usage_news LIMIT :most))
        RETURNING *, ended_at AT TIME ZONE (SELECT time_zone FROM installation) AS moment
    ), dated AS (
        SELECT moment::date AS day, kind, name, service, user_id, group_id, {_SUMS}
        FROM moved GROUP BY 1, 2, 3, 4, 5, 6
    ), hourly AS (
        SELECT date_trunc('hour', moment) AS hour, kind, name AS own_name, pool, outcome, service,
            width_bucket(seconds, CAST(:bounds AS float8[])) AS bucket, count(*) AS calls, {_SUMS}
        FROM moved GROUP BY 1, 2, 3, 4, 5, 6, 7
    ), named_models AS (
        SELECT DISTINCT name FROM usage_trends
        WHERE period = 'ever' AND start = 'epoch' AND kind = 'model' AND name <> '(other)'
    ), new_models AS (
        SELECT own_name, bool_or(outcome = 'completed') AS has_answered,
            (SELECT count(*) FROM named_models)
                + row_number() OVER (ORDER BY bool_or(outcome = 'completed') DESC) AS place
        FROM hourly WHERE kind = 'model' AND own_name NOT IN (SELECT name FROM named_models)
        GROUP BY own_name
    ), other_models AS (
        SELECT own_name FROM new_models
        WHERE place > CASE WHEN has_answered THEN {_MOST_MODELS} ELSE {_MOST_UNPROVEN_MODELS} END
    ), periods AS (
        SELECT * FROM hourly, LATERAL (VALUES
            ('hour', hour, own_name),
            ('day', date_trunc('day', hour), own_name),
            -- Metrics read these, and names that are made up would add series without end.
            ('ever', 'epoch', CASE
                WHEN outcome IN ('unknown_tool', 'too_many_calls') THEN '(unknown)'
                WHEN kind = 'model' AND own_name IN (SELECT * FROM other_models) THEN '(other)'
                ELSE own_name
            END)
        ) AS each (period, start, name)
    ), days AS ({_add_to(usage_days, "dated")}),
    callers AS ({_add_to(usage_callers, "dated")}),
    trends AS ({_add_to(usage_trends, "periods")}),
    durations AS ({_add_to(usage_durations, "periods WHERE bucket IS NOT NULL")})
    SELECT count(*) FROM moved
""")
_DROP_OLD_HOURS = sa.text("""
    WITH old_trends AS (DELETE FROM usage_trends WHERE period = 'hour' AND start < :before)
    DELETE FROM usage_durations WHERE period = 'hour' AND start < :before
""")
_ANY_NEWS = sa.text("SELECT FROM usage_news LIMIT 1")


class Rollups:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._requests = Batcher(self._move_all)

    async def catch_up(self) -> None:
        """Afterwards the sums hold every call that had ended before."""
        await self._requests.submit(None)

    async def _move_all(self, requests: list[None]) -> list[None]:
        moved = _AT_ONCE if await self._database.run(_ANY_NEWS) else 0
        while moved == _AT_ONCE:
            async with self._database.in_turn(_LOCK) as connection:
                [(moved,)] = await connection.run(_ROLL_UP, {"most": _AT_ONCE, "bounds": BOUNDS})
                await connection.run(_DROP_OLD_HOURS, {"before": datetime.now() - HOURS_ARE_KEPT})
        return requests

"""How busy each pool and each of its workers is."""

from collections.abc import Iterable

import sqlalchemy as sa

from toolq.records.pools import PoolLoad, WorkerLoad
from toolq.store.database import Database

_LOADS = sa.text("""
    WITH open AS MATERIALIZED (
        SELECT pool, status, worker_id, count(*) AS calls,
            now() - min(coalesce(not_before, created_at)) AS longest
        FROM tool_calls WHERE ended_at IS NULL AND pool IS NOT NULL GROUP BY 1, 2, 3
    ), pools AS (
        SELECT unnest(CAST(:pools AS text[])) AS name
        UNION SELECT pool FROM open
        UNION SELECT pool FROM processes WHERE pool IS NOT NULL
    )
    SELECT name,
        coalesce(sum(calls) FILTER (WHERE status = 'waiting'), 0)::bigint AS waiting,
        coalesce(sum(calls) FILTER (WHERE status = 'queued'), 0)::bigint AS queued,
        coalesce(sum(calls) FILTER (WHERE status = 'running'), 0)::bigint AS running,
        greatest(max(longest) FILTER (WHERE status = 'queued'), '0') AS oldest_wait,
        ARRAY(
            SELECT (name, started_at, greatest(now() - heartbeat_at, '0'), coalesce(
                (SELECT calls FROM open WHERE worker_id = id AND status = 'running'), 0
            ))
            FROM processes WHERE pool = pools.name ORDER BY name
        ) AS workers
    FROM pools LEFT JOIN open ON pool = name GROUP BY name ORDER BY name
""")


class PoolStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def loads(self, configured: Iterable[str]) -> list[PoolLoad]:
        """Of these pools, and of any other that has a worker or an open call."""
        return [
            PoolLoad(
                name=row.name,
                waiting=row.waiting,
                queued=row.queued,
                running=row.running,
                oldest_wait=row.oldest_wait,
                workers=[
                    WorkerLoad(name=name, started_at=started, silent_for=silence, running=calls)
                    for name, started, silence, calls in row.workers
                ],
            )
            for row in await self._database.run(_LOADS, {"pools": list(configured)})
        ]

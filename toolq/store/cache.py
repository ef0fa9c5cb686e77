"""The result cache, which consists of the calls that have a `cache_key`."""

import sqlalchemy as sa

from toolq.store.database import Database

_BATCH_SIZE = 1000
_CLEAR = """
    UPDATE tool_calls SET cache_key = NULL WHERE id = ANY(ARRAY(
        SELECT id FROM tool_calls
        WHERE cache_key IS NOT NULL AND tool = coalesce(CAST(:tool AS text), tool) AND {}
        LIMIT :batch_size FOR NO KEY UPDATE SKIP LOCKED
    ))
    RETURNING id
"""
_CLEAR_RUNNING = sa.text(_CLEAR.format("ended_at IS NULL AND status = 'running'"))
_CLEAR_ENDED = sa.text(_CLEAR.format("outcome = 'ok' AND NOT cached"))


class CacheStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def clear(self, tool: str | None) -> int:
        """Invalidates the results of `tool`, or of all tools, and returns their number.

        Running calls are included, since they may have read what has changed.
        """
        parameters, row_count = {"tool": tool, "batch_size": _BATCH_SIZE}, 0
        for statement in (_CLEAR_RUNNING, _CLEAR_ENDED):
            while True:
                rows = await self._database.run(statement, parameters)
                row_count += len(rows)
                if len(rows) < _BATCH_SIZE:
                    break
        return row_count

"""Takes all of toolq's tables for a migration, while other processes are using them."""

import asyncio
import random
import time
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncConnection

from toolq.errors import ToolqError
from toolq.store.schema import metadata

# For each table. The sum must stay under the 1 s after which Postgres breaks a deadlock.
_WAIT_BRIEFLY = sa.text("SET LOCAL lock_timeout = '20ms'")
_WAIT_AS_USUAL = sa.text("SET LOCAL lock_timeout TO DEFAULT")
_LOCK_NOT_AVAILABLE = "55P03"
_PAUSE_SECONDS = 0.05, 0.15


async def lock_tables(connection: AsyncConnection, patience: timedelta) -> None:
    """All of them or none, until the transaction ends.

    Taken one by one, they would deadlock with statements that take them in another order. And a
    long wait for one, behind a backup say, would hold up everyone who comes later.
    """
    present = await connection.run_sync(lambda sync: sa.inspect(sync).get_table_names())
    tables = [name for name in metadata.tables if name in present]
    deadline = time.monotonic() + patience.total_seconds()
    while tables and not await _try_to_lock(connection, tables):
        if time.monotonic() > deadline:
            raise ToolqError(
                "nothing was migrated, since toolq's tables stayed in use: "
                "look in pg_stat_activity for a long transaction, such as a backup"
            )
        await asyncio.sleep(random.uniform(*_PAUSE_SECONDS))


async def _try_to_lock(connection: AsyncConnection, tables: list[str]) -> bool:
    try:
        async with connection.begin_nested():
            await connection.execute(_WAIT_BRIEFLY)
            await connection.execute(sa.text(f"LOCK TABLE {', '.join(tables)}"))
            await connection.execute(_WAIT_AS_USUAL)
    except sa.exc.DBAPIError as error:
        if getattr(error.orig, "sqlstate", None) != _LOCK_NOT_AVAILABLE:
            raise
        return False
    return True

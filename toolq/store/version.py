"""Whether this code can use the schema that a database has."""

import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncConnection

from toolq.errors import ConfigError
from toolq.store.schema import REVISION, revisions

VERSION_TABLE = "toolq_version"
OLDEST_CODE = "oldest_code"
"""The topic in `revisions` that holds the lowest `REVISION` that may use the schema."""


async def revision_of(connection: AsyncConnection) -> int:
    """0 for an empty database."""
    if not await connection.scalar(sa.select(sa.func.to_regclass(VERSION_TABLE).is_not(None))):
        return 0
    version = sa.table(VERSION_TABLE, sa.column("version_num"))
    return int(await connection.scalar(sa.select(version)) or 0)


async def require_usable_schema(connection: AsyncConnection, known: str = REVISION) -> None:
    """For code whose newest migration is `known`."""
    if await revision_of(connection) < int(known):
        raise ConfigError("the database lacks toolq's newest tables: run `toolq migrate`")
    declared = sa.select(revisions.c.number).where(revisions.c.topic == OLDEST_CODE)
    if (oldest := await connection.scalar(declared) or 0) > int(known):
        raise ConfigError(
            f"the database needs a toolq that knows revision {oldest:04}, "
            f"and this one stops at {known}: upgrade toolq"
        )

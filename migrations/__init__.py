"""The Alembic migrations."""

from datetime import timedelta
from pathlib import Path

import sqlalchemy as sa
from alembic import command, op
from alembic.config import Config
from alembic.script import ScriptDirectory
from sqlalchemy.dialects.postgresql import insert

from migrations.locking import lock_tables
from toolq.store.database import Database
from toolq.store.schema import revisions
from toolq.store.version import OLDEST_CODE, require_usable_schema, revision_of

FOLDER = Path(__file__).parent
_LOCK = int.from_bytes(b"toolq")
_LONGEST_PAUSE = timedelta(seconds=25)
"""Alembic loads its scripts in the transaction. Statements that wait for its locks have 30 s."""


async def upgrade(url: str, *, patience: timedelta = timedelta(minutes=1)) -> None:
    """Brings the schema up to date in one transaction. Several processes may try at once.

    `patience` is for tables that are in use. A newer schema is left as it is.
    """
    database, newest = Database(url, statement_timeout=None), head()
    try:
        async with database.transaction(_LONGEST_PAUSE, by_index=False) as connection:
            await connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_LOCK)))
            if await revision_of(connection) < int(newest):
                await lock_tables(connection, patience)
                await connection.run_sync(lambda sync: command.upgrade(_config(sync), newest))
            await require_usable_schema(connection, newest)
    finally:
        await database.close()


def shut_out_code_before(revision: str) -> None:
    """For a migration that does more than add. Code with a lower `REVISION` won't start."""
    oldest = insert(revisions).values(topic=OLDEST_CODE, number=int(revision))
    highest = {"number": sa.func.greatest(revisions.c.number, oldest.excluded.number)}
    op.execute(oldest.on_conflict_do_update(index_elements=["topic"], set_=highest))


def head() -> str:
    [newest] = ScriptDirectory.from_config(_config(None)).get_heads()
    return newest


def _config(connection: sa.Connection | None) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
    return config

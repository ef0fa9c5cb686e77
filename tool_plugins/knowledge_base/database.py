"""The knowledge base's connection to Postgres, under a role of its own."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import asyncpg

from toolq import ToolError

URL_VARIABLE = "TOOLQ_KB_DATABASE_URL"
SEE_THE_STEPS = "docs/knowledge-base.md has the steps"
Row = Any


class Database:
    """Uses no session state, so a pooler may stand in between."""

    def __init__(self) -> None:
        self._pool: asyncpg.Pool | None = None

    async def run(self, statement: str, *arguments: object) -> list[Row]:
        """Commits one statement, and gives the rows that it returned."""
        async with self._connection() as connection:
            return list(await connection.fetch(statement, *arguments))

    async def has_table(self, name: str) -> bool:
        [(exists,)] = await self.run("SELECT to_regclass($1) IS NOT NULL", name)
        return bool(exists)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[asyncpg.Connection]:
        async with self._connection() as connection, connection.transaction():
            yield connection

    async def close(self) -> None:
        if self._pool:
            await self._pool.close()

    @asynccontextmanager
    async def _connection(self) -> AsyncIterator[asyncpg.Connection]:
        if self._pool is None:
            self._pool = asyncpg.create_pool(min_size=0, max_size=4, connect=_connect)
        try:
            async with (await self._pool).acquire() as connection:
                yield connection
        except (asyncpg.InsufficientPrivilegeError, asyncpg.InvalidSchemaNameError) as error:
            raise ToolError(
                f"The knowledge base's role needs a schema of its own ({error}): {SEE_THE_STEPS}."
            ) from None
        except (asyncpg.PostgresError, asyncpg.InterfaceError) as error:
            raise ToolError(f"The knowledge base's Postgres failed: {error}") from error


async def _connect(*_: object, **__: object) -> asyncpg.Connection:
    if not (url := os.environ.get(URL_VARIABLE)):
        raise ToolError(
            f"The knowledge base has no database. Start `toolq up`, or on a Postgres of your own "
            f"set {URL_VARIABLE}: {SEE_THE_STEPS}."
        )
    try:
        return await asyncpg.connect(url, timeout=5)
    except ValueError:  # Its text may quote a piece of the password.
        raise ToolError(
            f"{URL_VARIABLE} must look like postgresql://USER:PASSWORD@HOST/NAME, "
            "with signs in the password percent-encoded."
        ) from None
    except (OSError, asyncpg.PostgresError) as error:
        cause = str(error) or "it didn't answer"
        raise ToolError(f"The knowledge base can't connect to Postgres: {cause}") from None

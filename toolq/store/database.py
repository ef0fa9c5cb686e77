"""The connection to Postgres, and which of its errors may pass."""

import logging
import math
import time
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager
from datetime import timedelta
from functools import partial
from typing import Any

import asyncpg
import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncConnection, create_async_engine

from toolq import jsonio
from toolq.errors import AlreadyTaken, DiskFullError, StatementTimeoutError, StoreUnavailable
from toolq.outage import OutageLog
from toolq.store.bodies import body_of
from toolq.store.connector import Connector
from toolq.store.direct import Direct, DirectPool
from toolq.store.version import require_usable_schema

log = logging.getLogger(__name__)
# SQLSTATE: connection, read-only standby, left idle, deadlock, out of resources, shutdown.
# Not 53400, a configured limit such as `temp_file_limit`, which a retry would exceed again.
_PASSING = ("08", "25006", "25P03", "40", "530", "532", "533", "57")
_UNIQUE_VIOLATION, _DISK_FULL, _QUERY_CANCELED = "23505", "53100", "57014"
_IO_ERROR = "58030"
_MAX_HEARTBEAT_AGE_SECONDS = 1
_DISK_FULL_EPISODE_SECONDS = 30
_STATEMENT_TIMEOUT = timedelta(seconds=30)
_LONGEST_PAUSE = timedelta(seconds=5)
# A prepared statement keeps its plan, and one that was made for a small table would go on reading
# all of it as it grows. With `jit` on, Postgres would compile each scan that it can't avoid.
_BY_INDEX = {"enable_seqscan": "off", "jit": "off"}
# Postgres would plan admission's statements anew each time, which takes longer than to run them.
_PLANNED_ONCE = _BY_INDEX | {"plan_cache_mode": "force_generic_plan"}
Row = sa.Row[*tuple[Any, ...]]


class Database:
    """Relies on no session state, such as locks or LISTEN, so a pooler may stand in between."""

    def __init__(self, url: str, statement_timeout: timedelta | None = _STATEMENT_TIMEOUT) -> None:
        self._connector = Connector(url, statement_timeout)
        self._outages = OutageLog("Postgres")
        connect = partial(self._connect, _setting(_BY_INDEX, is_local=False))
        self._direct = DirectPool(connect, max_connections=8)
        self._reserved = DirectPool(connect, max_connections=1)
        self._heartbeat_at = -math.inf
        self.disk_full_at = -math.inf
        """The monotonic time at which a statement last failed on a full or faulty disk."""
        self._engine = create_async_engine(
            "postgresql+asyncpg://",
            async_creator=self._connect,
            isolation_level="AUTOCOMMIT",
            pool_size=6,
            max_overflow=0,
            pool_use_lifo=True,
            hide_parameters=True,
            json_serializer=body_of,
            json_deserializer=jsonio.loads,
        )

    async def run(
        self, statement: sa.Executable, parameters: Mapping[str, Any] | None = None
    ) -> Sequence[Row]:
        """Commits one statement, and gives the rows that it returned."""
        if isinstance(statement, sa.TextClause):
            with self._watched():
                async with Direct(self._direct) as connection:
                    return await connection.run(statement, parameters or {})
        async with self._connection() as connection:
            result = await connection.execute(statement, parameters)
            return result.all() if result.returns_rows else ()

    async def run_heartbeat(
        self, statement: sa.TextClause, parameters: Mapping[str, Any]
    ) -> Sequence[Row]:
        """Like `run`, on a reserved connection, so that it waits for no other query."""
        with self._watched():
            async with Direct(self._reserved) as connection:
                rows = await connection.run(statement, parameters)
        self._heartbeat_at = time.monotonic()
        return rows

    async def run_probe(self, statements: str) -> None:
        """Runs a health check in one transaction, on the heartbeats' connection."""
        with self._watched():
            async with Direct(self._reserved) as connection:
                await connection.run_script(statements)

    @asynccontextmanager
    async def transaction(
        self, longest_pause: timedelta = _LONGEST_PAUSE, *, by_index: bool = True
    ) -> AsyncIterator[AsyncConnection]:
        """Postgres ends it after a longer pause, or a frozen process would keep its locks."""
        settings = _ending_after(longest_pause) | (_BY_INDEX if by_index else {})
        async with self._connection() as connection:
            await connection.execution_options(isolation_level="READ COMMITTED")
            async with connection.begin():
                await connection.exec_driver_sql(_setting(settings, is_local=True))
                yield connection

    @asynccontextmanager
    async def in_turn(self, lock: int) -> AsyncIterator[Direct]:
        """A transaction under an advisory lock. Its statements see all that the last holder did."""
        settings = _setting(_ending_after(_LONGEST_PAUSE) | _PLANNED_ONCE, is_local=True)
        with self._watched():
            async with Direct(self._direct) as connection:
                await connection.run_script(
                    "BEGIN ISOLATION LEVEL READ COMMITTED;"
                    f"{settings}; SELECT pg_advisory_xact_lock({lock})"
                )
                yield connection
                await connection.run_script("COMMIT")

    async def require_schema(self) -> None:
        async with self._connection() as connection:
            await require_usable_schema(connection)

    async def close(self) -> None:
        self._direct.close()
        self._reserved.close()
        await self._engine.dispose()

    async def _connect(self, setup: str = "") -> Any:
        try:
            return await self._connector.connect(setup)
        except (OSError, asyncpg.PostgresError, asyncpg.InterfaceError) as error:
            raise StoreUnavailable(self._outages.failed(error)) from None

    @asynccontextmanager
    async def _connection(self) -> AsyncIterator[AsyncConnection]:
        with self._watched():
            async with self._engine.connect() as connection:
                yield connection

    @contextmanager
    def _watched(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.DBAPIError, asyncpg.PostgresError) as error:
            cause = getattr(error, "orig", error)
            state = getattr(cause, "sqlstate", None) or ""
            if state == _DISK_FULL:
                raise self._record_full_disk() from None
            if state == _IO_ERROR:  # It fails the readiness check too, but is not retried.
                self.disk_full_at = time.monotonic()
            if state == _QUERY_CANCELED:
                raise self._classify_timeout(cause) from None
            if getattr(error, "connection_invalidated", False) or state.startswith(_PASSING):
                raise StoreUnavailable(self._outages.failed(cause)) from None
            if state == _UNIQUE_VIOLATION:
                raise AlreadyTaken from error
            raise
        except TimeoutError as error:
            raise self._classify_timeout(error) from None
        except (
            OSError,
            sa.exc.TimeoutError,
            asyncpg.InterfaceError,
            asyncpg.InternalClientError,
        ) as error:
            raise StoreUnavailable(self._outages.failed(error)) from None
        self._outages.worked()

    def _record_full_disk(self) -> DiskFullError:
        """Logs once per episode. `OutageLog` would report a recovery with every heartbeat."""
        message, now = "Postgres can't write: its disk is full", time.monotonic()
        if now - self.disk_full_at > _DISK_FULL_EPISODE_SECONDS:
            log.error(message)
        self.disk_full_at = now
        return DiskFullError(message)

    def _classify_timeout(self, cause: BaseException) -> StoreUnavailable:
        """A frozen or unreachable Postgres also causes timeouts, but then heartbeats fail too."""
        if time.monotonic() - self._heartbeat_at > _MAX_HEARTBEAT_AGE_SECONDS:
            return StoreUnavailable(self._outages.failed(cause))
        message = "a statement timed out in Postgres"
        log.warning(message)
        return StatementTimeoutError(message)


def _ending_after(pause: timedelta) -> dict[str, str]:
    return {"idle_in_transaction_session_timeout": f"{pause.total_seconds():g}s"}


def _setting(settings: Mapping[str, str], *, is_local: bool) -> str:
    calls = (f"set_config('{name}', '{value}', {is_local})" for name, value in settings.items())
    return f"SELECT {', '.join(calls)}"

"""Statements in text, run by the driver alone. The engine takes six times its CPU."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import cache
from typing import Any, Self

import asyncpg
import sqlalchemy as sa
from sqlalchemy.dialects.postgresql.asyncpg import dialect

_SECONDS_TO_CANCEL = 2


class DirectPool:
    """The driver's own pool spends a task and a timer on each statement, before its reply."""

    def __init__(self, connect: Callable[[], Awaitable[Any]], max_connections: int) -> None:
        self._connect = connect
        self._room = asyncio.Semaphore(max_connections)
        self._idle: list[Any] = []

    async def take(self) -> Any:
        await self._room.acquire()
        while self._idle:
            if not (connection := self._idle.pop()).is_closed():
                return connection
        try:
            return await self._connect()
        except BaseException:
            self._room.release()
            raise

    def give_back(self, connection: Any, error: BaseException | None) -> None:
        """After a timeout or a cancel, its statement may still be under way."""
        is_answered = error is None or isinstance(error, asyncpg.PostgresError)
        if is_answered and not (connection.is_closed() or connection.is_in_transaction()):
            self._idle.append(connection)
        elif isinstance(error, TimeoutError):  # The driver is asking Postgres to cancel it.
            asyncio.get_running_loop().call_later(_SECONDS_TO_CANCEL, connection.terminate)
        else:
            connection.terminate()
        self._room.release()

    def close(self) -> None:
        while self._idle:
            self._idle.pop().terminate()


class Direct:
    """One of the pool's connections, for a block."""

    def __init__(self, pool: DirectPool) -> None:
        self._pool = pool

    async def __aenter__(self) -> Self:
        self._connection = await self._pool.take()
        return self

    async def __aexit__(self, _: object, error: BaseException | None, __: object) -> None:
        self._pool.give_back(self._connection, error)

    async def run(self, statement: sa.TextClause, parameters: Mapping[str, Any]) -> Sequence[Any]:
        query, names = _compiled(statement)
        values = map(parameters.__getitem__, names)
        rows: Sequence[Any] = await self._connection.fetch(query, *values, record_class=_Record)
        return rows

    async def run_script(self, statements: str) -> None:
        """In one round trip."""
        await self._connection.execute(statements)


class _Record(asyncpg.Record):  # type: ignore[misc]
    """Has its columns as attributes, as SQLAlchemy's rows do."""

    __getattr__ = asyncpg.Record.__getitem__


@cache
def _compiled(statement: sa.TextClause) -> tuple[str, Sequence[str]]:
    compiled = statement.compile(dialect=dialect(paramstyle="numeric_dollar"))  # type: ignore[no-untyped-call]
    return compiled.string, compiled.positiontup or ()

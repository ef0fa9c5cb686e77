"""A connection that can't be trusted any more is never handed out again."""

import asyncio
from datetime import timedelta

import asyncpg
import pytest
import sqlalchemy as sa

from tests.support.waiting import eventually
from toolq.background import Background
from toolq.errors import StatementTimeoutError, StoreUnavailable
from toolq.store.database import Database

BACKEND = sa.text("SELECT pg_backend_pid() AS pid")
SLEEP = sa.text("SELECT pg_sleep(600)")
LOCK = 0x7E57


@pytest.fixture
async def database(stack):
    database = Database(stack.database, statement_timeout=timedelta(seconds=2))
    yield database
    await database.close()


async def backend_of(database):
    return (await database.run(BACKEND))[0].pid


async def test_more_statements_than_connections_all_get_their_own_answer(database):
    echo = sa.text("SELECT CAST(:n AS integer) AS n, pg_backend_pid() AS pid")
    rows = [
        row for [row] in await asyncio.gather(*(database.run(echo, {"n": n}) for n in range(99)))
    ]
    assert [row.n for row in rows] == list(range(99))
    assert len({row.pid for row in rows}) <= 8


async def test_a_refused_statement_keeps_its_connection(database):
    before = await backend_of(database)
    with pytest.raises(asyncpg.DivisionByZeroError):
        await database.run(sa.text("SELECT 1 / 0"))
    assert await backend_of(database) == before


async def test_a_statement_that_times_out_is_cancelled(database, stack):
    before = await backend_of(database)
    with pytest.raises(StoreUnavailable):
        await database.run(SLEEP)
    assert await backend_of(database) != before
    active = "SELECT 1 FROM pg_stat_activity WHERE pid = $1 AND state = 'active'"
    await asyncio.to_thread(eventually, lambda: not stack.sql(active, before))


async def test_a_timeout_is_an_outage_unless_heartbeats_succeed(database, stack):
    async def get_error_types(database):
        statements = SLEEP, sa.select(sa.func.pg_sleep(600))  # One for each pool.
        errors = await asyncio.gather(*map(database.run, statements), return_exceptions=True)
        return [type(error) for error in errors]

    silent = Database(stack.database, statement_timeout=timedelta(seconds=2))
    async with Background() as background:
        background.every(timedelta(milliseconds=50), lambda: database.run_heartbeat(BACKEND, {}))
        types = await asyncio.gather(get_error_types(silent), get_error_types(database))
    await silent.close()
    assert types == [[StoreUnavailable] * 2, [StatementTimeoutError] * 2]


@pytest.mark.parametrize("error", [KeyError, asyncio.CancelledError, asyncpg.DivisionByZeroError])
async def test_a_turn_that_fails_leaves_no_lock_and_no_transaction(database, error):
    for _ in range(10):
        with pytest.raises(error):
            async with database.in_turn(LOCK):
                raise error("failed")
    async with database.in_turn(LOCK) as connection:
        assert await connection.run(BACKEND, {})

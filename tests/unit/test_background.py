import asyncio
from contextlib import suppress
from datetime import timedelta
from functools import partial

import pytest

from toolq.background import Background, persist
from toolq.errors import DiskFullError, StatementTimeoutError, StoreUnavailable


async def test_a_chore_that_loses_its_cancel_does_not_hold_up_the_exit():
    has_begun, runs = asyncio.Event(), []

    async def chore():
        runs.append(asyncio.current_task())
        if len(runs) == 1:
            has_begun.set()
            with suppress(asyncio.CancelledError):
                await asyncio.Future()

    async with asyncio.timeout(30), Background() as background:
        background.every(timedelta(milliseconds=10), chore)
        await has_begun.wait()
    assert len(runs) > 1 and runs[0].cancelled()


async def raise_next(errors):
    if errors:
        raise errors.pop()


@pytest.fixture
def delays(monkeypatch):
    """Records the arguments of `asyncio.sleep`, which returns immediately."""
    delays = []

    async def record_delay(seconds):
        delays.append(seconds)

    monkeypatch.setattr(asyncio, "sleep", record_delay)
    return delays


async def test_persist_outlasts_an_outage_with_bounded_backoff_and_jitter(delays):
    await persist(partial(raise_next, [StoreUnavailable, DiskFullError] * 500))
    assert delays[0] < 0.1 and all(0.5 <= delay <= 0.75 for delay in delays[4:])
    assert len(delays) == 1000 and len(set(delays)) > 500


async def test_persist_gives_up_on_a_statement_that_always_times_out(delays):
    with pytest.raises(StatementTimeoutError):
        await persist(partial(raise_next, [StatementTimeoutError] * 1000))
    assert len(delays) == 2


async def test_a_periodic_job_survives_any_exception():
    errors, has_succeeded = [KeyError, OSError, StoreUnavailable], asyncio.Event()

    async def run_job(errors):
        await raise_next(errors)
        has_succeeded.set()

    async with asyncio.timeout(10), Background() as background:
        background.every(timedelta(milliseconds=10), partial(run_job, errors))
        await has_succeeded.wait()
    assert errors == []

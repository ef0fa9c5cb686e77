"""The fences that give each call one result, on a real Postgres."""

import asyncio
from copy import replace
from datetime import timedelta
from decimal import Decimal

import pytest
import sqlalchemy as sa

import migrations
from tests.support.api import sql
from tests.support.stack import Cluster
from toolq.errors import StoreUnavailable
from toolq.ids import new_id
from toolq.records.calls import Caller, CallStatus, Ending, ToolCall
from toolq.records.items import Call, Message
from toolq.records.processes import Process
from toolq.records.results import Outcome, Result
from toolq.records.runs import ModelCall, Run, RunKind, Status, Step
from toolq.store import Store

WORKER = Process.this("default")


@pytest.fixture
async def cluster(tmp_path, stack):
    """Migrated in this process, since these tests start no other."""
    with Cluster(tmp_path, stack) as cluster:
        await migrations.upgrade(cluster.database)
        yield cluster


@pytest.fixture
async def store(cluster):
    async with Store(cluster.database) as store:
        yield store


def step_with_calls(count=1):
    run = Run(id=new_id(), kind=RunKind.CHAT_COMPLETION, caller=Caller(service="s"), owner=new_id())
    policy = {"tool": "t", "pool": "default", "timeout": timedelta(seconds=9), "idempotent": True}
    calls = [
        ToolCall(
            id=new_id(),
            run_id=run.id,
            position=n,
            result_position=count + n,
            status=CallStatus.QUEUED,
            **policy,
        )
        for n in range(count)
    ]
    items = {n: Call(call_id=str(n), name="t", arguments=f'{{"n":{n}}}') for n in range(count)}
    return Step(run=run, items=items, tool_calls=calls), [call.id for call in calls]


async def test_an_abort_charges_the_input_of_a_model_call_that_no_owner_reports(store, cluster):
    step, _ = step_with_calls(0)
    call = ModelCall(round=0, model="m", pending_tokens=70, pending_cost=Decimal("0.5"))
    await store.runs.commit(replace(step, model_calls=[call]))
    await store.runs.abort(step.run.id, Status.INTERRUPTED)
    query = "SELECT input_tokens, output_tokens, cost, estimated_calls FROM model_usage_daily"
    assert [tuple(row.values()) for row in sql(cluster.database, query)] == [(70, 0, 0.5, 1)]


async def test_of_workers_that_race_exactly_one_claims_each_call(store, cluster):
    step, calls = step_with_calls(50)
    await store.runs.commit(step)

    async def claim_all():
        async with Store(cluster.database) as rival:
            worker = Process.this("default")
            return await asyncio.gather(*(rival.calls.claim(call, worker) for call in calls * 2))

    claims = [
        claim
        for won in await asyncio.gather(*(claim_all() for _ in range(4)))
        for claim in won
        if claim
    ]
    assert sorted(claim.arguments for claim in claims) == sorted(f'{{"n":{n}}}' for n in range(50))


async def test_what_went_unconfirmed_can_be_repeated(store):
    step, [call] = step_with_calls()
    assert await store.runs.commit(step)
    claim = await store.calls.claim(call, WORKER)

    assert await store.runs.commit(step)
    assert await store.calls.claim(call, WORKER) is None
    assert await store.calls.claim(call, Process.this("default"), unconfirmed=True) is None
    assert await store.calls.claim(call, WORKER, unconfirmed=True) == claim


async def test_a_call_never_ends_before_it_started(store, cluster):
    step, [call] = step_with_calls()
    await store.runs.commit(step)
    await store.calls.claim(call, WORKER)
    # As when it is claimed after the abort's transaction has begun.
    sql(cluster.database, "UPDATE tool_calls SET started_at = now() + '1 h' WHERE id = $1", call)
    await store.runs.abort(step.run.id, Status.CANCELLED)
    [row] = sql(cluster.database, "SELECT run_time FROM tool_calls WHERE id = $1", call)
    assert row["run_time"] == timedelta(0)


async def test_only_the_newest_attempt_can_end_a_call_and_only_once(store):
    step, [call] = step_with_calls()
    await store.runs.commit(step)
    stale = await store.calls.claim(call, WORKER)
    assert [ticket.id for ticket in await store.strays.requeue_idempotent(3)] == [call]
    fresh = await store.calls.claim(call, WORKER)

    tries = [(stale, "late"), (fresh, "right"), (fresh, "again")]
    ended = [
        await store.calls.end(Ending(hold=claim.hold, result=Result.of(text)))
        for claim, text in tries
    ]
    assert ended == [False, True, False]
    assert await store.calls.results([call]) == {call: Result.of("right")}


async def test_an_aborted_run_answers_its_calls_and_takes_no_more_writes(store, cluster):
    step, [running, queued] = step_with_calls(2)
    await store.runs.commit(step)
    claim = await store.calls.claim(running, WORKER)
    await store.runs.abort(step.run.id, Status.INTERRUPTED)

    assert not await store.runs.commit(
        replace(step, items={4: Message(role="assistant", content="x")})
    )
    assert not await store.calls.end(Ending(hold=claim.hold, result=Result.of("late")))
    assert await store.calls.claim(queued, WORKER) is None
    results = await store.calls.results([running, queued])
    assert [result.outcome for result in results.values()] == [Outcome.CANCELLED] * 2
    assert sql(cluster.database, "SELECT status, (SELECT count(*) FROM items) FROM runs") == [
        {"status": "interrupted", "count": 4}
    ]


async def test_only_its_present_owner_erases_a_runs_credentials(store, cluster):
    step, [call] = step_with_calls()
    stale = replace(step.run, sealed_credentials=b"sealed")
    await store.runs.commit(replace(step, run=stale))
    sql(cluster.database, "UPDATE runs SET epoch = 2")

    assert not await store.runs.commit(Step(run=stale, status=Status.COMPLETED))
    assert (await store.calls.claim(call, WORKER)).sealed_credentials == b"sealed"
    assert await store.runs.commit(Step(run=replace(stale, epoch=2), status=Status.COMPLETED))
    assert not sql(cluster.database, "SELECT FROM credentials")


async def test_a_process_that_stalls_in_admission_loses_the_lock(store, cluster):
    async with Store(cluster.database) as other:
        with pytest.raises(StoreUnavailable):
            async with store.admissions.sitting() as stalled:
                async with other.admissions.sitting() as sitting:
                    admitted = await sitting.waiting(1)
                await stalled.waiting(1)
    assert admitted == []


async def test_a_late_step_never_moves_a_runs_status_back(store, cluster):
    step, _ = step_with_calls()
    first, last = replace(step, status=Status.QUEUED), Step(run=step.run, status=Status.COMPLETED)
    for each in (first, step, first):
        assert await store.runs.commit(each)
    assert sql(cluster.database, "SELECT status FROM runs") == [{"status": "running"}]

    assert await store.runs.commit(last)
    [ended] = sql(cluster.database, "SELECT status, ended_at FROM runs")
    assert not await store.runs.commit(step)
    assert await store.runs.commit(last)
    assert sql(cluster.database, "SELECT status, ended_at FROM runs") == [ended]
    assert ended["status"] == "completed"


async def test_a_requeued_call_reports_its_lost_attempt_and_not_an_earlier_failure(store, cluster):
    step, [call] = step_with_calls()
    await store.runs.commit(step)
    failure = Result.failure(Outcome.TOOL_ERROR, "First attempt.")
    claim = await store.calls.claim(call, WORKER)
    await store.calls.put_back(Ending(hold=claim.hold, result=failure), timedelta(0))
    assert [each.last_failure for each in await store.strays.find_open_calls([call])] == [failure]

    sql(cluster.database, "UPDATE tool_calls SET status = 'queued'")
    await store.calls.claim(call, WORKER)
    await store.strays.requeue_idempotent(3)
    [stray] = await store.strays.find_open_calls([call])
    assert stray.last_failure.outcome is Outcome.INTERRUPTED


async def test_a_backward_clock_step_delays_no_republishing_and_no_webhook(store, cluster):
    step, [call] = step_with_calls()
    run = replace(step.run, has_webhook=True)
    await store.runs.commit(replace(step, run=run))
    sql(cluster.database, "UPDATE tool_calls SET published_at = published_at + '120 s'")
    sql(cluster.database, "UPDATE runs SET webhook_due_at = webhook_due_at + '120 s'")

    second = timedelta(seconds=1)
    assert [each.id for each in await store.strays.due_for_publishing([], second, second)] == [call]
    await store.runs.commit(Step(run=run, status=Status.COMPLETED))
    assert [each.run_id for each in await store.webhooks.lease("s", 1, second)] == [run.id]


async def test_a_heartbeat_does_not_wait_for_a_pooled_connection(store):
    sleep = sa.text("SELECT pg_sleep(20)")
    queries = [asyncio.create_task(store.database.run(sleep)) for _ in range(20)]
    try:
        await asyncio.sleep(0)  # Lets the queries take every connection.
        assert (await asyncio.wait_for(store.processes.beat(WORKER), 10)).peers == []
    finally:
        for query in queries:
            query.cancel()
        await asyncio.wait(queries)

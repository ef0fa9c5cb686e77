"""A full disk, a pool with no worker, a clock step, a bad message and a statement that fails."""

import json
import os
import random
import signal
import time
from contextlib import contextmanager, suppress

import asyncpg
import pytest
from redis import Redis

from tests.responses.support import finished, respond
from tests.support.api import in_background
from tests.support.ledger import Ledger, write_ledger_config
from tests.support.processes import frozen
from tests.support.tmpfs import TmpfsStack
from tests.support.waiting import eventually, is_gone
from toolq.broker.celery_wire import task_message
from toolq.ids import new_id
from toolq.records.calls import Ticket
from toolq.testing import Turn

NO_WORKER_SECONDS = 4
TOOLS = {
    "plain": None,
    "idempotent": {"Idempotent": True},
    "serial": {"MaxConcurrent": 1},
    "serial_briefly": {"MaxConcurrent": 1, "MaxWait": 2500},
    "paced": {"RateLimit": "2/second", "MaxWait": 10_000},
    "cached": {"CacheTtl": 1},
    "retried": {"Retries": 1, "Idempotent": True},
    "retried_hourly": {"Retries": 1, "Idempotent": True, "RateLimit": "1/hour"},
}
CHAINS = {"relay": {"Description": "Two steps.", "Steps": [{"Tool": "plain"}] * 2}}


@pytest.fixture(scope="module")
def api(tmp_path_factory, model):
    directory = tmp_path_factory.mktemp("outages")
    pools = {"default": {"NoWorkerTimeout": NO_WORKER_SECONDS * 1000}}
    write_ledger_config(directory, TOOLS, pools=pools, Chains=CHAINS)
    with TmpfsStack(directory, env={"OPENAI_BASE_URL": model.base_url}) as stack:
        yield stack


def start_background_run(api, model, *calls):
    """Returns a function that waits for the run to complete and returns its tool results."""
    script = model.script(Turn(calls=calls), Turn("Done."))
    response = respond(api, script, model=model.name, background=True)

    def get_results():
        assert finished(api, response).status == "completed"
        return [json.loads(result) for result in script.results]

    return get_results


def count_calls(api, condition):
    return len(api.sql(f"SELECT FROM tool_calls WHERE ended_at IS NULL AND {condition}"))


def step_clock(api, seconds):
    """Shifts the stored times, which is how a step of Postgres's clock appears to toolq."""
    columns = "created_at", "published_at", "not_before", "started_at", "ended_at"
    step = f"interval '{seconds} s'"
    api.sql(f"UPDATE tool_calls SET {', '.join(f'{name} = {name} - {step}' for name in columns)}")
    api.sql(f"UPDATE processes SET heartbeat_at = heartbeat_at - {step}")


@contextmanager
def fail_writes(api, table, condition, error):
    """Postgres raises `error` for each row of `table` that meets `condition`."""
    body = f"BEGIN RAISE {error}; END"
    api.sql(f"CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS '{body}'")
    event = f"BEFORE INSERT OR UPDATE ON {table} FOR EACH ROW WHEN ({condition})"
    api.sql(f"CREATE TRIGGER fail {event} EXECUTE FUNCTION fail()")
    try:
        yield
    finally:
        api.sql("DROP FUNCTION fail CASCADE")


def test_without_a_worker_only_calls_of_background_runs_outlast_no_worker_timeout(
    api, model, ledger, tmp_path_factory
):
    blocked = {"ledger": ledger.path, "then": "wait"}
    retry_ledger = Ledger(tmp_path_factory.mktemp("retry"))
    requeued = in_background(api.call, "idempotent", **blocked)
    retrying = in_background(api.call, "retried_hourly", ledger=retry_ledger.path, failures=1)
    runs = [start_background_run(api, model, ("idempotent", blocked))]
    eventually(lambda: len(ledger.lines) == 2)
    eventually(lambda: count_calls(api, "status = 'waiting' AND attempts = 1"))

    with frozen(api.daemon.pid):  # Or it would start another worker.
        os.kill(*api.pids("worker"), signal.SIGKILL)
        eventually(lambda: not api.sql("SELECT FROM processes WHERE pool IS NOT NULL"))
        runs.append(start_background_run(api, model, ("plain", {}), ("relay", {})))
        runs.append(start_background_run(api, model, *[("serial_briefly", {})] * 2))
        eventually(lambda: count_calls(api, "tool = 'serial_briefly'") == 2)
        started_at = time.monotonic()
        tools = "plain", "relay", "serial_briefly"
        for call in [in_background(api.post_call, tool) for tool in tools]:
            reply = call.result()
            assert (reply.status_code, reply.json()["error"]["code"]) == (503, "unavailable")
            assert NO_WORKER_SECONDS <= time.monotonic() - started_at < 15
        assert requeued.result()["error"]["code"] == "interrupted"
        assert retrying.result()["error"] == {"code": "tool_error", "message": "Not this time."}

    ledger.open()
    results = [result for get_results in runs for result in get_results()]
    assert [result.get("error") for result in results] == [None] * 5


def test_a_forward_clock_step_ends_no_running_or_waiting_call(api, ledger):
    calls = [in_background(api.call, "serial", ledger=ledger.path, then="wait") for _ in range(2)]
    eventually(lambda: ledger.lines and count_calls(api, "status = 'waiting'"))
    # Repeated steps meet every phase of the heartbeats, and at least two sweeps.
    deadline = time.monotonic() + 2.5

    def has_stepped_until_deadline():
        step_clock(api, 120)
        return time.monotonic() > deadline

    eventually(has_stepped_until_deadline)
    ledger.open()
    assert [call.result()["outcome"] for call in calls] == ["ok", "ok"]


def test_a_backward_clock_step_blocks_no_rate_limit_and_extends_no_cache_ttl(api):
    cached = api.result("cached")
    api.result("paced"), api.result("paced")
    step_clock(api, -120)
    assert [api.call("paced")["outcome"] for _ in range(2)] == ["ok", "ok"]
    assert api.result("cached") != cached


def test_invalid_messages_in_redis_end_no_listener_and_no_worker(api):
    processes = api.sql("SELECT id::text FROM processes ORDER BY id")
    invalid_task = task_message(Ticket(id=new_id(), tool="plain", pool="default", lane=99))
    with Redis.from_url(api.broker) as redis:
        for payload in (b"\xff", b"[1]", b'{"results": {"a": 1}}', invalid_task):
            redis.lpush("toolq.default", payload)
            for process in processes:
                assert redis.publish(f"toolq.nudges.{process['id']}", payload) == 1
        assert api.call("plain")["outcome"] == "ok"
        assert len(redis.pubsub_channels("toolq.nudges.*")) == len(processes)
    assert api.sql("SELECT id::text FROM processes ORDER BY id") == processes


def test_a_call_that_waits_for_a_retry_ends_when_the_gate_fails(api, ledger):
    with fail_writes(
        api, "tool_calls", "NEW.status = 'queued' AND NEW.attempts = 1", "data_exception"
    ):
        reply = api.post_call("retried", {"ledger": ledger.path, "failures": 1}, timeout=20)
    assert reply.json()["error"] == {"code": "tool_error", "message": "Not this time."}


@pytest.mark.parametrize(
    ("condition", "code", "message"),
    [
        ("NEW.outcome = 'ok'", "interrupted", "could not be stored"),
        ("NEW.status = 'running'", "unavailable", "did not run"),
    ],
    ids=["result", "claim"],
)
def test_a_call_ends_if_its_statement_always_times_out(api, condition, code, message):
    with fail_writes(api, "tool_calls", condition, "query_canceled"):
        error = api.post_call("plain", timeout=20).json()["error"]
    assert error["code"] == code and message in error["message"]


def test_a_run_fails_if_its_commit_always_times_out(api, model):
    with fail_writes(api, "runs", "NEW.status = 'completed'", "query_canceled"):
        response = respond(api, model.script(Turn("Lost.")), model=model.name, background=True)
        failed = finished(api, response)
    assert failed.status == "failed" and "statement of this run timed out" in failed.error.message


def test_a_chain_ends_if_its_result_always_times_out(api):
    condition = "NEW.tool = 'relay' AND NEW.outcome = 'ok'"
    with fail_writes(api, "tool_calls", condition, "query_canceled"):
        assert api.post_call("relay", timeout=20).json()["error"]["code"] == "interrupted"


def start_runs_with_large_results(api, model, ledger, tool, run_count):
    """Returns a function that asserts that each run's tool ran once and its result arrived."""
    marks = [random.randbytes(20_000).hex() for _ in range(run_count)]  # They need new pages.
    blocked = {"ledger": ledger.path, "then": "wait"}
    runs = [start_background_run(api, model, (tool, blocked | {"mark": mark})) for mark in marks]
    eventually(lambda: ledger.lines and count_calls(api, f"tool = '{tool}'") == run_count)

    def assert_nothing_lost():
        assert [result.get("mark") for get_results in runs for result in get_results()] == marks
        assert len(ledger.lines) == run_count

    return assert_nothing_lost


def test_a_full_disk_that_fails_writes_fails_readyz_and_loses_nothing(api, model, ledger):
    assert_nothing_lost = start_runs_with_large_results(api, model, ledger, "serial_briefly", 2)
    processes = api.status()["processes"]
    with api.fill_disk():
        eventually(lambda: not api.is_ready())
        ledger.open()
        eventually(lambda: api.daemon.says("worker:default ERROR Postgres can't write"))
        eventually(lambda: not count_calls(api, "created_at > now() - interval '3 s'"))  # MaxWait.
        assert "disk is full" in api.http.get("/readyz").json()["error"]["message"]

    eventually(api.is_ready)
    assert_nothing_lost()
    assert api.status()["processes"] == processes


def test_a_full_disk_that_crashes_postgres_ends_no_supervision(api, model, ledger):
    assert_nothing_lost = start_runs_with_large_results(api, model, ledger, "plain", 3)
    [postgres] = api.pids("postgres")

    def crash_postgres():
        with suppress(OSError, asyncpg.PostgresError, asyncpg.InterfaceError):
            api.sql("SELECT pg_logical_emit_message(true, '', ''), pg_switch_wal()")
        return is_gone(postgres)

    with api.fill_disk() as fill_free_space:
        ledger.open()
        with frozen(api.daemon.pid):
            eventually(crash_postgres)
            fill_free_space()  # Postgres has deleted its PID file.
        eventually(lambda: api.daemon.says("stack.json: No space left on device"))
        eventually(lambda: not api.is_ready())

    eventually(api.is_ready)
    assert_nothing_lost()
    eventually(lambda: not is_gone(*api.pids("postgres")))

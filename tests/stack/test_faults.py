"""What becomes of calls when a process or a store fails."""

import os
import signal
from contextlib import suppress

import httpx2
import psutil
import pytest
from redis import Redis

from tests.support.api import error_of, in_background
from tests.support.processes import frozen
from tests.support.stack import Stack, write_config
from tests.support.waiting import eventually, is_gone
from toolq.testing import Turn

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def victim(tmp_path_factory, model):
    folder = tmp_path_factory.mktemp("victim")
    write_config(folder, tools={"spin": {"Timeout": 2000}})
    with Stack(folder, flower=True, env={"OPENAI_BASE_URL": model.base_url}) as stack:
        yield stack


def test_a_killed_workers_calls_are_interrupted_or_if_idempotent_run_again(victim, model, meeting):
    arguments = {"folder": meeting.folder}
    script = model.script(Turn(calls=[("meet", arguments), ("meet_idempotent", arguments)]))
    run = in_background(victim.chat, script)
    hosts = [pid for _, pid in meeting.wait_for(2)]
    eventually(lambda: len(victim.flower("/api/tasks?state=STARTED").json()) == 2)

    os.kill(*victim.pids("worker"), signal.SIGKILL)
    eventually(lambda: all(map(is_gone, hosts)))
    meeting.open()
    run.result()
    assert error_of(script.results[0])["code"] == "interrupted" and script.results[1] == "met"
    assert len(meeting.arrivals) == 3
    eventually(lambda: not victim.flower("/api/tasks?state=STARTED").json())


def test_a_killed_zygote_is_replaced(victim, meeting):
    call = in_background(victim.call, "meet", folder=meeting.folder)
    [(_, host)] = meeting.wait_for()
    psutil.Process(host).parent().kill()
    assert call.result()["error"]["code"] == "interrupted"
    eventually(lambda: victim.call("add", a=1).get("result") == 2)


def test_a_timeout_kills_and_its_result_arrives_while_redis_is_frozen(victim, tmp_path):
    [redis] = victim.pids("redis")
    call = in_background(victim.call, "spin", folder=str(tmp_path))
    eventually((tmp_path / "pids").exists)
    with frozen(redis):
        assert call.result()["error"]["code"] == "timeout"
        eventually(
            lambda: all(is_gone(int(pid)) for pid in (tmp_path / "pids").read_text().split())
        )
    assert victim.result("add", a=1) == 2


def test_calls_that_redis_lost_still_run_and_only_once(victim, meeting):
    with frozen(*victim.pids("worker")):
        arguments = {"folder": meeting.folder, "company": 1}
        calls = [in_background(victim.result, "meet_async", **arguments) for _ in range(10)]
        with Redis.from_url(victim.broker) as redis:
            eventually(lambda: redis.llen("toolq.default") >= 5)
            redis.flushall()
    assert [call.result() for call in calls] == ["met"] * 10
    assert len(meeting.arrivals) == 10


def test_a_result_waits_for_postgres_while_new_work_gets_503(victim, meeting):
    call = in_background(victim.call, "meet", folder=meeting.folder)
    meeting.wait_for()
    [postgres] = victim.pids("postgres")
    with frozen(victim.daemon.pid):  # Or it would start Postgres again at once.
        os.kill(postgres, signal.SIGQUIT)
        eventually(lambda: is_gone(postgres))
        meeting.open()
        refused = victim.post_call("add", {"a": 1})
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
        eventually(lambda: not victim.is_ready())
    assert call.result()["result"] == "met"
    assert len(meeting.arrivals) == 1


def test_new_work_gets_503_while_postgres_is_frozen(victim):
    def answer():
        with suppress(httpx2.TimeoutException):  # Until the orchestrator has noticed.
            return victim.post_call("add", {"a": 1}, timeout=1)

    [postgres] = victim.pids("postgres")
    with frozen(postgres), frozen(*(each.pid for each in psutil.Process(postgres).children())):
        refused = eventually(answer)
    assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
    eventually(lambda: victim.call("add", a=1).get("result") == 2)


def test_a_frozen_worker_is_given_up_and_its_late_result_is_fenced_off(cluster, meeting):
    worker, api = cluster.worker(), cluster.orchestrator()
    call = in_background(api.call, "meet", folder=meeting.folder)
    meeting.wait_for()
    with frozen(worker.pid):
        meeting.open()
        assert call.result()["error"]["code"] == "interrupted"
    assert api.result("add", a=1) == 2
    outcomes = api.sql("SELECT outcome FROM tool_calls ORDER BY id")
    assert outcomes == [{"outcome": "interrupted"}, {"outcome": "ok"}]


def test_a_killed_orchestrators_run_is_ended_by_another(cluster, model, meeting):
    cluster.worker()
    doomed, survivor = cluster.orchestrator(), cluster.orchestrator()
    in_background(doomed.chat, model.script(Turn(calls=[("meet", {"folder": meeting.folder})])))
    [(_, host)] = meeting.wait_for()

    doomed.daemon.stop(signal.SIGKILL)
    eventually(lambda: is_gone(host))
    [run] = survivor.sql("SELECT status, error_code, epoch FROM runs")
    assert run == {"status": "cancelled", "error_code": "interrupted", "epoch": 2}
    assert survivor.sql("SELECT outcome FROM tool_calls") == [{"outcome": "cancelled"}]


def test_a_pools_tools_stay_listed_after_its_worker_has_left(cluster):
    assert cluster.worker().stop() == 0  # The moment that it says that it serves.
    assert "add" in cluster.orchestrator().tools()


def test_sigterm_lets_work_in_hand_finish(cluster, meeting):
    worker, api = cluster.worker(), cluster.orchestrator()
    call = in_background(api.call, "meet", folder=meeting.folder)
    meeting.wait_for()
    for daemon in (worker, api.daemon):
        daemon.process.terminate()
    eventually(lambda: not api.is_ready())

    meeting.open()
    assert call.result()["result"] == "met"
    assert [daemon.process.wait(30) for daemon in (worker, api.daemon)] == [0, 0]
    assert not api.sql("SELECT 1 FROM processes")

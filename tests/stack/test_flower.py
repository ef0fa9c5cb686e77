import re
import secrets
import signal
from urllib.parse import urlsplit

import httpx2
import psutil
import pytest
from redis import Redis

from tests.support.api import error_of, in_background
from tests.support.stack import Cluster
from tests.support.waiting import eventually, is_gone
from toolq.broker import celery_wire
from toolq.records.calls import Ticket
from toolq.testing import Turn


def shown(stack, call, state):
    def task():
        reply = stack.flower(f"/api/task/info/{call}")
        return reply.status_code == 200 and reply.json()["state"] == state and reply.json()

    return eventually(task)


def terminate(stack, call):
    stack.flower(f"/api/task/revoke/{call}?terminate=true", "POST").raise_for_status()


def queues(stack):
    """Each one's length, running calls and workers."""
    return {
        queue["name"]: (queue["messages"], queue["messages_unacknowledged"], queue["consumers"])
        for queue in stack.flower("/api/queues/length").json()["active_queues"]
    }


def queued_calls(stack, condition="true"):
    return stack.sql(f"SELECT id::text FROM tool_calls WHERE status = 'queued' AND {condition}")


@pytest.mark.parametrize(
    "path", ["/", "/tasks", "/api/tasks", "/metrics", "/broker", "/api/queues/length"]
)
def test_flower_needs_its_password(stack, path):
    port = urlsplit(stack.flower_url).port
    assert httpx2.get(f"http://127.0.0.1:{port}{path}", trust_env=False).status_code == 401
    assert stack.flower(path).status_code == 200


def test_everything_listens_on_loopback_only(stack):
    processes = [psutil.Process(process["pid"]) for process in stack.status()["processes"]]
    sockets = [socket for process in processes for socket in process.net_connections()]
    assert {socket.laddr.ip for socket in sockets if socket.status == "LISTEN"} == {"127.0.0.1"}


def test_a_call_shows_under_its_tool_with_its_state_and_without_its_content(stack, meeting):
    secret = secrets.token_hex(8)
    call = in_background(stack.call, "meet", folder=meeting.folder, say=secret)
    [(call_id, _)] = meeting.wait_for()
    task = shown(stack, call_id, "STARTED")
    assert task["name"] == "meet"
    workers = stack.flower(f"/api/workers?refresh=1&workername={task['worker']}").text
    assert call_id in workers and secret not in workers
    assert urlsplit(stack.broker).password not in workers

    meeting.open()
    assert call.result()["result"] == secret
    assert secret not in str(shown(stack, call_id, "SUCCESS"))


@pytest.mark.parametrize(
    ("tool", "arguments", "outcome"),
    [
        ("fail", {"how": "raise"}, "tool_error"),
        ("fail", {"how": "segfault"}, "interrupted"),
        ("dawdle", {}, "timeout"),
    ],
)
def test_a_failed_call_shows_its_outcome_and_not_its_message(stack, tool, arguments, outcome):
    task = shown(stack, stack.call(tool, **arguments)["id"], "FAILURE")
    assert (task["name"], task["exception"]) == (tool, outcome)
    assert "no such city" not in str(task)


def test_terminating_a_task_kills_the_call(stack, meeting):
    call = in_background(stack.call, "meet", folder=meeting.folder)
    [(call_id, host)] = meeting.wait_for()
    terminate(stack, call_id)
    assert call.result()["error"]["code"] == "cancelled"
    eventually(lambda: is_gone(host))
    shown(stack, call_id, "REVOKED")


def test_the_model_is_told_of_terminated_calls_and_one_that_was_queued_never_runs(
    stack, model, meeting
):
    script = model.script(Turn(calls=[("narrow", {"folder": meeting.folder})] * 3))
    reply = in_background(stack.chat, script)
    [(running, _), _] = meeting.wait_for(2)
    [queued] = queued_calls(stack)

    terminate(stack, queued["id"])
    assert shown(stack, queued["id"], "REVOKED")["name"] == "narrow"  # The pool is still full.
    terminate(stack, running)
    shown(stack, running, "REVOKED")
    meeting.open()
    assert reply.result().choices[0].message.content == "Done."
    codes = [result if result == "met" else error_of(result)["code"] for result in script.results]
    assert sorted(codes) == ["cancelled", "cancelled", "met"] and len(meeting.arrivals) == 2


def test_a_queues_length_counts_each_call_once(stack, meeting):
    calls = [in_background(stack.call, "narrow", folder=meeting.folder) for _ in range(5)]
    meeting.wait_for(2)
    published_again = "published_at > created_at"
    eventually(lambda: len(queued_calls(stack, published_again)) == 3)
    eventually(lambda: queues(stack) == {"toolq.default": (0, 0, 1), "toolq.narrow": (3, 2, 1)})
    row = stack.flower("/broker").text.partition('id="toolq.narrow"')[2]
    assert re.findall(r">\s*(\d+)\s*<", row)[:4] == ["3", "2", "3", "1"]

    meeting.open()
    assert {call.result()["outcome"] for call in calls} == {"ok"}
    eventually(lambda: queues(stack)["toolq.narrow"] == (0, 0, 1))


def test_a_worker_shows_from_its_start_to_its_death(stack, meeting):
    def listed():
        rows = stack.flower("/workers?json=1").json()["data"]
        rows = [row for row in rows if row["hostname"] == name]
        return rows and [rows[0].get(f) for f in ("status", "active", "processed", "task-failed")]

    calls = [in_background(stack.call, "narrow", folder=meeting.folder) for _ in range(3)]
    meeting.wait_for(2)
    with Cluster(stack.folder, stack, joins=True) as cluster:
        late = cluster.worker("narrow")
        call, host = meeting.wait_for(3)[2]
        name = shown(stack, call, "STARTED")["worker"]
        eventually(lambda: listed() == [True, 1, 1, None])
        eventually(lambda: "stats" in stack.flower("/api/workers").json().get(name, {}))
        details = stack.flower(f"/api/workers?refresh=1&workername={name}").json()[name]
        pool = details["stats"]["pool"]
        assert pool["max-concurrency"] == 2 and pool["processes"] == [host]
        assert details["stats"]["total"] == {"narrow": 1}
        assert call in stack.flower(f"/worker/{name}").text
        late.stop(signal.SIGKILL)

    assert shown(stack, call, "FAILURE")["exception"] == "interrupted"
    eventually(lambda: listed() == [False, 0, 1, 1])
    assert call not in stack.flower("/api/workers").text
    meeting.open()
    assert sorted(call.result()["outcome"] for call in calls) == ["interrupted", "ok", "ok"]


def test_a_task_that_is_published_again_runs_nothing_and_tells_flower_nothing(stack, meeting):
    call_id = stack.call("meet", folder=meeting.folder, company=1)["id"]
    before = shown(stack, call_id, "SUCCESS")

    again = celery_wire.task_message(Ticket(id=call_id, tool="meet", pool="default"))
    with Redis.from_url(stack.broker) as redis:
        redis.lpush(celery_wire.queue_of("default"), again, again)
    shown(stack, stack.call("meet", folder=meeting.folder, company=1)["id"], "SUCCESS")
    assert len(meeting.arrivals) == 2
    assert shown(stack, call_id, "SUCCESS") == before

"""What happens when waiting conversations near the limit on open files."""

import resource
import threading

import psutil
import pytest

from tests.support.api import in_background
from tests.support.processes import frozen
from tests.support.stack import Cluster, Stack, write_config
from tests.support.waiting import eventually
from toolq.testing import Turn

pytestmark = pytest.mark.slow


def converse(api, model, hold):
    script = model.script(Turn("Done.", hold=hold))
    body = {"model": model.name, "messages": script.messages}
    return script, in_background(api.http.post, "/v1/chat/completions", json=body)


def held_or_refused(conversations):
    eventually(lambda: all(script.requests or reply.done() for script, reply in conversations))
    return [reply for _, reply in conversations]


def test_of_a_burst_those_that_are_not_refused_end_well(stack, model, tmp_path):
    write_config(tmp_path, model={"BaseUrl": model.base_url, "Name": model.name})
    with Cluster(tmp_path, stack) as cluster:
        cluster.toolq("migrate")
        cluster.worker()
        api, hold = cluster.orchestrator(), threading.Event()
        cluster.callback(hold.set)
        resource.prlimit(api.daemon.pid, resource.RLIMIT_NOFILE, (160, 160))
        with frozen(api.daemon.pid):
            conversations = [converse(api, model, hold) for _ in range(100)]
            eventually(lambda: connections_to(api) >= 100)
        replies = held_or_refused(conversations)
        hold.set()
        by_status = {reply.result().status_code: reply.result() for reply in replies}
    assert by_status.keys() == {200, 429}
    assert by_status[429].headers["Connection"] == "close"
    assert "nearly 160 open files" in by_status[429].json()["error"]["message"]


def connections_to(api):
    port = int(api.url.rpartition(":")[2])
    return sum(each.raddr[1:] == (port,) for each in psutil.Process().net_connections())


def test_toolq_up_starts_another_orchestrator_before_that(model, tmp_path):
    write_config(tmp_path, model={"BaseUrl": model.base_url, "Name": model.name})
    stack, hold = Stack(tmp_path), threading.Event()
    one_core = ["taskset", "--cpu-list", psutil.Process().cpu_affinity()[0]]
    stack.command[:0] = ["prlimit", "--nofile=240", *one_core]
    with stack:
        assert len(stack.pids("orchestrator")) == 1
        replies = held_or_refused([converse(stack, model, hold) for _ in range(30)])
        eventually(lambda: len(stack.pids("orchestrator")) > 1)
        replies += held_or_refused([converse(stack, model, hold) for _ in range(30)])
        assert len(stack.sql("SELECT DISTINCT owner FROM runs")) > 1
        hold.set()
        assert {reply.result().status_code for reply in replies} == {200}

from pathlib import Path

import psutil

from tests.support.api import in_background
from tests.support.waiting import eventually, is_gone


def test_a_timeout_kills_a_tool_that_resists_and_all_that_it_started(stack, tmp_path):
    assert stack.call("spin", folder=str(tmp_path))["error"]["code"] == "timeout"
    pids = [int(pid) for pid in (tmp_path / "pids").read_text().split()]
    assert len(pids) == 4
    eventually(lambda: all(map(is_gone, pids)), within=5)


def start_neighbour(stack, meeting):
    """A call that shares its host with the plugin's other async tools."""
    neighbour = in_background(stack.call, "meet_async", folder=meeting.folder)
    [(_, host)] = meeting.wait_for()
    return neighbour, host


def test_a_shared_host_that_shows_the_work_stopped_goes_on(stack, meeting):
    neighbour, host = start_neighbour(stack, meeting)
    assert stack.call("dawdle")["error"]["code"] == "timeout"
    meeting.open()
    assert neighbour.result()["result"] == "met"
    assert stack.result("meet_async", folder=meeting.folder) == "met"
    assert not is_gone(host)


def test_a_shared_host_that_cannot_show_it_is_killed_after_its_other_calls(stack, meeting):
    neighbour, host = start_neighbour(stack, meeting)
    assert stack.call("dawdle_in_thread")["error"]["code"] == "timeout"
    assert stack.result("meet_async", folder=meeting.folder, company=1) == "met"
    assert meeting.arrivals[-1][1] != host and not is_gone(host)

    meeting.open()
    assert neighbour.result()["result"] == "met"
    eventually(lambda: is_gone(host))


def test_a_shared_host_that_does_not_answer_is_killed_at_once(stack, meeting):
    neighbour, host = start_neighbour(stack, meeting)
    assert stack.call("spin_async")["error"]["code"] == "timeout"
    assert neighbour.result()["error"]["code"] == "interrupted"
    eventually(lambda: is_gone(host))


def test_a_host_is_handed_no_secret_but_its_own(stack, meeting):
    assert stack.result("greet", name="Ann") == "Ahoy, Ann: secret-greet-token"
    assert not {"TOOLQ_API_KEY", "TOOLQ_DATABASE_URL", "MODEL_KEY", "GREET_TOKEN"} & set(
        stack.result("environment")
    )

    stack.result("meet", folder=meeting.folder, company=1)
    [(_, host)] = meeting.arrivals
    assert b"secret" not in Path(f"/proc/{host}/environ").read_bytes()
    assert not psutil.Process(host).net_connections("inet")


def test_a_full_pool_leaves_calls_queued_and_delays_no_other(stack, meeting):
    calls = [in_background(stack.call, "narrow", folder=meeting.folder) for _ in range(5)]
    states = "SELECT status FROM tool_calls WHERE pool = 'narrow' AND status <> 'ended' ORDER BY 1"
    expected = ["queued"] * 3 + ["running"] * 2
    eventually(lambda: [row["status"] for row in stack.sql(states)] == expected)
    assert stack.result("echo", text="free") == "free"
    assert len(meeting.wait_for(2)) == 2

    meeting.open()
    assert [call.result()["result"] for call in calls] == ["met"] * 5
    assert len(meeting.arrivals) == 5


def test_a_tool_cannot_go_past_its_pools_memory(stack, meeting):
    error = stack.call("narrow", folder=meeting.folder, megabytes=300)["error"]
    assert error["code"] == "tool_error" and "memory limit" in error["message"]


def test_prints_and_tracebacks_go_to_the_log_with_the_calls_id(stack):
    said, failed = stack.call("chatter", text="a remark"), stack.call("fail", how="raise")
    assert said["result"] == "said"
    eventually(lambda: stack.daemon.says(f"unruly.py: [{said['id']}] a remark"))
    eventually(lambda: stack.daemon.says(f"[{failed['id']}] ValueError\n"))


def test_a_flood_of_output_does_not_flood_the_log(stack):
    assert stack.result("chatter", text="flood", times=100_000) == "said"
    eventually(lambda: stack.daemon.says("some of its output is left out"))
    assert stack.daemon.output.count("] flood") < 10_000

"""MCP servers, over stdio and streamable HTTP."""

import json
import os
import signal

import psutil
import pytest

from tests.support.waiting import eventually, is_gone
from toolq.testing import Turn

over_http = pytest.mark.parametrize("server", ["stateless", "sessions"])
every_way = pytest.mark.parametrize("server", ["piped", "stateless", "sessions"])


def errors_of(site):
    errors = site.http.get("/v1/tools").json()["errors"]
    return {error["plugin"]: error["message"] for error in errors}


def progress_of(site, script):
    chunks = site.chat(script, stream=True, extra_headers={"X-Toolq-Events": "calls"})
    events = [chunk.model_extra.get("toolq") or {} for chunk in chunks]
    return [event["payload"] for event in events if event.get("type") == "call.progress"]


def test_two_real_servers_list_and_run_through_the_loop(site, model):
    zones = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}
    calls = [
        ("time_convert_time", zones),
        ("everything_get-sum", {"a": 2, "b": 3}),
        ("everything_get-tiny-image", {}),
        ("everything_trigger-long-running-operation", {"duration": 0.2, "steps": 2}),
    ]
    script = model.script(Turn(calls=calls))
    progress = progress_of(site, script)

    offered = {tool["function"]["name"] for tool in script.requests[0]["tools"]}
    assert {"time_get_current_time", "everything_echo", *dict(calls)} <= offered
    assert not [name for name in offered if "gzip" in name]
    assert not errors_of(site).keys() & {"time", "everything"}
    converted, total, image, waited = script.results
    assert json.loads(converted)["target"]["datetime"].endswith("T21:00:00+09:00")
    assert total == "The sum of 2 and 3 is 5."
    assert "image/png" in image and "completed" in waited
    assert progress[0] == {"progress": 1, "total": 2, "message": None}


@every_way
def test_progress_is_carried(site, model, server):
    script = model.script(Turn(calls=[(f"{server}_steps", {})]))
    assert [step["message"] for step in progress_of(site, script)] == ["step 1", "step 2"]
    assert script.results == ["climbed"]


@every_way
def test_an_image_becomes_a_file(site, server):
    content = site.http.get(f"/v1/files/{site.result(f'{server}_picture')['file_id']}/content")
    assert (content.headers["content-type"], content.content) == ("image/png", b"\x89PNG pixels")


@every_way
def test_an_error_reaches_the_model(site, server):
    error = site.call(f"{server}_refuse")["error"]
    assert error["code"] == "tool_error" and "Not today." in error["message"]


def test_a_command_gets_its_own_variables_and_no_others(site):
    assert site.result("piped_env.read", name="MINE") == "given"
    assert site.result("piped_env.read", name="MCP_TOKEN") == "unset"


def test_a_command_is_kept_and_is_started_again_after_it_dies(site):
    first = site.result("piped_pid")
    assert site.result("piped_pid") == first
    assert site.call("piped_die")["error"]["code"] == "interrupted"
    assert site.result("piped_pid") != first


def test_a_command_that_died_while_idle_costs_no_call(site):
    os.kill(before := int(site.result("piped_pid")), signal.SIGKILL)
    eventually(lambda: not psutil.pid_exists(before))
    assert int(site.result("piped_pid")) != before


def test_a_timeout_kills_a_command(site, tmp_path):
    before = site.result("piped_pid")
    assert site.call("piped_hang", note=str(tmp_path / "note"))["error"]["code"] == "timeout"
    eventually(lambda: is_gone(int(before)))
    assert site.result("piped_pid") != before


@over_http
def test_a_timeout_asks_a_remote_server_to_cancel(site, server, tmp_path):
    before, note = site.result(f"{server}_pid"), tmp_path / "note"
    assert site.call(f"{server}_hang", note=str(note))["error"]["code"] == "timeout"
    eventually(lambda: note.read_text() == "cancelled")
    assert site.result(f"{server}_pid") == before


@over_http
def test_a_remote_server_may_die_and_come_back(site, remotes, server):
    assert site.call(f"{server}_die")["error"]["code"] == "interrupted"
    remotes[server].kill()
    assert site.call(f"{server}_pid")["error"]["code"] == "unavailable"
    remotes[server].start()
    assert site.result(f"{server}_pid") == str(remotes[server].daemon.pid)


@pytest.mark.parametrize("options", [[], ["--400"]], ids=["404", "400"])
def test_all_calls_that_meet_a_lost_session_share_one_new_session(site, remotes, model, options):
    server = remotes["sessions"]
    site.result("sessions_pid")
    server.kill()
    server.start(*options)
    script = model.script(Turn(calls=[("sessions_pid", {})] * 40))
    site.chat(script)
    assert script.results == [str(server.daemon.pid)] * 40
    assert site.result("sessions_count") == "1 opened"


def test_a_server_that_is_down_at_first_joins_later(site, remotes):
    assert "can't be reached" in errors_of(site)["late"]
    remotes["late"].start()
    eventually(lambda: "late_pid" in site.tools(), within=60)
    assert site.result("late_pid") == str(remotes["late"].daemon.pid)
    assert "late" not in errors_of(site)


def test_a_server_that_bends_the_rules_loses_only_what_cannot_be_mended(site):
    for name in ("untyped", "bare", "unkept"):
        assert site.result(f"sloppy_{name}") == name
    assert errors_of(site)["sloppy"] == "odd: parameters.a: 'colour' is not a type"
    error = site.call("sloppy_bare", extra=1)["error"]
    assert (error["code"], error["message"]) == ("invalid_arguments", "It takes no arguments.")


def test_why_a_server_cannot_be_used_is_told(discover, remotes):
    tools, errors = discover(
        {},
        McpServers={
            "locked": {"Url": remotes["stateless"].url},
            "quitter": {"Command": ["node", "-e", "process.exit(3)"]},
        },
    )
    assert not tools
    assert "401" in errors["locked"]
    assert "it ended before it answered" in errors["quitter"]

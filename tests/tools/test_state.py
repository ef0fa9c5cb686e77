import json
import secrets
from pathlib import Path

import pytest

from tests.support.api import Api, in_background
from tests.support.stack import write_config
from toolq.testing import Turn


@pytest.fixture
def owner():
    return secrets.token_hex(4)


def call(api, tool, conversation=None, user=None, **arguments):
    headers = {"X-Toolq-Conversation": conversation or "", "X-Toolq-User": user or ""}
    reply = api.post_call(tool, arguments, headers=headers).json()
    return reply["error"] if "error" in reply else reply["result"]


def exported(api, **query):
    return api.http.get("/v1/state", params=query).json()


def load(api, *records):
    return api.http.put("/v1/state", json={"data": records})


def record(owner, tool="count", **state):
    return {"tool": tool, "scope": "conversation", "owner": owner, "state": state, "meta_state": {}}


def test_state_belongs_to_the_conversation(stack, owner):
    conversations = [owner, owner, f"{owner}-other", None, None, owner]
    assert [call(stack, "count", name) for name in conversations] == [1, 2, 1, 1, 1, 3]


def test_state_may_belong_to_the_user_and_callers_with_no_name_share_none(stack, owner):
    callers = [("a", owner), ("b", owner), ("a", f"{owner}-other"), (None, None), (None, None)]
    assert [call(stack, "count_for_user", *caller) for caller in callers] == [1, 2, 1, 1, 1]


def test_global_state_is_shared_within_a_service_only(stack, owner):
    first = call(stack, "count_for_all", "a", "ann")
    assert call(stack, "count_for_all", "b", "bob") == first + 1

    key = stack.toolq("keys", "create", owner).stdout.strip()
    other = Api(stack.port, stack.database, key)
    assert call(other, "count_for_all", "a", "ann") == 1
    assert [found["state"] for found in exported(other)["data"]] == [{"count": 1}]
    load(other, {"tool": "count_for_all", "scope": "global", "state": {"count": 50}})
    assert (call(other, "count_for_all"), call(stack, "count_for_all")) == (51, first + 2)


def test_a_runs_calls_share_a_state_in_call_order(stack, model):
    texts = [str(number) for number in range(12)]
    calls = [("note", {"text": text}) for text in texts]
    script = model.script(Turn(calls=calls[:10]), Turn(calls=calls[10:]))
    stack.chat(script)
    assert list(map(json.loads, script.results)) == [texts[: end + 1] for end in range(12)]


@pytest.mark.parametrize(
    ("then", "cause"),
    [
        ("raise", "No."),
        ("die", "exited with status 1"),
        ("keep a set", "state['kept'] is a set"),
        ("keep a huge number", "state['kept'] has over 4,000 digits"),
        ("keep a deep list", "nested over 100 levels"),
        ("keep too much", "over 4,000,000 characters"),
        ("become a list", "must be a dict"),
    ],
)
def test_a_failed_call_leaves_the_state_unchanged(stack, owner, then, cause):
    assert call(stack, "count", owner) == 1
    assert cause in call(stack, "count", owner, then=then)["message"]
    assert call(stack, "count", owner) == 2


def test_a_call_that_times_out_leaves_the_state_unchanged(stack, owner):
    load(stack, record(owner, "count_and_hang", count=1))
    assert call(stack, "count_and_hang", owner, seconds=3600)["code"] == "timeout"
    assert exported(stack, owner=owner)["data"] == [record(owner, "count_and_hang", count=1)]


def test_a_state_that_is_loaded_during_a_call_wins(stack, owner, meeting):
    running = in_background(call, stack, "count_when_open", owner, folder=meeting.folder)
    meeting.wait_for()
    load(stack, record(owner, "count_when_open", count=40))
    meeting.open()
    assert running.result() == 1
    assert call(stack, "count_when_open", owner, folder=meeting.folder) == 41


def test_a_shared_state_loads_again_although_the_tool_that_names_it_is_off(stack, owner):
    assert call(stack, "pop", owner) == "first"
    [saved] = exported(stack, tool="pop", owner=owner)["data"]
    assert load(stack, saved | {"state": {"queue": ["loaded"]}}).status_code == 200
    assert call(stack, "pop", owner) == "loaded"


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({"tool": "echo"}, 404),
        ({"scope": "global"}, 400),
        ({"owner": ""}, 400),
        ({"state": []}, 400),
        ({"state": {"kept": "x" * 4_000_000}}, 400),
        ({"state": {"kept": json.loads("[" * 150 + "]" * 150)}}, 400),
    ],
    ids=["stateless tool", "global with an owner", "no owner", "a list", "too long", "too deep"],
)
def test_one_bad_record_loads_nothing(stack, owner, change, status):
    assert load(stack, record(owner), record("other") | change).status_code == status
    assert exported(stack, owner=owner)["data"] == []


def test_the_commands_export_all_that_they_loaded(stack, owner, tmp_path):
    records = [
        record(f"{owner}-{number:04}", "note", notes=["\0é\u2028", 2**70]) for number in range(1100)
    ]
    (tmp_path / "states").write_text("\n".join(map(json.dumps, records)))
    assert stack.toolq("state", "load", tmp_path / "states").stdout == "Loaded 1100.\n"
    lines = stack.toolq("state", "export", "note").stdout.splitlines()
    assert [json.loads(line) for line in lines if owner in line] == records


def test_the_command_loads_more_than_one_request_can_hold(stack, owner, tmp_path):
    line = json.dumps(record(owner, kept="x" * 3_900_000))
    (tmp_path / "states").write_text(f"{line}\n" * 18)
    assert stack.toolq("state", "load", tmp_path / "states").stdout == "Loaded 18.\n"


@pytest.mark.parametrize("line", ["{", '{"state": {"kept": NaN}}'])
def test_the_command_names_the_line_that_is_not_json(stack, owner, tmp_path, line):
    (tmp_path / "states").write_text(f"{json.dumps(record(owner))}\n\n{line}\n")
    assert (
        "line 3: not JSON" in stack.toolq("state", "load", tmp_path / "states", check=False).stderr
    )
    assert exported(stack, owner=owner)["data"] == []


@pytest.mark.slow
def test_100_concurrent_increments_on_two_workers_end_at_100(cluster):
    write_config(
        cluster.folder,
        tools={"count_for_all": {"StateScope": "global"}},
        PluginDirs=[],
        CustomTools=[
            {"Name": "count_for_all", "Path": str(Path(__file__).parent / "plugins/remembering.py")}
        ],
    )
    for _ in range(2):
        cluster.worker()
    apis = [cluster.orchestrator() for _ in range(2)]
    calls = [in_background(call, apis[number % 2], "count_for_all") for number in range(100)]
    assert sorted(call.result() for call in calls) == list(range(1, 101))
    assert [found["state"] for found in exported(apis[0])["data"]] == [{"count": 100}]
    assert len(apis[0].sql("SELECT DISTINCT worker_id FROM tool_calls")) == 2

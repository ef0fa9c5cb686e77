"""Data that the released toolq stored opens, complete, after the migrations."""

import pytest

from tests.support.api import Api, in_background
from tests.support.stack import Cluster
from tests.support.waiting import eventually
from tests.upgrade.dump import KEYED_REQUEST, copy_site, list_events, list_items, restore_dump

ANN = {"X-Toolq-User": "ann"}


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory, stack, model):
    directory = tmp_path_factory.mktemp("upgrade")
    with Cluster(directory, stack, env=copy_site(directory, model)) as cluster:
        cluster.expected = restore_dump(cluster.database, cluster.env["TIME_ZONE"])
        cluster.env["TOOLQ_KB_DATABASE_URL"] = cluster.expected.knowledge_base_url
        cluster.unfinished_script = model.script(question="Unfinished")
        cluster.toolq("migrate")
        worker = in_background(cluster.worker)
        cluster.api = cluster.orchestrator()
        worker.result()
        yield cluster


@pytest.fixture
def api(upgraded):
    return upgraded.api


@pytest.fixture
def expected(upgraded):
    return upgraded.expected


def assert_contains(actual, expected):
    """A release may add keys, but never drops or changes one."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_contains(actual[key], value)
    elif isinstance(expected, list):
        for actual_element, expected_element in zip(actual, expected, strict=True):
            assert_contains(actual_element, expected_element)
    else:
        assert actual == expected


def test_responses_and_conversations_are_unchanged(api, expected):
    stored = api.openai.responses.retrieve(expected.turn["id"]).to_dict()
    for field in ("status", "output", "instructions", "usage"):
        assert_contains(stored[field], expected.turn[field])
    assert_contains(list_items(api.openai, expected.conversation_id), expected.items)
    assert api.openai.conversations.retrieve(expected.conversation_id).metadata == {"topic": "茶"}


def test_a_conversation_continues_with_its_history(api, expected, model):
    script = model.script()
    api.openai.responses.create(
        model=model.name, conversation=expected.conversation_id, input=script.question
    )
    assert script.results[0] == "kept"


def test_events_replay_with_the_same_sequence_numbers(api, expected):
    assert list_events(api.openai, expected.background_id) == expected.events


def test_a_file_is_served(api, expected):
    [file] = expected.turn["toolq"]["files"]
    assert api.http.get(f"/v1/files/{file['id']}/content").content == b"a,b\n1,2\n"


def test_a_pending_approval_can_be_answered(api, expected, model):
    script, request = model.script(question="Paused"), expected.paused["output"][-1]
    answer = {"type": "mcp_approval_response", "approval_request_id": request["id"]}
    api.openai.responses.create(
        model=model.name,
        previous_response_id=expected.paused["id"],
        input=[answer | {"approve": True}],
    )
    assert script.results == ["tagged x"]


def test_an_idempotency_key_joins_the_stored_run(api, expected):
    assert api.openai.responses.create(**KEYED_REQUEST).id == expected.keyed_id


def test_state_quotas_overrides_and_usage_are_kept(api):
    cart = api.post_call("add_to_cart", {"item": "cup"}, headers=ANN)
    assert cart.json()["result"] == ["tea", "cup"]
    assert api.post_call("ping", headers=ANN).json()["error"]["code"] == "quota_exceeded"
    blocked = api.post_call("echo", {"text": "x"}, headers={"X-Toolq-User": "spammer"})
    assert blocked.status_code == 403
    query = "SELECT sum(cost) AS cost FROM tool_usage_daily WHERE tool = 'ping'"
    assert api.sql(query) == [{"cost": 1}]


def test_keys_work_and_services_that_differ_only_in_case_stay_separate(api, expected):
    port = api.url.rpartition(":")[2]
    for name, key in expected.keys.items():
        reply = Api(port, api.database, key).post_call("add_to_cart", {"item": name}, headers=ANN)
        assert reply.json()["result"] == [name]


def test_the_knowledge_base_is_searchable(api):
    assert "30 days" in str(api.result("knowledge_base", query="teapots"))


def test_an_unfinished_background_run_completes(upgraded, api, expected):
    def get_status():
        return api.openai.responses.retrieve(expected.unfinished_id).status

    eventually(lambda: get_status() not in ("queued", "in_progress"), within=60)
    assert (get_status(), upgraded.unfinished_script.results) == ("completed", ["first"])

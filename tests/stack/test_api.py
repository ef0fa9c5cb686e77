import http.client
import json

import httpx2
import openai
import pytest

from tests.support.api import KEY, Api
from tests.support.waiting import eventually

HELLO = [{"role": "user", "content": "Hello."}]


@pytest.mark.parametrize("authorization", [None, "Bearer wrong", f"Basic {KEY}", "Bearer"])
@pytest.mark.parametrize(
    "route",
    [
        "GET /v1/models",
        "GET /v1/models/x",
        "GET /v1/tools",
        "POST /v1/tools/add/calls",
        "POST /v1/chat/completions",
    ],
)
def test_every_route_needs_a_key(stack, route, authorization):
    method, path = route.split()
    headers = {"Authorization": authorization} if authorization else {}
    reply = httpx2.request(method, stack.url + path, headers=headers, trust_env=False)
    assert (reply.status_code, reply.json()["error"]["code"]) == (401, "invalid_api_key")


@pytest.mark.parametrize("path", ["/healthz", "/readyz"])
def test_probes_need_no_key(stack, path):
    assert httpx2.get(stack.url + path, trust_env=False).status_code == 200


def test_a_services_key_is_stored_hashed_and_works_until_it_is_revoked(stack):
    key = stack.toolq("keys", "create", "shop").stdout.strip()
    shop = Api(stack.port, stack.database, key)
    assert shop.result("whoami")["service"] == "shop"
    assert key[-20:] not in str(stack.sql("SELECT t::text FROM api_keys AS t"))

    [line] = [line for line in stack.toolq("keys", "list").stdout.splitlines() if "shop" in line]
    stack.toolq("keys", "revoke", line.split()[0])
    eventually(lambda: shop.http.get("/v1/tools").status_code == 401)


def test_models_lists_the_configured_one(stack):
    assert [model.id for model in stack.openai.models.list()] == ["scripted"]
    assert stack.openai.models.retrieve("scripted").id == "scripted"
    with pytest.raises(openai.NotFoundError):
        stack.openai.models.retrieve("other")


def test_a_direct_call_gives_the_tools_value(stack):
    booking = {"day": "2027-03-01", "room": "double"}
    assert stack.result("book", booking=booking) == booking
    assert stack.result("echo", text="[1]") == "[1]"
    assert stack.result("add", a=10**30) == 10**30 + 1
    assert stack.result("own_event_loop") == "ran"


@pytest.mark.parametrize(
    ("tool", "status", "code"),
    [
        ("nope", 404, "unknown_tool"),
        ("add", 400, "invalid_arguments"),
        ("refuse", 200, "tool_error"),
    ],
)
def test_a_direct_call_that_fails_says_how(stack, tool, status, code):
    reply = stack.post_call(tool)
    assert (reply.status_code, reply.json()["error"]["code"]) == (status, code)


@pytest.mark.parametrize(
    ("body", "headers", "user"),
    [
        ({}, {}, None),
        ({"user": 42}, {}, "42"),
        ({"user": "a", "safety_identifier": "b"}, {}, "b"),
        ({"user": "a"}, {"X-Toolq-User": "李雷".encode()}, "李雷"),
    ],
)
def test_the_end_user_is_named_in_the_body_or_a_header(stack, body, headers, user):
    reply = stack.http.post("/v1/tools/whoami/calls", json=body, headers=headers).json()
    assert (reply["result"]["user"], reply["result"]["call_id"]) == (user, reply["id"])


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b"{", "not valid JSON"),
        (b"\xff", "not valid JSON"),
        (b"[" * 100_000, "nested over 128 levels"),
        (b"[]", "JSON object"),
        ({}, "messages: is required"),
        ({"messages": []}, "messages"),
        ({"messages": [{"role": "robot", "content": "x"}]}, "messages.0"),
        ({"messages": [{"role": "tool", "tool_call_id": "c9", "content": "x"}]}, "c9"),
        ({"messages": HELLO, "n": 2}, "n must be 1"),
        ({"messages": HELLO, "user": "a\x00"}, "user"),
        ({"messages": HELLO, "user": "a" * 300}, "256"),
        ({"messages": HELLO, "tool_choice": {"function": {"name": "nope"}}}, "nope"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_request_is_refused_with_its_cause(stack, body, words):
    content = body if isinstance(body, bytes) else json.dumps(body)
    reply = stack.http.post("/v1/chat/completions", content=content)
    assert reply.status_code == 400
    assert reply.json()["error"].keys() == {"message", "type", "param", "code"}
    assert words in reply.json()["error"]["message"]


def test_a_body_past_the_limit_is_refused_before_it_is_sent(stack):
    connection = http.client.HTTPConnection("127.0.0.1", stack.port, timeout=30)
    headers = {"Authorization": f"Bearer {KEY}", "Content-Length": str(1 << 30)}
    connection.request("POST", "/v1/chat/completions", headers=headers)
    assert connection.getresponse().status == 413
    connection.close()


def test_an_unknown_path_has_openais_shape(stack):
    assert stack.http.get("/v1/nothing").json()["error"]["code"] == "not_found"

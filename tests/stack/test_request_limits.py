"""Limits on the head and the body of one request."""

import http.client
import socket

import pytest

from tests.support.api import KEY
from toolq.large_json import MAX_ELEMENTS
from toolq.testing import Turn

HEALTH = b"GET /healthz HTTP/1.1\r\nHost: x\r\n"
CHUNKED_CALL = (
    b"POST /v1/tools/echo/calls HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n"
    b"Authorization: Bearer %b\r\n\r\n2\r\n{}\r\n0\r\n" % KEY.encode()
)
OVERSIZED_REQUESTS = {
    "header": (HEALTH + b"X: " + b"a" * 70_000 + b"\r\n\r\n", 431),
    "unfinished header": (HEALTH + b"X: " + b"a" * 5_000_000, 431),
    "many headers": (HEALTH + b"X: a\r\n" * 20_000 + b"\r\n", 431),
    "URL": (b"GET /" + b"a" * 70_000 + b" HTTP/1.1\r\nHost: x\r\n\r\n", 414),
    "unfinished URL": (b"GET /" + b"a" * 5_000_000, 414),
    "trailers": (CHUNKED_CALL + b"X: a\r\n" * 20_000 + b"\r\n", 431),
    "unfinished trailer": (CHUNKED_CALL + b"X: " + b"a" * 5_000_000, 431),
}


def send_raw_request(connection, request):
    connection.sendall(request)
    with http.client.HTTPResponse(connection) as response:
        response.begin()
        response.read()
        return response.status


@pytest.mark.parametrize("earlier_request_count", [0, 3])
@pytest.mark.parametrize("name", OVERSIZED_REQUESTS)
def test_oversized_head_is_rejected(stack, name, earlier_request_count):
    request, expected_status = OVERSIZED_REQUESTS[name]
    with socket.create_connection(("127.0.0.1", stack.port), timeout=30) as connection:
        for _ in range(earlier_request_count):
            assert (
                send_raw_request(connection, HEALTH + b"X: " + b"a" * 60_000 + b"\r\n\r\n") == 200
            )
        assert send_raw_request(connection, request) == expected_status


@pytest.mark.parametrize("request_count, expected_status", [(100, 200), (400, 400)])
def test_pipeline_depth_is_limited(stack, request_count, expected_status):
    requests = (HEALTH + b"\r\n") * request_count
    with socket.create_connection(("127.0.0.1", stack.port), timeout=30) as connection:
        assert send_raw_request(connection, requests) == expected_status


@pytest.mark.parametrize(
    "path",
    ["/v1/chat/completions", "/v1/responses", "/v1/conversations", "/v1/tools/echo/calls", "/mcp"],
)
def test_body_with_too_many_elements_is_rejected(stack, path):
    response = stack.http.post(path, content=b"[%b0]" % (b"0," * MAX_ELEMENTS))
    assert response.status_code == 400
    assert response.json()["error"]["message"] == "The body has over 500,000 JSON elements."


def test_large_turn_joins_its_conversation(stack, model):
    script, conversation = model.script(Turn("Done.")), stack.openai.conversations.create()
    text = "x" * 500_000
    messages = [{"role": "user", "content": text}, *script.messages]
    stack.openai.responses.create(input=messages, conversation=conversation.id)
    items = stack.openai.conversations.items.list(conversation.id, order="asc")
    assert [item.content[0].text for item in items] == [text, script.question, "Done."]


def test_large_values_pass_intact_through_the_offloaded_paths(stack, model):
    text = 'lorem "ipsum" 😀\n' * 20_000
    script = model.script(Turn(calls=[("echo", {"text": text})]), Turn(text))
    history = [{"role": "system", "content": text * 12}]
    completion = stack.chat(script, messages=history + script.messages)
    assert completion.choices[0].message.content == text
    assert script.requests[-1]["messages"][0] == history[0]

    parameters = {"name": "echo", "arguments": {"text": text}}
    response = stack.http.post(
        "/mcp",
        json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": parameters},
        headers={"Accept": "application/json, text/event-stream"},
    )
    assert response.text.count("lorem") == 20_000

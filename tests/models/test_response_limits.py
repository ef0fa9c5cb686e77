"""Limits on one model response."""

import json
import math

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Server

from orchestrator.models import Prompt, reading, server
from orchestrator.models.endpoint import Endpoint
from orchestrator.models.failures import ModelError
from toolq.config import ModelConfig
from toolq.large_json import MAX_ELEMENTS
from toolq.records.items import Message

MAX_SIZE = 4 << 20
PROMPT = Prompt(
    items=[Message(role="user", content="Hello.")],
    tools=(),
    functions=(),
    parameters={},
    pictures={},
    stream=False,
    may_trim=False,
    deadline=math.inf,
)
OVERSIZED_DELTAS = {
    "over 4 MiB": {"content": "x" * (MAX_SIZE + 100_000)},
    "over 500,000 JSON elements": {"annotations": [0] * MAX_ELEMENTS},
    "over 2,000 tool calls": {"tool_calls": [{"function": {"name": "echo"}}] * 2001},
}


@pytest.fixture
async def endpoint(monkeypatch):
    """Its server sends `endpoint.response`, compressed."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(server, "_MAX_DOCUMENT_SIZE", MAX_SIZE)
    monkeypatch.setattr(reading, "_MAX_CONTENT_SIZE", MAX_SIZE)

    async def send_response(_):
        endpoint.response.enable_compression()
        return endpoint.response

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", send_response)
    async with Server(app, host="127.0.0.1") as model:
        config = ModelConfig.model_validate({"BaseUrl": str(model.make_url("/v1"))})
        endpoint = Endpoint(config, {})
        yield endpoint
        await endpoint.server.close()


def build_stream(*deltas):
    events = (f"data: {json.dumps({'choices': [{'delta': delta}]})}\n\n" for delta in deltas)
    return web.Response(text="".join(events), content_type="text/event-stream")


async def get_model_error(endpoint, response):
    endpoint.response = response
    with pytest.raises(ModelError) as raised:
        async for _ in endpoint.ask(endpoint.prepare_attempt("model", PROMPT)):
            pass
    return str(raised.value)


@pytest.mark.parametrize("limit", OVERSIZED_DELTAS)
async def test_oversized_response_fails_and_names_the_limit(endpoint, limit):
    delta = OVERSIZED_DELTAS[limit]
    for response in (web.json_response({"choices": [{"message": delta}]}), build_stream(delta)):
        assert limit in await get_model_error(endpoint, response)


@pytest.mark.parametrize(
    "delta",
    [
        {"content": "x" * 100_000},
        {"reasoning": "x" * 100_000},
        {"tool_calls": [{"function": {"arguments": "x" * 100_000}}]},
    ],
    ids=["text", "reasoning", "arguments"],
)
async def test_content_of_all_events_counts_together(endpoint, delta):
    assert "over 4 MiB" in await get_model_error(endpoint, build_stream(*[delta] * 50))


async def test_long_stream_of_small_reasoning_details_is_within_the_limit(endpoint):
    detail = {"type": "reasoning.text", "text": "a", "index": 0}
    endpoint.response = build_stream(*[{"reasoning_details": [detail]}] * 20_000, {"content": "b"})
    endpoint.response.text += "data: [DONE]\n\n"
    *_, reply = [event async for event in endpoint.ask(endpoint.prepare_attempt("model", PROMPT))]
    assert "a" * 20_000 in repr(reply)


async def test_error_body_is_truncated_before_it_is_parsed(endpoint):
    body = {"padding": "x" * 1_000_000, "error": {"message": "beyond the limit"}}
    message = await get_model_error(endpoint, web.json_response(body, status=400))
    assert "HTTP 400" in message and "beyond the limit" not in message


async def test_truncated_json_response_counts_as_broken_off(endpoint):
    response = web.Response(text='{"choices": [{"mess', content_type="application/json")
    assert "broke off" in await get_model_error(endpoint, response)


async def test_model_listing_is_limited(endpoint):
    endpoint.response = web.json_response({"data": [{"id": "x" * MAX_SIZE}]})
    with pytest.raises(ModelError, match="over 4 MiB"):
        await endpoint.server.models()

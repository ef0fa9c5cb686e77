import asyncio
from types import SimpleNamespace

import pytest
from pydantic import ValidationError
from starlette.requests import Request

from orchestrator.api import request_body
from orchestrator.api.chat_request import ChatRequest
from orchestrator.api.errors import ApiError
from orchestrator.api.limits import Change
from orchestrator.api.responses.conversations import NewConversation
from orchestrator.api.responses.request import ResponseRequest
from orchestrator.api.state import StateList
from orchestrator.api.tools import CallRequest
from orchestrator.loop.byte_budget import ByteBudget
from toolq.config import Config
from toolq.records.keys import Service

INVALID = [1] * 500
UNKNOWN_KEYS = {f"key{index}": 1 for index in range(500)}
MCP_TOOL = {"type": "mcp", "server_label": "toolq"}


@pytest.mark.parametrize(
    "shape, body",
    [
        (ChatRequest, {"messages": INVALID, "tools": INVALID}),
        (ChatRequest, {"messages": [{"role": "user", "content": INVALID}]}),
        (ChatRequest, {"messages": [{"role": "tool", "content": INVALID}]}),
        (ChatRequest, {"messages": [{"role": "assistant", "tool_calls": INVALID}]}),
        (ChatRequest, {"tool_choice": {"allowed_tools": {"tools": INVALID}}}),
        (ResponseRequest, {"input": INVALID, "include": INVALID, "tools": INVALID}),
        (ResponseRequest, {"input": [{"role": "user", "content": INVALID}]}),
        (ResponseRequest, {"metadata": UNKNOWN_KEYS, "text": UNKNOWN_KEYS, **UNKNOWN_KEYS}),
        (ResponseRequest, {"tools": [MCP_TOOL | {"allowed_tools": INVALID}]}),
        (ResponseRequest, {"tools": [MCP_TOOL | {"allowed_tools": {"tool_names": INVALID}}]}),
        (ResponseRequest, {"tool_choice": {"type": "allowed_tools", "tools": INVALID}}),
        (NewConversation, {"items": INVALID}),
        (CallRequest, UNKNOWN_KEYS),
        (Change, UNKNOWN_KEYS),
        (StateList, {"data": [UNKNOWN_KEYS] * 100}),
    ],
)
def test_validation_stops_after_a_few_errors(shape, body):
    with pytest.raises(ValidationError) as raised:
        shape.model_validate(body)
    assert raised.value.error_count() < 30


def test_keys_that_are_passed_to_the_model_are_limited():
    message, keys = {"role": "user", "content": ""}, {f"key{index}": 1 for index in range(1000)}
    for body in ({"messages": [message], **keys}, {"messages": [message | keys]}):
        with pytest.raises(ValidationError, match="over 1,000 keys"):
            ChatRequest.model_validate(body)


async def test_stalled_upload_times_out_and_releases_its_reservation(monkeypatch):
    monkeypatch.setattr(request_body, "IDLE_TIMEOUT_SECONDS", 0)
    budget = ByteBudget(Config.model_validate({"ToolSystem": {"MaxBytesInFlight": 1000}}))
    state = SimpleNamespace(backend=SimpleNamespace(loop=SimpleNamespace(byte_budget=budget)))
    scope = {
        "type": "http",
        "app": SimpleNamespace(state=state),
        "headers": [(b"content-length", b"500")],
    }

    async def handle_request(scope, receive, _):
        with pytest.raises(ApiError) as raised:
            await request_body.receive_body(
                Request(scope, receive), Service(name="shop", is_admin=False)
            )
        assert raised.value.status == 408 and budget.find_exceeded_limit("shop", 1, 0)

    await request_body.BodyReleaseMiddleware(handle_request)(scope, asyncio.Future, None)
    assert budget.find_exceeded_limit("shop", 1, 0) is None

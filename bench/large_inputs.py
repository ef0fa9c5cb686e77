"""Large requests and model responses, each of a shape that is expensive in its own way."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from orchestrator.api.requests import MOST_ITEMS
from toolq.large_json import MAX_ELEMENTS

CHAT, RESPONSES = "/v1/chat/completions", "/v1/responses"
BODY_SIZE = 60_000_000
ELEMENT_COUNT = MAX_ELEMENTS - 100
KEYED = {"Idempotency-Key": "key"}


@dataclass
class Case:
    path: str
    body: object
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    model_response: tuple[int, str, bytes] | None = None
    """The status, content type and body of the model's first response."""


def encode_json(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace")


def build_chat(content: object = "Hello.", **options: object) -> dict[str, Any]:
    return {"model": "bench", "messages": [{"role": "user", "content": content}], **options}


def build_messages(count: int, content: object = "lorem ipsum " * 20) -> list[dict[str, Any]]:
    return [{"role": role, "content": content} for role in ("assistant", "user")] * (count // 2)


def build_tool_call(index: int, name: str = "produce", arguments: str = "{}") -> dict[str, Any]:
    return {"id": f"c{index}", "function": {"name": name, "arguments": arguments}}


def build_tool_history() -> list[dict[str, Any]]:
    return [
        message
        for index in range(MOST_ITEMS // 2)
        for message in (
            {"role": "assistant", "tool_calls": [build_tool_call(index)]},
            {"role": "tool", "tool_call_id": f"c{index}", "content": "ok"},
        )
    ]


def build_keys(value: object = 1) -> dict[str, object]:
    return {f"key{index}": value for index in range(ELEMENT_COUNT)}


def call_tool(name: str, status: int = 200, **arguments: object) -> Case:
    return Case(f"/v1/tools/{name}/calls", {"arguments": arguments}, status)


def call_over_mcp(name: str, **arguments: object) -> Case:
    parameters = {"name": name, "arguments": arguments}
    return Case("/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": parameters})


def respond_with(status: int = 200, **message: object) -> Case:
    body = encode_json({"choices": [{"message": message, "finish_reason": "stop"}]})
    return Case(CHAT, build_chat(), status, model_response=(200, "application/json", body))


def stream_deltas(delta: object, count: int, path: str = CHAT) -> Case:
    events = b"data: %b\n\n" % encode_json({"choices": [{"delta": delta}]}) * count
    events += b'data: {"choices": [{"finish_reason": "stop"}]}\n\ndata: [DONE]\n\n'
    body = build_chat() if path == CHAT else {"input": "Hello."}
    return Case(path, body | {"stream": True}, model_response=(200, "text/event-stream", events))


def build_function_outputs() -> list[dict[str, str]]:
    ids = [f"call_{'0' * 12}7{index:019x}000" for index in range(MOST_ITEMS // 2)]
    calls = [{"type": "function_call", "call_id": id, "name": "f", "arguments": "{}"} for id in ids]
    return calls + [{"type": "function_call_output", "call_id": id, "output": "ok"} for id in ids]


CASES: dict[str, Callable[[], Case]] = {
    "60 MB of ASCII": lambda: Case(CHAT, build_chat("x" * BODY_SIZE)),
    "60 MB of ASCII, with a key": lambda: Case(CHAT, build_chat("x" * BODY_SIZE), headers=KEYED),
    "60 MB of Chinese": lambda: Case(CHAT, build_chat("中" * (BODY_SIZE // 3))),
    "60 MB of escapes": lambda: Case(CHAT, build_chat('"\n' * (BODY_SIZE // 4))),
    "60 MB with one emoji": lambda: Case(CHAT, build_chat("x" * BODY_SIZE + "😀")),
    "60 MB with a lone surrogate": lambda: Case(CHAT, build_chat("x" * BODY_SIZE + "\ud83d")),
    "60 MB of spaces": lambda: Case(CHAT, build_chat(" " * BODY_SIZE)),
    "60 MB in a response": lambda: Case(RESPONSES, {"input": "x" * BODY_SIZE}),
    "60 MB of instructions, streamed": lambda: Case(
        RESPONSES, {"input": "Hello.", "instructions": "x" * BODY_SIZE, "stream": True}
    ),
    "60 MB in a conversation": lambda: Case(
        "/v1/conversations", {"items": [{"role": "user", "content": "x" * BODY_SIZE}]}
    ),
    "60 MB of empty arrays": lambda: Case(CHAT, build_chat([[]] * (BODY_SIZE // 4)), 400),
    "50,000 messages": lambda: Case(CHAT, build_chat(messages=build_messages(MOST_ITEMS))),
    "50,000 messages of tool calls": lambda: Case(CHAT, build_chat(messages=build_tool_history())),
    "50,000 input items": lambda: Case(RESPONSES, {"input": build_messages(MOST_ITEMS)}),
    "50,000 function calls and outputs": lambda: Case(
        RESPONSES, {"input": build_function_outputs()}
    ),
    "50,000 conversation items": lambda: Case(
        "/v1/conversations", {"items": build_messages(MOST_ITEMS)}
    ),
    "most elements: invalid parts": lambda: Case(CHAT, build_chat([1] * ELEMENT_COUNT), 400),
    "most elements: empty parts": lambda: Case(CHAT, build_chat([{}] * ELEMENT_COUNT)),
    "most elements: parameters": lambda: Case(CHAT, build_chat(**build_keys()), 400),
    "most elements: one object": lambda: Case(CHAT, build_chat(response_format=build_keys())),
    "most elements: distinct strings": lambda: Case(CHAT, build_chat(stop=list(build_keys()))),
    "most elements: unknown keys": lambda: Case(RESPONSES, build_keys(), 400),
    "most elements: metadata": lambda: Case(RESPONSES, {"metadata": build_keys()}, 400),
    "most elements: state": lambda: Case("/v1/state", {"data": [1] * ELEMENT_COUNT}, 400),
    "most elements: long integers": lambda: Case(CHAT, build_chat(seed=[10**3999] * 2400)),
    "arguments: valid": lambda: call_tool("add_all", values=[0.5] * ELEMENT_COUNT),
    "arguments: invalid": lambda: call_tool("add_all", 400, values=["a"] * ELEMENT_COUNT),
    "arguments: JSON in a string": lambda: call_tool("add_all", 400, values=str([1] * 5_000_000)),
    "arguments: unique large integers": lambda: call_tool(
        "count_unique", values=[2**70 + index for index in range(2000)]
    ),
    "arguments: over MCP": lambda: call_over_mcp("add_all", values=[0.5] * ELEMENT_COUNT),
    "arguments: 15 MB over MCP": lambda: call_over_mcp("consume", text="x" * 15_000_000),
    "result: 15 MB": lambda: call_tool("produce", characters=15_000_000),
    "result: 15 MB over MCP": lambda: call_over_mcp("produce", characters=15_000_000),
    "result: 3 million arrays over MCP": lambda: call_over_mcp("produce_arrays", count=3_000_000),
    "model: 60 MB of text": lambda: respond_with(content="x" * BODY_SIZE),
    "model: 100 MB of text": lambda: respond_with(502, content="x" * 100_000_000),
    "model: 2,000 tool calls": lambda: respond_with(
        tool_calls=[build_tool_call(index) for index in range(2000)]
    ),
    "model: 100,000 tool calls": lambda: respond_with(
        502, tool_calls=[build_tool_call(index) for index in range(100_000)]
    ),
    "model: 15 MB of arguments": lambda: respond_with(
        tool_calls=[build_tool_call(0, "add_all", json.dumps({"values": [[]] * 3_700_000}))]
    ),
    "model: 60 MB error": lambda: Case(
        CHAT, build_chat(), 400, model_response=(400, "text/plain", b"x" * BODY_SIZE)
    ),
    "model: 300,000 events": lambda: stream_deltas({"content": "x"}, 300_000),
    "model: one event of 60 MB": lambda: stream_deltas({"content": "x" * BODY_SIZE}, 1),
    "model: 60 MB as a response stream": lambda: stream_deltas(
        {"content": "x" * 10_000}, 6000, RESPONSES
    ),
}

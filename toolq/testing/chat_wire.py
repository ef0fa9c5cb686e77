"""A scripted turn as a Chat Completions server would send it, and what such a server refuses."""

import json
import re
import secrets
from collections.abc import Iterator

from toolq.testing.script import Json, Turn


def completion(turn: Turn, request: Json) -> Json:
    message = {"role": "assistant", "content": turn.text, **_fields(turn)}
    if calls := _calls(turn):
        message["tool_calls"] = calls
    choice = {"index": 0, "message": message, "finish_reason": _finish_reason(turn)}
    return {**_head(request, "chat.completion"), "choices": [choice], "usage": _usage(turn)}


def chunks(turn: Turn, request: Json) -> Iterator[Json | str]:
    head = _head(request, "chat.completion.chunk")
    for delta in _deltas(turn):
        yield {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield {**head, "choices": [{"index": 0, "delta": {}, "finish_reason": _finish_reason(turn)}]}
    if (request.get("stream_options") or {}).get("include_usage"):
        yield {**head, "choices": [], "usage": _usage(turn)}
    yield "[DONE]"


def check_history(messages: list[Json]) -> None:
    """Raises ValueError, as OpenAI answers 400, unless calls and results pair up."""
    unanswered: set[str] = set()
    for message in messages:
        if message["role"] == "tool":
            if message["tool_call_id"] not in unanswered:
                raise ValueError("a tool message answers no open call")
            unanswered.remove(message["tool_call_id"])
            continue
        if unanswered:
            break
        for call in message.get("tool_calls") or ():
            if not call["id"] or call["id"] in unanswered:
                raise ValueError("a call's id is empty or repeated")
            if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", call["function"]["name"]):
                raise ValueError("a call's name is illegal")
            if not isinstance(json.loads(call["function"]["arguments"]), dict):
                raise ValueError("a call's arguments are not an object")
            unanswered.add(call["id"])
    if unanswered:
        raise ValueError("a call has no result")


def _deltas(turn: Turn) -> Iterator[Json]:
    yield {"role": "assistant", **_fields(turn)}
    for word in re.findall(r"\s*\S+|\s+", turn.text or ""):
        yield {"content": word}
    for index, call in enumerate(_calls(turn)):
        name, arguments = call["function"].values()
        half = len(arguments) // 2
        first = {**call, "function": {"name": name, "arguments": arguments[:half]}}
        yield {"tool_calls": [{"index": index, **first}]}
        yield {"tool_calls": [{"index": index, "function": {"arguments": arguments[half:]}}]}


def _fields(turn: Turn) -> Json:
    return {**({"reasoning_content": turn.reasoning} if turn.reasoning else {}), **turn.fields}


def _calls(turn: Turn) -> list[Json]:
    return [
        {
            "id": f"call_{secrets.token_hex(8)}",
            "type": "function",
            "function": {
                "name": name,
                "arguments": given if isinstance(given, str) else json.dumps(given),
            },
        }
        for name, given in turn.calls
    ]


def _head(request: Json, kind: str) -> Json:
    return {"id": "chatcmpl-scripted", "object": kind, "created": 0, "model": request["model"]}


def _finish_reason(turn: Turn) -> str:
    return "tool_calls" if turn.calls else "stop"


def _usage(turn: Turn) -> Json | None:
    if turn.tokens is None:
        return None
    given, made = turn.tokens
    return {"prompt_tokens": given, "completion_tokens": made, "total_tokens": given + made}

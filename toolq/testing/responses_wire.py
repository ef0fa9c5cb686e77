"""A scripted turn as the Responses API would send it, built from the `openai` package's types."""

import json
import re
import secrets
from collections.abc import Iterator
from itertools import count
from typing import Any

from openai.types import responses as api
from openai.types.responses.response_usage import InputTokensDetails, OutputTokensDetails

from toolq.testing.script import Json, Turn


def response(turn: Turn, request: Json) -> Json:
    return _response(turn, request).to_dict(mode="json")


def events(turn: Turn, request: Json) -> Iterator[Json]:
    whole, numbers = _response(turn, request), count()

    def event(kind: type[Any], name: str, **fields: object) -> Json:
        return dict(
            kind(type=f"response.{name}", sequence_number=next(numbers), **fields).to_dict(
                mode="json"
            )
        )

    begun = whole.model_copy(update={"status": "in_progress", "output": [], "usage": None})
    yield event(api.ResponseCreatedEvent, "created", response=begun)
    for index, item in enumerate(whole.output):
        yield event(
            api.ResponseOutputItemAddedEvent, "output_item.added", output_index=index, item=item
        )
        for word in re.findall(r"\s*\S+|\s+", turn.text or "") if item.type == "message" else ():
            place = {"item_id": item.id, "output_index": index, "content_index": 0}
            yield event(
                api.ResponseTextDeltaEvent, "output_text.delta", delta=word, logprobs=[], **place
            )
        yield event(
            api.ResponseOutputItemDoneEvent, "output_item.done", output_index=index, item=item
        )
    yield event(api.ResponseCompletedEvent, "completed", response=whole)


def as_chat_messages(items: list[Json]) -> list[Json]:
    """Enough of them to check the history, and to find the script and the results."""
    messages: list[Json] = []
    for item in items:
        match item:
            case {"type": "function_call"}:
                if not (messages and "tool_calls" in messages[-1]):
                    messages.append({"role": "assistant", "tool_calls": []})
                messages[-1]["tool_calls"].append({"id": item["call_id"], "function": item})
            case {"type": "function_call_output"}:
                messages.append(
                    {"role": "tool", "tool_call_id": item["call_id"], "content": item["output"]}
                )
            case {"role": _}:
                messages.append(item)
    return messages


def _response(turn: Turn, request: Json) -> api.Response:
    given, made = turn.tokens or (0, 0)
    usage = api.ResponseUsage(
        input_tokens=given,
        output_tokens=made,
        total_tokens=given + made,
        input_tokens_details=InputTokensDetails(cached_tokens=0, cache_write_tokens=0),
        output_tokens_details=OutputTokensDetails(reasoning_tokens=0),
    )
    return api.Response(
        id=_id("resp"),
        object="response",
        created_at=0,
        model=request["model"],
        status="completed",
        output=list(_output(turn)),
        parallel_tool_calls=True,
        tool_choice="auto",
        tools=[],
        usage=usage if turn.tokens else None,
    )


def _output(turn: Turn) -> Iterator[api.ResponseOutputItem]:
    if turn.reasoning:
        yield api.ResponseReasoningItem(
            id=_id("rs"), type="reasoning", summary=[], encrypted_content=turn.reasoning
        )
    if turn.text is not None:
        yield api.ResponseOutputMessage(
            id=_id("msg"),
            type="message",
            role="assistant",
            status="completed",
            phase="commentary" if turn.calls else "final_answer",
            content=[api.ResponseOutputText(type="output_text", text=turn.text, annotations=[])],
        )
    for name, given in turn.calls:
        yield api.ResponseFunctionToolCall(
            id=_id("fc"),
            type="function_call",
            status="completed",
            call_id=_id("call"),
            name=name,
            arguments=given if isinstance(given, str) else json.dumps(given),
        )


def _id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(8)}"

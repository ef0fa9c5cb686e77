"""`/v1/chat/completions`: the loop, as a drop-in."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from copy import replace
from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response

from orchestrator.api.backend import admit
from orchestrator.api.cancelling import while_connected
from orchestrator.api.chat_request import ChatRequest
from orchestrator.api.errors import api_error, failed_run
from orchestrator.api.event_stream import EventStream, frame
from orchestrator.api.files import summary_of
from orchestrator.api.json_response import build_json_response
from orchestrator.api.requests import build_run_request, caller_of, credentials_of, read_body
from orchestrator.loop.events import (
    Accepted,
    Began,
    CallBegan,
    CallEnded,
    CallProgressed,
    Ended,
    Event,
    HandedOver,
    Said,
    Spoke,
    Withdrawn,
)
from orchestrator.loop.failures import RunLost
from toolq.ids import time_of
from toolq.offloading import offload
from toolq.records.items import Handover
from toolq.records.runs import Usage
from toolq.sizes import estimate_size

Json = dict[str, Any]
router = APIRouter()


@router.post("/v1/chat/completions")
async def create_chat_completion(request: Request) -> Response:
    backend, service = await admit(request)
    body = await read_body(request, service, ChatRequest)
    caller = caller_of(request, service, body.safety_identifier or body.user)
    asked = await build_run_request(request, partial(body.asked, caller, credentials_of(request)))
    events = backend.loop.converse(asked)
    with while_connected(request.receive):
        if not body.stream:
            async with aclosing(events):
                return await build_json_response(await _collected(events))
        frames = _streamed(
            events,
            with_usage=bool(body.stream_options and body.stream_options.include_usage),
            with_calls=request.headers.get("x-toolq-events") == "calls",
        )
        # The status is sent with the first frame, so a failure before it is a plain HTTP error.
        return EventStream(await anext(frames), frames)


class _Completion:
    """A run as one message. What the model says in each round is a paragraph of it."""

    head: Json
    ended: Ended

    def __init__(self, kind: str) -> None:
        self._kind = kind
        self.pieces: list[Spoke] = []
        self.tool_calls: list[Json] = []
        self.content: object = None
        """Of the last message."""
        self.extra: Json = {}
        self._has_called = False

    def note(self, event: Event) -> None:
        """Raises ApiError at the end of a run that has failed."""
        match event:
            case Spoke():
                is_new = self.pieces and self.pieces[-1].id != event.id
                self.pieces.append(replace(event, text=f"\n\n{event.text}") if is_new else event)
            case Accepted(run=run, terms=terms):
                self.head = {
                    "id": f"chatcmpl-{run.id}",
                    "object": self._kind,
                    "created": int(time_of(run.id)),
                    "model": terms.model_name,
                }
            case Said(message):
                self.content, self.extra = message.content, message.extra
            case Withdrawn(id):
                self.pieces = [piece for piece in self.pieces if piece.id != id]
            case CallBegan():
                self._has_called = True
            case HandedOver(handover):
                self.tool_calls.append(_tool_call(handover))
            case Ended(end=end) if end.failure:
                raise failed_run(end.failure, has_called=self._has_called)
            case Ended():
                self.ended = event
                self.head["model"] = event.model or self.head["model"]

    @property
    def finish_reason(self) -> str:
        return "tool_calls" if self.tool_calls else self.ended.end.finish_reason

    @property
    def summary(self) -> Json:
        return {"type": "run.completed", **summary_of(self.ended)}


async def _collected(events: AsyncGenerator[Event]) -> Json:
    completion = _Completion("chat.completion")
    async for event in events:
        completion.note(event)
    content = "".join(piece.text for piece in completion.pieces) or completion.content
    calls = {"tool_calls": completion.tool_calls} if completion.tool_calls else {}
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": content, **completion.extra, **calls},
        "logprobs": _logprobs(completion.pieces),
        "finish_reason": completion.finish_reason,
    }
    usage = _usage(completion.ended.usage)
    return {**completion.head, "choices": [choice], "usage": usage, "toolq": completion.summary}


async def _streamed(
    events: AsyncGenerator[Event], *, with_usage: bool, with_calls: bool
) -> AsyncGenerator[bytes]:
    completion = _Completion("chat.completion.chunk")
    tools: dict[str, str] = {}
    size = 0  # Of the current event.

    def chunk(
        delta: Json, *, logprobs: object = None, finish: str | None = None, **more: object
    ) -> bytes:
        choice = {"index": 0, "delta": delta, "logprobs": logprobs, "finish_reason": finish}
        return frame({**completion.head, "choices": [choice], **more}, size=size)

    def call_chunk(kind: str, id: str, **fields: object) -> bytes:
        return chunk({}, toolq={"type": f"call.{kind}", "id": id, "tool": tools[id], **fields})

    def frames_of(event: Event) -> bytes:
        match event:
            case Spoke():
                return chunk({"content": completion.pieces[-1].text}, logprobs=_logprobs([event]))
            case CallBegan(call):
                tools[call.id] = call.name
                return call_chunk("began", call.id, arguments=call.arguments) if with_calls else b""
            case CallProgressed():
                return call_chunk("progress", event.id, payload=event.payload)
            case CallEnded(result=result) if with_calls:
                return call_chunk("ended", event.id, outcome=result.outcome, result=result.content)
            case HandedOver():
                index = len(completion.tool_calls) - 1
                return chunk({"tool_calls": [{"index": index, **completion.tool_calls[index]}]})
            case Ended():
                reason = completion.finish_reason
                last = chunk(completion.extra, finish=reason, toolq=completion.summary)
                usage = {**completion.head, "choices": [], "usage": _usage(event.usage)}
                return last + frame(usage) if with_usage else last
        return b""

    has_begun = has_withdrawn = False
    try:
        async with aclosing(events):
            async for event in events:
                completion.note(event)
                if has_withdrawn:  # The text that was sent can't be taken back.
                    raise RunLost
                has_withdrawn = isinstance(event, Withdrawn)
                if isinstance(event, Accepted | Began):
                    continue
                opening = b"" if has_begun else chunk({"role": "assistant", "content": ""})
                has_begun = True
                size = len(event.text) if isinstance(event, Spoke) else estimate_size(event)
                if frames := opening + await offload(size, frames_of, event):
                    yield frames
    except Exception as error:
        if not has_begun:
            raise
        yield frame(api_error(error).body())
    else:
        yield b"data: [DONE]\n\n"


def _tool_call(handover: Handover) -> Json:
    function = {"name": handover.call.name, "arguments": handover.call.arguments}
    return {"id": handover.ref, "type": "function", "function": function}


def _logprobs(pieces: Sequence[Spoke]) -> Json | None:
    scores = [score for piece in pieces for score in piece.logprobs]
    return {"content": scores, "refusal": None} if scores else None


def _usage(usage: Usage | None) -> Json | None:
    if usage is None:
        return None
    return {
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "total_tokens": usage.input_tokens + usage.output_tokens,
        "prompt_tokens_details": {
            "cached_tokens": usage.cached_tokens,
            "cache_write_tokens": usage.cache_write_tokens,
        },
        "completion_tokens_details": {"reasoning_tokens": usage.reasoning_tokens},
    }

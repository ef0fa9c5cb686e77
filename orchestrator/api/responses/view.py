"""A run as a response: the object, and the numbered events that build it."""

from collections.abc import Iterator
from itertools import count
from typing import Any

from orchestrator.api.files import summary_of
from orchestrator.api.responses.output_items import (
    call_item,
    handover_item,
    message_item,
    parts_of,
    text_part,
)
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
from toolq.ids import time_of
from toolq.records.items import Handover, Message
from toolq.records.results import Outcome
from toolq.records.runs import Status, Usage
from toolq.records.terms import End, Failure

Json = dict[str, Any]
_UNLESS_ASKED: Json = {
    "background": False,
    "completed_at": None,
    "conversation": None,
    "error": None,
    "frequency_penalty": 0.0,
    "incomplete_details": None,
    "max_output_tokens": None,
    "metadata": {},
    "parallel_tool_calls": True,
    "presence_penalty": 0.0,
    "previous_response_id": None,
    "prompt_cache_key": None,
    "reasoning": None,
    "safety_identifier": None,
    "service_tier": "default",
    "store": True,
    "temperature": 1.0,
    "text": {"format": {"type": "text"}},
    "tool_choice": "auto",
    "tools": [],
    "top_logprobs": 0,
    "top_p": 1.0,
    "truncation": "auto",
    "usage": None,
}
_WHY_INCOMPLETE = {"length": "max_output_tokens", "content_filter": "content_filter"}
# The SDKs know no event for a cancel.
_LAST_EVENT = {"cancelled": "incomplete"}


def status_of(status: Status, end: End) -> str:
    """Of a run that has ended."""
    if status is Status.COMPLETED:
        return "incomplete" if end.finish_reason in _WHY_INCOMPLETE else "completed"
    return "cancelled" if status is Status.CANCELLED else "failed"


class ResponseView:
    failure: Failure | None = None
    has_called = False

    def __init__(self) -> None:
        self._fields: Json = {}
        self._output: list[Json] = []
        self._indexes: dict[str, int] = {}
        self._pieces: list[Spoke] = []
        self._numbers = count()

    @property
    def response(self) -> Json:
        output = list(self._output)
        if self._pieces:
            id = self._pieces[0].id
            output[self._indexes[id]] = message_item(id, [self._text_so_far()], "in_progress")
        return {**self._fields, "output": output}

    def show(self, event: Event) -> list[Json]:
        return [
            {"type": f"response.{name}", "sequence_number": next(self._numbers), **fields}
            for name, fields in self._events_for(event)
        ]

    def _events_for(self, event: Event) -> Iterator[tuple[str, Json]]:
        match event:
            case Spoke():
                yield from self._spoke(event)
            case Accepted():
                yield from self._accepted(event)
            case Began():
                self._fields["status"] = "in_progress"
                yield "in_progress", {"response": self.response}
            case Said(message):
                yield from self._said(message)
            case Withdrawn(id):
                # Empty, so that the response's text holds the answer only once.
                self._pieces = []
                yield self._done(id, message_item(id, [], "incomplete"))
            case CallBegan(call):
                self.has_called = True
                yield from self._calling(call.id, call_item(call, None), "mcp_call_arguments")
                yield "mcp_call.in_progress", self._place(call.id)
            case CallProgressed(id=id, payload=payload):
                # An event of a type that they know passes through every SDK.
                yield "mcp_call.in_progress", self._place(id, toolq={"progress": payload})
            case CallEnded(call=call, result=result):
                how = "completed" if result.outcome is Outcome.OK else "failed"
                yield f"mcp_call.{how}", self._place(call.id)
                yield self._done(call.id, call_item(call, result))
            case HandedOver(handover):
                yield from self._handed_over(handover)
            case Ended():
                yield self._ended(event)

    def _accepted(self, event: Accepted) -> Iterator[tuple[str, Json]]:
        run, terms = event.run, event.terms
        is_queued = run.handling.background or run.handling.conversation_id
        self._fields = {
            "id": f"resp_{run.id}",
            "object": "response",
            "created_at": int(time_of(run.id)),
            "status": "queued" if is_queued else "in_progress",
            "model": terms.model_name,
            "instructions": terms.instructions,
            **_UNLESS_ASKED,
            **terms.echo,
            "max_tool_calls": terms.scope.most_calls,
        }
        yield "created", {"response": self.response}
        if run.handling.background:
            yield "queued", {"response": self.response}

    def _spoke(self, piece: Spoke) -> Iterator[tuple[str, Json]]:
        if not self._pieces:
            yield self._added(piece.id, message_item(piece.id, [], "in_progress"))
            yield "content_part.added", self._place(piece.id, content_index=0, part=text_part(""))
        self._pieces.append(piece)
        delta = {"content_index": 0, "delta": piece.text, "logprobs": piece.logprobs}
        yield "output_text.delta", self._place(piece.id, **delta)

    def _said(self, message: Message) -> Iterator[tuple[str, Json]]:
        id, parts, was_streamed = message.id, parts_of(message), bool(self._pieces)
        if was_streamed:
            parts[0], self._pieces = self._text_so_far(), []
        else:
            yield self._added(id, message_item(id, [], "in_progress"))
        for index, part in enumerate(parts):
            place = self._place(id, content_index=index)
            if part["type"] == "refusal":
                yield "content_part.added", place | {"part": part | {"refusal": ""}}
                yield "refusal.delta", place | {"delta": part["refusal"]}
                yield "refusal.done", place | {"refusal": part["refusal"]}
            else:
                if not was_streamed:
                    yield "content_part.added", place | {"part": part}
                yield (
                    "output_text.done",
                    place | {"text": part["text"], "logprobs": part["logprobs"]},
                )
            yield "content_part.done", place | {"part": part}
        yield self._done(id, message_item(id, parts, "completed"))

    def _handed_over(self, handover: Handover) -> Iterator[tuple[str, Json]]:
        id, item = handover.id, handover_item(handover)
        if handover.needs_approval:
            yield self._added(id, item)
        else:
            yield from self._calling(id, item, "function_call_arguments")
        yield self._done(id, item)

    def _calling(self, id: str, item: Json, events: str) -> Iterator[tuple[str, Json]]:
        yield self._added(id, item | {"arguments": "", "status": "in_progress"})
        self._output[-1] = item
        yield f"{events}.delta", self._place(id, delta=item["arguments"])
        yield f"{events}.done", self._place(id, arguments=item["arguments"])

    def _ended(self, ended: Ended) -> tuple[str, Json]:
        status, self.failure = status_of(ended.status, ended.end), ended.end.failure
        self._fields |= {
            "status": status,
            "model": ended.model or self._fields["model"],
            "usage": _usage(ended.usage),
            "toolq": summary_of(ended),
        }
        if status == "completed":
            at = ended.answered_at
            self._fields["completed_at"] = int(at.timestamp()) if at else self._fields["created_at"]
        elif status == "incomplete":
            self._fields["incomplete_details"] = {
                "reason": _WHY_INCOMPLETE[ended.end.finish_reason]
            }
        elif status == "failed" and self.failure:
            self._fields["error"] = _error(self.failure)
        return _LAST_EVENT.get(status, status), {"response": self.response}

    def _text_so_far(self) -> Json:
        scores = [score for piece in self._pieces for score in piece.logprobs]
        return text_part("".join(piece.text for piece in self._pieces), scores)

    def _added(self, id: str, item: Json) -> tuple[str, Json]:
        self._indexes[id] = len(self._output)
        self._output.append(item)
        return "output_item.added", {"output_index": self._indexes[id], "item": item}

    def _done(self, id: str, item: Json) -> tuple[str, Json]:
        self._output[self._indexes[id]] = item
        return "output_item.done", {"output_index": self._indexes[id], "item": item}

    def _place(self, id: str, **fields: object) -> Json:
        index = self._indexes[id]
        return {"item_id": self._output[index]["id"], "output_index": index, **fields}


def _error(failure: Failure) -> Json:
    """The SDKs know only a few codes, so toolq's own goes in `type`."""
    usual = "invalid_prompt" if failure.status < 500 else "server_error"
    code = "rate_limit_exceeded" if failure.status == 429 else usual
    return {"code": code, "message": failure.message, "type": failure.code, "param": failure.param}


def _usage(usage: Usage | None) -> Json | None:
    if usage is None:
        return None
    return {
        "input_tokens": usage.input_tokens,
        "input_tokens_details": {
            "cached_tokens": usage.cached_tokens,
            "cache_write_tokens": usage.cache_write_tokens,
        },
        "output_tokens": usage.output_tokens,
        "output_tokens_details": {"reasoning_tokens": usage.reasoning_tokens},
        "total_tokens": usage.input_tokens + usage.output_tokens,
    }

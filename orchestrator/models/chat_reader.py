"""Reads what a Chat Completions server sends. A whole completion is a stream of one chunk."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from orchestrator.chat_messages import REASONING_FIELDS, text_of
from orchestrator.models import Json, Reply
from orchestrator.models.failures import Reported, broke_off
from orchestrator.models.reading import Reader, parse_usage
from orchestrator.models.server import DONE
from orchestrator.models.streamed_calls import StreamedCalls
from toolq import jsonio
from toolq.records.items import Message, Reasoning
from toolq.sizes import measure_size

_FOR_THE_CALLER = ("refusal", "annotations", "audio")
_KEPT = frozenset((*REASONING_FIELDS, *_FOR_THE_CALLER))
_CUT_SHORT = {
    "length": "length",
    "max_tokens": "length",
    "model_length": "length",
    "content_filter": "content_filter",
}
_SERVER_GAVE_UP = (
    "error",
    "abort",
    "network_error",
    "insufficient_system_resource",
    "malformed_function_call",
)


class ChatReader(Reader):
    def __init__(self, origin: str, tools: Collection[str]) -> None:
        super().__init__(origin, tools)
        self._text: list[str] = []
        self._fields: defaultdict[str, list[Any]] = defaultdict(list)
        self._calls = StreamedCalls(tools)
        self._finish_reason: str | None = None

    def read(self, event: Json) -> None:
        if event.get("error") or event.get("object") == "error":
            raise Reported(event)
        self._read_served_names(event)
        self._read_usage(event.get("usage") or (event.get("x_groq") or {}).get("usage"))
        # Only one was asked for, so more choices are more parts of it.
        for choice in event.get("choices") or ():
            self._read_choice(choice)
        self.has_ended |= event is DONE and bool(self._text or self._calls)

    def finish(self) -> Reply:
        reason = self._finish_reason
        if not self.has_ended or (reason == "tool_calls" and not (self._calls or self._text)):
            raise broke_off()
        fields = {name: _joined(pieces) for name, pieces in self._fields.items()}
        opaque = {name: fields.pop(name) for name in REASONING_FIELDS if name in fields}
        said: list[Reasoning | Message] = (
            [Reasoning(fields=opaque, origin=self._origin)] if opaque else []
        )
        if self._text or fields:
            text = jsonio.well_formed("".join(self._text))
            said.append(Message(role="assistant", content=text or None, extra=fields))
        is_cut = reason in _CUT_SHORT
        calls = [
            self._call(
                call.id,
                call.names,
                call.arguments,
                call.opaque,
                is_cut=is_cut,
                is_in_doubt=in_doubt or not reason,
            )
            for call, in_doubt in self._calls.finish()
        ]
        return Reply(
            said=said,
            calls=calls,
            finish_reason=_CUT_SHORT.get(reason or "", "stop"),
            usage=self.usage,
        )

    def _read_choice(self, choice: Json) -> None:
        self._read_usage(choice.get("usage"))
        logprobs = (choice.get("logprobs") or {}).get("content")
        if delta := choice.get("delta"):
            self._read_delta(delta, logprobs)
        finish = (choice.get("finish_reason") or "").lower()
        if (message := choice.get("message")) is not None and (finish or not delta):
            self._read_delta(self._news_in(message), logprobs)
            finish = finish or "stop"
        if choice.get("error") or finish.rpartition(" ")[2] in _SERVER_GAVE_UP:
            raise Reported(choice.get("error") or f"it stopped with the reason {finish}")
        if finish and self._finish_reason not in _CUT_SHORT:
            self.has_ended, self._finish_reason = True, finish

    def _news_in(self, message: Json) -> Json:
        """Some servers repeat the whole message after its deltas."""
        known = {*self._fields, *(("tool_calls", "function_call") if self._calls else ())}
        text, so_far = text_of(message.get("content")), "".join(self._text)
        rest = text.removeprefix(so_far) if text.startswith(so_far) else ""
        return {name: message[name] for name in message.keys() - known} | {"content": rest}

    def _read_delta(self, delta: Json, logprobs: list[Json] | None) -> None:
        if text := text_of(delta.get("content")):
            self._text.append(text)
            self._add_text(text, logprobs)
        for name in _KEPT.intersection(delta):
            if delta[name] or (delta[name] == "" and name in REASONING_FIELDS):
                self._add_size(measure_size(delta[name], element_size=1))
                self._count_output(delta[name])
                self._fields[name].append(delta[name])
        if entries := delta.get("tool_calls"):
            self._read_calls(entries)
        elif function := delta.get("function_call"):
            self._read_calls([{"function": function}])

    def _read_calls(self, entries: list[Json]) -> None:
        size, argument_bytes = self._calls.size, self._calls.argument_bytes
        self._calls.read(entries)
        self.output_bytes += self._calls.argument_bytes - argument_bytes
        self._add_size(self._calls.size - size)

    def _read_usage(self, usage: object) -> None:
        """Where every chunk has one, each is the total so far."""
        self.usage = parse_usage(usage, "prompt_tokens", "completion_tokens") or self.usage


def _joined(pieces: list[Any]) -> Any:
    if all(isinstance(piece, str) for piece in pieces):
        return jsonio.well_formed("".join(pieces))
    if not all(isinstance(piece, list) for piece in pieces):
        return pieces[-1]
    whole = list(pieces[0])
    for member in (member for piece in pieces[1:] for member in piece):
        if whole and _is_more_of(member, whole[-1]):
            texts = {
                key: (whole[-1].get(key) or "") + member[key]
                for key in ("text", "summary")
                if member.get(key)
            }
            whole[-1] = whole[-1] | {key: value for key, value in member.items() if value} | texts
        else:
            whole.append(member)
    return whole


def _is_more_of(piece: object, block: object) -> bool:
    """OpenRouter streams a block of reasoning in pieces, and wants it back in one."""
    match piece, block:
        case {"type": "reasoning.text" | "reasoning.summary" as kind, **rest}, dict(block):
            return (kind, rest.get("index")) == (block.get("type"), block.get("index"))
    return False

"""Requests in OpenAI's Responses API. They are stateless: each carries the whole history."""

from collections import deque
from collections.abc import Iterator
from typing import Any

from orchestrator.chat_messages import showing, text_of
from orchestrator.models import Json, Prompt
from orchestrator.models.dialect import Dialect
from orchestrator.models.failures import ModelError
from orchestrator.models.responses_reader import PRECEDED_BY, ResponsesReader
from toolq.config.profiles import Profile
from toolq.records.items import Call, Message, Reasoning
from toolq.records.results import Result

# Many clients always send these, and with these values they ask for nothing.
_NEUTRAL = {
    "frequency_penalty": 0,
    "presence_penalty": 0,
    "logit_bias": {},
    "stop": [],
    "modalities": ["text"],
}


class Responses(Dialect):
    path = "/responses"
    reader = ResponsesReader
    takes_the_callers_opaque_fields = False

    def __init__(self, profile: Profile) -> None:
        super().__init__(profile)
        self._without_reasoning: set[str] = set()

    def learns_from(self, error: ModelError, model: str) -> bool:
        is_news = (
            "encrypted content is not supported" in str(error).lower()
            and model not in self._without_reasoning
        )
        if is_news:
            self._without_reasoning.add(model)
        return is_news

    def _fields(self, model: str, prompt: Prompt) -> Json:
        fields: Json = {
            "include": [] if model in self._without_reasoning else ["reasoning.encrypted_content"]
        }
        for name, value in prompt.parameters.items():
            if value is not None and _NEUTRAL.get(name) != value:
                _translate(name, value, fields)
        return {**fields, "input": list(_input(prompt)), "store": False, "stream": prompt.stream}

    def _tool(self, function: Json) -> Json:
        # Strict mode is the default here, and would make every optional parameter required.
        return {"type": "function", "parameters": None, "strict": False, **function}


def _translate(name: str, value: Any, fields: Json) -> None:
    """A parameter with no counterpart, such as `seed`, stays for the server to refuse by name."""

    def nest(outer: str, **inner: object) -> None:
        fields[outer] = {**fields.get(outer, {}), **inner}

    match name, value:
        case "max_tokens" | "max_completion_tokens", _:
            fields["max_output_tokens"] = value
        case "reasoning_effort", _:
            nest("reasoning", effort=value)
        case "verbosity", _:
            nest("text", verbosity=value)
        case "response_format", {"json_schema": dict(schema)}:
            nest("text", format={"type": "json_schema", **schema})
        case "response_format", _:
            nest("text", format=value)
        case "logprobs", _:
            fields["include"] += ["message.output_text.logprobs"] if value else []
        case "tool_choice", {"function": {"name": tool}}:
            fields[name] = {"type": "function", "name": tool}
        case "reasoning" | "text", dict():
            nest(name, **value)
        case "previous_response_id" | "conversation" | "background" | "include" | "prompt", _:
            # They would reach what other services have stored under the same key.
            raise ModelError(
                f"{name} is no parameter of Chat Completions.", code="unsupported_value", status=400
            )
        case _:
            fields[name] = value


def _input(prompt: Prompt) -> Iterator[Json]:
    unanswered: deque[str] = deque()
    for item in prompt.items:
        match item:
            case Reasoning():
                yield item.fields
            case Message(opaque=whole) if whole:
                yield whole
            case Message(role="assistant"):
                if text := text_of(item.content) or item.extra.get("refusal"):
                    yield {"role": "assistant", "content": text}
            case Message():
                content = item.content
                yield {
                    "role": item.role,
                    "content": list(map(as_input_part, content))
                    if isinstance(content, list)
                    else content,
                }
            case Call():
                opaque = dict(item.opaque)
                yield from opaque.pop(PRECEDED_BY, ())
                yield {
                    **opaque,
                    "type": "function_call",
                    "call_id": item.call_id,
                    "name": item.name,
                    "arguments": item.arguments,
                }
                unanswered.append(item.call_id)
            case Result():
                shown = showing([file.id for file in item.files], prompt.pictures)
                output = (
                    [{"type": "input_text", "text": item.content}, *map(as_input_part, shown)]
                    if shown
                    else item.content
                )
                yield {
                    "type": "function_call_output",
                    "call_id": unanswered.popleft(),
                    "output": output,
                }


def as_input_part(part: Json) -> Json:
    """Of a message, in the form of Chat Completions."""
    match part:
        case {"type": "text", **rest}:
            return {"type": "input_text", **rest}
        case {"type": "image_url", "image_url": {"url": url, **rest}}:
            return {"type": "input_image", "image_url": url, "detail": rest.get("detail") or "auto"}
        case {"type": "file", "file": dict(file)}:
            return {"type": "input_file", **file}
    return part

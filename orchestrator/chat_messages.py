"""Chat Completions messages, to and from items. Both the API and the model client speak them."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal, TypedDict

from pydantic import BaseModel, FailFast, Field

from orchestrator.refs import run_behind
from orchestrator.validation import OpenModel, Preemptible
from toolq.records.items import Call, Handover, Item, Message, Output, Reasoning
from toolq.records.results import Result

REASONING_FIELDS = (
    "reasoning_content",
    "reasoning",
    "reasoning_details",
    "reasoning_text",
    "reasoning_opaque",
    "thinking_blocks",
    "encrypted_content",
    "extra_content",
)
Content = str | Annotated[list[Annotated[dict[str, Any], Preemptible]], FailFast()]


class _Function(BaseModel):
    name: str
    arguments: str


class _ToolCall(OpenModel):
    id: str
    type: Literal["function"] = "function"
    function: _Function


class _PromptMessage(OpenModel):
    role: Literal["system", "developer", "user"]
    content: Content


class _AssistantMessage(OpenModel):
    role: Literal["assistant"]
    content: Content | None = None
    tool_calls: Annotated[list[_ToolCall], FailFast()] | None = None


class _TextPart(TypedDict):
    type: Literal["text"]
    text: str


class _ToolMessage(BaseModel):
    role: Literal["tool"]
    tool_call_id: str
    content: str | Annotated[list[_TextPart], FailFast()]


ChatMessage = Annotated[
    _PromptMessage | _AssistantMessage | _ToolMessage, Field(discriminator="role"), Preemptible
]


def items_of(messages: Sequence[ChatMessage]) -> list[Item]:
    """Raises ValueError unless each call is answered once, right after its turn."""
    items: list[Item] = []
    results: dict[str, Result | Output | None] = {}

    def close_turn() -> None:
        for call_id, result in results.items():
            if result is None:
                raise ValueError(f"the tool call {call_id!r} has no tool message")
            items.append(result)
        results.clear()

    for message in messages:
        if isinstance(message, _ToolMessage):
            if results.get(message.tool_call_id, False) is not None:
                raise ValueError(f"no open tool call has the id {message.tool_call_id!r}")
            ref, text = message.tool_call_id, text_of(message.content)
            results[ref] = (
                Output(id="", ref=ref, content=text) if run_behind(ref) else Result(content=text)
            )
            continue
        close_turn()
        items.append(Message(role=message.role, content=message.content, extra=_extra(message)))
        for call in (message.tool_calls if isinstance(message, _AssistantMessage) else None) or ():
            if call.id in results:
                raise ValueError(f"two tool calls of one message have the id {call.id!r}")
            results[call.id] = None
            name, arguments = call.function.name, call.function.arguments
            item = Call(call_id=call.id, name=name, arguments=arguments, opaque=_extra(call))
            items.append(Handover(id="", ref=call.id, call=item) if run_behind(call.id) else item)
    close_turn()
    return items


def messages_of(items: Iterable[Item], pictures: Mapping[str, str]) -> list[dict[str, Any]]:
    messages: list[dict[str, Any]] = []
    unanswered: deque[str] = deque()
    unshown: list[dict[str, Any]] = []
    previous: Item | None = None
    for item in items:
        match item:
            case Result():
                answered = unanswered.popleft()
                messages.append({"role": "tool", "tool_call_id": answered, "content": item.content})
                unshown += showing([file.id for file in item.files], pictures)
                if unshown and not unanswered:
                    # Tool messages hold only text, so the images follow as if from the user.
                    messages.append({"role": "user", "content": unshown})
                    unshown = []
            case Call():
                if not messages or messages[-1]["role"] != "assistant":
                    messages.append({"role": "assistant", "content": None})
                function = {"name": item.name, "arguments": item.arguments}
                call = {**item.opaque, "id": item.call_id, "type": "function", "function": function}
                messages[-1].setdefault("tool_calls", []).append(call)
                unanswered.append(item.call_id)
            case Reasoning():
                messages.append({"role": "assistant", "content": None, **item.fields})
            case Message():
                opaque = messages.pop() if isinstance(previous, Reasoning) else {}
                messages.append(
                    {**opaque, **item.extra, "role": item.role, "content": item.content}
                )
        previous = item
    return messages


def showing(files: list[str], pictures: Mapping[str, str]) -> list[dict[str, Any]]:
    """Content parts for those among the files that the model is to see."""
    parts: list[dict[str, Any]] = []
    for file in filter(pictures.__contains__, files):
        parts.append({"type": "text", "text": f"The tool's image {file}:"})
        parts.append({"type": "image_url", "image_url": {"url": pictures[file]}})
    return parts


def text_of(content: object) -> str:
    """Of a string, or of a list of parts, among which thinking and images say nothing."""
    match content:
        case str():
            return content
        case list():
            return "".join(map(text_of, content))
        case {"text": str(text), **rest} if rest.get("type", "text") in ("text", "output_text"):
            return text
    return ""


def _extra(model: BaseModel) -> dict[str, Any]:
    """Without the nulls that an SDK writes when it sends its own reply back."""
    return {key: value for key, value in (model.model_extra or {}).items() if value is not None}

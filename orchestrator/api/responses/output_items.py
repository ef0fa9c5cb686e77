"""Items as the Responses and Conversations APIs show them."""

from collections.abc import Sequence
from typing import Any

from orchestrator.chat_messages import text_of
from orchestrator.loop.retelling import as_one_message
from orchestrator.models.responses import as_input_part
from toolq.records.items import Approval, Call, Handover, Item, Message, Output
from toolq.records.results import Outcome, Result
from toolq.records.transcript import listed

Json = dict[str, Any]
SERVER_LABEL = "toolq"


def shown(items: Sequence[Item]) -> list[Json]:
    return [_shown(parts) for parts in listed(items)]


def label_of(shown_id: str) -> str:
    return shown_id.partition("_")[2]


def message_item(id: str, content: list[Json], status: str, role: str = "assistant") -> Json:
    return {
        "id": f"msg_{id}",
        "type": "message",
        "role": role,
        "status": status,
        "content": content,
    }


def text_part(text: str, logprobs: Sequence[Json] = ()) -> Json:
    return {"type": "output_text", "text": text, "annotations": [], "logprobs": logprobs}


def parts_of(message: Message) -> list[Json]:
    """Of the assistant's."""
    text, refusal = text_of(message.content), message.extra.get("refusal")
    refusals = [{"type": "refusal", "refusal": refusal}] if refusal else []
    return [text_part(text), *refusals] if text or not refusal else refusals


def call_item(call: Call, result: Result | None) -> Json:
    item: Json = {
        "id": f"mcp_{call.id}",
        "type": "mcp_call",
        "server_label": SERVER_LABEL,
        "name": call.name,
        "arguments": call.arguments,
        "approval_request_id": call.approval,
        "status": "in_progress",
        "output": None,
        "error": None,
    }
    if result is None:
        return item
    if result.outcome is Outcome.OK:
        return item | {"status": "completed", "output": result.content}
    error = {"type": "mcp_tool_execution_error", "content": result.value["error"]}
    return item | {"status": "failed", "error": error}


def handover_item(handover: Handover) -> Json:
    call = {"name": handover.call.name, "arguments": handover.call.arguments}
    if handover.needs_approval:
        kind = {"type": "mcp_approval_request", "server_label": SERVER_LABEL}
        return {"id": f"mcpr_{handover.id}", **kind, **call}
    kind = {"type": "function_call", "call_id": handover.ref, "status": "completed"}
    return {"id": f"fc_{handover.id}", **kind, **call}


def _shown(parts: list[Item]) -> Json:
    match parts:
        case [Message(role="assistant"), *_]:
            message = as_one_message(parts)
            return message_item(message.id, parts_of(message), "completed")
        case [Message(id=id, role=role, content=content), *_]:
            given = content if isinstance(content, list) else [{"type": "text", "text": content}]
            return message_item(id, list(map(as_input_part, given)), "completed", role)
        case [Call() as call, *_, Result() as result]:
            return call_item(call, result)
        case [Handover() as handover, *_]:
            return handover_item(handover)
        case [Output(id=id, ref=ref, content=output), *_]:
            return {
                "id": f"fco_{id}",
                "type": "function_call_output",
                "call_id": ref,
                "output": output if isinstance(output, str) else list(map(as_input_part, output)),
                "status": "completed",
            }
        case [Approval() as approval, *_]:
            return {
                "id": f"mcpa_{approval.id}",
                "type": "mcp_approval_response",
                "approval_request_id": approval.ref,
                "approve": approval.is_granted,
                "reason": approval.reason,
            }
    raise AssertionError([part.kind for part in parts])

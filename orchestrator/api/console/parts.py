"""A run's items as people read them: a label and a text, which is cut if it is long."""

from dataclasses import dataclass

from orchestrator.chat_messages import text_of
from orchestrator.gate.arguments import is_object
from toolq import jsonio
from toolq.records.items import Approval, Call, Handover, Item, Message, Output, Reasoning
from toolq.records.results import FileRef, Result
from toolq.records.terms import End, Failure, Terms

_EXCERPT = 4000


@dataclass(frozen=True, kw_only=True, slots=True)
class Part:
    position: int
    label: str
    text: str
    is_json: bool
    length: int | None
    """Of the whole text, if this is only its start."""
    files: tuple[FileRef, ...]


def part_of(position: int, item: Item | Terms | End, *, whole: bool) -> Part | None:
    """None for an item that says nothing to a reader."""
    if not (reading := _reading(item)):
        return None
    label, text, is_json = reading
    is_cut = not whole and len(text) > _EXCERPT
    return Part(
        position=position,
        label=label,
        text=text[:_EXCERPT] if is_cut else text,
        is_json=is_json,
        length=len(text) if is_cut else None,
        files=item.files if isinstance(item, Result) else (),
    )


def _reading(item: Item | Terms | End) -> tuple[str, str, bool] | None:
    match item:
        case Terms(instructions=str(instructions)):
            return "instructions", instructions, False
        case Message():
            return item.role, _words(item.content) or str(item.extra.get("refusal") or ""), False
        case Reasoning():
            return "reasoning", _thoughts(item) or "[not readable]", False
        case Call():
            return f"call of {item.name}", item.arguments, is_object(item.arguments)
        case Result():
            return "result", item.content, item.is_json
        case Handover():
            purpose = "awaits approval" if item.needs_approval else "is for the caller to run"
            return f"{item.call.name} {purpose}", item.call.arguments, True
        case Output():
            return "result from the caller", _words(item.content), False
        case Approval():
            return "approved" if item.is_granted else "denied", item.reason or item.ref, False
        case End(failure=Failure(code=code, message=message)):
            return code, message, False
        case End():
            notes = {"finish_reason": item.finish_reason, "turns_left_out": item.turns_left_out}
            return "end", jsonio.dumps(notes).decode(), True
    return None


def _words(content: object) -> str:
    """A part that isn't text is only named. An image's address may lead anywhere."""
    if not isinstance(content, list):
        return text_of(content)
    return "\n".join(
        text_of(part) or f"[{part.get('type') if isinstance(part, dict) else ''}]"
        for part in content
    )


def _thoughts(reasoning: Reasoning) -> str:
    """Wherever its server puts them. The rest is encrypted, or a signature."""
    fields = reasoning.fields
    pieces = [fields.get("reasoning_content") or fields.get("reasoning")]
    for name in ("summary", "content"):
        if isinstance(parts := fields.get(name), list):
            pieces += [part.get("text") for part in parts if isinstance(part, dict)]
    return "\n\n".join(piece for piece in pieces if isinstance(piece, str))

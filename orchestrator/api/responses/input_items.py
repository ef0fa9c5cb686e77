"""The items of a request, in the Responses and Conversations APIs."""

import re
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    Discriminator,
    FailFast,
    Field,
    Tag,
    field_validator,
)

from orchestrator.api.provider_references import reject_references_in_items
from orchestrator.api.requests import MOST_ITEMS, Label
from orchestrator.validation import Preemptible
from toolq import jsonio
from toolq.ids import new_id
from toolq.records.items import Approval, Call, Handover, Item, Message, Output
from toolq.records.results import Outcome, Result
from toolq.records.transcript import labels, with_new_ids

Json = dict[str, Any]
_OUR_ID = re.compile(r"[a-z]{2,5}_([0-9a-f]{8}-?[0-9a-f]{4}-?7[0-9a-f-]{21,22})")


class _TextPart(BaseModel):
    type: Literal["input_text", "output_text", "text"]
    text: str

    def as_in_chat(self) -> Json:
        return {"type": "text", "text": self.text}


class _RefusalPart(BaseModel):
    type: Literal["refusal"]
    refusal: str

    def as_in_chat(self) -> Json:
        return {"type": "text", "text": self.refusal}


class _Upload(BaseModel):
    file_id: str | None = None

    @field_validator("file_id")
    @classmethod
    def _is_not_given(cls, given: str | None) -> None:
        # It could name what another service has uploaded under toolq's key.
        if given is not None:
            raise ValueError("toolq keeps no uploads: send a URL or the data itself")


class _ImagePart(_Upload):
    type: Literal["input_image"]
    image_url: str
    detail: str | None = None

    def as_in_chat(self) -> Json:
        image = {"url": self.image_url, "detail": self.detail or "auto"}
        return {"type": "image_url", "image_url": image}


class _FilePart(_Upload):
    type: Literal["input_file"]
    filename: str | None = None
    file_data: str | None = None
    file_url: str | None = None

    def as_in_chat(self) -> Json:
        return {"type": "file", "file": self.model_dump(exclude={"type"}, exclude_none=True)}


_Part = Annotated[_TextPart | _RefusalPart | _ImagePart | _FilePart, Field(discriminator="type")]
_Parts = Annotated[
    list[Annotated[_Part, Preemptible]],
    FailFast(),
    BeforeValidator(
        lambda given: [{"type": "input_text", "text": given}] if isinstance(given, str) else given,
        json_schema_input_type=str | list[_Part],
    ),
]


def _content_of(parts: list[_Part]) -> str | list[Json]:
    """Text alone is a string, which every server takes."""
    content = [part.as_in_chat() for part in parts]
    match content:
        case [{"type": "text", "text": str(text)}]:
            return text
    return content or ""


class _Item(BaseModel):
    id: Label | None = None

    @property
    def own_id(self) -> str:
        """One that toolq made is kept, so that the item is known again."""
        return match[1] if (match := _OUR_ID.fullmatch(self.id or "")) else new_id()


class _Message(_Item):
    type: Literal["message"] = "message"
    role: Literal["user", "assistant", "system", "developer"]
    content: _Parts

    def items(self) -> Iterator[Item]:
        yield Message(id=self.own_id, role=self.role, content=_content_of(self.content))


class _FunctionCall(_Item):
    type: Literal["function_call"]
    call_id: Label
    name: str
    arguments: str

    def items(self) -> Iterator[Item]:
        call = Call(call_id=self.call_id, name=self.name, arguments=self.arguments)
        yield Handover(id=self.own_id, ref=self.call_id, call=call)


class _FunctionOutput(_Item):
    type: Literal["function_call_output"]
    call_id: Label
    output: _Parts

    def items(self) -> Iterator[Item]:
        yield Output(id=self.own_id, ref=self.call_id, content=_content_of(self.output))


class _McpCall(_Item):
    type: Literal["mcp_call"]
    name: str
    arguments: str
    output: str | None = None
    error: Any = None
    approval_request_id: Label | None = None

    def items(self) -> Iterator[Item]:
        id, approval = self.own_id, self.approval_request_id
        yield Call(id=id, call_id=id, name=self.name, arguments=self.arguments, approval=approval)
        match self.error:
            case None:
                yield Result(content=self.output or "")
            case {"content": {"code": str(code), "message": str(message)}} if (
                code in [*Outcome][1:]
            ):
                yield Result.failure(Outcome(code), message)
            case other:
                yield Result.failure(Outcome.TOOL_ERROR, jsonio.dumps(other).decode())


class _ApprovalRequest(_Item):
    type: Literal["mcp_approval_request"]
    id: Label
    name: str
    arguments: str

    def items(self) -> Iterator[Item]:
        call = Call(call_id=self.id, name=self.name, arguments=self.arguments)
        yield Handover(id=self.own_id, ref=self.id, call=call, needs_approval=True)


class _ApprovalResponse(_Item):
    type: Literal["mcp_approval_response"]
    approval_request_id: Label
    approve: Annotated[bool, Field(strict=True)]
    reason: str | None = None

    def items(self) -> Iterator[Item]:
        ref = self.approval_request_id
        yield Approval(id=self.own_id, ref=ref, is_granted=self.approve, reason=self.reason)


class _Foreign(_Item):
    """From a history that began at another server, whose model alone can read it."""

    type: Literal["reasoning", "mcp_list_tools"]

    def items(self) -> Iterator[Item]:
        yield from ()


def _type_of(item: object) -> str | None:
    kind = item.get("type") or "message" if isinstance(item, dict) else getattr(item, "type", None)
    return "reasoning" if kind == "mcp_list_tools" else kind if isinstance(kind, str) else None


InputItem = Annotated[
    Annotated[_Message, Tag("message")]
    | Annotated[_FunctionCall, Tag("function_call")]
    | Annotated[_FunctionOutput, Tag("function_call_output")]
    | Annotated[_McpCall, Tag("mcp_call")]
    | Annotated[_ApprovalRequest, Tag("mcp_approval_request")]
    | Annotated[_ApprovalResponse, Tag("mcp_approval_response")]
    | Annotated[_Foreign, Tag("reasoning")],
    Discriminator(_type_of),
]
InputItems = Annotated[list[InputItem], Field(max_length=MOST_ITEMS, fail_fast=True)]


def items_of(given: Iterable[InputItem]) -> list[Item]:
    """An id that comes again is replaced, or the two would be listed as one."""
    items: list[Item] = []
    seen: set[str] = set()
    for each in given:
        parts = list(each.items())
        items += with_new_ids(parts, seen.intersection(ids := labels(parts)))
        seen.update(ids)
    reject_references_in_items(items, "input")
    return items

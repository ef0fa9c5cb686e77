"""A run's content, as a list of items that belongs to no one API.

Reasoning and `opaque` fields go back unchanged, but only to their `origin`: the model that wrote
them. With no origin they came in the request, in the form of Chat Completions.

An item with an `id` is one that an API may list. The others are for the model alone.
"""

from typing import Any, ClassVar

from msgspec import Struct

from toolq.records.results import Result


class Message(Struct, frozen=True, kw_only=True):
    kind: ClassVar[str] = "message"
    id: str = ""
    """The messages of one reply share it."""
    role: str
    content: str | list[Any] | None
    extra: dict[str, Any] = {}
    """Fields of Chat Completions that toolq passes on without reading them, such as `name`."""
    opaque: dict[str, Any] = {}
    origin: str | None = None


class Reasoning(Struct, frozen=True, kw_only=True):
    """It belongs to the assistant's turn that follows."""

    kind: ClassVar[str] = "reasoning"
    fields: dict[str, Any]
    origin: str | None = None


class Call(Struct, frozen=True, kw_only=True):
    kind: ClassVar[str] = "call"
    id: str = ""
    """That of its row in `tool_calls`."""
    call_id: str
    """The model's own id for it, which may be empty or repeated."""
    name: str
    arguments: str
    opaque: dict[str, Any] = {}
    origin: str | None = None
    approval: str | None = None
    """The `ref` of the handover that it carries out."""
    approved_by: str | None = None
    """The user who approved it, or the chain of which it is a step."""


class Handover(Struct, frozen=True, kw_only=True):
    """A call that goes back to the caller, who runs it or says whether toolq may."""

    kind: ClassVar[str] = "handover"
    id: str
    ref: str
    """What the caller's answer names."""
    call: Call
    needs_approval: bool = False


class Output(Struct, frozen=True, kw_only=True):
    """The result of a function that the caller has run."""

    kind: ClassVar[str] = "output"
    id: str
    ref: str
    content: str | list[Any]


class Approval(Struct, frozen=True, kw_only=True):
    kind: ClassVar[str] = "approval"
    id: str
    ref: str
    is_granted: bool
    reason: str | None = None
    call: Call | None = None
    """As toolq has stored it, whatever the request says that it was."""


Item = Message | Reasoning | Call | Result | Handover | Output | Approval
"""The results of a round's calls follow those calls, in the same order."""

"""What frames a run's items: the terms before them, and the end after them."""

from typing import Any, ClassVar

from msgspec import Struct

from toolq.records.calls import Caller
from toolq.records.items import Call


class Function(Struct, frozen=True, kw_only=True):
    """A tool as the model sees it. Those in a run's terms are the caller's own."""

    name: str
    description: str | None = None
    parameters: dict[str, Any] | None = None
    strict: bool | None = None


class ToolScope(Struct, frozen=True, kw_only=True):
    """How a request narrows what the config allows. It can't widen it."""

    only: frozenset[str] | None = None
    most_calls: int | None = None
    needing_approval: frozenset[str] = frozenset()


class Terms(Struct, frozen=True, kw_only=True):
    """With the items, this is all that another process needs to go on with a run."""

    kind: ClassVar[str] = "terms"
    caller: Caller
    model: str | None = None
    """As it was requested."""
    model_name: str = ""
    """As its server knows it."""
    sole_call: Call | None = None
    """Set for a run that has no model."""
    instructions: str | None = None
    parameters: dict[str, Any] = {}
    """For the model, by their names in Chat Completions."""
    functions: tuple[Function, ...] = ()
    scope: ToolScope = ToolScope()
    stream: bool = False
    may_trim: bool = True
    retained_run_ids: tuple[str, ...] = ()
    """The unstored runs that it continues. Their content is erased once it completes."""
    echo: dict[str, Any] = {}
    """What the API repeats in its replies. The loop doesn't read it."""

    @property
    def is_structured(self) -> bool:
        return (self.parameters.get("response_format") or {}).get("type") not in (None, "text")


class Failure(Struct, frozen=True, kw_only=True):
    code: str
    message: str
    status: int
    """In HTTP."""
    param: str | None = None
    may_pass: bool = False
    retry_after: float | None = None
    """Seconds."""


class End(Struct, frozen=True, kw_only=True):
    """It is stored only if it differs from this default."""

    kind: ClassVar[str] = "end"
    finish_reason: str = "stop"
    turns_left_out: int = 0
    """How many of the oldest the model wasn't shown, for lack of room."""
    failure: Failure | None = None

"""How a tool call ends. These are dataclasses, since hosts use them and may have only pydantic."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, ClassVar, Self

from toolq import jsonio


class Outcome(StrEnum):
    OK = "ok"
    INVALID_ARGUMENTS = "invalid_arguments"
    UNKNOWN_TOOL = "unknown_tool"
    STATE_NOT_FOUND = "state_not_found"
    FORBIDDEN = "forbidden"
    DENIED = "denied"
    QUOTA_EXCEEDED = "quota_exceeded"
    RATE_LIMITED = "rate_limited"
    TOO_MANY_CALLS = "too_many_calls"
    TIMEOUT = "timeout"
    CANCELLED = "cancelled"
    INTERRUPTED = "interrupted"
    UNAVAILABLE = "unavailable"
    TOOL_ERROR = "tool_error"


@dataclass(frozen=True, kw_only=True, slots=True)
class FileRef:
    """A stored file, without its bytes."""

    id: str
    media_type: str
    name: str | None
    size: int


@dataclass(frozen=True, kw_only=True, slots=True)
class Result:
    """A call's one result. `content` is what the model reads."""

    kind: ClassVar[str] = "result"
    content: str
    is_json: bool = False
    outcome: Outcome = Outcome.OK
    files: tuple[FileRef, ...] = ()
    retry_after: float | None = None
    """Seconds, for a refusal that time will lift."""

    @classmethod
    def of(cls, value: object, other: Callable[[Any], object] | None = None) -> Self:
        """A string as it is, anything else as JSON."""
        if isinstance(value, str):
            return cls(content=jsonio.well_formed(value))
        return cls(content=jsonio.dumps(value, other).decode(), is_json=True)

    @classmethod
    def failure(cls, outcome: Outcome, message: str, retry_after: float | None = None) -> Self:
        error = {"error": {"code": outcome, "message": message}}
        return cls(
            content=jsonio.dumps(error).decode(),
            is_json=True,
            outcome=outcome,
            retry_after=retry_after,
        )

    @property
    def value(self) -> Any:
        return jsonio.loads(self.content) if self.is_json else self.content


INTERRUPTED = Result.failure(
    Outcome.INTERRUPTED, "The tool's worker was lost. The call may or may not have taken effect."
)
CUT_OFF = Result.failure(Outcome.CANCELLED, "The run ended before this call did.")

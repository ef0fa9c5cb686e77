"""What a scripted model is told to do, and what it saw."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class Turn:
    """The model says this and makes these calls. It is streamed word by word if that is asked."""

    text: str | None = None
    _: KW_ONLY
    calls: Sequence[tuple[str, Mapping[str, Any] | str]] = ()
    """Names and arguments. A string is sent as it is, valid or not."""
    tokens: tuple[int, int] | None = (100, 10)
    """Input and output. None leaves the usage out."""
    reasoning: str | None = None
    """Sent as `reasoning_content`, or in the Responses API as encrypted content."""
    fields: Mapping[str, Any] = field(default_factory=dict)
    """More fields of a Chat Completions message, such as `refusal`."""
    hold: threading.Event | None = None
    """The reply waits until this is set."""


@dataclass(frozen=True)
class Failure:
    """The server answers with an HTTP error."""

    status: int
    message: str = "scripted failure"
    _: KW_ONLY
    code: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Raw:
    """The server sends exactly this: one body, or a list of the events of a stream."""

    reply: Json | Sequence[Json | str]
    _: KW_ONLY
    stalls: bool = False
    """After the events, the stream stays open and carries nothing but comments."""


Step = Turn | Failure | Raw


@dataclass
class Script:
    """Each request takes the next step. After the last, the model answers "Done."."""

    question: str
    steps: Sequence[Step]
    requests: list[Json] = field(default_factory=list)
    """The bodies that the model has received."""

    @property
    def messages(self) -> list[Json]:
        """A conversation that starts this script."""
        return [{"role": "user", "content": self.question}]

    @property
    def results(self) -> list[str]:
        """The tool results in the newest request, in order."""
        history = self.requests[-1].get("messages") or self.requests[-1]["input"]
        results = [item for item in history if "tool_call_id" in item or "output" in item]
        return [item.get("output", item.get("content")) for item in results]

    def next_step(self, request: Json) -> Step:
        self.requests.append(request)
        played = len(self.requests) - 1
        return self.steps[played] if played < len(self.steps) else Turn("Done.")

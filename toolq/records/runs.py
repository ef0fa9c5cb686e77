"""A run, and the steps in which it is committed."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from enum import StrEnum

from msgspec import Struct

from toolq.records.calls import Caller, Ending, ToolCall
from toolq.records.items import Item
from toolq.records.limits import Settlement
from toolq.records.results import Result
from toolq.records.terms import End, Terms, ToolScope

TERMS_POSITION, END_POSITION = 0, (1 << 31) - 1
"""Items lie between. Below zero, where the model doesn't look, lie the steps of chains."""


class Status(StrEnum):
    """Of a run, or of one of its model calls."""

    QUEUED = "queued"
    """Behind another turn of its conversation."""
    RUNNING = "running"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"
    INTERRUPTED = "interrupted"

    @property
    def is_final(self) -> bool:
        return self not in (Status.QUEUED, Status.RUNNING)


class RunKind(StrEnum):
    CHAT_COMPLETION = "chat_completion"
    RESPONSE = "response"
    DIRECT_CALL = "direct_call"


class Handling(Struct, frozen=True, kw_only=True):
    """How a run is started, kept and placed among others. These are columns of `runs`."""

    background: bool = False
    stored: bool = True
    """False if its content goes when it ends."""
    conversation_id: str | None = None
    previous_id: str | None = None
    idempotency_key: str | None = None
    """A digest of it."""
    request_digest: str | None = None

    @property
    def is_detached(self) -> bool:
        """Whether it outlives its client, and its orchestrator."""
        return self.background or self.idempotency_key is not None


class Run(Struct, frozen=True, kw_only=True):
    id: str
    kind: RunKind
    caller: Caller
    owner: str
    """The id of the orchestrator process that drives it."""
    epoch: int = 1
    """Rises when the run is taken from its owner, whose writes then fail."""
    sealed_credentials: bytes | None = None
    scope: ToolScope = ToolScope()
    retained_run_ids: tuple[str, ...] = ()
    """As in its terms."""
    handling: Handling = Handling()
    inputs: int = 0
    """How many of its items came with the request."""
    has_webhook: bool = False
    traceparent: str | None = None
    """Of its span. Until it has one, of the request's."""


class Usage(Struct, frozen=True, kw_only=True):
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    reasoning_tokens: int = 0
    cache_write_tokens: int = 0
    cache_write_1h_tokens: int = 0
    """Those of `cache_write_tokens` with a TTL of one hour. For pricing only, and not stored."""
    output_image_tokens: int = 0
    """Those of `output_tokens` that encode images. For pricing only, and not stored."""

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: Usage) -> Usage:
        return Usage(
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cached_tokens=self.cached_tokens + other.cached_tokens,
            reasoning_tokens=self.reasoning_tokens + other.reasoning_tokens,
            cache_write_tokens=self.cache_write_tokens + other.cache_write_tokens,
            cache_write_1h_tokens=self.cache_write_1h_tokens + other.cache_write_1h_tokens,
            output_image_tokens=self.output_image_tokens + other.output_image_tokens,
        )


class ModelCall(Struct, frozen=True, kw_only=True):
    round: int
    model: str
    status: Status = Status.RUNNING
    attempts: int = 1
    """Requests that were sent for it."""
    usage: Usage | None = None
    """As the server reported it for the last attempt. None when it is unknown, which isn't zero."""
    estimate: Usage | None = None
    """Of the attempts that reached the model and ended without a report."""
    cost: Decimal | None = None
    """US dollars, for `usage` and `estimate`. None when the tokens or the price are unknown."""
    started_at: datetime | None = None
    ended_at: datetime | None = None
    pending_tokens: int | None = None
    """Estimated input of the attempt that is due or in flight. It is charged if the owner dies."""
    pending_cost: Decimal | None = None
    settlement: Settlement | None = None
    """Of the last attempt's budget reservation."""


class Step(Struct, kw_only=True):
    """All that one commit adds to a run."""

    run: Run
    items: dict[int, Item | Terms | End] = {}
    """By position."""
    model_calls: Sequence[ModelCall] = ()
    tool_calls: Sequence[ToolCall] = ()
    events: tuple[int, str] | None = None
    """A batch's number, and its JSON."""
    status: Status = Status.RUNNING
    error_code: str | None = None
    size: int = 0
    """Estimated, of the content that the commit writes, copies or erases."""


class Abort(Struct, frozen=True, kw_only=True):
    cut_off: Sequence[Ending]
    """The calls that were still open."""


class StoredRun(Struct, frozen=True, kw_only=True):
    run: Run
    status: Status
    terms: Terms | None
    """None once its content has been erased."""
    items: dict[int, Item]
    """By position, in order. A call that hasn't ended has no result here."""
    end: End
    model_calls: list[ModelCall]
    open_calls: dict[str, ToolCall]
    event_batches: int

    @property
    def inputs(self) -> list[Item]:
        return [item for at, item in self.items.items() if 0 < at <= self.run.inputs]

    @property
    def outputs(self) -> list[Item]:
        """Without the results of a round that is under way, since their order has gaps."""
        made = [item for at, item in self.items.items() if at > self.run.inputs]
        while self.open_calls and isinstance(made[-1], Result):
            made.pop()
        return made

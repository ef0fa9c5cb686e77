"""Runs as an admin finds and reads them, whatever their service."""

from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import Literal

from toolq.records.runs import Status


@dataclass(frozen=True, kw_only=True, slots=True)
class RunFilter:
    service: str | None = None
    user: str | None = None
    group: str | None = None
    status: Status | None = None
    tool: str | None = None
    failed: bool = False
    """Whether a tool call must have failed: one of `tool`, if that is set."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Findings:
    run_ids: list[str]
    """Newest first."""
    searched_to: str | None
    """The id before which more may be found. None if there is no older run to look at."""


@dataclass(frozen=True, kw_only=True, slots=True)
class RunSummary:
    id: str
    kind: str
    service: str
    user: str | None
    group: str | None
    status: str
    error_code: str | None
    background: bool
    stored: bool
    conversation_id: str | None
    previous_id: str | None
    inputs: int
    created_at: datetime
    ended_at: datetime | None
    tools: list[tuple[str, int]]
    """With the number of their calls, in the order of their first."""
    failed_calls: int
    model_calls: int
    tokens: int | None
    uncounted_calls: int
    estimated_calls: int
    """Model calls whose tokens are unknown."""
    cost: Decimal | None
    unpriced_calls: int


@dataclass(frozen=True, kw_only=True, slots=True)
class TimedCall:
    id: str
    name: str
    status: str
    """For a tool call that has ended, its outcome."""
    attempts: int
    cost: Decimal | None
    created_at: datetime
    started_at: datetime | None
    ended_at: datetime | None
    seconds: float | None
    """How long it ran."""
    positions: list[int]
    """Of its content, among the run's items."""


@dataclass(frozen=True, kw_only=True, slots=True)
class ModelStep(TimedCall):
    kind: Literal["model"] = field(default="model", init=False)
    input_tokens: int | None
    output_tokens: int | None
    cached_tokens: int | None
    reasoning_tokens: int | None
    cache_write_tokens: int | None
    estimated_input_tokens: int | None
    estimated_output_tokens: int | None


@dataclass(frozen=True, kw_only=True, slots=True)
class ToolStep(TimedCall):
    kind: Literal["tool"] = field(default="tool", init=False)
    parent_id: str | None
    pool: str | None
    worker: str | None
    cached: bool
    waited: float | None
    preview: str | None
    """The start of its arguments, unless they are large."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Timeline:
    """A run's calls in order, and where its content lies. Its size doesn't depend on that."""

    run: RunSummary
    now: datetime
    """By the database's clock."""
    steps: list[ModelStep | ToolStep]
    has_content: bool
    request: list[int]
    """The positions of what came with it."""
    ending: list[int]
    """The positions of its answer or its failure, once it has ended."""

"""Usage, added up."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from typing import Self

BOUNDS = (
    *(step * 10**power / 10_000 for power in range(6) for step in (10, 15, 20, 30, 50, 70)),
    math.inf,
)
"""Seconds, from 0.001 to 700: the upper ends of the buckets that stored durations fall in."""
COUNTS = (
    *("tool_calls", "tool_errors", "refusals", "cache_hits"),
    *("model_calls", "model_errors", "uncounted_calls", "unpriced_calls", "estimated_calls"),
)
TOKENS = "input_tokens", "output_tokens", "cached_tokens", "reasoning_tokens", "cache_write_tokens"


class Kind(StrEnum):
    TOOL = "tool"
    MODEL = "model"


class Period(StrEnum):
    HOUR = "hour"
    DAY = "day"
    EVER = "ever"


@dataclass(frozen=True, kw_only=True, slots=True)
class Tally:
    """Of calls that have ended. A sum is None if none of its parts is known."""

    calls: int = 0
    errors: int = 0
    refusals: int = 0
    cache_hits: int = 0
    uncounted_calls: int = 0
    """Those whose tokens are unknown."""
    unpriced_calls: int = 0
    estimated_calls: int = 0
    """Those whose tokens include an estimate."""
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None
    reasoning_tokens: int | None = None
    cache_write_tokens: int | None = None
    cost: Decimal | None = None
    seconds: float | None = None

    def __add__(self, other: Self) -> Self:
        parts = {name: (getattr(self, name), getattr(other, name)) for name in TALLIES}
        return type(self)(
            **{name: a if b is None else (a or 0) + b for name, (a, b) in parts.items()}
        )


TALLIES = tuple(field.name for field in fields(Tally))


@dataclass(frozen=True, kw_only=True, slots=True)
class Trend:
    """A group of calls. What it wasn't grouped by is None."""

    kind: Kind
    start: datetime | None = None
    """Of its period, on the wall clock of `QuotaTimeZone`."""
    name: str | None = None
    pool: str | None = None
    """Empty for calls that have none."""
    outcome: str | None = None
    """A tool call's outcome, or a model call's status."""
    tally: Tally
    durations: Mapping[float, int]
    """How many of the calls that ran fell in each bucket, by its bound."""

    def quantile(self, share: float) -> float | None:
        """Seconds, interpolated within a bucket. None if no call ran."""
        rank = share * sum(self.durations.values())
        for low, high in zip((0, *BOUNDS), BOUNDS, strict=False):
            if (calls := self.durations.get(high, 0)) and rank <= calls:
                return low if high == math.inf else low + (high - low) * rank / calls
            rank -= calls
        return None


@dataclass(frozen=True, kw_only=True, slots=True)
class QuotaUse:
    """A row of `quota_usage_today`."""

    tool: str | None
    """None for a token budget."""
    scope: str
    service: str | None
    user_id: str | None
    group_id: str | None
    used: int
    quota: int | None

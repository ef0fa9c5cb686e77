"""A tool call at each of its stations: the gate, the queue, the worker and the end."""

import zlib
from collections.abc import Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from enum import StrEnum

from msgspec import Struct

from toolq.records.keys import DEFAULT_SERVICE
from toolq.records.results import Outcome, Result
from toolq.records.state import StateVersion

UNKNOWN_TOOL_NAME = "(unknown)"
"""Stands in the usage tables for a name that is none of toolq's tools, since that is content."""
RETRY_BACKOFF = timedelta(milliseconds=250), timedelta(seconds=20)
"""The initial and the maximum delay before a failed call's next attempt."""


class CallStatus(StrEnum):
    WAITING = "waiting"
    QUEUED = "queued"
    RUNNING = "running"
    ENDED = "ended"


class Caller(Struct, frozen=True, kw_only=True):
    """On whose behalf work is done. Users and groups are the service's own."""

    service: str
    user: str | None = None
    group: str | None = None
    conversation: str | None = None
    has_admin_key: bool = False
    can_approve: bool = False
    """Whether the API in use can ask for an approval."""
    inherited_group: str | None = None
    """The group whose history the run continues, if it doesn't run as a member of it."""

    @property
    def owning_group(self) -> str | None:
        """The group to which the run's content belongs."""
        return self.group or self.inherited_group

    def can_access(self, owning_group: str | None) -> bool:
        """Return False if the caller names a group, and `owning_group` is another one."""
        return None in (self.group, owning_group) or self.group == owning_group


class ToolCall(Struct, frozen=True, kw_only=True):
    """A new row of `tool_calls`. One that the gate refused is born ended, with no pool."""

    id: str
    run_id: str
    tool: str
    position: int
    result_position: int
    """Kept free among the run's items, so results stand in call order however they arrive."""
    status: CallStatus
    outcome: Outcome | None = None
    pool: str | None = None
    timeout: timedelta | None = None
    idempotent: bool = False
    max_wait: timedelta | None = None
    """Set for a call that is born waiting."""
    state_key: str | None = None
    cache_key: str | None = None
    retries: int = 0
    price: Decimal | None = None
    parent_id: str | None = None
    """The chain's call, for one of its steps."""
    approval: str | None = None
    """No two calls have the same, so an approval works once."""
    approved_by: str | None = None


class Ticket(Struct, frozen=True, kw_only=True):
    """What a Celery task carries. It holds nothing of the user's."""

    id: str
    tool: str
    pool: str
    lane: int = 0
    """Workers serve the lanes of a pool in turn, so one service's backlog holds up no other."""


LANES = 16


def lane_of(service: str) -> int:
    return 0 if service == DEFAULT_SERVICE else 1 + zlib.crc32(service.encode()) % (LANES - 1)


class Hold(Struct, frozen=True, kw_only=True):
    """A call as someone last saw it. A write under a hold fails once the call has moved on."""

    id: str
    status: CallStatus
    attempt: int
    owner: str
    """The orchestrator that waits for its result."""
    run_id: str | None = None
    tool: str | None = None
    traceparent: str | None = None
    """Its run's. These three are only for logs and traces."""


class Claim(Struct, frozen=True, kw_only=True):
    """The right to run a call, and what that takes."""

    hold: Hold
    arguments: str
    caller: Caller
    timeout: timedelta
    state: StateVersion | None
    """None if there is none yet, or the tool keeps none."""
    sealed_credentials: bytes | None
    may_retry: bool = False
    approved_by: str | None = None


class Ending(Struct, frozen=True, kw_only=True):
    hold: Hold
    result: Result
    contents: Sequence[bytes] = ()
    """Of the result's files, in their order."""
    state: StateVersion | None = None
    """The new state, with the number of the version that the call began with."""
    is_free: bool = False
    """Whether the attempt surely cost nothing, so that its quota can be given back."""
    is_cached: bool = False


class WaitingCall(Struct, frozen=True, kw_only=True):
    hold: Hold
    tool: str
    caller: Caller
    cache_key: str | None
    state_group: str | None
    """The group that owns the state that it works on. None if the call has no owning group."""
    is_charged: bool
    """Whether an earlier attempt has taken its quota."""
    is_blocked: bool
    """Whether it waits for its state, for an equal call, or for the pause before a retry."""
    waited: timedelta
    last_failure: Result | None
    """Of the attempt before, if it waits for a retry."""


class Lookback(Struct, frozen=True, kw_only=True):
    """Which of a tool's earlier calls count towards its load."""

    period: timedelta
    """Those that started within it are recent,"""
    after: datetime | None = None
    """unless they started by this time."""
    linger: timedelta
    """A cancelled call is under way for this long."""


class Load(Struct, frozen=True, kw_only=True):
    """How busy a tool is across the cluster."""

    counted_at: datetime
    under_way: int
    recent: int
    """Calls that started lately, or are queued and could start at any time."""
    oldest_recent: timedelta | None
    """How long ago the first of those started."""


class CachedResult(Struct, frozen=True, kw_only=True):
    result: Result
    age: timedelta

"""What a run yields as it goes. Every API is a view of these."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from msgspec import Struct

from toolq.records.items import Call, Handover, Message
from toolq.records.results import FileRef, Result
from toolq.records.runs import Run, Status, Usage
from toolq.records.terms import End, Terms


class Accepted(Struct, frozen=True, kw_only=True):
    """The run is committed, so it will end."""

    run: Run
    terms: Terms
    is_joined: bool = False
    """Whether an earlier request started it."""


class Began(Struct, frozen=True):
    """It waits for no other turn."""


class Spoke(Struct, frozen=True, kw_only=True):
    """A piece of a message, as it arrives."""

    id: str
    text: str
    logprobs: Sequence[dict[str, Any]] = ()


class Said(Struct, frozen=True):
    """The message is whole, and committed."""

    message: Message


class Withdrawn(Struct, frozen=True):
    """The message was cut off, and is no part of the run."""

    id: str


class CallBegan(Struct, frozen=True):
    call: Call


class CallProgressed(Struct, frozen=True, kw_only=True):
    id: str
    payload: object


class CallEnded(Struct, frozen=True, kw_only=True):
    call: Call
    result: Result

    @property
    def id(self) -> str:
        return self.call.id


class HandedOver(Struct, frozen=True):
    handover: Handover


class Ended(Struct, frozen=True, kw_only=True):
    status: Status
    end: End
    model: str | None
    """The one that was asked last, which may be a fallback."""
    answered_at: datetime | None
    usage: Usage | None
    """Of all rounds. None if that of any is unknown."""
    files: list[FileRef]
    contents: Mapping[str, bytes] = {}
    """Of the files, by their ids, if the run isn't stored."""
    call_limit_reached: bool = False
    """Whether a tool call was rejected with `too_many_calls`."""


Event = (
    Accepted
    | Began
    | Spoke
    | Said
    | Withdrawn
    | CallBegan
    | CallProgressed
    | CallEnded
    | HandedOver
    | Ended
)

"""Parses what a host sends. A plugin can write to the pipe too, so every field is checked."""

from typing import Annotated, Any, Required, TypedDict

from msgspec import Meta, Struct, json

from toolq.records.results import Outcome

_MAX_CONTROL_MESSAGE_BYTES = 32 << 20
"""For any message but a result. It has room for the largest snapshot."""


class _Result(TypedDict):
    content: str
    is_json: bool
    outcome: Outcome


class _File(TypedDict):
    file_id: Annotated[str, Meta(pattern=r"^file-[0-9a-f]{32}\Z")]
    media_type: str
    name: str | None
    data: str


class _Problem(TypedDict):
    cause: str
    leaves_out: bool


class HostMessage(TypedDict, total=False):
    """The fields of all the messages that `workers.runtime` lists."""

    op: Required[str]
    pid: int
    cause: str
    message: str
    tools: list[dict[str, Any]]
    errors: dict[str, str]
    snapshot: dict[str, str]
    problems: dict[str, _Problem]
    id: str
    payload: str
    clean: bool
    result: _Result
    files: list[_File]
    state: str | None
    is_free: bool
    is_outdated: bool
    exhausted: str | None


class _Header(Struct):
    op: str


class _Error(Struct):
    message: str


class _Failure(Struct):
    error: _Error


_REQUIRED_FIELDS = {
    "started": {"pid"},
    "executed": set(),
    "loaded": {"tools", "errors", "snapshot"},
    "refused": {"message"},
    "configured": {"problems"},
    "progress": {"id", "payload"},
    "usage": {"id", "payload"},
    "result": {"id", "result"},
    "stopped": {"id", "clean"},
    "exited": {"cause"},
}
_DECODER = json.Decoder(HostMessage)


def parse_message(line: bytes) -> HostMessage:
    """Raises ValueError, or RecursionError for deep nesting, if the message is malformed."""
    if len(line) > _MAX_CONTROL_MESSAGE_BYTES and json.decode(line, type=_Header).op != "result":
        raise ValueError("the message is too long")
    message = _DECODER.decode(line)
    required = _REQUIRED_FIELDS.get(message["op"])
    if required is None or not required <= message.keys():
        raise ValueError("the message has an unknown op or lacks a field")
    if (result := message.get("result")) and result["outcome"] is not Outcome.OK:
        if not result["is_json"]:
            raise ValueError("the failure is not JSON")
        json.decode(result["content"], type=_Failure)
    return message

"""The headers that routes read, and the names in their paths."""

from typing import Any

from pydantic import TypeAdapter

from orchestrator.api.requests import Label

Json = dict[str, Any]
_LABEL = TypeAdapter(Label).json_schema()


def _header(name: str, description: str, schema: Json = _LABEL) -> Json:
    return {"name": name, "in": "header", "description": description, "schema": schema}


GROUP = _header("X-Toolq-Group", "The end user's group. What belongs to another group is 404.")
CALLER = (
    _header("X-Toolq-User", "The end user. It wins over `safety_identifier` and `user`."),
    GROUP,
    _header("X-Toolq-Conversation", "The conversation under which tool state is kept."),
)
CREDENTIAL = _header(
    "X-Toolq-Credential-Name",
    "A credential of the end user's. Put the name that a tool asks for in the place of `Name`.",
    {"type": "string"},
)
STARTING_WORK = (
    *CALLER,
    CREDENTIAL,
    _header(
        "Idempotency-Key",
        "A request with the same key joins the same run. With another body it is refused.",
    ),
)
EVENTS = _header(
    "X-Toolq-Events",
    "`calls` adds `call.began` and `call.ended` to the stream.",
    {"type": "string", "enum": ["calls"]},
)


def in_path(name: str) -> Json:
    return {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}


def in_query(name: str, schema: Json) -> Json:
    """A query can't say null: the parameter is left out."""
    if "anyOf" in schema:
        [schema] = (choice for choice in schema["anyOf"] if choice != {"type": "null"})
    return {"name": name, "in": "query", "schema": schema}

"""The model clients: what the loop asks of one, and what it gets."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct

from orchestrator.catalog import Tool
from toolq.records.items import Call, Item, Message, Reasoning
from toolq.records.runs import Usage
from toolq.records.terms import Function

Json = dict[str, Any]


class Prompt(Struct, frozen=True, kw_only=True):
    items: Sequence[Item]
    tools: tuple[Tool, ...]
    functions: tuple[Function, ...]
    """The caller's own tools."""
    parameters: Json
    """By their names in Chat Completions."""
    pictures: Mapping[str, str]
    """Data URLs, by the ids of files among the results."""
    stream: bool
    may_trim: bool
    deadline: float
    """The run's, on the event loop's clock."""
    size: int = 0
    """Estimated, of the run's request, history and outputs."""


class Text(Struct, frozen=True):
    """A piece of the model's text, as it arrives."""

    text: str
    logprobs: Sequence[Json] = ()


class Reply(Struct, frozen=True, kw_only=True):
    """One whole turn. The arguments of its calls are unchecked."""

    said: list[Reasoning | Message]
    calls: list[Call]
    finish_reason: str
    usage: Usage | None

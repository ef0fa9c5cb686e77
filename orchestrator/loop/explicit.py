"""Messages that name their tool: `/calculator 1+1`, or `@机器人 使用计算器 1+1`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from orchestrator.catalog import Catalog, Tool
from orchestrator.chat_messages import text_of
from toolq import jsonio
from toolq.records.items import Item, Message

_OPENING = re.compile(r"\s*(?P<mention>@\S{1,64}?\s*)?(?P<verb>[/／]|请?使用)")
_AFTER_A_COMMAND = re.compile(r"(@\w+)?(\s+|$)")
_AFTER_A_NAME = re.compile(r"(\s*工具)?(?P<gap>[\s:：]*)")
_USE = re.compile(r"使用\s*")
_MOST_NAMED = 20
_MAX_PREFIX_LENGTH = 10_000
"""How far a pattern is matched. It may backtrack over all of it."""
_MAX_SEARCH_LENGTH = 1_000_000


@dataclass(frozen=True, kw_only=True)
class ExplicitCall:
    tools: list[Tool]
    """The first is to be called. The message names the others for later rounds."""
    text: str
    """What follows the first one's name."""

    def as_arguments(self) -> str:
        """The text as the first tool's only argument. If it has no such, the gate says so."""
        schema = self.tools[0].entry.parameters
        match schema.get("required") or list(schema["properties"]):
            case [only] if self.text:
                return jsonio.dumps({only: self.text}).decode()
        return self.text or "{}"


def explicit_call(items: Sequence[Item], catalog: Catalog) -> ExplicitCall | None:
    last = items[-1]
    message = text_of(last.content) if isinstance(last, Message) and last.role == "user" else ""
    if not (opening := _OPENING.match(message, 0, _MAX_PREFIX_LENGTH)):
        return None
    names = {name.lower(): tool for name, tool in (catalog.by_alias | catalog.tools).items()}
    is_command, rest = opening["verb"] in "/／", message[opening.end() :]
    if not (found := _tool_at(rest if is_command else rest.lstrip(), names)):
        return None
    tool, rest = found
    if not (
        after := (_AFTER_A_COMMAND if is_command else _AFTER_A_NAME).match(
            rest, 0, _MAX_PREFIX_LENGTH
        )
    ):
        return None
    text = rest[after.end() :].strip()
    # With no mention and no gap it is a sentence about the tool: 使用计算器有什么好处？
    if not (is_command or opening["mention"] or after["gap"] or not text):
        return None
    later = (
        _tool_at(text[use.end() : use.end() + 100], names)
        for use in islice(_USE.finditer(text, 0, _MAX_SEARCH_LENGTH), _MOST_NAMED)
    )
    return ExplicitCall(tools=[tool, *(found[0] for found in later if found)], text=text)


def _tool_at(text: str, names: Mapping[str, Tool]) -> tuple[Tool, str] | None:
    """The tool with the longest name that begins the text, and the rest of the text."""
    for name in sorted(names, key=len, reverse=True):
        following = text[len(name) : len(name) + 1]
        runs_on = name[-1:].isascii() and re.match(r"[A-Za-z0-9_-]", following)
        if name and text[: len(name)].lower() == name and not runs_on:
            return names[name], text[len(name) :]
    return None

"""`ToolSystem.Tools.<name>`: one tool's policy, whatever its source."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, PlainValidator

from toolq.config.base import DAY, AnyCase, Dollars, Name, PoolName, Unexpanded, milliseconds
from toolq.config.permissions import Permissions
from toolq.config.problems import hint, keys_of
from toolq.plugin.settings import fold
from toolq.records.catalog import Entry
from toolq.records.state import StateScope

_UNITS = {
    "s": 1,
    "sec": 1,
    "second": 1,
    "m": 60,
    "min": 60,
    "minute": 60,
    "h": 3600,
    "hour": 3600,
    "d": 86400,
    "day": 86400,
}
_RATE = re.compile(
    rf"([1-9]\d*) ?(?:/|per) ?([1-9]\d{{0,5}})? ?({'|'.join(_UNITS)})(?:(?<=\w\w)s)?"
)


@dataclass(frozen=True)
class Rate:
    calls: int
    per: timedelta

    @classmethod
    def parse(cls, text: object) -> Self:
        if not (match := _RATE.fullmatch(str(text).strip().lower())) or match[0].endswith("ms"):
            raise ValueError("write a rate such as 10/second, 100/minute or 5/10s")
        return cls(int(match[1]), timedelta(seconds=int(match[2] or 1) * _UNITS[match[3]]))


Quota = Annotated[int | None, Field(ge=0, lt=1 << 62)]


class ToolPolicy(Permissions):
    """Keys that aren't toolq's are the tool's typed settings, which its worker checks."""

    model_config = ConfigDict(extra="allow")

    enabled: bool = True
    permissions: Permissions = Field(default_factory=Permissions)
    require_admin: bool = False
    require_approval: bool = False

    max_calls_per_day: Quota = None
    max_generations_per_day: Quota = None
    max_calls_per_service_per_day: Quota = None
    max_calls_per_user_per_day: Quota = None
    max_calls_per_group_per_day: Quota = None
    rate_limit: Annotated[Rate | None, PlainValidator(Rate.parse, json_schema_input_type=str)] = (
        None
    )
    max_concurrent: int | None = Field(default=None, ge=1)
    max_wait: Annotated[timedelta | None, milliseconds(0, DAY)] = None

    cache_ttl: Annotated[timedelta | None, milliseconds(0, 365 * DAY)] = None
    cache_scope: Annotated[Literal["user", "service", "global"] | None, AnyCase] = None
    timeout: Annotated[timedelta | None, milliseconds(1, DAY)] = None
    idempotent: bool | None = None
    retries: int = Field(default=0, ge=0, le=10)
    price_per_call: Dollars | None = None

    pool: PoolName | None = None
    calls_per_process: int | None = Field(default=None, ge=1)
    state_scope: Annotated[StateScope, AnyCase] = StateScope.CONVERSATION
    credentials: list[Name] = Field(default_factory=list)
    env: Annotated[dict[str, str], Unexpanded] = Field(default_factory=dict, repr=False)
    settings: Annotated[dict[str, Any], Unexpanded] = Field(default_factory=dict, repr=False)
    """For `Context.settings`, unchecked."""

    @property
    def typed_settings(self) -> dict[str, Any]:
        return self.model_extra or {}

    def unknown_keys(self, settings_schema: dict[str, Any] | None) -> dict[str, str]:
        """Those that are neither toolq's nor the tool's, each with what to say about it."""
        schema = settings_schema or {}
        own = list(schema.get("properties", ()))
        return {
            key: f"unknown key{hint(key, [*own, *keys_of(ToolPolicy)])}"
            for key in self.typed_settings
            if fold(key) not in map(fold, own) and not schema.get("additionalProperties")
        }


STANDARD_SECTIONS = {
    "search": "Search",
    "weather": "Weather",
    "generate_image": "ImageGeneration",
    "translate": "Translation",
    "knowledge_base": "KnowledgeBase",
}
"""What configs in this format call the usual tools, wherever those come from.

Each is also a package in `tool_plugins`, which is loaded only if the config has its section.
"""


def spellings(name: str, aliases: Sequence[str]) -> set[str]:
    """All that the config may call a tool, folded."""
    return {fold(spelling) for spelling in (name, *aliases, STANDARD_SECTIONS.get(name, name))}


def find_entry(name: str, entries: Sequence[Entry]) -> Entry | None:
    """Returns the tool that has exactly this name, or else one that has it as a spelling."""
    exact = (entry for entry in entries if entry.name == name)
    near = (entry for entry in entries if fold(name) in spellings(entry.name, entry.aliases))
    return next(exact, None) or next(near, None)

"""Stored tool state."""

from enum import StrEnum
from typing import Any, Self

from msgspec import Struct

from toolq import jsonio


class StateScope(StrEnum):
    CONVERSATION = "conversation"
    USER = "user"
    GLOBAL = "global"


class StateAddress(Struct, frozen=True, kw_only=True):
    service: str
    name: str
    """The tool's, or that of the first of the tools that share the state."""
    scope: StateScope
    owner: str
    """The conversation, the run or the user. Empty in the global scope."""
    group: str | None = None
    """Set for a per-group state, which a user has in each group that doesn't own the first one."""

    @property
    def key(self) -> str:
        """A JSON array, so that all of a service's keys have one prefix and no two collide."""
        parts = [self.service, self.name, self.scope, self.owner]
        return jsonio.dumps([*parts, self.group] if self.group else parts).decode()

    @staticmethod
    def key_prefix(service: str, name: str | None = None) -> str:
        """A "," follows it in every key that has it, and "-" is the next character."""
        return jsonio.dumps([service, name] if name else [service]).decode()[:-1]

    @classmethod
    def from_key(cls, key: str) -> Self:
        service, name, scope, owner, *rest = jsonio.loads(key)
        group = rest[0] if rest else None
        return cls(service=service, name=name, scope=StateScope(scope), owner=owner, group=group)


class StoredState(Struct, frozen=True, kw_only=True):
    body: dict[str, Any]
    group: str | None
    """The first group that wrote it. A global state has none."""


class StateVersion(Struct, frozen=True, kw_only=True):
    body: str
    """A `ToolInnerState` as JSON."""
    number: int

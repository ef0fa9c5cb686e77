"""Who may use tools."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, Field, WithJsonSchema

from toolq.config.base import Section, Unexpanded
from toolq.records.limits import normalize_id

_NOT_ONE_ID = re.compile(r"^$|^\s|\s$|[，、“”‘’]|, | - |^\d+([ ,;]+\d+)+$")


def _one_id(text: str) -> str:
    """Such an entry would match nobody, and a block would silently not hold."""
    if _NOT_ONE_ID.search(text):
        raise ValueError("write one id per entry, with plain quotes and no spaces around it")
    return text


Id = Annotated[str, AfterValidator(_one_id), WithJsonSchema({"type": ["string", "integer"]})]
BlockedId = Annotated[Id, AfterValidator(normalize_id)]


class Permissions(Section):
    admin_only: bool = False
    allowed_users: frozenset[Id] = Field(default_factory=frozenset)
    allowed_groups: frozenset[Id] = Field(default_factory=frozenset)
    blocked_users: frozenset[BlockedId] = Field(default_factory=frozenset)
    blocked_groups: frozenset[BlockedId] = Field(default_factory=frozenset)

    @property
    def restricts(self) -> bool:
        lists = self.allowed_users, self.allowed_groups, self.blocked_users, self.blocked_groups
        return self.admin_only or any(lists)


class GlobalPermissions(Permissions):
    admins: frozenset[Id] = Field(default_factory=frozenset)


class ServiceConfig(Section):
    """`Services.<name>`."""

    tools: list[str] = Field(default=["*"])
    """Globs."""
    names_admins: bool = False
    """Whether its users can be among `Admins`. Those of an admin key always can."""
    max_tools_per_request: int | None = Field(default=None, ge=1, le=1000)
    max_tokens_per_day: int | None = Field(default=None, ge=0)
    max_runs_in_flight: int | None = Field(default=None, ge=1)
    max_bytes_in_flight: int | None = Field(default=None, ge=1)
    webhook: Annotated[dict[str, Any] | None, Unexpanded] = Field(default=None, repr=False)

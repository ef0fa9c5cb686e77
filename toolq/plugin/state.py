"""What a tool remembers from one call to the next."""

import math
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

LONGEST_STATE = 4_000_000
"""In characters of JSON."""
# Both are within what the JSON reader takes, or a state could be stored and never read again.
_MOST_LEVELS = 100
_MOST_DIGITS = 4000
_TOO_LARGE = 10**_MOST_DIGITS


class ToolInnerState(BaseModel):
    """Handed to a tool's parameter `inner_state`. Changes are kept if the call succeeds."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    state: dict[str, Any] = Field(default_factory=dict)
    meta_state: dict[str, Any] = Field(default_factory=dict)

    def as_json(self) -> str:
        """Raises ValueError for what wouldn't come back as it is. A tuple comes back as a list."""
        for place, value in (("state", self.state), ("meta_state", self.meta_state)):
            if not isinstance(value, dict):
                raise ValueError(f"inner_state.{place} must be a dict")
            _check(value, place, level=0)
        return self.model_dump_json()


def _check(value: object, place: str, level: int) -> None:
    if level > _MOST_LEVELS:
        raise ValueError(f"inner_state is nested over {_MOST_LEVELS} levels deep")
    if isinstance(value, dict):
        for key, member in value.items():
            if not isinstance(key, str):
                raise ValueError(f"inner_state.{place} has a key that isn't a string")
            _check(member, f"{place}[{key[:100]!r}]", level + 1)
    elif isinstance(value, list | tuple):
        for index, member in enumerate(value):
            _check(member, f"{place}[{index}]", level + 1)
    elif isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"inner_state.{place} is {value}, which JSON can't hold")
    elif isinstance(value, int) and abs(value) >= _TOO_LARGE:
        raise ValueError(f"inner_state.{place} has over {_MOST_DIGITS:,} digits")
    elif not isinstance(value, str | int | float | None):
        raise ValueError(f"inner_state.{place} is a {type(value).__name__}, which JSON can't hold")

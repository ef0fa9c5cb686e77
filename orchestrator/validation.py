"""Pydantic types that validate any input in bounded time, with a bounded number of errors."""

from itertools import islice
from typing import Any

from pydantic import AfterValidator, BaseModel, ConfigDict, model_validator

_MAX_UNKNOWN_KEYS = 10
_MAX_OPEN_KEYS = 1000

Preemptible = AfterValidator(lambda value: value)
"""For the elements of a long list. A call of Python code lets other threads take the GIL."""


class ClosedModel(BaseModel):
    """Rejects unknown keys, and reports only the first few."""

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _limit_unknown_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict) or len(data) <= _MAX_UNKNOWN_KEYS:
            return data
        known = {field.alias or name for name, field in cls.model_fields.items()}
        unknown = islice((key for key in data if key not in known), _MAX_UNKNOWN_KEYS)
        kept = known.union(unknown)
        return {key: value for key, value in data.items() if key in kept}


class OpenModel(BaseModel):
    """Keeps unknown keys, up to a limit. Its validator also makes it preemptible."""

    model_config = ConfigDict(extra="allow")

    @model_validator(mode="before")
    @classmethod
    def _check_key_count(cls, data: Any) -> Any:
        if isinstance(data, dict) and len(data) > _MAX_OPEN_KEYS:
            raise ValueError(f"an object has over {_MAX_OPEN_KEYS:,} keys")
        return data

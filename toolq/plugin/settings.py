"""The base of every section of `toolq.yaml`, a tool's own settings included."""

from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator
from pydantic.alias_generators import to_pascal


def fold(key: str) -> str:
    """The form in which `MaxDigits`, `maxdigits` and `max_digits` are equal."""
    return key.replace("_", "").casefold()


class Settings(BaseModel):
    """Subclass it, and a tool's parameter of that type is filled from `Tools.<name>`.

    The field `max_digits` is written `MaxDigits`, in any letter case. Unknown keys are refused.
    """

    model_config = ConfigDict(
        alias_generator=to_pascal,
        extra="forbid",
        frozen=True,
        hide_input_in_errors=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _match_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        spellings = {
            fold(field.alias): field.alias for field in cls.model_fields.values() if field.alias
        }
        matched: dict[str, Any] = {}
        for key, value in given.items():
            spelling = spellings.get(fold(str(key)), str(key))
            if spelling in matched:
                raise ValueError(f"{spelling} is set twice")
            matched[spelling] = value
        return matched

"""What the config's sections are made of."""

from collections import Counter
from datetime import timedelta
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainValidator,
    TypeAdapter,
    ValidationInfo,
    field_validator,
)

from toolq.config.variables import expand
from toolq.plugin.settings import Settings

DEFAULT_POOL = "default"
DAY = 86_400_000


def milliseconds(least: int, most: int) -> PlainValidator:
    bounded = Annotated[int, Field(ge=least, le=most)]
    number: TypeAdapter[int] = TypeAdapter(bounded)
    return PlainValidator(
        lambda given: timedelta(milliseconds=number.validate_python(given)),
        json_schema_input_type=bounded,
    )


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    folder: Path = info.context["file"].parent if info.context else Path.cwd()
    return folder / path.expanduser()


def _reject_case_duplicates(given: Any) -> Any:
    counts = Counter(str(key).casefold() for key in given) if isinstance(given, dict) else {}
    if duplicates := [name for name, count in counts.items() if count > 1]:
        raise ValueError(f"{duplicates[0]} is set twice, in different case: keep one section")
    return given


ConfigPath = Annotated[Path, AfterValidator(_beside_config)]
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
BlankIsEmpty = BeforeValidator(lambda given: {} if given is None else given)
AnyCase = BeforeValidator(lambda given: given.lower() if isinstance(given, str) else given)
UniqueInAnyCase = BeforeValidator(_reject_case_duplicates)
Dollars = Annotated[Decimal, Field(ge=0, le=1_000_000, decimal_places=18)]
PoolName = Annotated[Name, AnyCase]


class Unexpanded:
    """Marks a field whose `${NAME}`s are filled in later, by the one role that needs them."""


class Section(Settings):
    """Fills in `${NAME}` in its own values. Nested sections see to theirs."""

    blank_is_default: ClassVar[bool] = False

    @field_validator("*", mode="wrap")
    @classmethod
    def _expand(cls, given: Any, validate: Any, info: ValidationInfo) -> Any:
        field = cls.model_fields[info.field_name or ""]
        if given is None:
            # A section or a list may be empty. A blank limit or switch is a slip.
            if not (field.default_factory or cls.blank_is_default):
                raise ValueError("has no value")
            return field.get_default(call_default_factory=True)
        if Unexpanded in field.metadata or isinstance(given, dict):
            return validate(given)
        if isinstance(given, list):
            return validate(
                [member if isinstance(member, dict) else expand(member) for member in given]
            )
        return validate(expand(given))

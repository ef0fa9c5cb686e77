"""Reads a value as its schema directs, where that loses nothing: "3" for 3, or null for left out.

What can't be read so stays as it is, for validation to refuse.
"""

import sys
from decimal import Decimal
from typing import Any

from toolq.large_json import TooManyElementsError, parse_json

Schema = dict[str, Any]
_MAX_MISMATCHES = 10
_TYPE_NAMES = {
    type(None): "null",
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
}


def coerce(value: Any, schema: Schema) -> Any:
    choices = _choices(schema)
    if not _fitting(value, choices):
        value = next(
            (other for other in _readings(value, schema) if _fitting(other, choices)), value
        )
    # With two shapes to choose from, a member's type would be a guess.
    match _fitting(value, choices), value:
        case [shape], list():
            return _coerce_array(value, _schema(shape.get("items")))
        case [shape], dict():
            return _coerce_object(value, shape)
    return value


def _coerce_array(value: list[Any], schema: Schema) -> list[Any]:
    """Stops after as many members of a wrong type as validation reports."""
    coerced, choices, mismatch_count = list(value), _choices(schema), 0
    for index, member in enumerate(value):
        coerced[index] = coerce(member, schema)
        mismatch_count += not _fitting(coerced[index], choices)
        if mismatch_count == _MAX_MISMATCHES:
            break
    return coerced


def _coerce_object(value: dict[str, Any], shape: Schema) -> dict[str, Any]:
    coerced = {}
    for name, member in value.items():
        schema = _schema(shape.get("properties", {}).get(name, shape.get("additionalProperties")))
        is_optional = name not in shape.get("required", ())
        if member is not None or not is_optional or _fitting(None, _choices(schema)):
            coerced[name] = coerce(member, schema)
    return coerced


def _readings(value: Any, schema: Schema) -> list[Any]:
    """The other values that say exactly the same."""
    if type(value) is int:
        return [str(value)]
    if type(value) is float and schema.get("format") == "decimal":
        is_as_written = len(Decimal(repr(value)).as_tuple().digits) <= sys.float_info.dig
        return [repr(value)] if is_as_written else []
    if not isinstance(value, str):
        return []
    try:
        read = parse_json(value.lower() if value in ("True", "False") else value)
    except TooManyElementsError:
        raise
    except ValueError:
        return []
    is_rounded = isinstance(read, float) and Decimal(repr(read)) != Decimal(value)
    return [] if is_rounded else [read]


def _fitting(value: Any, choices: list[Schema]) -> list[Schema]:
    names = {_TYPE_NAMES[type(value)]}
    if type(value) is int or (type(value) is float and value.is_integer()):
        names |= {"integer", "number"}
    return [choice for choice in choices if not (types := _types(choice)) or types & names]


def _types(schema: Schema) -> set[str]:
    """Empty if any type will do."""
    if named := schema.get("type"):
        return {named} if isinstance(named, str) else set(named)
    members = [schema["const"]] if "const" in schema else schema.get("enum", ())
    return {_TYPE_NAMES[type(member)] for member in members}


def _choices(schema: Schema) -> list[Schema]:
    """The plain schemas behind `anyOf` and `oneOf`. Workers have inlined every `$ref`."""
    if "type" not in schema and (options := schema.get("anyOf") or schema.get("oneOf")):
        return [choice for option in options for choice in _choices(option)]
    return [schema]


def _schema(candidate: object) -> Schema:
    return candidate if isinstance(candidate, dict) else {}

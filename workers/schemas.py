"""Mends a tool's schema to what model servers accept: one bad schema fails a whole request."""

from contextlib import suppress
from typing import Any
from urllib.parse import unquote

import jsonschema_rs

from toolq import jsonio

Schema = dict[str, Any]

_MOST_PARTS = 5000
_DEEPEST = 32
_TYPES = {
    "string": ("str", "text", "char"),
    "integer": ("int", "long", "short", "bigint"),
    "number": ("float", "double", "decimal"),
    "boolean": ("bool",),
    "array": ("list", "tuple", "set", "arraylist"),
    "object": ("dict", "map", "hashmap", "json"),
    "null": ("none",),
}
_TYPE_OF = {spelling: name for name, others in _TYPES.items() for spelling in (name, *others)}
_ANY_TYPE = ("any", "")
_CHOICES = ("anyOf", "oneOf", "allOf")
_KEPT_AS_THEY_ARE = {
    *("default", "enum", "const", "format", "pattern", "minLength", "maxLength", "multipleOf"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
    *("minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties"),
}


def mend(parameters: Any) -> Schema:
    """Raises ValueError, with the place and the cause, if its meaning isn't plain."""
    if not isinstance(parameters or {}, dict):
        raise ValueError("parameters must be an object")
    schema = _as_one_object(_Mender(parameters or {}).mend(parameters or {}, ("parameters",), ()))
    try:
        jsonschema_rs.validator_for(schema, offline=True)
    except jsonschema_rs.ValidationError as error:
        raise ValueError(
            f"{'.'.join(['parameters', *map(str, error.instance_path)])}: {error.message}"
        ) from None
    return schema


class _Mender:
    def __init__(self, root: Schema) -> None:
        self._root = root
        self._parts = 0

    def mend(self, given: Any, place: tuple[str, ...], within: tuple[str, ...]) -> Schema:
        """`within` lists the references that led here."""
        self._parts += 1
        if self._parts > _MOST_PARTS or max(len(place), len(within)) > _DEEPEST:
            raise ValueError(f"the schema has over {_MOST_PARTS} parts or {_DEEPEST} levels")
        if isinstance(given, str):
            given = {"type": given}
        if not isinstance(given, dict):
            return {}
        if isinstance(given.get("$ref"), str):
            return self._inline(given, place, within)

        schema = {key: value for key, value in given.items() if _is_kept(key, value)}
        types = _types_of(given, place)
        if types:
            schema = {"type": types[0] if len(types) == 1 else types, **schema}
        if description := given.get("description"):
            schema["description"] = str(description)
        for key in _CHOICES:
            if isinstance(given.get(key), list):
                schema[key] = [self.mend(option, (*place, key), within) for option in given[key]]
        # Mending drops keywords that may be all that told two options apart.
        if "oneOf" in schema and "anyOf" not in schema:
            schema["anyOf"] = schema.pop("oneOf")
        if "object" in types:
            schema |= self._object_part(given, place, within)
        elif required := _required_in(given, place):
            schema["required"] = required
        if "array" in types:
            schema |= self._array_part(given, place, within)
        _mend_enum(schema, types)
        _mend_bounds(schema)
        return _without_null_default(schema)

    def _inline(self, given: Schema, place: tuple[str, ...], within: tuple[str, ...]) -> Schema:
        """Some servers refuse `$ref`. Where a schema contains itself, any value will do."""
        reference, beside = given["$ref"], {key: given[key] for key in given if key != "$ref"}
        if reference in within:
            return self.mend(beside, place, within)
        target: Any = self._root if reference.partition("/")[0] == "#" else None
        for key in reference.split("/")[1:]:
            key = unquote(key).replace("~1", "/").replace("~0", "~")
            members = (
                dict(zip(map(str, range(len(target))), target, strict=True))
                if isinstance(target, list)
                else target
            )
            target = members.get(key) if isinstance(members, dict) else None
        if not isinstance(target, dict):
            raise ValueError(f"{'.'.join(place)}: {reference} isn't part of the schema")
        return self.mend(target | beside, place, (*within, reference))

    def _object_part(
        self, given: Schema, place: tuple[str, ...], within: tuple[str, ...]
    ) -> Schema:
        members = given.get("properties") or {}
        if not isinstance(members, dict):
            raise ValueError(f"{'.'.join(place)}: properties must be an object")
        properties = {
            name: self.mend(part, (*place, name), within) for name, part in members.items()
        }
        marked = [
            name
            for name, part in members.items()
            if isinstance(part, dict) and part.get("required") is True
        ]
        part: Schema = {"properties": properties}
        if required := list(dict.fromkeys([*_required_in(given, place), *marked])):
            part = {
                "properties": properties | {name: {} for name in required if name not in properties}
            }
            part["required"] = required
        others = given.get("additionalProperties")
        if others is not None and "patternProperties" not in given:
            part["additionalProperties"] = (
                others if isinstance(others, bool) else self.mend(others, (*place, "*"), within)
            )
        return part

    def _array_part(self, given: Schema, place: tuple[str, ...], within: tuple[str, ...]) -> Schema:
        items = given.get("prefixItems") or given.get("items")
        if isinstance(items, list):  # A tuple, which few servers know.
            items = {"anyOf": items} if items else None
        return {"items": self.mend(items, (*place, "items"), within)}


def _is_kept(key: str, value: object) -> bool:
    """Some serialisers write null for a keyword that isn't set."""
    return key in _KEPT_AS_THEY_ARE and (value is not None or key in ("default", "const"))


def _required_in(given: Schema, place: tuple[str, ...]) -> list[str]:
    listed = given["required"] if isinstance(given.get("required"), list) else []
    if not all(isinstance(name, str) for name in listed):
        raise ValueError(f"{'.'.join(place)}: required must list names")
    return list(dict.fromkeys(listed))


def _types_of(given: Schema, place: tuple[str, ...]) -> list[str]:
    named = given.get("type")
    if named is None:
        implied = {"properties": "object", "items": "array"}
        return [name for key, name in implied.items() if key in given][:1]
    spellings = [
        str(name).strip().lower() for name in (named if isinstance(named, list) else [named])
    ]
    if any(spelling in _ANY_TYPE for spelling in spellings):
        return []
    if unknown := [spelling for spelling in spellings if spelling not in _TYPE_OF]:
        raise ValueError(f"{'.'.join(place)}: {unknown[0]!r} is not a type")
    nullable = ["null"] if given.get("nullable") is True else []
    return list(dict.fromkeys([*map(_TYPE_OF.__getitem__, spellings), *nullable]))


def _mend_enum(schema: Schema, types: list[str]) -> None:
    """An enum that no value of its type can match would refuse every call."""
    members = schema.get("enum")
    if not isinstance(members, list) or not members:
        schema.pop("enum", None)
    elif types == ["array"] and not any(isinstance(member, list) for member in members):
        schema["items"].setdefault("enum", schema.pop("enum"))
        _mend_enum(schema["items"], _types_of(schema["items"], ()))
    elif types and "string" not in types and all(isinstance(member, str) for member in members):
        if read := _read_as(types, members):
            schema["enum"] = read
        else:
            schema["type"] = "string"
            for key in ("properties", "additionalProperties", "items"):
                schema.pop(key, None)


def _read_as(types: list[str], texts: list[str]) -> list[Any] | None:
    with suppress(ValueError):
        read = [jsonio.loads(text.lower()) for text in texts]
        if all(jsonschema_rs.is_valid({"type": types}, value) for value in read):
            return read
    return None


def _without_null_default(schema: Schema) -> Schema:
    """`X | None = None` becomes plain X. The gate reads a null for it as left out."""
    if schema.keys() - {"description"} == {"anyOf", "default"} and schema["default"] is None:
        match schema["anyOf"]:
            case [plain, {"type": "null"}] | [{"type": "null"}, plain]:
                beside = {key: schema[key] for key in schema if key != "anyOf"}
                return _without_null_default(plain | beside)
    return schema


def _mend_bounds(schema: Schema) -> None:
    """Draft 4 wrote `exclusiveMinimum: true` beside `minimum`."""
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if isinstance(schema.get(exclusive), bool) and schema.pop(exclusive) and bound in schema:
            schema[exclusive] = schema.pop(bound)


def _as_one_object(schema: Schema) -> Schema:
    """Servers want a plain object at the top. What a choice there demands is left to the tool."""
    if schema.get("type", "object") not in ("object", ["object", "null"], ["null", "object"]):
        raise ValueError(f"parameters must be an object, not {schema['type']}")
    properties, required = dict(schema.get("properties", {})), list(schema.get("required", ()))
    for key in _CHOICES:
        for option in schema.pop(key, ()):
            for name, part in option.get("properties", {}).items():
                known = properties.get(name)
                properties[name] = (
                    {"anyOf": [known, part]} if known and part and known != part else known or part
                )
            required += option.get("required", ()) if key == "allOf" else ()
    top: Schema = {
        key: schema[key] for key in ("additionalProperties", "description") if key in schema
    }
    return {
        "type": "object",
        "properties": properties | {name: {} for name in required if name not in properties},
        "required": list(dict.fromkeys(required)),
        **top,
    }

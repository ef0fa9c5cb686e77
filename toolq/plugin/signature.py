"""Reads a function as a tool: what the model may pass, and what toolq hands it."""

import inspect
from annotationlib import Format
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from types import SimpleNamespace
from typing import (
    Annotated,
    Any,
    NotRequired,
    TypeAliasType,
    TypedDict,
    cast,
    get_args,
    get_origin,
    get_type_hints,
)

import docstring_parser
from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, with_config
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema

from toolq.plugin.context import Context
from toolq.plugin.errors import InvalidArguments
from toolq.plugin.problems import describe
from toolq.plugin.progress import StreamWriter
from toolq.plugin.settings import Settings
from toolq.plugin.state import ToolInnerState

_SUPPLIED_BY_NAME = {"inner_state": ToolInnerState, "stream_writer": StreamWriter}
_SUPPLIED_BY_TYPE = (Context, Settings, ToolInnerState, StreamWriter)


class Signature:
    def __init__(self, function: Callable[..., Any], excluded: Iterable[str] = ()) -> None:
        function = _flattened(function)
        # What a partial has bound may be a key, which a default in the schema would give away.
        self._hidden = {*excluded, *(function.keywords if isinstance(function, partial) else ())}
        body = _body_of(function)
        if inspect.isgeneratorfunction(body) or inspect.isasyncgenfunction(body):
            raise TypeError("a tool returns its result: use stream_writer.put instead of yield")
        self.is_async = inspect.iscoroutinefunction(body)

        docstring = docstring_parser.parse(_docstring_of(function))
        notes = {note.arg_name: note.description for note in docstring.params}
        paragraphs = docstring.short_description, docstring.long_description
        between = "\n\n" if docstring.blank_after_short_description else "\n"
        self.description = between.join(filter(None, paragraphs))

        self._supplied: dict[str, type] = {}
        self.unfilled: list[str] = []
        """Hidden parameters with no default, which only a direct caller could pass."""
        fields, takes_any = {}, False
        for name, parameter in parameters_of(function).items():
            if parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
                takes_any |= parameter.kind is parameter.VAR_KEYWORD
            elif parameter.kind is parameter.POSITIONAL_ONLY:
                raise TypeError(f"the parameter {name} can't be passed by name")
            elif supplied := _supplied_type(parameter, body):
                self._supplied[name] = supplied
            elif name not in self._hidden:
                fields[name] = _field(_hint(parameter, body), parameter.default, notes.get(name))
            elif parameter.default is parameter.empty:
                self.unfilled.append(name)

        # A TypedDict, unlike a model, takes any name for a field: `json`, `copy`, `_id`.
        shape = cast(Any, TypedDict)("Arguments", fields)
        config = ConfigDict(extra="allow" if takes_any else "forbid")
        self._arguments = TypeAdapter[dict[str, Any]](with_config(config)(shape))

    @property
    def settings_type(self) -> type[Settings] | None:
        return next((kind for kind in self._supplied.values() if issubclass(kind, Settings)), None)

    @property
    def is_stateful(self) -> bool:
        return ToolInnerState in self._supplied.values()

    def parameters(self) -> dict[str, Any]:
        """The JSON Schema of what the model may pass."""
        return self._arguments.json_schema(schema_generator=_Untitled)

    def read(self, arguments: str) -> dict[str, Any]:
        """Keyword arguments from the model's JSON."""
        try:
            keywords = self._arguments.validate_json(arguments)
        except ValidationError as error:
            raise InvalidArguments(describe(error)) from None
        if smuggled := keywords.keys() & {*self._hidden, *self._supplied}:
            raise InvalidArguments(f"{min(smuggled)}: unknown key")
        return keywords

    def supplied(self, values: Mapping[type, object]) -> dict[str, Any]:
        """Keyword arguments for the parameters that toolq fills, from their values by type."""
        return {name: values[kind] for name, kind in self._supplied.items() if kind in values}


class _Untitled(GenerateJsonSchema):
    """Leaves titles out: they only repeat the names, and cost tokens."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def decimal_schema(self, schema: Any) -> dict[str, Any]:
        return {"type": "string", "format": "decimal"}  # A long number would be rounded on its way.

    def generate(self, schema: Any, mode: Any = "validation") -> dict[str, Any]:
        generated = super().generate(schema, mode)
        for part in (generated, *generated.get("$defs", {}).values()):
            part.pop("title", None)
        return generated


def parameters_of(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    """Its hints may name what is imported only for type checkers."""
    return inspect.signature(function, annotation_format=Format.FORWARDREF).parameters


def _flattened(function: Callable[..., Any]) -> Callable[..., Any]:
    """A partial that has attributes may hide what it, or another inside it, has bound."""
    if isinstance(function, partial):
        return partial(_flattened(function.func), *function.args, **function.keywords)
    return function


def _body_of(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function that has the hints."""
    if isinstance(function, partial):
        return _body_of(function.func)
    return function if inspect.isroutine(function) else type(function).__call__


def _docstring_of(function: Callable[..., Any]) -> str:
    if isinstance(function, partial):
        return _docstring_of(function.func)
    # An undocumented `__call__` would inherit "Call self as a function."
    body = _body_of(function)
    return inspect.getdoc(body if body.__doc__ else function) or ""


def _hint(parameter: inspect.Parameter, body: Callable[..., Any]) -> Any:
    """Resolved one by one, so that a return type that is only imported for checkers is no fault."""
    if parameter.annotation is parameter.empty:
        return Any
    holder = SimpleNamespace(__annotations__={"hint": parameter.annotation})
    names = getattr(inspect.unwrap(body), "__globals__", {})
    return _unaliased(get_type_hints(holder, names, include_extras=True)["hint"])


def _unaliased(hint: Any) -> Any:
    return _unaliased(hint.__value__) if isinstance(hint, TypeAliasType) else hint


def _supplied_type(parameter: inspect.Parameter, body: Callable[..., Any]) -> type | None:
    """Also finds it in `Context | None`, which lets a test leave the parameter out."""
    if parameter.name in _SUPPLIED_BY_NAME:
        return _SUPPLIED_BY_NAME[parameter.name]
    try:
        hint = _hint(parameter, body)
    except NameError:  # No fault in a hidden parameter. Any other raises it again.
        return None
    parts = (part for part in _parts_of(hint, []) if isinstance(part, type))
    return next((part for part in parts if issubclass(part, _SUPPLIED_BY_TYPE)), None)


def _parts_of(hint: Any, aliases: list[TypeAliasType]) -> Iterator[Any]:
    """At any depth. It is within the `aliases`, which may name themselves."""
    yield hint
    if isinstance(hint, TypeAliasType) and hint not in aliases:
        yield from _parts_of(hint.__value__, [*aliases, hint])
    for part in get_args(hint):
        yield from _parts_of(part, aliases)


def _field(hint: Any, default: Any, note: str | None) -> Any:
    base, *marks = get_args(hint) if get_origin(hint) is Annotated else (hint,)
    marks = [Field(description=mark) if isinstance(mark, str) else mark for mark in marks]
    if note:
        marks.insert(0, Field(description=note))
    if default is None:
        base = base | None
    if default is not inspect.Parameter.empty:
        marks.append(default if isinstance(default, FieldInfo) else Field(default=default))
    annotated: Any = Annotated[base, *marks] if marks else base
    return (
        annotated if FieldInfo.from_annotation(annotated).is_required() else NotRequired[annotated]
    )

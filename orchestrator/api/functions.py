"""The caller's own function tools, and a request's choice among all tools, in either API."""

from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import BaseModel, Field

from orchestrator.api.errors import ApiError
from toolq.records.terms import Function


class FunctionDefinition(BaseModel):
    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
    description: str | None = None
    parameters: dict[str, Any] | None = None
    strict: bool | None = None


def functions_of(
    definitions: Iterable[FunctionDefinition], allowed: frozenset[str] | None
) -> tuple[Function, ...]:
    functions: dict[str, Function] = {}
    for each in definitions:
        if each.name in functions:
            message = f"Two tools have the name {each.name!r}."
            raise ApiError(400, "invalid_request", message, param="tools")
        functions[each.name] = Function(
            name=each.name,
            description=each.description,
            parameters=each.parameters,
            strict=each.strict,
        )
    return tuple(each for each in functions.values() if allowed is None or each.name in allowed)

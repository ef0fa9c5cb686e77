"""Joins the routes and their operations into an OpenAPI document."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from typing import Any

from fastapi.routing import APIRoute
from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema
from starlette.routing import BaseRoute

from orchestrator.api.docs.operations import SECTIONS, Operation
from orchestrator.api.docs.parameters import Json, in_path, in_query
from orchestrator.api.docs.replies import Error

_JSON = "application/json"
_ERROR_HEADERS = {
    "Retry-After": {"description": "Seconds to wait.", "schema": {"type": "integer"}},
    "x-should-retry": {
        "description": "`false` if another try can't help, or would run a tool again.",
        "schema": {"type": "string"},
    },
}


def spec_of(routes: Sequence[BaseRoute]) -> Json:
    operations = [each for section in SECTIONS.values() for each in section.values()]
    schemas = _Schemas([Error, *(shape for each in operations for shape in _shapes(each))])
    route_of: dict[object, APIRoute] = {
        route.endpoint: route for route in routes if isinstance(route, APIRoute)
    }
    paths: dict[str, Json] = defaultdict(dict)
    for title, section in SECTIONS.items():
        for endpoint, operation in section.items():
            route = route_of[endpoint]
            for method in sorted(map(str.lower, route.methods or ())):
                described = _described(operation, route, method, schemas)
                paths[route.path_format][method] = {"tags": [title], **described}
    error = {
        "description": "A refusal or a failure, in the shape of OpenAI's errors.",
        "headers": _ERROR_HEADERS,
        "content": {_JSON: {"schema": schemas.of(Error)}},
    }
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "toolq",
            "version": version("toolq"),
            "description": "Runs an LLM's tool calls on isolated workers, behind the OpenAI API.",
        },
        "servers": [{"url": "."}],
        "security": [{"key": []}],
        "tags": [{"name": title} for title in SECTIONS],
        "paths": paths,
        "components": {
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
            "responses": {"Error": error},
            "schemas": schemas.components,
        },
    }


class _Plainly(GenerateJsonSchema):
    """Without what only Python needs: packages, underscores, and a title for each field."""

    def normalize_name(self, name: str) -> str:
        module_and_class = (part.lstrip("_") for part in name.split(".")[-2:])
        return super().normalize_name("-".join(module_and_class))

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


class _Schemas:
    """They are made together, so that a model which several use is written once."""

    def __init__(self, shapes: Iterable[Any]) -> None:
        self._schemas, shared = TypeAdapter.json_schemas(
            [(shape, "validation", TypeAdapter(shape)) for shape in shapes],
            ref_template="#/components/schemas/{model}",
            schema_generator=_Plainly,
        )
        self.components: Json = shared["$defs"]

    def of(self, shape: Any) -> Json:
        return self._schemas[shape, "validation"]


def _shapes(operation: Operation) -> Iterable[Any]:
    return filter(None, (operation.body, operation.reply))


def _described(operation: Operation, route: APIRoute, method: str, schemas: _Schemas) -> Json:
    described = {
        "operationId": route.name
        if route.methods == {method.upper()}
        else f"{route.name}_{method}",
        "summary": operation.summary,
        "parameters": [
            *map(in_path, route.param_convertors),
            *_query(operation),
            *operation.headers,
        ],
        "responses": {
            "200": {"description": "Success.", "content": _replies(operation, schemas)},
            "default": {"$ref": "#/components/responses/Error"},
        },
    }
    if operation.body and method in ("post", "put"):
        body = {"schema": schemas.of(operation.body), "example": operation.example}
        described["requestBody"] = {"required": True, "content": {_JSON: body}}
    if not operation.needs_key:
        described["security"] = []
    return described


def _query(operation: Operation) -> list[Json]:
    if not operation.query:
        return []
    fields = operation.query.model_json_schema(schema_generator=_Plainly)["properties"]
    return [in_query(name, schema) for name, schema in fields.items()]


def _replies(operation: Operation, schemas: _Schemas) -> Json:
    content = {_JSON: {"schema": schemas.of(operation.reply)}} if operation.reply else {}
    return content | {operation.other_reply: {}} if operation.other_reply else content

"""Reads a request's body, and on whose behalf it is made."""

import hashlib
from collections.abc import Callable, Iterable
from copy import replace
from itertools import chain
from typing import Annotated, get_origin

from pydantic import BaseModel, Field, TypeAdapter, ValidationError
from starlette.requests import Request

from orchestrator.api.errors import ApiError
from orchestrator.api.request_body import get_body, receive_body
from orchestrator.loop.opening import Asked
from toolq import jsonio
from toolq.large_json import iterate_canonical_json
from toolq.offloading import offload
from toolq.plugin.problems import describe
from toolq.records.calls import Caller
from toolq.records.keys import Service

MOST_ITEMS, MOST_FUNCTIONS = 50_000, 512

NO_CONTROLS = r"^[^\x00-\x1f\x7f-\x9f]*$"
"""It goes into the OpenAPI spec, many of whose readers don't know Unicode classes."""
Label = Annotated[str, Field(max_length=256, pattern=NO_CONTROLS, coerce_numbers_to_str=True)]
"""Text that goes into the usage tables: short, and without control characters."""
_LABEL: TypeAdapter[str] = TypeAdapter(Label)


async def read_body[Body: BaseModel](request: Request, service: Service, shape: type[Body]) -> Body:
    body = await receive_body(request, service)
    try:
        return await offload(body.size, lambda: shape.model_validate(body.parse()))
    except ValidationError as error:
        raise _invalid(error) from None


def read_query[Body: BaseModel](request: Request, shape: type[Body]) -> Body:
    """A list may be given with commas, or by naming it again."""
    query = dict(request.query_params)
    for name in query.keys() & shape.model_fields.keys():
        values = request.query_params.getlist(name)
        if len(values) > 1 and get_origin(shape.model_fields[name].annotation) is not list:
            raise ApiError(400, "invalid_request", f"{name} takes only one value.", param=name)
        query[name] = ",".join(values)
    try:
        return shape.model_validate(query)
    except ValidationError as error:
        raise _invalid(error) from None


def credentials_of(request: Request) -> dict[str, str]:
    """The end user's, from `X-Toolq-Credential-<name>`, by their names in lower case."""
    prefix = "x-toolq-credential-"
    return {
        name.removeprefix(prefix): value
        for name, value in request.headers.items()
        if name.startswith(prefix)
    }


def caller_of(request: Request, service: Service, user: str | None = None) -> Caller:
    """`user` is the body's. The header wins, since a gateway in between may be what sets it."""
    user = _header(request, "X-Toolq-User") or user or None
    return Caller(
        service=service.name,
        user=user,
        has_admin_key=service.is_admin,
        group=_header(request, "X-Toolq-Group"),
        conversation=_header(request, "X-Toolq-Conversation"),
    )


async def build_run_request(request: Request, build: Callable[[], Asked]) -> Asked:
    """Call `build`, and add the request's digests, trace and reservation. Read the body first."""
    return await offload(get_body(request).size, lambda: _marked(build(), request))


def _marked(asked: Asked, request: Request) -> Asked:
    key, body = _header(request, "Idempotency-Key"), get_body(request)
    chunks: Iterable[bytes] = [body.content]
    if key:  # A client that builds the body again may order its keys in another way.
        chunks = iterate_canonical_json(body.parse(), body.size)
    body.content = b""
    caller, salt = asked.terms.caller, request.app.state.backend.store.installation.salt
    whose = jsonio.dumps([request.scope["path"], caller.user, caller.group, caller.conversation])
    handling = replace(
        asked.handling,
        idempotency_key=_digest([salt, key.encode()]) if key else None,
        request_digest=_digest(chain([salt, whose], chunks)),
    )
    is_a_retry = request.headers.get("x-stainless-retry-count", "0") != "0"
    traceparent = request.headers.get("traceparent")
    return replace(
        asked,
        handling=handling,
        is_a_retry=is_a_retry,
        traceparent=traceparent,
        reservation=body.reservation,
    )


def _digest(pieces: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return digest.hexdigest()[:32]


def _invalid(error: ValidationError) -> ApiError:
    first = error.errors(include_input=False)[0]
    place, is_no_object = first["loc"], first["type"] == "model_type" and not first["loc"]
    message = "The body must be a JSON object." if is_no_object else describe(error)
    return ApiError(400, "invalid_request", message, param=str(place[0]) if place else None)


def _header(request: Request, name: str) -> str | None:
    if not (value := request.headers.get(name)):
        return None
    try:
        return _LABEL.validate_python(value.encode("latin-1").decode())
    except ValueError:
        message = f"{name} must be up to 256 characters of UTF-8, with no control characters."
        raise ApiError(400, "invalid_request", message) from None

"""`/v1/tools`: the catalog, and single calls with no model."""

from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import Field

from orchestrator.api.backend import admit
from orchestrator.api.cancelling import while_connected
from orchestrator.api.errors import STATUS_OF_REFUSAL, refused
from orchestrator.api.files import listed_file
from orchestrator.api.json_response import JsonResponse
from orchestrator.api.requests import Label, build_run_request, caller_of, credentials_of, read_body
from orchestrator.catalog import Tool
from orchestrator.loop.opening import Asked
from orchestrator.validation import ClosedModel
from toolq import jsonio
from toolq.records.results import Outcome

router = APIRouter()


class CallRequest(ClosedModel):
    arguments: dict[str, Any] = Field(default_factory=dict)
    user: Label | None = None
    safety_identifier: Label | None = None


@router.get("/v1/tools")
async def list_tools(request: Request) -> Response:
    backend, service = await admit(request)
    await backend.catalog.catch_up()
    tools = backend.gate.offer(caller_of(request, service))
    listing = {"object": "list", "data": [listed_tool(tool) for tool in tools]}
    return JsonResponse(
        listing | {"errors": backend.catalog.errors} if service.is_admin else listing
    )


@router.post("/v1/tools/{name:path}/calls")
async def call_tool(request: Request, name: str) -> Response:
    backend, service = await admit(request)
    body = await read_body(request, service, CallRequest)
    caller = caller_of(request, service, body.safety_identifier or body.user)
    if not backend.catalog.find(name):
        await backend.catalog.catch_up()
    build = partial(Asked.for_a_call, caller, credentials_of(request), name, body.arguments)
    asked = await build_run_request(request, build)
    with while_connected(request.receive):
        ended = await backend.loop.call(asked)

    result = ended.result
    # A tool that ran and failed is a 200 with an error: a 5xx would make clients run it again.
    if result.outcome in STATUS_OF_REFUSAL:
        raise refused(result)
    call = {
        "id": ended.id,
        "object": "tool_call",
        "tool": ended.call.name,
        "outcome": result.outcome,
    }
    if result.outcome is not Outcome.OK:
        return JsonResponse(call | result.value)
    # The result is JSON already, and may hold what our own reader wouldn't take.
    value = result.content.encode() if result.is_json else jsonio.dumps(result.content)
    head = jsonio.dumps(call | {"files": [listed_file(file) for file in result.files]})
    return Response(b'%b,"result":%b}' % (head[:-1], value), media_type="application/json")


def listed_tool(tool: Tool) -> dict[str, Any]:
    return {
        "name": tool.name,
        "object": "tool",
        "aliases": tool.entry.aliases,
        "description": tool.entry.description,
        "parameters": tool.entry.parameters,
        "pool": tool.pool,
        "timeout_ms": round(tool.timeout.total_seconds() * 1000),
        "idempotent": tool.idempotent,
        "version": tool.entry.version,
    }

"""`/v1/usage`, and erasing a user's content."""

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from orchestrator.api.backend import Backend, admit, require_service
from orchestrator.api.errors import ApiError
from orchestrator.api.json_response import JsonResponse
from orchestrator.api.requests import Label, caller_of, read_query
from toolq.records.keys import Service
from toolq.records.reports import Question

router = APIRouter()


class UsageQuery(Question):
    limit: int = Field(default=1000, ge=1, le=10_000)


class Erasure(BaseModel):
    model_config = ConfigDict(extra="forbid")

    user: Label = Field(min_length=1)
    service: Label | None = None


@router.get("/v1/usage")
async def read_usage(request: Request) -> Response:
    backend, service = await admit(request)
    question = read_query(request, UsageQuery)
    if question.service or not service.is_admin:
        question.service = await _resolve_service(backend, service, question.service)
    caller = caller_of(request, service)
    if not caller.can_access(question.group):
        raise ApiError(404, "group_not_found", "There is no such group.", param="group")
    question.group = caller.group or question.group
    return JsonResponse((await backend.store.usage.report(question)).as_json())


@router.delete("/v1/content")
async def erase_content(request: Request) -> Response:
    backend, service = await admit(request)
    erasure = read_query(request, Erasure)
    whose = await _resolve_service(backend, service, erasure.service)
    await require_service(backend, whose)
    abort, group = backend.loop.node.abort_run, caller_of(request, service).group
    runs = await backend.store.eraser.user(whose, erasure.user, abort, group=group)
    return JsonResponse({"deleted": True, "runs": runs})


async def _resolve_service(backend: Backend, own: Service, named: str | None) -> str:
    name = await backend.store.keys.resolve_service(named) if named else own.name
    if name != own.name and not own.is_admin:
        raise ApiError(403, "forbidden", "Naming another service needs an admin key.")
    return name

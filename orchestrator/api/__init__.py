"""The HTTP API."""

from fastapi import APIRouter, FastAPI, Request, Response
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from orchestrator.api import (
    chat_completions,
    console,
    docs,
    files,
    limits,
    mcp,
    metrics,
    state,
    tools,
    usage,
)
from orchestrator.api.backend import Backend, admit
from orchestrator.api.errors import ApiError, api_error
from orchestrator.api.json_response import JsonResponse
from orchestrator.api.responses import conversations
from orchestrator.api.responses import routes as responses
from orchestrator.gate.refusal import Refusal
from orchestrator.loop.failures import RunFailed, RunLost
from orchestrator.models.failures import ModelError
from toolq.errors import AmbiguousServiceError, Unavailable

router = APIRouter()


def create_app(backend: Backend) -> FastAPI:
    app = FastAPI(
        title="toolq",
        openapi_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.backend = backend
    for routes in (
        chat_completions.router,
        responses.router,
        conversations.router,
        tools.router,
        files.router,
        state.router,
        limits.router,
        usage.router,
        mcp.router,
        metrics.router,
        router,
        docs.router,
        console.router,
    ):
        app.router.routes += routes.routes  # `include_router` would add a layer to each request.
    expected = ApiError, ModelError, Refusal, Unavailable, RunFailed, RunLost, HTTPException
    for kind in (*expected, AmbiguousServiceError, Exception):
        app.add_exception_handler(kind, _answer_error)
    app.add_exception_handler(ClientDisconnect, _answer_nobody)
    return app


@router.get("/v1/models")
async def list_models(request: Request) -> Response:
    backend, _ = await admit(request)
    return JsonResponse({"object": "list", "data": await backend.models.listing()})


@router.get("/v1/models/{name:path}")
async def retrieve_model(request: Request, name: str) -> Response:
    backend, _ = await admit(request)
    for model in await backend.models.listing():
        if model.get("id") == name:
            return JsonResponse(model)
    raise ApiError(404, "model_not_found", f"There is no model {name!r}.")


@router.get("/healthz")
async def health() -> Response:
    return JsonResponse({"status": "ok"})


@router.get("/readyz")
async def readiness(request: Request) -> Response:
    backend: Backend = request.app.state.backend
    backend.require_catalog()
    await backend.heartbeat.require_the_store()
    if await backend.store.disk.was_full_within(seconds=3):
        message = "Postgres can't write: its disk is full or faulty."
        raise ApiError(503, "unavailable", message, headers={"Retry-After": "1"})
    return JsonResponse({"status": "ok"})


async def _answer_error(_: Request, error: Exception) -> Response:
    return api_error(error).response()


async def _answer_nobody(_: Request, __: Exception) -> Response:
    return Response(status_code=499)

"""The search for runs, and one run with its content and files."""

import re
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Request, Response
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from orchestrator.api.backend import Backend
from orchestrator.api.console.access import PRIVATE, admit_operator, reply
from orchestrator.api.console.parts import part_of
from orchestrator.api.errors import ApiError
from orchestrator.api.requests import Label, read_query
from orchestrator.refs import run_behind
from toolq.ids import is_id, time_of
from toolq.records.browsing import Findings, RunFilter
from toolq.records.runs import END_POSITION, Status

router = APIRouter()
_PREFIX = re.compile(r"^(resp_|chatcmpl-|mcp_)")
_MOST_ITEMS = 50


def _own_id(shown: str) -> str:
    """Of a run or a call, from any form in which an API shows it."""
    shown = shown.strip().lower()
    if not is_id(id := run_behind(shown) or _PREFIX.sub("", shown)):
        raise ValueError("this is not the id of a run or a call")
    return id


ShownId = Annotated[str, AfterValidator(_own_id)]
Position = Annotated[int, Field(ge=-END_POSITION, le=END_POSITION)]


class Search(BaseModel):
    model_config = ConfigDict(extra="forbid")

    id: ShownId | None = None
    """It names one run, so the other terms don't count."""
    before: ShownId | None = None
    service: Label | None = None
    user: Label | None = None
    group: Label | None = None
    status: Status | None = None
    tool: Label | None = None
    failed: bool = False


class ItemChoice(BaseModel):
    at: Annotated[
        list[Position], BeforeValidator(lambda text: text.split(",")), Field(max_length=_MOST_ITEMS)
    ]
    whole: bool = False


@router.get("/console/api/runs")
async def find_runs(request: Request) -> Response:
    store, search = (await admit_operator(request)).store, read_query(request, Search)
    if search.id:
        run_id = await store.run_search.run_of(search.id)
        found = Findings(run_ids=[run_id] if run_id else [], searched_to=None)
    else:
        search.service = search.service and await store.keys.resolve_service(search.service)
        wanted = RunFilter(**search.model_dump(exclude={"id", "before"}))
        found = await store.run_search.find(wanted, search.before)
    last = found.searched_to
    return reply(
        {
            "runs": await store.timelines.summaries(found.run_ids),
            "next": last and {"before": last, "time": time_of(last) * 1000},
        }
    )


@router.get("/console/api/runs/{id}")
async def read_run(request: Request, id: str) -> Response:
    backend = await admit_operator(request)
    if not (timeline := await backend.store.timelines.timeline(await _run_id(backend, id))):
        raise _not_found(id)
    return reply({"timeline": timeline, "flower": backend.flower_url})


@router.get("/console/api/runs/{id}/items")
async def read_items(request: Request, id: str) -> Response:
    backend, choice = await admit_operator(request), read_query(request, ItemChoice)
    items = await backend.store.timelines.items(await _run_id(backend, id), choice.at)
    parts = [part_of(position, item, whole=choice.whole) for position, item in items.items()]
    return reply({"parts": [part for part in parts if part]})


@router.post("/console/api/runs/{id}/cancel")
async def cancel_run(request: Request, id: str) -> Response:
    backend = await admit_operator(request)
    if stored := await backend.store.archive.run(await _run_id(backend, id), with_inputs=False):
        await backend.loop.cancel(stored.run)
    return reply({})


@router.get("/console/api/files/{file_id}")
async def read_file(request: Request, file_id: str) -> Response:
    files = (await admit_operator(request)).store.files
    if not (found := file_id.isprintable() and await files.read(file_id, reader=None)):
        raise ApiError(404, "file_not_found", "There is no such file.")
    # Never under its own type, so that no browser takes it for a page or a script.
    return Response(found[1], headers=PRIVATE, media_type="application/octet-stream")


async def _run_id(backend: Backend, shown: str) -> str:
    with suppress(ValueError):
        if run_id := await backend.store.run_search.run_of(_own_id(shown)):
            return run_id
    raise _not_found(shown)


def _not_found(shown: str) -> ApiError:
    return ApiError(404, "run_not_found", f"There is no run or call {shown[:100]!r}.")

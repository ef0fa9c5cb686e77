"""`/v1/responses`."""

from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing
from copy import replace
from functools import partial

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from orchestrator.api.backend import Backend, admit
from orchestrator.api.cancelling import while_connected
from orchestrator.api.errors import ApiError, api_error, failed_run, unsupported
from orchestrator.api.event_stream import EventStream, frame
from orchestrator.api.json_response import JsonResponse, build_json_response
from orchestrator.api.requests import (
    build_run_request,
    caller_of,
    credentials_of,
    read_body,
    read_query,
)
from orchestrator.api.responses.lookup import find_conversation, find_response
from orchestrator.api.responses.output_items import shown
from orchestrator.api.responses.pages import PageQuery, page
from orchestrator.api.responses.request import ResponseRequest
from orchestrator.api.responses.view import Json, ResponseView
from orchestrator.api.stored_reads import limit_stored_read
from orchestrator.loop.events import Accepted, Event, Spoke
from orchestrator.loop.failures import CANCELLED
from orchestrator.loop.opening import Asked
from toolq.offloading import offload
from toolq.records.runs import StoredRun
from toolq.sizes import estimate_size

router = APIRouter()


class RetrieveQuery(BaseModel):
    stream: bool = False
    starting_after: int = Field(default=-1, ge=-1)


@router.post("/v1/responses")
async def create_response(request: Request) -> Response:
    backend, service = await admit(request)
    body = await read_body(request, service, ResponseRequest)
    caller = caller_of(request, service, body.safety_identifier or body.user)
    asked = await build_run_request(request, partial(body.asked, caller, credentials_of(request)))
    events = backend.loop.converse(await _in_its_place(backend, body, asked))
    with while_connected(request.receive):
        if body.stream:
            return await _stream_of(events)
        async with aclosing(events):
            if body.background:
                return await _as_it_stands(backend, await anext(events))
            view = ResponseView()
            async for event in events:
                view.show(event)
    if view.failure and view.failure != CANCELLED:
        raise failed_run(view.failure, has_called=view.has_called)
    return await build_json_response(view.response)


@router.get("/v1/responses/{response_id}")
@limit_stored_read
async def retrieve_response(request: Request, response_id: str) -> Response:
    backend, service = await admit(request)
    query = read_query(request, RetrieveQuery)
    stored = await find_response(backend, caller_of(request, service), response_id)
    if not query.stream:
        return await _snapshot(await backend.loop.follower.so_far(stored))
    if not stored.run.handling.background:
        raise unsupported("stream", "Only the stream of a background response is kept.")
    return await _stream_of(backend.loop.follow(stored), query.starting_after)


@router.post("/v1/responses/{response_id}/cancel")
async def cancel_response(request: Request, response_id: str) -> Response:
    backend, service = await admit(request)
    caller = caller_of(request, service)
    await backend.loop.cancel((await find_response(backend, caller, response_id)).run)
    ended = await find_response(backend, caller, response_id)
    return await _snapshot(await backend.loop.follower.so_far(ended))


@router.delete("/v1/responses/{response_id}")
async def delete_response(request: Request, response_id: str) -> Response:
    backend, service = await admit(request)
    run = (await find_response(backend, caller_of(request, service), response_id)).run
    await backend.loop.cancel(run)
    await backend.store.eraser.erase_response(run.id)
    return JsonResponse({"id": response_id, "object": "response.deleted", "deleted": True})


@router.get("/v1/responses/{response_id}/input_items")
@limit_stored_read
async def list_input_items(request: Request, response_id: str) -> Response:
    backend, service = await admit(request)
    query = read_query(request, PageQuery)
    caller = caller_of(request, service)
    inputs = (await find_response(backend, caller, response_id, with_inputs=True)).inputs
    items = await offload(estimate_size(inputs), shown, inputs)
    if query.order == "desc":
        items.reverse()
    if query.after is not None:
        ids = [item["id"] for item in items]
        if query.after not in ids:
            raise query.unknown_cursor()
        items = items[ids.index(query.after) + 1 :]
    return await page(items[: query.limit], has_more=len(items) > query.limit)


async def _in_its_place(backend: Backend, body: ResponseRequest, asked: Asked) -> Asked:
    """In its conversation, or after the previous response."""
    caller = asked.terms.caller
    if body.conversation:
        named = body.conversation.id
        found = await find_conversation(backend, caller, named, "conversation")
        caller = replace(caller, conversation=caller.conversation or named)
        terms = replace(asked.terms, caller=caller)
        handling = replace(asked.handling, conversation_id=found.id)
        return replace(asked, terms=terms, conversation=found, handling=handling)
    if not body.previous_response_id:
        return asked
    param = "previous_response_id"
    previous = await find_response(backend, caller, body.previous_response_id, param)
    _require_that_it_can_be_continued(previous, param)
    handling = replace(asked.handling, previous_id=previous.run.id)
    return replace(asked, previous=previous, handling=handling)


def _require_that_it_can_be_continued(previous: StoredRun, param: str) -> None:
    if not previous.status.is_final:
        message = "That response hasn't ended. Wait for it, or queue turns in a conversation."
        raise ApiError(400, "response_in_progress", message, param=param)
    if conversation := previous.run.handling.conversation_id:
        raise unsupported(param, f"That response is a turn of conv_{conversation}: name that.")


async def _as_it_stands(backend: Backend, accepted: Event) -> Response:
    assert isinstance(accepted, Accepted)
    if accepted.is_joined and (
        stored := await backend.store.archive.run(accepted.run.id, with_inputs=False)
    ):
        return await _snapshot(await backend.loop.follower.so_far(stored))
    return await _snapshot([accepted])


async def _snapshot(events: Iterable[Event]) -> Response:
    view = ResponseView()
    for event in events:
        view.show(event)
    return await build_json_response(view.response)


async def _stream_of(events: AsyncGenerator[Event], starting_after: int = -1) -> Response:
    frames = _frames(events, starting_after)
    return EventStream(await anext(frames), frames)


async def _frames(events: AsyncGenerator[Event], starting_after: int) -> AsyncGenerator[bytes]:
    """The first comes when the run is accepted, and may be empty. A failure before is raised."""
    view, has_begun = ResponseView(), False
    try:
        async with aclosing(events):
            async for event in events:
                updates = [
                    each for each in view.show(event) if each["sequence_number"] > starting_after
                ]
                size = len(event.text) if isinstance(event, Spoke) else estimate_size(updates)
                frames = await offload(size, _encode_frames, updates, size)
                if frames or not has_begun:
                    yield frames
                has_begun = True
    except Exception as error:
        if not has_begun:
            raise
        yield frame(api_error(error).body())


def _encode_frames(updates: list[Json], size: int) -> bytes:
    return b"".join(frame(update, update["type"], size) for update in updates)

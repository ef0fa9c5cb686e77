"""`/v1/conversations`."""

from copy import replace
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import Field

from orchestrator.api.backend import admit
from orchestrator.api.errors import ApiError
from orchestrator.api.json_response import JsonResponse, build_json_response
from orchestrator.api.request_body import get_body
from orchestrator.api.requests import Label, caller_of, read_body, read_query
from orchestrator.api.responses.input_items import InputItems, items_of
from orchestrator.api.responses.lookup import find_conversation
from orchestrator.api.responses.output_items import label_of, shown
from orchestrator.api.responses.pages import PageQuery, page
from orchestrator.api.responses.request import Metadata
from orchestrator.api.responses.tool_options import Closed
from orchestrator.api.stored_reads import limit_stored_read
from toolq.ids import new_id, time_of
from toolq.offloading import offload
from toolq.records.conversations import Conversation
from toolq.records.state import StateAddress, StateScope
from toolq.sizes import estimate_size

router = APIRouter()
_ONE = "/v1/conversations/{conversation_id}"


class ConversationUpdate(Closed):
    metadata: Metadata = {}


class NewConversation(ConversationUpdate):
    items: InputItems = []
    safety_identifier: Label | None = None


class NewItems(Closed):
    items: InputItems = Field(min_length=1)


@router.post("/v1/conversations")
async def create_conversation(request: Request) -> Response:
    backend, service = await admit(request)
    body = await read_body(request, service, NewConversation)
    conversation = Conversation(id=new_id(), metadata=body.metadata)
    caller = caller_of(request, service, body.safety_identifier)
    items = await offload(get_body(request).size, items_of, body.items)
    await backend.store.conversations.create(caller, conversation, items)
    return JsonResponse(_shown(conversation))


@router.get(_ONE)
async def retrieve_conversation(request: Request, conversation_id: str) -> Response:
    backend, service = await admit(request)
    found = await find_conversation(backend, caller_of(request, service), conversation_id)
    return JsonResponse(_shown(found))


@router.post(_ONE)
async def update_conversation(request: Request, conversation_id: str) -> Response:
    backend, service = await admit(request)
    body = await read_body(request, service, ConversationUpdate)
    caller = caller_of(request, service)
    found = await find_conversation(backend, caller, conversation_id)
    changed = replace(found, metadata=body.metadata)
    await backend.store.conversations.update(caller, changed)
    return JsonResponse(_shown(changed))


@router.delete(_ONE)
async def delete_conversation(request: Request, conversation_id: str) -> Response:
    backend, service = await admit(request)
    caller = caller_of(request, service)
    found = await find_conversation(backend, caller, conversation_id)
    scope, tools = StateScope.CONVERSATION, backend.catalog.tools.values()
    addresses = (
        StateAddress(service=service.name, name=name, scope=scope, owner=conversation_id)
        for tool in tools
        if (name := tool.entry.state_name)
    )
    await backend.store.states.delete(caller, addresses)
    await backend.store.conversations.delete(found.id)
    return JsonResponse({"id": conversation_id, "object": "conversation.deleted", "deleted": True})


@router.post(f"{_ONE}/items")
async def add_items(request: Request, conversation_id: str) -> Response:
    backend, service = await admit(request)
    body = await read_body(request, service, NewItems)
    size = get_body(request).size
    items = await offload(size, items_of, body.items)
    caller = caller_of(request, service)
    found = await find_conversation(backend, caller, conversation_id)
    added = await backend.store.conversations.add_items(caller, found.id, items)
    return await page(await offload(size, shown, added), has_more=False)


@router.get(f"{_ONE}/items")
@limit_stored_read
async def list_items(request: Request, conversation_id: str) -> Response:
    backend, service = await admit(request)
    query, store = read_query(request, PageQuery), backend.store.conversations
    found = await find_conversation(backend, caller_of(request, service), conversation_id)
    labels = await store.page(
        found.id,
        after=None if query.after is None else label_of(query.after),
        most=query.limit + 1,
        newest_first=query.order == "desc",
    )
    if labels is None:
        raise query.unknown_cursor()
    wanted = labels[: query.limit]
    stored = await store.items(found.id, *wanted) if wanted else []
    items = await offload(estimate_size(stored), shown, stored)
    by_label = {label_of(item["id"]): item for item in items}
    data = [by_label[label] for label in wanted if label in by_label]
    return await page(data, has_more=len(labels) > query.limit)


@router.get(f"{_ONE}/items/{{item_id}}")
@limit_stored_read
async def retrieve_item(request: Request, conversation_id: str, item_id: str) -> Response:
    backend, service = await admit(request)
    found = await find_conversation(backend, caller_of(request, service), conversation_id)
    stored = await backend.store.conversations.items(found.id, _label(item_id))
    for item in await offload(estimate_size(stored), shown, stored):
        return await build_json_response(item)
    raise _no_such_item(item_id)


@router.delete(f"{_ONE}/items/{{item_id}}")
async def delete_item(request: Request, conversation_id: str, item_id: str) -> Response:
    backend, service = await admit(request)
    found = await find_conversation(backend, caller_of(request, service), conversation_id)
    if not await backend.store.conversations.delete_item(found.id, _label(item_id)):
        raise _no_such_item(item_id)
    return JsonResponse(_shown(found))


def _shown(conversation: Conversation) -> dict[str, Any]:
    return {
        "id": f"conv_{conversation.id}",
        "object": "conversation",
        "created_at": int(time_of(conversation.id)),
        "metadata": conversation.metadata,
    }


def _label(item_id: str) -> str:
    if not (item_id.isprintable() and (label := label_of(item_id))):
        raise _no_such_item(item_id)
    return label


def _no_such_item(item_id: str) -> ApiError:
    return ApiError(404, "item_not_found", f"There is no item {item_id[:100]!r}.")

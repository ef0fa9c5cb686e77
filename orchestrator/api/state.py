"""`/v1/state`: exports a service's tool state, and loads it again."""

from copy import replace
from functools import partial
from typing import Annotated, Any, Self

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, ConfigDict, Field, model_validator

from orchestrator.api.backend import Backend, admit
from orchestrator.api.errors import ApiError
from orchestrator.api.json_response import JsonResponse, build_json_response
from orchestrator.api.requests import NO_CONTROLS, Label, caller_of, read_body, read_query
from orchestrator.api.stored_reads import limit_stored_read
from orchestrator.validation import ClosedModel
from toolq import ToolInnerState
from toolq.plugin.state import LONGEST_STATE
from toolq.records.state import StateAddress, StateScope, StoredState
from toolq.store.states import ForeignStateError

router = APIRouter()
_MOST = 1000


class StateQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    tool: Label | None = None
    owner: Label | None = None
    after: Annotated[str, Field(pattern=NO_CONTROLS)] = ""
    limit: int = Field(default=100, ge=1, le=_MOST)


class StateRecord(ToolInnerState, ClosedModel):
    tool: Label
    scope: StateScope
    owner: Label = ""
    group: Label | None = None
    per_group: bool = False

    @model_validator(mode="after")
    def _has_its_owner(self) -> Self:
        if bool(self.owner) == (self.scope is StateScope.GLOBAL):
            raise ValueError("a global state has no owner, and every other has one")
        if self.group and self.scope is StateScope.GLOBAL:
            raise ValueError("a global state has no group")
        if self.per_group and not (self.group and self.scope is StateScope.USER):
            raise ValueError("`per_group` requires a `group` and the scope `user`")
        return self

    @model_validator(mode="after")
    def _is_one_that_a_tool_could_leave(self) -> Self:
        if (
            len(ToolInnerState(state=self.state, meta_state=self.meta_state).as_json())
            > LONGEST_STATE
        ):
            raise ValueError(f"the state is over {LONGEST_STATE:,} characters long")
        return self


class StateList(BaseModel):
    data: list[StateRecord] = Field(min_length=1, max_length=_MOST, fail_fast=True)


@router.get("/v1/state")
@limit_stored_read
async def export_state(request: Request) -> Response:
    backend, service = await admit(request)
    query = read_query(request, StateQuery)
    name = query.tool and _state_name(backend, query.tool)
    caller = caller_of(request, service)
    export = partial(backend.store.states.export, name=name, owner=query.owner, after=query.after)
    page = await export(caller, most=query.limit + 1)
    is_filtered_out = caller.group and query.owner and not (page or query.after)
    if is_filtered_out and await export(replace(caller, group=None), most=1):
        raise _state_not_found()
    addresses = list(page)[: query.limit]
    data = [_format_record(address, page[address]) for address in addresses]
    last = addresses[-1].key if addresses else None
    return await build_json_response(
        {"object": "list", "data": data, "last_id": last, "has_more": len(page) > query.limit}
    )


@router.put("/v1/state")
async def load_state(request: Request) -> Response:
    backend, service = await admit(request)
    caller, records = (
        caller_of(request, service),
        (await read_body(request, service, StateList)).data,
    )
    if not all(caller.can_access(record.group or None) for record in records):
        raise _state_not_found()
    loaded = [
        (
            StateAddress(
                service=service.name,
                name=_state_name(backend, record.tool),
                scope=record.scope,
                owner=record.owner,
                group=record.group if record.per_group else None,
            ),
            StoredState(
                body={"state": record.state, "meta_state": record.meta_state},
                group=None if record.scope is StateScope.GLOBAL else record.group or caller.group,
            ),
        )
        for record in records
    ]
    try:
        loaded_count = await backend.store.states.load(caller, loaded)
    except ForeignStateError:
        raise _state_not_found() from None
    return JsonResponse({"loaded": loaded_count})


def _format_record(address: StateAddress, state: StoredState) -> dict[str, Any]:
    record = {"tool": address.name, "scope": address.scope, "owner": address.owner, **state.body}
    if address.group:
        record["per_group"] = True
    return record | {"group": state.group} if state.group else record


def _state_not_found() -> ApiError:
    return ApiError(404, "state_not_found", "The request's group has no such state.")


def _state_name(backend: Backend, name: str) -> str:
    if (tool := backend.catalog.find(name)) and tool.entry.state_name:
        return tool.entry.state_name
    # A shared state is exported under the name of its first tool, which may be switched off.
    if any(tool.entry.state_name == name for tool in backend.catalog.tools.values()):
        return name
    raise ApiError(404, "unknown_tool", f"No tool named {name!r} keeps state.", param="tool")

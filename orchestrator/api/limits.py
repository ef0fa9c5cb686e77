"""`/v1/limits`: admins raise a quota for, or block, one user, group or service."""

from datetime import UTC, datetime, timedelta
from typing import Any, Self

from fastapi import APIRouter, Request, Response
from pydantic import AwareDatetime, Field, model_validator

from orchestrator.api.auth import require_admin
from orchestrator.api.backend import Backend, admit, require_service
from orchestrator.api.errors import ApiError
from orchestrator.api.json_response import JsonResponse
from orchestrator.api.limit_services import check_subject, require_no_other_service
from orchestrator.api.requests import Label, read_body, read_query
from orchestrator.validation import ClosedModel
from toolq.config.problems import hint
from toolq.records.keys import Service
from toolq.records.limits import ALL_TOOLS, TOKENS, Account, Override, Scope

router = APIRouter()
_LONGEST = timedelta(days=36_500)


class Target(ClosedModel):
    """With neither user nor group, the service as a whole."""

    service: Label | None = None
    user: Label | None = Field(default=None, min_length=1)
    group: Label | None = Field(default=None, min_length=1)
    everyone: bool = False
    tool: Label | None = None
    tokens: bool = False

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if (self.user and self.group) or (self.tool and self.tokens):
            raise ValueError("name a user or a group, and a tool or tokens, but not both")
        if self.everyone and (self.service or self.user or self.group):
            raise ValueError("everyone is all services together, so name none")
        return self

    async def resolve_account(self, backend: Backend, own: Service) -> Account:
        tool = self.tool and backend.catalog.find(self.tool)
        meter = TOKENS if self.tokens else tool.name if tool else self.tool or ALL_TOOLS
        if self.everyone:
            return Account(meter, Scope.EVERYONE)
        scope = Scope.USER if self.user else Scope.GROUP if self.group else Scope.SERVICE
        service = await backend.store.keys.resolve_service(self.service or own.name)
        return Account(meter, scope, service, self.user or self.group or "")


class Change(Target):
    quota: int | None = Field(default=None, ge=0, lt=1 << 62)
    blocked: bool = False
    expires_at: AwareDatetime | None = None

    @model_validator(mode="after")
    def _says_one_thing(self) -> Self:
        if self.blocked == (self.quota is not None):
            raise ValueError("give either a quota or blocked: true")
        if self.blocked and self.tokens:
            raise ValueError("a block takes no tokens: without a tool it stops model calls too")
        if not (self.blocked or self.tool or self.tokens):
            raise ValueError("a quota is for a tool, or for tokens")
        return self


@router.get("/v1/limits")
async def list_limits(request: Request) -> Response:
    backend, _ = await _admit_admin(request)
    overrides = await backend.store.limits.overrides()
    return JsonResponse({"object": "list", "data": [_listed(override) for override in overrides]})


@router.put("/v1/limits")
async def set_limit(request: Request) -> Response:
    backend, service = await _admit_admin(request)
    change = await read_body(request, service, Change)
    account = await change.resolve_account(backend, service)
    override = Override(account=account, quota=change.quota, expires_at=change.expires_at)
    await _refuse_what_would_do_nothing(backend, change, override)
    warning = await check_subject(backend, account, has_service=bool(change.service))
    await backend.store.limits.set(override)
    await backend.overrides.read()
    return JsonResponse(_listed(override) | {"warning": warning})


@router.delete("/v1/limits")
async def clear_limit(request: Request) -> Response:
    backend, service = await _admit_admin(request)
    target = read_query(request, Target)
    account = await target.resolve_account(backend, service)
    if not await backend.store.limits.clear(account):
        if not target.service:
            await require_no_other_service(backend, account)
        raise ApiError(404, "limit_not_found", "No such limit is set.")
    await backend.overrides.read()
    return JsonResponse({"deleted": True})


async def _admit_admin(request: Request) -> tuple[Backend, Service]:
    backend, service = await admit(request)
    require_admin(service)
    return backend, service


async def _refuse_what_would_do_nothing(
    backend: Backend, change: Change, override: Override
) -> None:
    if override.account.service:
        await require_service(backend, override.account.service)
    if (
        override.expires_at
        and not timedelta(0) < override.expires_at - datetime.now(UTC) < _LONGEST
    ):
        message = "expires_at has passed, or is over 100 years away. Leave it out for no end."
        raise ApiError(400, "invalid_request", message, param="expires_at")
    if not change.tool:
        return
    if not (tool := backend.catalog.find(change.tool)):
        message = (
            f"There is no tool named {change.tool!r}{hint(change.tool, backend.catalog.tools)}."
        )
        raise ApiError(404, "unknown_tool", message, param="tool")
    if tool.chain and not change.blocked:
        raise ApiError(
            400, "invalid_request", "A chain has no quota: its steps' tools have.", param="tool"
        )


def _listed(override: Override) -> dict[str, Any]:
    account = override.account
    return {
        "everyone": account.scope is Scope.EVERYONE,
        "service": account.service or None,
        "user": account.subject if account.scope is Scope.USER else None,
        "group": account.subject if account.scope is Scope.GROUP else None,
        "tool": None if account.meter in (TOKENS, ALL_TOOLS) else account.meter,
        "tokens": account.meter == TOKENS,
        "quota": override.quota,
        "blocked": override.quota is None,
        "expires_at": override.expires_at,
    }

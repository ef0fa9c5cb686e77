"""`/mcp`: the catalog as an MCP server, over streamable HTTP.

The `mcp` package is slow to import and large, so the first request loads it, with the modules here.
"""

import asyncio
import sys
from importlib import import_module

from fastapi import APIRouter, Request, Response

from orchestrator.api.backend import admit
from orchestrator.api.mcp.message import split_message
from orchestrator.api.request_body import receive_body
from orchestrator.api.requests import caller_of, credentials_of
from toolq.offloading import offload

router = APIRouter()
_importing = asyncio.Lock()


@router.api_route("/mcp", methods=["GET", "POST", "DELETE"])
async def serve_mcp(request: Request) -> Response:
    backend, service = await admit(request)
    caller = caller_of(request, service)
    body = await receive_body(request, service)
    message = await offload(body.size, split_message, body)
    await _import_off_the_event_loop(f"{__name__}.exchange")
    from orchestrator.api.mcp.exchange import Exchange

    return Exchange(backend, caller, credentials_of(request), message)


async def _import_off_the_event_loop(module: str) -> None:
    async with _importing:  # A module is in `sys.modules` before it is whole.
        if module not in sys.modules:
            await asyncio.to_thread(import_module, module)

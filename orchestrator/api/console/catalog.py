"""Every tool, whoever may call it, and the plugins that failed to load."""

from typing import Any

from fastapi import APIRouter, Request, Response

from orchestrator.api.console.access import admit_operator, reply
from orchestrator.api.tools import listed_tool
from orchestrator.catalog import Tool

router = APIRouter()


@router.get("/console/api/catalog")
async def read_catalog(request: Request) -> Response:
    catalog = (await admit_operator(request)).catalog
    tools = [_described(tool) for tool in catalog.tools.values()]
    return reply({"tools": tools, "errors": catalog.errors, "is_loaded": catalog.is_loaded})


def _described(tool: Tool) -> dict[str, Any]:
    return listed_tool(tool) | {
        "plugin": tool.entry.plugin,
        "steps": [step.name for step in tool.steps],
        "needs_approval": tool.needs_approval,
        "is_restricted": bool(tool.permissions),
    }

"""The pools, with their workers and their queues."""

from dataclasses import asdict
from typing import Any

from fastapi import APIRouter, Request, Response

from orchestrator.api.console.access import admit_operator, reply
from toolq.records.pools import PoolLoad

router = APIRouter()


@router.get("/console/api/pools")
async def read_pools(request: Request) -> Response:
    backend = await admit_operator(request)
    tools = backend.catalog.tools.values()
    pools = [
        _in_seconds(load) | {"tools": [tool.name for tool in tools if tool.pool == load.name]}
        for load in await backend.store.pools.loads(backend.catalog.pools)
    ]
    return reply({"pools": pools, "flower": backend.flower_url})


def _in_seconds(load: PoolLoad) -> dict[str, Any]:
    workers = [
        asdict(worker) | {"silent_for": worker.silent_for.total_seconds()}
        for worker in load.workers
    ]
    return asdict(load) | {"oldest_wait": load.oldest_wait.total_seconds(), "workers": workers}

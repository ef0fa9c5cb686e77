"""`/console`: one page of plain files, and the routes that it reads. Those are no public API."""

from fastapi import APIRouter

from orchestrator.api.console import catalog, overview, page, pools, runs

router = APIRouter()
for part in (page, overview, pools, runs, catalog):
    router.routes += part.router.routes

"""`/metrics`, for Prometheus."""

from fastapi import APIRouter, Request, Response

from orchestrator.api.auth import require_admin
from orchestrator.api.backend import Backend
from orchestrator.metrics import scrape

router = APIRouter()
MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"


@router.get("/metrics")
async def read_metrics(request: Request) -> Response:
    """It needs no catalog, since a scaler may start the first worker by what it reads here."""
    backend: Backend = request.app.state.backend
    service = await backend.keyring.service_of(request)
    require_admin(service, "Metrics span all services, so they need an admin key.")
    await backend.heartbeat.require_the_store()
    return Response(await scrape(backend.store, backend.catalog.pools), media_type=MEDIA_TYPE)

"""What the routes work with."""

from asyncio import Semaphore
from collections import defaultdict
from dataclasses import dataclass, field

from starlette.requests import Request

from orchestrator.api.auth import Keyring
from orchestrator.api.errors import ApiError
from orchestrator.catalog import Catalog
from orchestrator.gate import Gate
from orchestrator.gate.overrides import Overrides
from orchestrator.loop import Loop
from orchestrator.loop.byte_budget import ByteBudget
from orchestrator.models.roster import Roster
from toolq.config.problems import hint
from toolq.heartbeat import Heartbeat
from toolq.offloading import current_service
from toolq.records.keys import Service
from toolq.store import Store

_MAX_CONCURRENT_READS = 4


@dataclass(frozen=True, kw_only=True)
class Backend:
    keyring: Keyring
    catalog: Catalog
    gate: Gate
    overrides: Overrides
    loop: Loop
    models: Roster
    heartbeat: Heartbeat
    store: Store
    flower_url: str | None
    """For links, so it has no password."""
    read_budget: ByteBudget
    """For stored content. It isn't the loop's, so a client can poll runs that exhaust that one."""
    read_semaphores: defaultdict[str, Semaphore] = field(
        default_factory=lambda: defaultdict(lambda: Semaphore(_MAX_CONCURRENT_READS))
    )
    """By service."""

    def require_catalog(self) -> None:
        """Without one the model would answer with no tools, as if there were none."""
        if not self.catalog.is_loaded:
            message = "No worker has published its tools yet. Start one with `toolq worker`."
            raise ApiError(503, "not_ready", message, headers={"Retry-After": "1"})


async def admit(request: Request) -> tuple[Backend, Service]:
    """Every route under /v1 begins here."""
    backend: Backend = request.app.state.backend
    service = await backend.keyring.service_of(request)
    current_service.set(service.name)
    backend.require_catalog()
    return backend, service


async def require_service(backend: Backend, name: str) -> None:
    if name not in (known := await backend.store.keys.service_names()):
        message = f"There is no service named {name!r}{hint(name, known)}."
        raise ApiError(404, "unknown_service", message, param="service")

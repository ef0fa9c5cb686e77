"""Who may read the console's data, and how it is sent."""

from starlette.requests import Request

from orchestrator.api.auth import require_admin
from orchestrator.api.backend import Backend
from orchestrator.api.json_response import JsonResponse

PRIVATE = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


async def admit_operator(request: Request) -> Backend:
    """It needs no catalog: the console is how one finds out that no worker is up."""
    backend: Backend = request.app.state.backend
    service = await backend.keyring.service_of(request)
    require_admin(service, "The console needs an admin key.")
    return backend


def reply(data: object) -> JsonResponse:
    return JsonResponse(data, headers=PRIVATE)

"""Bounds the memory of requests that return stored content, whose size is unknown in advance."""

from collections.abc import AsyncIterator, Awaitable, Callable
from functools import wraps

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from orchestrator.api.backend import admit
from orchestrator.api.event_stream import EventStream
from orchestrator.api.request_body import create_reservation
from toolq.sizes import MEDIUM_SIZE

_CHUNK_SIZE = 256 << 10

type Route = Callable[..., Awaitable[Response]]


def limit_stored_read(route: Route) -> Route:
    """Counts a large response as bytes in flight until the client has received it."""

    @wraps(route)
    async def limited_route(request: Request, **path_parameters: str) -> Response:
        backend, service = await admit(request)
        async with backend.read_semaphores[service.name]:
            response = await route(request, **path_parameters)
        if isinstance(response, EventStream) or len(response.body) < MEDIUM_SIZE:
            return response
        create_reservation(request, backend.read_budget, service).reserve(len(response.body))
        # The server buffers a single write whole, and would not wait for the client.
        return StreamingResponse(_slice_body(memoryview(response.body)), headers=response.headers)

    return limited_route


async def _slice_body(body: memoryview) -> AsyncIterator[bytes]:
    for start in range(0, len(body), _CHUNK_SIZE):
        yield bytes(body[start : start + _CHUNK_SIZE])

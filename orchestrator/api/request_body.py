"""Receives a request's body, within the limits on size, element count and bytes in flight."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from orchestrator.api.errors import ApiError
from orchestrator.loop.byte_budget import ByteBudget, Reservation
from orchestrator.loop.failures import RunFailed
from toolq.large_json import ElementCounter, TooManyElementsError, parse_counted_json
from toolq.offloading import offload
from toolq.records.keys import Service
from toolq.sizes import ELEMENT_SIZE

LARGEST_BODY = 64 << 20
DEEPEST_BODY = 128
"""Parts of a body are stored a few levels deeper, and the JSON reader stops at 200."""
IDLE_TIMEOUT_SECONDS = 30.0
MIN_BYTES_PER_SECOND = 16 << 10
_MAX_UNCOUNTED_SIZE = 4 << 10
"""A body of this size has too few elements to matter."""
_SCOPE_KEY = "toolq.body"


@dataclass(slots=True)
class RequestBody:
    reservation: Reservation
    content: bytes = b""

    @property
    def size(self) -> int:
        return self.reservation.size

    def parse(self) -> Any:
        """Raises ApiError. Offload it."""
        try:
            document = parse_counted_json(self.content or b"{}")
        except ValueError as error:
            if "recursion limit" in str(error):
                raise _build_depth_error() from None
            raise ApiError(400, "invalid_json", f"The body is not valid JSON: {error}") from None
        _check_depth(document)
        return document


class BodyReleaseMiddleware:
    """Releases a request's body once its response has been sent."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self._app(scope, receive, send)
        finally:
            if body := scope.pop(_SCOPE_KEY, None):  # An idle connection keeps its last scope.
                body.content = b""
                body.reservation.release()


def create_reservation(request: Request, budget: ByteBudget, service: Service) -> Reservation:
    """A request has one at most, which `BodyReleaseMiddleware` releases."""
    reservation = Reservation(budget, service.name)
    request.scope[_SCOPE_KEY] = RequestBody(reservation)
    return reservation


async def receive_body(request: Request, service: Service) -> RequestBody:
    """Raises ApiError, or RunFailed if too many bytes are in flight."""
    reservation = create_reservation(request, request.app.state.backend.loop.byte_budget, service)
    body, stream = get_body(request), request.stream()
    try:
        body.content = await _receive_content(request, stream, reservation)
    except TimeoutError:
        message = (
            f"The body stalled for {IDLE_TIMEOUT_SECONDS:g} s, "
            f"or arrived at under {MIN_BYTES_PER_SECOND >> 10} KiB/s."
        )
        raise ApiError(408, "body_timeout", message, headers={"Connection": "close"}) from None
    except ApiError, RunFailed:
        await _discard_remainder(request, stream)
        raise
    return body


def get_body(request: Request) -> RequestBody:
    """Return what `receive_body` has received."""
    body: RequestBody = request.scope[_SCOPE_KEY]
    return body


async def _receive_content(
    request: Request, stream: AsyncIterator[bytes], reservation: Reservation
) -> bytes:
    # Reserving the declared length at once lets some of many concurrent uploads complete.
    _check_length(declared_length := int(request.headers.get("content-length", 0)))
    reservation.reserve(declared_length)
    counter = None if 0 < declared_length <= _MAX_UNCOUNTED_SIZE else ElementCounter()
    clock = asyncio.get_running_loop().time
    chunks: list[bytes] = []
    length, deadline = 0, clock() + IDLE_TIMEOUT_SECONDS
    try:
        async with asyncio.timeout_at(deadline) as timeout:
            async for chunk in stream:
                chunks.append(chunk)
                _check_length(length := length + len(chunk))
                if counter:
                    counter.feed(chunk)
                    size = max(length, declared_length) + counter.count * ELEMENT_SIZE
                    if size > reservation.size:
                        reservation.reserve(size - reservation.size)
                    deadline += len(chunk) / MIN_BYTES_PER_SECOND
                    timeout.reschedule(min(deadline, clock() + IDLE_TIMEOUT_SECONDS))
        return await offload(length, b"".join, chunks)
    except TooManyElementsError as error:
        raise ApiError(400, "too_many_elements", f"The body has {error}.") from None
    finally:
        chunks.clear()  # A traceback would keep them.


async def _discard_remainder(request: Request, stream: AsyncIterator[bytes]) -> None:
    """Closing a connection that has unread input resets it, and the client loses the response.

    On a connection that stays open, the server itself discards the remainder.
    """
    reservation, headers = get_body(request).reservation, request.headers
    reservation.add(-reservation.size)
    closes = "close" in headers.get("connection", "").lower()
    if (closes or request.scope["http_version"] == "1.0") and "expect" not in headers:
        with suppress(TimeoutError):
            async with asyncio.timeout(IDLE_TIMEOUT_SECONDS):
                async for _ in stream:
                    pass


def _check_length(length: int) -> None:
    if length > LARGEST_BODY:
        raise ApiError(413, "body_too_large", f"The body is over {LARGEST_BODY >> 20} MiB.")


def _check_depth(document: object) -> None:
    level = [document]
    for _ in range(DEEPEST_BODY + 1):
        if not (nests := [value for value in level if isinstance(value, (dict, list))]):
            return
        level = [v for nest in nests for v in (nest.values() if isinstance(nest, dict) else nest)]
    raise _build_depth_error()


def _build_depth_error() -> ApiError:
    return ApiError(400, "body_too_deep", f"The body is nested over {DEEPEST_BODY} levels deep.")

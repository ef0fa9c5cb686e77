"""Which service a request's key belongs to."""

import time
from collections.abc import Iterable
from datetime import timedelta

from starlette.requests import Request

from orchestrator.api.errors import ApiError
from toolq.batching import Batcher
from toolq.records.keys import DEFAULT_SERVICE, Service, digest_of
from toolq.store.keys import KeyStore

_TRUST_FOR = timedelta(seconds=1)
"""How long a key still works after it is revoked."""


class Keyring:
    def __init__(self, store: KeyStore, admin_keys: Iterable[str]) -> None:
        """The admin keys aren't stored, so one stops working as soon as it is replaced."""
        admin = Service(name=DEFAULT_SERVICE, is_admin=True)
        self._known = {digest_of(key): (admin, float("inf")) for key in admin_keys}
        self._lookups = Batcher(store.services_of)

    async def service_of(self, request: Request) -> Service:
        scheme, _, key = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not key.strip():
            raise _refusal("Send an API key as `Authorization: Bearer KEY`.")
        digest = digest_of(key.strip())
        service, until = self._known.get(digest, (None, 0.0))
        if service and time.monotonic() < until:
            return service
        if not (service := await self._lookups.submit(digest)):
            self._known.pop(digest, None)
            raise _refusal("The API key is wrong, or has been revoked.")
        self._known[digest] = service, time.monotonic() + _TRUST_FOR.total_seconds()
        return service


def require_admin(service: Service, message: str = "This needs an admin key.") -> None:
    if not service.is_admin:
        raise ApiError(403, "forbidden", message)


def _refusal(message: str) -> ApiError:
    return ApiError(401, "invalid_api_key", message, headers={"WWW-Authenticate": "Bearer"})

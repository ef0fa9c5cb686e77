"""The base of every adapter: one call's HTTP requests to one service."""

import asyncio
import logging
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any, ClassVar, Self

import httpx2

from toolq import Rejected, ToolError

from .failures import Fault, Kind, Throttled, Unreachable, kind_of_status
from .metering import Meter
from .redaction import Redactor
from .reply import Reply
from .settings import ProviderSettings

# Only connecting has a limit here. The worker stops a call that passes the tool's Timeout.
_TIMEOUT = httpx2.Timeout(None, connect=5)
_PAUSES = [timedelta(seconds=seconds) for seconds in (1, 2, 4)]
_LONGEST_PAUSE = timedelta(seconds=10)
_TIME_TO_ANSWER = timedelta(seconds=2)
_tls_context = cache(httpx2.create_ssl_context)

logging.getLogger("httpx2").setLevel(logging.WARNING)  # It logs URLs, and some hold a key.


class Provider[OwnSettings: ProviderSettings]:
    name: ClassVar[str]
    address: ClassVar[str] = ""
    """Empty for a service that has no usual one."""
    error_path: ClassVar[str]
    """Where its replies say what went wrong."""

    def __init__(self, settings: OwnSettings, deadline: datetime) -> None:
        self.settings = settings
        self.key = settings.api_key.get_secret_value()
        self._deadline = deadline
        self._was_billed = False
        self._redactor = Redactor(settings.keys)
        self._http = httpx2.AsyncClient(
            base_url=settings.base_url or self.address,
            headers={"Accept": "application/json", **self.credentials()},
            timeout=_TIMEOUT,
            verify=_tls_context(),
            follow_redirects=False,  # A key must not travel on to another host.
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._http.aclose()

    def credentials(self) -> dict[str, str]:
        """The headers that carry its key."""
        return {}

    def diagnose(self, reply: Reply) -> Kind | None:
        """None for success. An adapter overrides it where the status alone would mislead."""
        return kind_of_status(reply.status)

    def explain(self, reply: Reply) -> str:
        return reply.text(self.error_path) or f"HTTP {reply.status}"

    async def request(
        self, method: str, path: str, *, meter: Meter | None = None, **parts: Any
    ) -> Reply:
        """Takes httpx's keywords, and raises ToolError.

        Only a throttled request is sent again: after any other failure it may have been billed.
        """
        pauses = iter(_PAUSES)
        while kind := self.diagnose(reply := await self._send(method, path, meter, **parts)):
            if meter:
                meter.discard_attempt()
            if not (kind is Throttled and await self._wait(reply, next(pauses, None))):
                raise self._failure(kind, self.explain(reply))
        self._was_billed = True
        if meter:
            meter.record_reply(reply)
        return reply

    async def _send(self, method: str, path: str, meter: Meter | None, **parts: Any) -> Reply:
        if meter:
            meter.begin_attempt()
        try:
            response = await self._http.request(method, path, **parts)
        except httpx2.HTTPError as error:
            was_not_sent = isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout)
            if meter and was_not_sent:
                meter.discard_attempt()
            detail = str(error) or type(error).__name__
            raise self._failure(Unreachable if was_not_sent else Fault, detail) from None
        return Reply(self.name, response, self._redactor)

    def _failure(self, kind: Kind, detail: str) -> ToolError:
        failure = kind(self.name, self._redactor.in_error(detail))
        # `Rejected` would give back the quota of a call that has cost something.
        is_too_late = self._was_billed and isinstance(failure, Rejected)
        return ToolError(str(failure)) if is_too_late else failure

    async def _wait(self, reply: Reply, usual: timedelta | None) -> bool:
        """False, and at once, if the turns or the time have run out."""
        if usual is None or reply.forbids_retry:
            return False
        pause = usual if reply.retry_after is None else reply.retry_after
        if pause > min(_LONGEST_PAUSE, self._deadline - datetime.now(UTC) - _TIME_TO_ANSWER):
            return False
        await asyncio.sleep(pause.total_seconds())
        return True

"""Tells a service that its background run has ended: at least once, and signed as OpenAI signs."""

import base64
import hmac
import logging
import time
from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Self

import aiohttp

from orchestrator.api.responses.view import status_of
from toolq import jsonio
from toolq.background import Background, persist
from toolq.config.webhook import Webhook
from toolq.heartbeat import BEAT
from toolq.signals.logs import fields
from toolq.store.webhooks import Announcement, WebhookStore

log = logging.getLogger(__name__)
_TIME_TO_ANSWER = timedelta(seconds=10)
_LEASE = _TIME_TO_ANSWER + timedelta(seconds=2)
_FIRST_PAUSE, _LONGEST_PAUSE = timedelta(seconds=1), timedelta(hours=1)
_GIVE_UP_AFTER = timedelta(days=3)
_MOST_AT_ONCE = 100
"""For each service, so that one whose server hangs delays no other."""


class Announcer:
    def __init__(self, store: WebhookStore, webhooks: Mapping[str, Webhook]) -> None:
        self._store = store
        self._webhooks = webhooks
        self._background = Background()
        self._under_way = Counter[str]()

    async def __aenter__(self) -> Self:
        self._http = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(total=_TIME_TO_ANSWER.total_seconds()),
            cookie_jar=aiohttp.DummyCookieJar(),
        )
        if self._webhooks:
            self._background.every(BEAT, self._send_what_is_due)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._background.__aexit__()
        await self._http.close()

    async def _send_what_is_due(self) -> None:
        for service in await self._store.list_due_services():
            if service not in self._webhooks:
                continue
            room = _MOST_AT_ONCE - self._under_way[service]
            for announcement in await self._store.lease(service, room, _LEASE):
                self._under_way[service] += 1
                self._background.spawn(self._announce(service, announcement))

    async def _announce(self, service: str, announcement: Announcement) -> None:
        try:
            trouble = await self._post(self._webhooks[service], announcement)
        finally:
            self._under_way[service] -= 1
        pause = _pause_after(announcement) if trouble else None
        if trouble:
            plan = f"is tried again in {pause.total_seconds():.0f} s" if pause else "is given up"
            about = fields(run_id=announcement.run_id)
            log.warning(
                "the webhook of %s failed with %s, and %s", service, trouble, plan, extra=about
            )
        await persist(lambda: self._store.settle(announcement.run_id, pause))

    async def _post(self, webhook: Webhook, announcement: Announcement) -> str | None:
        """Gives what went wrong, without the URL, which may hold a secret."""
        id, now = f"evt_{announcement.run_id}", int(time.time())
        body = jsonio.dumps(
            {
                "id": id,
                "object": "event",
                "type": f"response.{status_of(announcement.status, announcement.end)}",
                "created_at": int(announcement.ended_at.timestamp()),
                "data": {"id": f"resp_{announcement.run_id}"},
            }
        )
        signature = hmac.digest(webhook.key, f"{id}.{now}.".encode() + body, "sha256")
        headers = {
            "Content-Type": "application/json",
            "webhook-id": id,
            "webhook-timestamp": str(now),
            "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
        }
        try:
            async with self._http.post(
                str(webhook.url), data=body, headers=headers, allow_redirects=False
            ) as reply:
                return None if 200 <= reply.status < 300 else f"HTTP {reply.status}"
        except Exception as error:  # Not only ClientError: an invalid host raises UnicodeError.
            return type(error).__name__


def _pause_after(failed: Announcement) -> timedelta | None:
    if datetime.now(UTC) - failed.ended_at > _GIVE_UP_AFTER:
        return None
    return min(_FIRST_PAUSE * (1 << min(failed.attempt - 1, 12)), _LONGEST_PAUSE)

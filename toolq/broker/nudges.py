"""Tells an orchestrator at once that its calls have ended, which it would else read a beat later.

Progress comes the same way. It is stored nowhere, so an outage loses it.

Every process listens on a channel of its own. That connection closes when the process dies, which
lets the others be sure of its death long before its silence would.
"""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from datetime import timedelta

from msgspec import Struct
from msgspec.json import Decoder

from toolq import jsonio
from toolq.background import RETRY_PAUSE, run_job
from toolq.broker.connection import Connection
from toolq.records.calls import Ending, Hold
from toolq.records.codec import encode
from toolq.records.results import Result

log = logging.getLogger(__name__)


class Receiver:
    """Whoever listens. This one is deaf, as a worker is."""

    def progressed(self, call: str, payload: object) -> None:
        pass

    def ended(self, call: str, result: Result | None) -> None:
        """The result is None if it was too long to come along."""


class _Nudge(Struct):
    progress: list[tuple[str, str]] = []
    """Each payload stays JSON text, so that one which can't be read spoils no other."""
    results: dict[str, Result | None] = {}


_DECODER = Decoder(_Nudge)
_LONGEST_CARRIED = 16_384
_PING_AFTER = timedelta(seconds=5)


class Nudges:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._unsent: defaultdict[str, _Nudge] = defaultdict(_Nudge)
        self._listening_since: float | None = None
        self.listening = asyncio.Event()

    def send(self, ending: Ending) -> None:
        """For an ending that is committed."""
        carried = ending.result if len(ending.result.content) <= _LONGEST_CARRIED else None
        self._nudge_for(ending.hold).results[ending.hold.id] = carried

    def send_progress(self, hold: Hold, payload: str) -> None:
        """The payload is JSON."""
        self._nudge_for(hold).progress.append((hold.id, payload))

    async def listen(self, process_id: str, receiver: Receiver) -> None:
        """Goes on for good, through outages and any other error."""

        async def listen_once() -> None:
            with self._connection.watched():
                await self._listen_until_fault(process_id, receiver)

        while True:
            await run_job(listen_once)
            self._listening_since = None
            await asyncio.sleep(RETRY_PAUSE.total_seconds())

    async def hung_up(self, process_ids: Collection[str], *, for_at_least: timedelta) -> list[str]:
        """Those that don't listen, although this process has been able to for that long."""
        since = self._listening_since
        if since is None or time.monotonic() - since < for_at_least.total_seconds():
            return []
        counts = await self._connection.ask("PUBSUB NUMSUB", *map(_channel_of, process_ids))
        return [id for id, (_, count) in zip(process_ids, counts, strict=True) if not count]

    async def _listen_until_fault(self, process_id: str, receiver: Receiver) -> None:
        async with self._connection.client.pubsub() as subscription:
            await subscription.subscribe(_channel_of(process_id))
            pinged = False
            while True:
                message = await subscription.get_message(timeout=_PING_AFTER.total_seconds())
                if message is None:
                    if pinged:
                        raise TimeoutError("it doesn't answer")
                    await subscription.ping()
                elif message["type"] == "subscribe":
                    self._listening_since = time.monotonic()
                    self.listening.set()
                elif message["type"] == "message":
                    _deliver(message["data"], receiver)
                pinged = message is None

    def _nudge_for(self, hold: Hold) -> _Nudge:
        if not self._unsent:
            asyncio.get_running_loop().call_soon(self._flush)
        return self._unsent[hold.owner]

    def _flush(self) -> None:
        # Swapped first: entries left behind by an exception would prevent every later flush.
        unsent, self._unsent = self._unsent, defaultdict(_Nudge)
        for owner, nudge in unsent.items():
            self._connection.send("PUBLISH", _channel_of(owner), encode(nudge))


def _deliver(message: bytes, receiver: Receiver) -> None:
    """Never raises, since peers take a closed subscription as a sign that this process is dead.

    A result that is dropped here is read from Postgres with the next heartbeat.
    """
    try:
        nudge = _DECODER.decode(message)
        for call, payload in nudge.progress:
            with suppress(ValueError):
                receiver.progressed(call, jsonio.loads(payload))
        for call, result in nudge.results.items():
            receiver.ended(call, result)
    except Exception:
        log.exception("dropped a pub/sub message that could not be delivered")


def _channel_of(process_id: str) -> str:
    return f"toolq.nudges.{process_id}"

"""What Flower is told about each call: its tool and its true state, and never its content."""

import asyncio
import time
from datetime import timedelta
from typing import Any

from toolq.broker import celery_wire
from toolq.broker.connection import Connection
from toolq.records.results import Outcome

_GATHER_FOR = timedelta(milliseconds=100)


class TaskEvents:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._gathered: list[dict[str, Any]] = []

    def started(self, call: str, worker: str, *, tool: str, attempt: int) -> None:
        self._add("received", call, worker, name=tool, args="()", kwargs="{}", retries=attempt - 1)
        self._add("started", call, worker)

    def ended(self, call: str, worker: str, outcome: Outcome, seconds: float | None = None) -> None:
        if outcome is Outcome.OK:
            self._add("succeeded", call, worker, result=outcome, runtime=seconds)
        elif outcome is Outcome.CANCELLED:
            self._add("revoked", call, worker, terminated=True)
        else:
            self._add("failed", call, worker, exception=outcome)

    def withdrawn(self, call: str, worker: str, *, tool: str | None) -> None:
        self._add("revoked", call, worker, name=tool, terminated=False)

    def put_back(self, call: str, worker: str, outcome: Outcome) -> None:
        self._add("retried", call, worker, exception=outcome)

    def flush(self) -> None:
        events, self._gathered = self._gathered, []
        if events:
            channel = celery_wire.event_channel(self._connection.database)
            self._connection.send("PUBLISH", channel, celery_wire.event_message(events))

    def _add(self, change: str, call: str, worker: str, **fields: object) -> None:
        if not self._gathered:
            asyncio.get_running_loop().call_later(_GATHER_FOR.total_seconds(), self.flush)
        event = {"type": f"task-{change}", "uuid": call, "hostname": worker}
        self._gathered.append({**event, "timestamp": time.time(), **fields})

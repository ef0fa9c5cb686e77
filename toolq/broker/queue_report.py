"""Each pool's queue as Postgres has it, left in Redis for Flower, which has no other store.

The lists in Redis would mislead. They lack the calls that wait on a worker for a host, and they
hold cancelled calls, and a task for each time that a call was published again.
"""

from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from toolq import jsonio
from toolq.broker.celery_wire import queue_of
from toolq.broker.connection import Connection
from toolq.records.pools import PoolLoad

REPORT_EVERY = timedelta(seconds=1)
_KEY = "toolq:queues"
_SECONDS_KEPT = "5"


class QueueReport:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def write(self, loads: Iterable[PoolLoad]) -> None:
        queues = [
            {
                "name": queue_of(load.name),
                "messages": load.queued,
                "messages_ready": load.queued,
                "messages_unacknowledged": load.running,
                "consumers": len(load.workers),
            }
            for load in loads
        ]
        self._connection.send("SET", _KEY, jsonio.dumps(queues), "EX", _SECONDS_KEPT)

    async def read(self) -> list[dict[str, Any]]:
        """In Flower's terms. Empty if no orchestrator has reported lately."""
        return list(jsonio.loads(await self._connection.ask("GET", _KEY) or b"[]"))

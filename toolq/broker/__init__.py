"""Redis, which carries tasks, nudges and Flower's events. Whatever it loses only costs time."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Self

from toolq.broker import celery_wire
from toolq.broker.connection import Connection
from toolq.broker.nudges import Nudges
from toolq.broker.queue_report import QueueReport
from toolq.broker.task_events import TaskEvents
from toolq.records.calls import LANES, Ticket


class Broker:
    def __init__(self, url: str) -> None:
        self._connection = Connection(url)
        self.nudges = Nudges(self._connection)
        self.events = TaskEvents(self._connection)
        self.queue_report = QueueReport(self._connection)

    async def __aenter__(self) -> Self:
        await self.check_server()
        return self

    async def __aexit__(self, *_: object) -> None:
        self.events.flush()
        await self._connection.close()

    async def check_server(self) -> None:
        """Raises ConfigError if Redis is too old or in cluster mode."""
        await self._connection.open()

    def publish(self, tickets: Iterable[Ticket]) -> None:
        """Sends one Celery task for each, without waiting. A sweep makes up for any loss."""
        by_list = defaultdict(list)
        for ticket in tickets:
            by_list[_list_of(ticket.pool, ticket.lane)].append(celery_wire.task_message(ticket))
        for name, messages in by_list.items():
            self._connection.send("LPUSH", name, *messages)

    async def drained(self, pools: Collection[str]) -> list[str]:
        """Those among the pools whose queue is empty."""
        ask = self._connection.ask
        return [
            pool
            for pool in pools
            if not await ask("EXISTS", *(_list_of(pool, lane) for lane in range(LANES)))
        ]


def _list_of(pool: str, lane: int) -> str:
    return celery_wire.list_of(celery_wire.queue_of(pool), lane)

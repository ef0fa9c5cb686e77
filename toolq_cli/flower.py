"""Flower, with a password on everything, bounded memory, and true queues and workers."""

import asyncio
import logging
import socket
import time
from contextlib import suppress
from datetime import timedelta
from typing import Any

from flower.api.tasks import GetQueueLengths
from flower.app import Flower
from flower.options import options
from flower.urls import settings
from flower.views import BaseHandler
from flower.views.broker import BrokerView
from flower.views.monitor import Metrics
from tornado.httpserver import HTTPServer
from tornado.web import authenticated

from toolq.background import Background
from toolq.broker import Broker
from toolq.broker.celery_config import celery_app
from toolq.broker.celery_wire import queue_of
from toolq.broker.queue_report import QueueReport
from toolq.errors import BrokerUnavailable
from toolq.lifecycle import Lifecycle
from toolq_cli.site import FLOWER_USER

_LOOK_AT_WORKERS = timedelta(milliseconds=500)
_SECONDS_A_DEAD_WORKER_SHOWS = 600
_MAX_BODY_SIZE = 1 << 20  # Tornado buffers a body before Flower checks the password.
_OPTIONS = {
    "max_tasks": 10_000,
    "max_workers": 1000,
    "purge_offline_workers": _SECONDS_A_DEAD_WORKER_SHOWS,
    "enable_events": False,  # They are always on.
    "tasks_columns": "name,uuid,state,result,exception,started,runtime,retries,worker",
}


class _GuardedMetrics(Metrics):  # type: ignore[misc]
    """Flower leaves this page open, and it names the tools."""

    get = authenticated(Metrics.get)


class _Queues:
    """Stands in for Flower's broker client."""

    def __init__(self, report: QueueReport, page: BaseHandler) -> None:
        self._report = report
        self._page = page

    async def queues(self, names: list[str]) -> Any:
        with suppress(BrokerUnavailable):
            if reported := await self._report.read():
                return reported
        ours = [name for name in names if name.startswith(queue_of(""))]
        return await BaseHandler.get_broker(self._page).queues(ours)


class _WithTrueQueues:
    def initialize(self, report: QueueReport) -> None:
        self._report = report

    def get_broker(self) -> _Queues:
        return _Queues(self._report, self)


class _BrokerPage(_WithTrueQueues, BrokerView):  # type: ignore[misc]
    pass


class _QueueLengths(_WithTrueQueues, GetQueueLengths):  # type: ignore[misc]
    pass


def _follow_workers(flower: Flower) -> None:
    """By itself, Flower inspects only those that it finds at its start, and forgets none."""
    state = flower.events.state
    for name, worker in list(state.workers.items()):
        details = flower.workers.get(name, {})
        if worker.alive:
            if "active_queues" not in details:
                flower.update_workers(name)
            continue
        worker.active = 0
        for stale in ("active", "reserved", "active_queues"):
            details.pop(stale, None)
        last_seen = max(worker.heartbeats, default=getattr(worker, "timestamp", 0))
        if time.time() - last_seen > _SECONDS_A_DEAD_WORKER_SHOWS:
            for known in (state.workers, state.counter, flower.workers):
                known.pop(name, None)
            state.metrics.remove_workers({name})


async def run_flower(
    broker_url: str, listener: socket.socket, password: str, lifecycle: Lifecycle
) -> None:
    for name, value in {**_OPTIONS, "basic_auth": [f"{FLOWER_USER}:{password}"]}.items():
        setattr(options, name, value)
    logging.getLogger("tornado.access").setLevel(logging.ERROR)
    logging.getLogger("flower.inspector").setLevel(logging.ERROR)
    await lifecycle.turn()

    broker = Broker(broker_url)
    with suppress(BrokerUnavailable):  # Flower waits for a Redis that is down.
        await broker.check_server()
    flower = Flower(capp=celery_app(broker_url), options=options, **settings)
    queues = {"report": broker.queue_report}
    pages = [("/broker", _BrokerPage, queues), ("/api/queues/length", _QueueLengths, queues)]
    flower.add_handlers(".*", [("/metrics", _GuardedMetrics), *pages])
    flower.events.start()
    flower.update_workers()
    listener.listen()
    listener.setblocking(False)
    HTTPServer(flower, max_body_size=_MAX_BODY_SIZE).add_socket(listener)

    # Events that are sent before Flower listens are lost. A worker's first shows that it does.
    with suppress(TimeoutError):
        async with asyncio.timeout(3):
            while not flower.events.state.workers:  # noqa: ASYNC110
                await asyncio.sleep(0.02)
    lifecycle.ready()

    async def follow_workers() -> None:
        _follow_workers(flower)

    async with Background() as background:
        background.every(_LOOK_AT_WORKERS, follow_workers)
        await lifecycle.until_stopped(timedelta(0))

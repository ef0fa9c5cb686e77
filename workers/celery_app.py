"""The Celery worker, and all that toolq's workers know of Celery's and kombu's internals.

Celery fetches tasks and answers Flower, on a thread of its own. Claims, deadlines and results
belong to the event loop, so they go on while Celery is stuck on a Redis that doesn't answer.
Messages are never acknowledged or redelivered: Postgres knows which calls are still to be run.
"""

import asyncio
import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from queue import Empty
from typing import Any, ClassVar

from celery import Task as CeleryTask
from celery.concurrency.base import BasePool
from celery.utils.functional import maybe_list
from celery.worker import control, state
from celery.worker.request import Request
from kombu.transport import redis as kombu_redis
from kombu.transport import virtual

from toolq import jsonio
from toolq.broker.celery_config import celery_app
from toolq.broker.celery_wire import LANE_MARK, TASK_NAME, list_of, queue_of
from toolq.ids import is_id
from toolq.records.calls import LANES, Ticket
from workers.calls import CallRunner, Task

log = logging.getLogger(__name__)
_FETCH_AT_MOST = 64
_BRIEF_WAIT = 0.05
"""Seconds. The lanes that such a fetch leaves out may need one soon."""


class HostPool(BasePool):  # type: ignore[misc]
    """Hands calls to the runner, a fetch at a time."""

    runner: ClassVar[CallRunner]
    fetched: ClassVar[list[Task]] = []
    is_full: ClassVar[bool] = False

    @classmethod
    def room(cls) -> int:
        # Set before looking, or the runner could free a place in between and wake nobody.
        cls.is_full = True
        room = cls.runner.room()
        cls.is_full = room <= 0
        return room

    @classmethod
    def hand_over(cls) -> None:
        tasks, cls.fetched = cls.fetched, []
        cls.runner.submit(tasks)

    def on_apply(self, request: _Request) -> None:
        self.fetched.append(request)

    def terminate_job(self, call: str, signal: object = None) -> None:
        self.runner.terminate(call)

    def _get_info(self) -> dict[str, Any]:
        """For Flower's pool tab."""
        return {**super()._get_info(), "processes": self.runner.host_pids}

    def register_with_event_loop(self, hub: Any) -> None:
        def wake_if_full() -> None:
            if HostPool.is_full and self.runner.room() > 0:
                HostPool.is_full = False
                hub.call_soon(lambda: None)

        self.runner.on_room = wake_if_full


class _Request(Request):  # type: ignore[misc]
    """What `celery inspect` and Flower's revoke see. Its events come from the runner."""

    ticket: Ticket

    @property
    def is_revoked(self) -> bool:
        return self.id in state.revoked

    def began(self) -> None:
        self.time_start = time.time()
        state.task_accepted(self)

    def finished(self) -> None:
        state.task_ready(self)

    def terminate(self, pool: HostPool, signal: object = None) -> None:
        pool.terminate_job(self.id)


@control.control_command(name="revoke", variadic="task_id")  # type: ignore[untyped-decorator]
def _revoke(panel: Any, task_id: Any, **options: Any) -> Any:
    """Celery's own would leave a queued call until it has a place, or run it on a newer worker."""
    reply = control.revoke(panel, task_id, **options)
    for call in filter(is_id, map(str, maybe_list(task_id) or ())):
        HostPool.runner.withdraw(call)
    return reply


def _strategy(task: Any, app: Any, consumer: Any, **_: Any) -> Callable[..., None]:
    """Celery's own would announce the task at once, even one whose claim is going to lose."""
    pool: HostPool = consumer.pool
    pool_name: str = app.conf.toolq_pool

    def receive(message: Any, *_: Any) -> None:
        request = _Request(
            message, app=app, task=task, hostname=consumer.hostname, body=((), {}, {}), decoded=True
        )
        lane = message.headers["lane"]
        if not (is_id(request.id) and isinstance(lane, int) and 0 <= lane < LANES):
            raise ValueError("the task has an invalid id or lane")
        request.ticket = Ticket(id=request.id, tool=request.name, pool=pool_name, lane=lane)
        if request.id not in state.requests:
            state.task_reserved(request)
            pool.on_apply(request)

    return receive


class _CallTask(CeleryTask):  # type: ignore[misc]
    name = TASK_NAME
    Strategy = staticmethod(_strategy)


class _QoS(virtual.QoS):  # type: ignore[misc]
    def can_consume(self) -> bool:
        # Flower's commands come over another channel, which stays open when the worker is full.
        return (
            not self.channel.active_queues
            or HostPool.room() > 0
            or bool(HostPool.runner.unserved_lanes())
        )


class _Channel(kombu_redis.Channel):  # type: ignore[misc]
    """Fetches all the tasks that wait and fit with one command, where kombu fetches one."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.QoS = _QoS
        self._lanes = deque(range(LANES))

    def _brpop_start(self, timeout: float | None = None) -> None:
        room, lanes, wait = HostPool.room(), list(self._lanes), self.brpop_timeout
        if room <= 0 and (unserved := HostPool.runner.unserved_lanes()):
            lanes, wait = [lane for lane in lanes if lane in unserved], _BRIEF_WAIT
        lists = [list_of(queue, lane) for lane in lanes for queue in self.active_queues]
        count = max(1, min(room, _FETCH_AT_MOST))
        self._in_poll = connection = self.client.connection
        self._brpop_sent_at = time.monotonic()
        connection.send_command("BLMPOP", wait, len(lists), *lists, "RIGHT", "COUNT", count)

    def _brpop_read(self, **options: Any) -> bool:
        try:
            reply = self.client.connection.read_response()
        except self.connection_errors:
            self.client.connection.disconnect()
            raise
        finally:
            self._in_poll = None
        if not reply:
            raise Empty
        name, messages = reply
        queue, _, lane = name.decode().partition(LANE_MARK)
        self._lanes.rotate(-1 - self._lanes.index(int(lane or 0)))  # Its turn is now the last.
        for message in messages:
            try:
                self.connection._deliver(jsonio.loads(message), queue)
            except Exception:  # Celery would shut down, and lose the rest of the fetch.
                log.exception("dropped an invalid message from the queue %s", queue)
        HostPool.hand_over()
        return True


class _Transport(kombu_redis.Transport):  # type: ignore[misc]
    Channel = _Channel


class CeleryWorker:
    """There can be one in a process, since Celery keeps a worker's state in globals."""

    def __init__(
        self,
        runner: CallRunner,
        *,
        broker_url: str,
        pool: str,
        name: str,
        concurrency: int,
        on_ready: Callable[[], None],
    ) -> None:
        HostPool.runner = runner
        app = celery_app(broker_url)
        app.conf.update(
            broker_transport=f"{__name__}:{_Transport.__name__}",
            task_queues={queue_of(pool): {"no_ack": True}},
            task_default_queue=queue_of(pool),
            worker_prefetch_multiplier=1,  # Only Flower reads it.
            toolq_pool=pool,
        )
        app.register_task(_CallTask())
        loop = asyncio.get_running_loop()
        self.stopped = asyncio.Event()

        def run() -> None:
            try:
                self._controller.start()
            finally:
                if not loop.is_closed():
                    loop.call_soon_threadsafe(self.stopped.set)

        self._controller = app.WorkController(
            hostname=name,
            pool_cls=HostPool,
            concurrency=concurrency,
            without_gossip=True,
            without_mingle=True,
            ready_callback=lambda _: loop.call_soon_threadsafe(on_ready),
        )
        threading.Thread(target=run, name="celery", daemon=True).start()

    def stop(self) -> None:
        state.should_stop = 0  # The exit code.
        self._controller.hub.call_soon(lambda: None)

"""Uvicorn, started and stopped by toolq's lifecycle."""

import asyncio
import math
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import partial

import uvicorn

from orchestrator.api import create_app
from orchestrator.api.acceptor import Acceptor
from orchestrator.api.backend import Backend
from orchestrator.api.protocol import BoundedHttpProtocol
from orchestrator.api.request_body import BodyReleaseMiddleware
from toolq.lifecycle import Lifecycle


class Server(uvicorn.Server):
    def __init__(self, backend: Backend, lifecycle: Lifecycle) -> None:
        self._lifecycle = lifecycle
        self._drivers = backend.loop.drivers
        self._is_told_to_exit = asyncio.Event()
        super().__init__(
            uvicorn.Config(
                BodyReleaseMiddleware(create_app(backend)),
                http=BoundedHttpProtocol,
                ws="none",
                lifespan="off",
                log_config=None,
                access_log=False,
                proxy_headers=False,
                server_header=False,
                # Longer than clients and load balancers keep theirs, so that they close first.
                timeout_keep_alive=120,
            )
        )

    async def run_until_stopped(self, listener: socket.socket, drain: timedelta) -> None:
        stopped = asyncio.Event()
        serving = asyncio.create_task(self.serve([listener]))
        serving.add_done_callback(lambda _: stopped.set())
        drain = await self._lifecycle.until_stopped(drain, stopped)
        self.config.timeout_graceful_shutdown = math.ceil(drain.total_seconds())
        until = asyncio.get_running_loop().time() + drain.total_seconds()
        self.should_exit = self._drivers.is_draining = True
        self._is_told_to_exit.set()
        await serving
        # Requests that outlasted the drain have been cancelled, and must still abort their runs.
        if self.server_state.tasks:
            await asyncio.wait(self.server_state.tasks)
        await self._drivers.drain(until)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup([])
        [listener] = sockets or []
        protocol = partial(BoundedHttpProtocol, self.config, self.server_state, self.lifespan.state)
        self._acceptor = Acceptor(listener, protocol)
        self._lifecycle.ready()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await self._acceptor.stop()
        await super().shutdown(sockets)

    async def main_loop(self) -> None:
        """Renews the `Date` header. Uvicorn's own would wake an idle process ten times as often."""
        while not await self.on_tick(0):
            with suppress(TimeoutError):
                await asyncio.wait_for(self._is_told_to_exit.wait(), 1)

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # They are the lifecycle's.

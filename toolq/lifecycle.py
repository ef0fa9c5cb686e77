"""How a long-running part starts and stops, alone or under `toolq up`."""

import asyncio
import gc
import signal
import socket
from collections.abc import Callable
from datetime import timedelta
from typing import Self

_OBJECTS_BETWEEN_COLLECTIONS = 20_000
_MOMENT = timedelta(seconds=1)


class Lifecycle:
    """`toolq up` starts all parts at once, so that their imports overlap, then gives each its turn.

    It does so over a socket: one byte says go, and one byte back says ready.

    Enter it before the part does or says anything. From then on a signal cancels a part that is
    still starting, and ends `until_stopped` for one that serves. A repeat ends the process at once.
    """

    def __init__(self, supervisor: socket.socket | None = None) -> None:
        self._supervisor = supervisor
        self._signals: set[signal.Signals] = set()

    def __enter__(self) -> Self:
        starting = asyncio.current_task()
        assert starting
        self._stop: Callable[[], object] = starting.cancel
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, self._on_signal, number)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> bool:
        """A start that a signal has cut short is no failure."""
        return kind is asyncio.CancelledError and bool(self._signals)

    async def turn(self) -> None:
        """Returns when the parts that this one needs are up."""
        if self._supervisor:
            self._supervisor.setblocking(False)
            if not await asyncio.get_running_loop().sock_recv(self._supervisor, 1):
                raise SystemExit(1)

    def ready(self) -> None:
        # What start-up made lives on, and the collector needn't look at it again.
        gc.freeze()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        if supervisor := self._supervisor:
            self._supervisor = None
            with supervisor:
                supervisor.send(b"+")

    async def until_stopped(
        self, drain: timedelta, or_when: asyncio.Event | None = None
    ) -> timedelta:
        """Waits for a signal, and gives the time that work in hand may still take.

        That is `drain` after SIGTERM, and a moment after Ctrl-C.
        """
        stopped = or_when or asyncio.Event()
        self._stop = stopped.set
        if not self._signals:
            await stopped.wait()
        return min(drain, _MOMENT) if signal.SIGINT in self._signals else drain

    def _on_signal(self, number: signal.Signals) -> None:
        asyncio.get_running_loop().remove_signal_handler(number)
        signal.signal(number, signal.SIG_DFL)
        self._signals.add(number)
        self._stop()

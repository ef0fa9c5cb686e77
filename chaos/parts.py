"""One process of the site, and the signals that it can be sent."""

import asyncio
import signal
import subprocess
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

from chaos.network import Loopback
from chaos.waiting import eventually
from toolq.process_tree import die_with_parent


@dataclass(kw_only=True, eq=False)
class Part:
    name: str
    command: Sequence[str | Path]
    options: dict[str, Any]
    """Those of `subprocess.Popen`."""
    network: Loopback
    log: Path
    is_ready: Callable[[Part], Awaitable[bool]]
    url: str = ""
    stop_signal: signal.Signals = signal.SIGTERM
    process: subprocess.Popen[bytes] = field(init=False)
    _log_start: int | None = None

    async def start(self) -> None:
        self._spawn()
        await eventually(self._has_come_up)

    async def stop(self) -> None:
        """As an operator would."""
        self.process.send_signal(self.stop_signal)
        await eventually(self._has_ended)
        if self.process.returncode:
            raise RuntimeError(f"{self.name} stopped with status {self.process.returncode}")

    async def kill(self, *, with_its_children: bool = False) -> None:
        doomed = self._suspend_all() if with_its_children else [psutil.Process(self.process.pid)]
        _send(signal.SIGKILL, doomed)
        await eventually(self._has_ended)
        await eventually(lambda: _are_gone(doomed))

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """With its children, as when a machine is paused."""
        family = self._suspend_all()
        try:
            yield
        finally:
            _send(signal.SIGCONT, family)

    @property
    def is_running(self) -> bool:
        return self._log_start is not None and self.process.poll() is None

    def family(self) -> list[psutil.Process]:
        parent = psutil.Process(self.process.pid)
        return [parent, *parent.children(recursive=True)]

    def has_said(self, text: str) -> bool:
        """Since its last start."""
        return text.encode() in self.log.read_bytes()[self._log_start :]

    def _spawn(self) -> None:
        with self.network.inside(self.name), self.log.open("ab") as log:
            self._log_start = log.tell()
            self.process = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                preexec_fn=die_with_parent,
                **self.options,
            )

    def _suspend_all(self) -> list[psutil.Process]:
        self.process.send_signal(signal.SIGSTOP)  # First, so that it forks no more.
        family = self.family()
        _send(signal.SIGSTOP, family)
        return family

    async def _has_come_up(self) -> bool:
        if self.is_running:
            return await self.is_ready(self)
        # As a supervisor would: toolq's parts refuse to start while a store is away.
        await asyncio.sleep(0.5)
        self._spawn()
        return False

    async def _has_ended(self) -> bool:
        return not self.is_running


def _send(number: signal.Signals, processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


async def _are_gone(processes: list[psutil.Process]) -> bool:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.status() != psutil.STATUS_ZOMBIE:
                return False
    return True

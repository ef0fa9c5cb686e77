"""A process of the stack, and how it tells that it is ready."""

import asyncio
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

from toolq.process_tree import die_with_parent


class Part:
    process: asyncio.subprocess.Process
    ready = False

    def __init__(self, role: str, *, pool: str | None = None) -> None:
        self.role = role
        self.pool = pool

    def __str__(self) -> str:
        return f"the worker of pool {self.pool}" if self.pool else self.role

    async def spawn(self) -> None:
        raise NotImplementedError

    async def come_up(self) -> None:
        """Returns once it is ready or has ended, and sets `ready` if the former."""
        raise NotImplementedError

    def ask_to_stop(self, how: signal.Signals) -> None:
        raise NotImplementedError

    def last_words(self) -> str:
        """What it said before it ended, if that isn't on the terminal already."""
        return ""

    async def _exec(
        self,
        command: Sequence[str | Path],
        orphaned: signal.Signals,
        stdin: int = subprocess.DEVNULL,
        **options: Any,
    ) -> None:
        # In a session of its own, Ctrl-C reaches only the supervisor, which stops parts in order.
        self.ready = False
        self.process = await asyncio.create_subprocess_exec(
            *command,
            stdin=stdin,
            start_new_session=True,
            preexec_fn=partial(die_with_parent, orphaned),
            **options,
        )


class OwnPart(Part):
    """A `toolq` command. The other end of its socket is a `Lifecycle`."""

    def __init__(
        self,
        role: str,
        words: Sequence[str],
        environment: Mapping[str, str],
        *,
        pool: str | None = None,
        inherits: Sequence[int] = (),
        find_withheld_variables: Callable[[], set[str]] = set,
    ) -> None:
        """Withheld variables are removed from `environment` at each start. A worker gets their
        values on standard input instead, separated by NUL, so that it can redact them.
        """
        super().__init__(role, pool=pool)
        # -P keeps a `workers` folder in the working directory from standing in for ours.
        self._command = [sys.executable, "-P", "-m", "toolq_cli", *words]
        self._environment = environment
        self._inherits = inherits
        self._find_withheld_variables = find_withheld_variables

    async def spawn(self) -> None:
        environment = dict(self._environment)
        withheld_values = [environment.pop(name, "") for name in self._find_withheld_variables()]
        self._link, theirs = socket.socketpair()
        self._link.setblocking(False)
        with theirs:
            await self._exec(
                [*self._command, f"--supervisor-fd={theirs.fileno()}"],
                signal.SIGKILL,
                subprocess.PIPE if self.pool else subprocess.DEVNULL,
                env=environment,
                pass_fds=[theirs.fileno(), *self._inherits],
            )
        if stdin := self.process.stdin:
            stdin.write(os.fsencode("\0".join(withheld_values)))
            stdin.close()

    async def come_up(self) -> None:
        with self._link, suppress(OSError):
            self._link.send(b"+")
            self.ready = bool(await asyncio.get_running_loop().sock_recv(self._link, 1))

    def ask_to_stop(self, how: signal.Signals) -> None:
        self.process.send_signal(how if self.ready else signal.SIGTERM)


class ServerPart(Part):
    """An embedded server. It writes to a log file, and is polled until it is ready."""

    def __init__(
        self,
        role: str,
        command: Sequence[str | Path],
        *,
        url: str,
        log: Path,
        is_ready: Callable[[int], bool],
        stop: signal.Signals,
        options: Mapping[str, Any],
    ) -> None:
        """`is_ready` takes the process id. `options` are those of `subprocess.Popen`."""
        super().__init__(role)
        self.url = url
        self._command = command
        self._log = log
        self._is_ready = is_ready
        self._stop = stop
        self._options = options

    async def spawn(self) -> None:
        with ExitStack() as stack:
            log = None  # Without its log file, the server inherits standard error.
            with suppress(OSError):
                log = stack.enter_context(self._log.open("ab"))
            await self._exec(self._command, self._stop, stdout=log, stderr=log, **self._options)

    async def come_up(self) -> None:
        while self.process.returncode is None and not self.ready:
            await asyncio.sleep(0.02)
            self.ready = self._is_ready(self.process.pid)

    def ask_to_stop(self, how: signal.Signals) -> None:
        self.process.send_signal(self._stop)

    def last_words(self) -> str:
        try:
            lines = self._log.read_text(errors="replace").splitlines()
        except OSError:
            return ""
        return "".join(f"\n  {line}" for line in lines[-4:])

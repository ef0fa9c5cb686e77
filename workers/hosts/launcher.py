"""Starts hosts, by way of a zygote."""

import asyncio
import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, Self

from toolq import jsonio
from toolq.config import Config
from toolq.errors import ConfigError
from workers.hosts.confinement_policy import build_confinement_policy
from workers.hosts.packages import FALLBACK_PACKAGES, PINNED_PACKAGES, find_package_path
from workers.runtime.confinement.policy import ConfinementPolicy
from workers.runtime.formats import Format
from workers.sources import Source

_BOOT = Path(__file__).parents[1] / "runtime" / "boot.py"
# Enough to find programs, modules, certificates, the locale and the time zone.
_HARMLESS = {
    *("PATH", "HOME", "USER", "TMPDIR", "TZ", "LANG", "LC_ALL", "LC_CTYPE"),
    *("PYTHONPATH", "PYTHONDONTWRITEBYTECODE", "NODE_PATH", "LD_LIBRARY_PATH"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"),
}


class Launcher:
    import_path: list[str]
    """That of the interpreter which runs the pool's Python plugins."""
    warnings: list[str]
    """What the hosts' confinement can't enforce on this machine."""

    def __init__(self, config: Config, pool: str, data_directory: Path) -> None:
        """Hosts can't access `data_directory`. Raises ConfigError for a missing `Sandbox` path."""
        limits, policy = config.pools[pool], None
        self._temporary_directory = Path(
            os.environ.get("TMPDIR") or "/tmp", f"toolq-{secrets.token_hex(8)}"
        )
        if limits.confine:
            policy = build_confinement_policy(
                config, pool, data_directory.absolute(), self._temporary_directory
            )
        create_zygote = partial(
            _Zygote,
            pool=pool,
            memory_mb=limits.memory_mb,
            working_directory=config.working_directory,
            policy=policy,
        )
        self._for_python = create_zygote(limits.python or Path(sys.executable))
        # The MCP client and the built-in tools need toolq's own packages.
        self._for_the_rest = (
            create_zygote(Path(sys.executable)) if limits.python else self._for_python
        )

    async def __aenter__(self) -> Self:
        try:
            self.import_path, self.warnings = await self._for_python.start_and_wait()
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        """Every host, and all that it started, has ended when this returns."""
        for zygote in (self._for_python, self._for_the_rest):
            await zygote.stop()
        shutil.rmtree(self._temporary_directory, ignore_errors=True)

    def launch(self, source: Source) -> tuple[socket.socket, BinaryIO]:
        """Gives the worker's ends of a new host's pipe and of its output."""
        is_users_python = source.format not in (Format.NODE, Format.MCP) and not source.built_in
        pipe, their_pipe = socket.socketpair()
        # A real pipe, because a program can't open /dev/stdout if that is a socket.
        output, their_output = os.pipe()
        with their_pipe, os.fdopen(their_output, "wb"):
            (self._for_python if is_users_python else self._for_the_rest).fork(
                their_pipe.fileno(), their_output
            )
        return pipe, os.fdopen(output, "rb", buffering=0)


class _Zygote:
    def __init__(
        self,
        python: Path,
        *,
        pool: str,
        memory_mb: int,
        working_directory: Path,
        policy: ConfinementPolicy | None,
    ) -> None:
        self._python = python
        self._pool = pool
        self._memory_mb = memory_mb
        self._working_directory = working_directory
        self._policy = policy
        self._process: subprocess.Popen[bytes] | None = None
        self._control = socket.socket(socket.AF_UNIX)

    async def start_and_wait(self) -> tuple[list[str], list[str]]:
        """Returns the interpreter's import path, and the warnings about confinement."""
        try:
            self._start()
            with self._control.makefile("rb") as lines:
                greeting = json.loads(await asyncio.to_thread(lines.readline))
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else "it failed, as shown above"
            raise ConfigError(
                f"can't host plugins in {self._python}: {cause}. "
                "It must be Python 3.14 or newer, with pydantic 2 if it isn't toolq's own version."
            ) from None
        if cause := greeting.get("error"):
            raise ConfigError(f"can't confine the hosts of pool {self._pool}: {cause}")
        return greeting["import_path"], greeting["warnings"]

    def fork(self, pipe: int, output: int) -> None:
        if not self._process or self._process.poll() is not None:
            self._start()
        # If it has only just died, the host's pipe closes, which tells the same story.
        with suppress(OSError):
            socket.send_fds(self._control, [b"+"], [pipe, output])

    async def stop(self) -> None:
        with suppress(OSError):
            self._control.shutdown(socket.SHUT_WR)
        if self._process:
            with suppress(subprocess.TimeoutExpired):
                await asyncio.to_thread(self._process.wait, 5)
        self._control.close()

    def _start(self) -> None:
        self._control.close()
        self._control, theirs = socket.socketpair()
        with theirs:
            arguments = [
                *map(str, (theirs.fileno(), self._memory_mb)),
                jsonio.dumps(self._policy).decode(),
                *map(_encode_import_directories, (PINNED_PACKAGES, FALLBACK_PACKAGES)),
            ]
            self._process = subprocess.Popen(
                # -P keeps the script's neighbours, such as `concurrent.py`, off the import path.
                [self._python, "-P", _BOOT, *arguments],
                cwd=self._working_directory,
                env={name: value for name, value in os.environ.items() if name in _HARMLESS},
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )


def _encode_import_directories(packages: tuple[str, ...]) -> str:
    """Returns the directory from which each package is imported, as JSON."""
    return json.dumps({name: str(find_package_path(name).parent) for name in packages})

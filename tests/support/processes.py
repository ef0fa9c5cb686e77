"""Runs the real `toolq` command."""

import os
import random
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

TOOLQ = str(Path(sys.executable).with_name("toolq"))
# Each of pytest's processes has ports of its own.
_FIRST_PORT = 20_000 + int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_unused_ports = random.sample(range(_FIRST_PORT, 32_000, 4), 2000)


def free_port():
    """From below the range that outgoing connections use, so that it stays free."""
    while True:
        port = _unused_ports.pop()
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        return port


def clean_environment(**variables):
    """With nothing that could lead to a real model, a real store or a proxy."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("TOOLQ_", "OPENAI_", "OTEL_")) or name == "TOOLQ_CACHE_DIR"
    }
    return {**kept, "NO_PROXY": "127.0.0.1", **variables}


@contextmanager
def frozen(*pids):
    def send(number):
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    send(signal.SIGSTOP)
    try:
        yield
    finally:
        send(signal.SIGCONT)


def ignoring_sigint(command):
    """As a script's background job is started. toolq must stop on SIGINT all the same."""
    return ["/bin/sh", "-c", 'trap "" INT; exec "$@"', "sh", *command]


def toolq(*words, cwd, env=None, check=True):
    """Runs a command to its end."""
    done = subprocess.run(
        [TOOLQ, *map(str, words)],
        cwd=cwd,
        env=clean_environment(**env or {}),
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert not check or done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr or not check, done.stderr
    return done


class Daemon:
    """A command that runs until it is stopped. Its output goes to a file."""

    def __init__(self, command, *, cwd, env=None, **options):
        self._log = Path(cwd) / f"output-{free_port()}.log"
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                list(map(str, command)),
                cwd=cwd,
                env=clean_environment(**env or {}),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **options,
            )
        self.pid = self.process.pid

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    @property
    def output(self):
        return self._log.read_text(errors="replace")

    def says(self, text):
        """For `eventually`. Fails at once if the process has ended without saying it."""
        ended = self.process.poll() is not None
        assert text in self.output or not ended, self.output
        return text in self.output

    def stop(self, how=signal.SIGINT):
        self.process.send_signal(how)
        try:
            return self.process.wait(60)
        finally:
            self.process.kill()

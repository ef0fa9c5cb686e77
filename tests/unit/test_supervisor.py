"""No error ends the supervision of a process."""

import asyncio
import errno
import signal
from datetime import timedelta

import pytest

from toolq_cli.stack.parts import ServerPart
from toolq_cli.stack.supervisor import Supervisor


def create_server(log):
    options = {"url": "", "log": log, "stop": signal.SIGTERM, "options": {}}
    return ServerPart("server", ["sleep", "600"], is_ready=lambda _: True, **options)


def fail_twice(function):
    errors = [OSError(errno.ENOSPC, "No space left on device"), RuntimeError()]

    def call(*arguments):
        if errors:
            raise errors.pop()
        return function(*arguments)

    return call


@pytest.mark.parametrize("failing", ["report", "spawn", "come_up", "log_file"])
async def test_a_process_is_restarted_and_reported_despite_errors(tmp_path, failing):
    server, reported_pids = create_server(tmp_path / "log"), asyncio.Queue()
    server.report = lambda: reported_pids.put_nowait(server.process.pid)
    supervisor = Supervisor(lambda _: server.report())
    await supervisor.spawn([server])
    await supervisor.bring_up([server])
    pids = [await reported_pids.get()]
    if failing == "log_file":
        (tmp_path / "log").unlink()
        (tmp_path / "log").mkdir()
    else:
        setattr(server, failing, fail_twice(getattr(server, failing)))

    try:
        for _ in range(2):
            server.process.kill()
            pids.append(await asyncio.wait_for(reported_pids.get(), 10))
        assert len(set(pids)) == 3 and pids[-1] == server.process.pid
    finally:
        await supervisor.stop([server], signal.SIGTERM, timedelta(seconds=10))

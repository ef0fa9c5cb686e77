"""A host that leaks is replaced, and a healthy one is kept."""

import asyncio
import os
import resource
import signal
import sys
from pathlib import Path

import psutil
import pytest

from tests.support.waiting import is_gone
from tests.tools.in_process import wait_until
from toolq.records.results import Outcome
from workers.hosts.leaks import LeakHistory, LeakMonitor
from workers.hosts.usage import Usage

FIXTURES = Path(__file__).with_name("fixtures")
SMALL_POOL = {"default": {"MemoryMb": 256}}


@pytest.fixture
def start_leaking_worker(start_worker):
    def start(name):
        return start_worker({name: (FIXTURES / name).read_text()}, pools=SMALL_POOL)

    return start


async def collect_pids(worker, tool, call_count, **arguments):
    results = [await worker.call(tool, **arguments) for _ in range(call_count)]
    assert [result for result in results if result.outcome is not Outcome.OK] == []
    return {int(result.content) for result in results}


async def test_python_host_is_recycled_before_a_leak_fails_a_call(start_leaking_worker, caplog):
    worker = await start_leaking_worker("leaking.py")
    for tool, kind, amount, call_count, cause in [
        ("leak_sync", "memory", 15, 20, "memory"),
        ("leak_async", "mapping", 1, 300, "memory"),
        ("leak_sync", "threads", 1, 40, "memory"),  # Their stacks reach the cap first.
        ("leak_async", "descriptors", 1, 120, "file descriptors"),
    ]:
        caplog.clear()
        assert len(await collect_pids(worker, tool, call_count, kind=kind, amount=amount)) == 2
        assert f"of leaking.py: it is running out of {cause}" in caplog.text
        await worker.stop_hosts()


async def test_python_host_is_recycled_after_exhaustion_however_it_is_handled(
    start_leaking_worker, caplog
):
    worker = await start_leaking_worker("leaking.py")
    for tool in ("leak_sync", "leak_async"):
        for kind, on_error, cause in [
            ("memory", "raise", "memory"),
            ("mapping", "ignore", "memory"),
            ("threads", "replace", "threads"),
            ("descriptors", "ignore", "file descriptors"),
        ]:
            [pid] = await collect_pids(worker, tool, 1, kind=kind, amount=0)
            result = await worker.call(tool, kind=kind, amount=1000, on_error=on_error)
            assert result.outcome is (Outcome.OK if on_error == "ignore" else Outcome.TOOL_ERROR)
            assert f"host {pid} of leaking.py: it ran out of {cause}" in caplog.text
            await wait_until(lambda pid=pid: is_gone(pid))


async def test_in_flight_call_finishes_in_a_recycled_host(start_leaking_worker, tmp_path):
    worker = await start_leaking_worker("leaking.py")
    in_flight = asyncio.create_task(worker.call("wait_for_file", path="signal"))
    await wait_until((tmp_path / "signal.waiting").exists)
    await worker.call("leak_async", kind="mapping", amount=1000)
    [new_pid] = await collect_pids(worker, "leak_async", 1, kind="memory", amount=1)
    (tmp_path / "signal").touch()
    old_pid = (await in_flight).value
    assert old_pid != new_pid
    await wait_until(lambda: is_gone(old_pid))


async def test_large_steady_footprint_and_busy_host_are_kept(start_leaking_worker):
    worker = await start_leaking_worker("leaking.py")
    pids = await collect_pids(worker, "leak_sync", 1, kind="memory", amount=200)
    assert await collect_pids(worker, "leak_sync", 100, kind="memory", amount=0) == pids
    pids = set()
    for _ in range(4):
        calls = [worker.call("hold_memory", kibibytes=300) for _ in range(512)]
        pids |= {result.value for result in await asyncio.gather(*calls)}
    assert len(pids) == 1


async def test_node_host_is_recycled(start_leaking_worker, caplog):
    worker = await start_leaking_worker("leaking.js")
    assert len(await collect_pids(worker, "leak_node", 15, kind="memory", amount=20)) > 1
    assert "of leaking.js: it is running out of memory" in caplog.text

    await worker.stop_hosts()
    [pid] = await collect_pids(worker, "leak_node", 1, kind="descriptors", amount=0)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (100, 100))
    result = await worker.call("leak_node", kind="descriptors", amount=100)
    assert result.value["error"]["message"] == "It failed."
    assert f"host {pid} of leaking.js: it ran out of file descriptors" in caplog.text


async def test_stdio_mcp_server_is_recycled_also_after_a_restart(start_worker, caplog):
    servers = {"mcp": {"Command": [sys.executable, str(FIXTURES / "mcp_server.py")]}}
    worker = await start_worker(
        {"parameter.txt": "megabytes"}, pools=SMALL_POOL, McpServers=servers
    )
    [pid] = await collect_pids(worker, "mcp_run", 1)
    os.kill(pid, signal.SIGKILL)
    await wait_until(lambda: not psutil.pid_exists(pid))
    [pid] = await collect_pids(worker, "mcp_run", 4)
    [berth] = worker.fleet._all_berths()
    await wait_until(lambda: pid in berth.monitor._gauges)

    assert len(await collect_pids(worker, "mcp_run", 10, megabytes=100)) == 2
    assert "of mcp: it is running out of memory" in caplog.text
    await wait_until(lambda: is_gone(pid))


class SimulatedPlugin:
    """Runs calls against `LeakMonitor`, in hosts with a limit of 10,000 and a baseline of 500."""

    def __init__(self, get_usage, *, reports_exhaustion=True, error_text="It failed."):
        """`get_usage` maps the number of a host's call, from 1, to its usage above the baseline."""
        self._get_usage = get_usage
        self._reports_exhaustion = reports_exhaustion
        self._error_text = error_text
        self._history = LeakHistory()
        self.host_count = self.failure_count = self.sample_count = 0

    def run_calls(self, call_count):
        monitor = None
        for _ in range(call_count):
            if not monitor:
                monitor, call_number = self._start_host(), 0
            call_number += 1
            if monitor.check_answer("tool", self._run_call(call_number)):
                monitor = None
        return self

    def _start_host(self):
        self.host_count += 1
        self._used = 500
        options = {"reports_exhaustion": self._reports_exhaustion, "measure": self._measure}
        monitor = LeakMonitor(self._history, **options)
        monitor.track_processes([1])
        return monitor

    def _run_call(self, call_number):
        if (used := 500 + self._get_usage(call_number)) <= 10_000:
            self._used = used
            return {"result": {"content": "ok", "outcome": Outcome.OK}}
        self.failure_count += 1
        result = {"content": self._error_text, "outcome": Outcome.TOOL_ERROR}
        return {"result": result, "exhausted": "memory" if self._reports_exhaustion else None}

    def _measure(self, pid):
        self.sample_count += 1
        return {"memory": Usage(self._used, 10_000)}


@pytest.mark.parametrize("reports_exhaustion", [True, False])
@pytest.mark.parametrize("step", [1, 7, 300, 2000, 3000])
def test_leak_fails_at_most_one_call(step, reports_exhaustion):
    plugin = SimulatedPlugin(lambda n: int(n * step), reports_exhaustion=reports_exhaustion)
    plugin.run_calls(int(60_000 / step))
    assert plugin.host_count > 5
    assert plugin.failure_count <= int(reports_exhaustion)


@pytest.mark.parametrize(
    ("get_usage", "max_host_count"),
    [
        (lambda n: 9200 + min(n, 20), 1),
        (lambda n: 4500 * min(n, 2), 1),
        (lambda n: 10 * min(n, 880), 1),
        (lambda n: 2000 * min(n, 4), 4),
        (lambda n: 8000 + 100 * (n % 10), 1),
    ],
    ids=["model", "two models", "cache", "cache of large entries", "fluctuation"],
)
def test_steady_footprint_is_not_recycled_repeatedly(get_usage, max_host_count):
    assert SimulatedPlugin(get_usage).run_calls(5000).host_count <= max_host_count


@pytest.mark.parametrize(("error_text", "failures_per_host"), [("EMFILE", 1), ("It failed.", 3)])
def test_unpredictable_exhaustion_is_inferred_from_failures(error_text, failures_per_host):
    plugin = SimulatedPlugin(lambda n: 6000 * n, reports_exhaustion=False, error_text=error_text)
    plugin.run_calls(10 * (1 + failures_per_host))
    assert (plugin.host_count, plugin.failure_count) == (10, 10 * failures_per_host)


def test_steady_host_is_rarely_sampled():
    assert SimulatedPlugin(lambda n: 0).run_calls(3200).sample_count < 50

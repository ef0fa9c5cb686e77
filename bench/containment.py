"""What large inputs cost other clients. Words on the command line select parts by name.

`flood` sends 30 bodies of 60 MB at once to a stack in a 2 GB memory cgroup, which needs root. It
fails unless each gets 200 or 429, no process is killed, and another service's p99 is under 1 s.

The other parts each send one large input, while a probe requests `/healthz` in a loop. Its longest
latency is an upper bound of the longest event-loop stall. `CPU` is the most that the orchestrator
used during one probe, which other load on the machine affects less.
"""

import http.client
import math
import multiprocessing
import os
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from multiprocessing.connection import Connection as Pipe
from pathlib import Path

from bench.common import BENCH, HEADERS, Connection
from bench.large_inputs import BODY_SIZE, CASES, CHAT, Case, build_chat, encode_json
from tests.support.stack import Stack, write_config
from tests.support.waiting import eventually

MEMORY_LIMIT = 2_000_000_000
BODY_COUNT = 30
MAX_P99_SECONDS = 1
MAX_STALL_SECONDS = 0.25
_ANSWER = encode_json({"choices": [{"message": {"content": "Hello."}, "finish_reason": "stop"}]})
_model_responses: list[tuple[int, str, bytes]] = []


class ModelHandler(BaseHTTPRequestHandler):
    """Discards the request, and sends the next of `_model_responses` or a short answer."""

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        status, content_type, body = (
            _model_responses.pop() if _model_responses else (200, "application/json", _ANSWER)
        )
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        try:
            self.wfile.write(body)
        except ConnectionError:
            self.close_connection = True

    def log_message(self, *_: object) -> None:
        pass


class MemoryCgroup:
    """Version 1 or 2. It counts Postgres, Redis and the page cache too."""

    def __init__(self) -> None:
        name, root = f"toolq-bench-{os.getpid()}", Path("/sys/fs/cgroup")
        memberships = Path("/proc/self/cgroup").read_text().splitlines()
        own = next(
            (line.partition(":memory:/")[2] for line in memberships if ":memory:" in line), None
        )
        self._is_v1 = own is not None
        self.path = root / name if own is None else root / "memory" / own / name

    def __enter__(self) -> MemoryCgroup:
        self.path.mkdir()
        self._select("memory.limit_in_bytes", "memory.max").write_text(str(MEMORY_LIMIT))
        return self

    def __exit__(self, *_: object) -> None:
        eventually(lambda: not (self.path / "cgroup.procs").read_text())
        self.path.rmdir()

    def get_peak_bytes(self) -> int:
        return int(self._select("memory.max_usage_in_bytes", "memory.peak").read_text())

    def get_kill_count(self) -> int:
        lines = self._select("memory.oom_control", "memory.events").read_text().splitlines()
        return int(dict(map(str.split, lines))["oom_kill"])

    def _select(self, v1_name: str, v2_name: str) -> Path:
        return self.path / (v1_name if self._is_v1 else v2_name)


@contextmanager
def start_stack(cgroup: MemoryCgroup | None = None) -> Iterator[Stack]:
    with ExitStack() as resources:
        directory = Path(resources.enter_context(tempfile.TemporaryDirectory()))
        server = resources.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), ModelHandler))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        resources.callback(server.shutdown)
        model = {"BaseUrl": f"http://127.0.0.1:{server.server_port}/v1", "Name": "bench"}
        write_config(directory, model=model, PluginDirs=[str(BENCH / "plugins")])
        stack = Stack(directory)
        if cgroup:
            join = 'echo $$ > "$0/cgroup.procs" && exec "$@"'
            stack.command = ["/bin/sh", "-c", join, cgroup.path, *stack.command]
        resources.callback(stack.__enter__().daemon.stop)
        yield stack


def send_request(port: int, path: str, body: bytes, headers: dict[str, str]) -> int:
    with closing(Connection(port)) as connection:
        connection.request("PUT" if path == "/v1/state" else "POST", path, body, HEADERS | headers)
        response = connection.getresponse()
        while response.read(1 << 20):
            pass
        return response.status


def run_probe(pipe: Pipe, port: int, pid: int, key: str | None) -> None:
    """With a `key` it requests chat completions, and else `/healthz`."""
    cpu_clock = (~pid << 3) | 2  # What `clock_getcpuclockid` returns on Linux.
    connection, samples = http.client.HTTPConnection("127.0.0.1", port), []
    pipe.send("ready")
    while not pipe.poll(0.005):
        start, cpu_start = time.perf_counter(), time.clock_gettime(cpu_clock)
        if key:
            connection.request(
                "POST", CHAT, encode_json(build_chat()), {"Authorization": f"Bearer {key}"}
            )
        else:
            connection.request("GET", "/healthz")
        response = connection.getresponse()
        response.read()
        latency = time.perf_counter() - start if response.status == 200 else math.inf
        samples.append((latency, time.clock_gettime(cpu_clock) - cpu_start))
    pipe.send(samples)


@contextmanager
def probe_latency(
    port: int, pid: int, key: str | None = None
) -> Iterator[list[tuple[float, float]]]:
    """Yields a list that receives each probe's latency and CPU time at the end of the block."""
    context = multiprocessing.get_context("fork")
    pipe, probe_pipe = context.Pipe()
    process = context.Process(target=run_probe, args=(probe_pipe, port, pid, key), daemon=True)
    process.start()
    probe_pipe.close()
    pipe.recv()
    samples: list[tuple[float, float]] = []
    yield samples
    pipe.send("stop")
    samples += pipe.recv()
    process.join()


def measure_flood() -> bool:
    body = encode_json(build_chat("x" * BODY_SIZE))
    with MemoryCgroup() as cgroup, start_stack(cgroup) as stack:
        key = stack.toolq("keys", "create", "other").stdout.strip()
        send_request(stack.port, CHAT, encode_json(build_chat()), {})
        with (
            probe_latency(stack.port, stack.pids("orchestrator")[0], key) as samples,
            ThreadPoolExecutor(BODY_COUNT) as executor,
        ):
            futures = [
                executor.submit(send_request, stack.port, CHAT, body, {}) for _ in range(BODY_COUNT)
            ]
            statuses = Counter(future.result() for future in futures)
        peak_bytes, kill_count = cgroup.get_peak_bytes(), cgroup.get_kill_count()
    latencies = sorted(latency for latency, _ in samples)
    p99 = latencies[math.ceil(0.99 * len(latencies)) - 1]
    print(f"flood: statuses {dict(statuses)}, peak {peak_bytes / 1e6:.0f} MB, {kill_count} killed")
    print(f"another service: p99 {p99 * 1000:.0f} ms over {len(latencies)} requests", flush=True)
    return (
        statuses.keys() <= {200, 429}
        and 200 in statuses
        and not kill_count
        and p99 < MAX_P99_SECONDS
    )


def measure_stall(name: str, case: Case, port: int, pid: int) -> bool:
    body = encode_json(case.body)
    _model_responses[:] = filter(None, [case.model_response])
    with probe_latency(port, pid) as samples:
        start = time.perf_counter()
        status = send_request(port, case.path, body, case.headers)
        duration = time.perf_counter() - start
        time.sleep(0.05)  # The orchestrator frees the request's memory after it has responded.
    stall, cpu = map(max, zip(*samples, strict=True))
    note = f"  over {MAX_STALL_SECONDS * 1000:.0f} ms" * (stall > MAX_STALL_SECONDS)
    note += f"  expected {case.status}" * (status != case.status)
    times = f"{duration * 1000:8.0f}{stall * 1000:8.0f}{cpu * 1000:8.0f}"
    print(f"{name:<36}{status:>7}{times}{note}", flush=True)
    return status == case.status


def is_selected(name: str) -> bool:
    return not sys.argv[1:] or any(word in name for word in sys.argv[1:])


def main() -> None:
    results = [measure_flood()] if is_selected("flood") else []
    if names := list(filter(is_selected, CASES)):
        print(f"{'milliseconds':<36} status   total   stall     CPU")
        with start_stack() as stack:
            [pid] = stack.pids("orchestrator")
            results += [measure_stall(name, CASES[name](), stack.port, pid) for name in names]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()

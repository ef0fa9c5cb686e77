"""What the benchmarks share: a stack, the rig's model, and quick HTTP."""

import http.client
import json
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil

from tests.support.api import KEY
from tests.support.processes import Daemon, free_port
from tests.support.stack import Stack, write_config
from tests.support.waiting import eventually
from toolq_cli.data_folder import DataFolder
from toolq_cli.stack.ports import listens

BENCH = Path(__file__).parent
RIG = BENCH / "rig"
HEADERS = {
    "Authorization": f"Bearer {KEY}",
    "Content-Type": "application/json",
    "Accept": "application/json, text/event-stream",
}
_ERROR = re.compile(rb'"error(?!":null)|"isError":true')


@contextmanager
def running(
    *, flower: bool = False, env: dict[str, str] | None = None, **config: Any
) -> Iterator[Stack]:
    """`toolq up` with the rig's model and tools. The keywords are those of `write_config`."""
    port = free_port()
    model = {"BaseUrl": f"http://127.0.0.1:{port}/v1", "Name": "scripted"}
    with (
        tempfile.TemporaryDirectory() as folder,
        Daemon([sys.executable, RIG / "model.py", "--port", port], cwd=folder),
    ):
        eventually(lambda: listens(port))
        write_config(
            Path(folder), **{"model": model, "PluginDirs": [str(RIG / "plugins")], **config}
        )
        stack = Stack(Path(folder), flower=flower, env=env).__enter__()
        stack.model_port = port
        try:
            yield stack
        finally:
            stack.daemon.stop()


def processes(stack: Stack) -> Iterator[tuple[str, psutil.Process]]:
    """Each of the stack's, with its role."""
    record = DataFolder(stack.folder / ".toolq").running_stack()
    yield "supervisor", psutil.Process(stack.daemon.pid)
    for part in record.processes:
        role, process = part["role"], psutil.Process(part["pid"])
        yield role, process
        for child in process.children(recursive=True):
            yield "hosts" if role == "worker" else role, child


def seconds_of_cpu(stack: Stack) -> Counter[str]:
    seconds: Counter[str] = Counter()
    for role, process in processes(stack):
        seconds[role] += sum(process.cpu_times()[:4])
    return seconds


def load(stack: Stack, workload: str, *options: str) -> dict[str, Any]:
    command = [sys.executable, RIG / "load.py", workload, "--port", str(stack.port), "--key", KEY]
    figures = json.loads(subprocess.check_output([*command, *options]))
    assert not figures["faults"], figures
    return figures


def scripted(*steps: dict[str, Any], **options: Any) -> dict[str, Any]:
    question = json.dumps({"script": steps})
    return {"model": "scripted", "messages": [{"role": "user", "content": question}], **options}


def encoded(body: object) -> bytes:
    return json.dumps(body).encode()


class Connection(http.client.HTTPConnection):
    def __init__(self, port: int) -> None:
        super().__init__("127.0.0.1", port)

    def post(self, path: str, body: object) -> http.client.HTTPResponse:
        self.request("POST", path, body if isinstance(body, bytes) else encoded(body), HEADERS)
        reply = self.getresponse()
        assert reply.status == 200, reply.read()
        return reply

    def milliseconds(self, path: str, body: object) -> float:
        content, began = encoded(body), time.perf_counter()
        reply = self.post(path, content).read()
        took = (time.perf_counter() - began) * 1000
        assert not _ERROR.search(reply), reply[-2000:]
        return took

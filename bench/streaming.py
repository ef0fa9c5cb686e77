"""What toolq adds to a stream: the time to its first token, and how many chunks it can relay."""

import json
import statistics
import time

import psutil

from bench.common import Connection, running, scripted

PATH = "/v1/chat/completions"
CHUNKS = 100_000


def first_token_ms(connection: Connection) -> float:
    began = time.perf_counter()
    reply = connection.post(PATH, scripted({"say": "Token"}, stream=True))
    while b"Token" not in reply.readline():
        pass
    took = (time.perf_counter() - began) * 1000
    reply.read()
    time.sleep(0.005)
    return took


def cpu_seconds(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


with running() as stack:
    direct, through = Connection(stack.model_port), Connection(stack.port)
    turns = [(first_token_ms(direct), first_token_ms(through)) for _ in range(350)][50:]
    alone, relayed = map(statistics.median, zip(*turns, strict=True))
    print(
        f"first token: {alone:.1f} ms alone, {relayed:.1f} ms via toolq, {relayed - alone:+.1f} ms"
    )

    orchestrators = [psutil.Process(pid) for pid in stack.pids("orchestrator")]
    before = cpu_seconds(orchestrators)
    lines = (
        through.post(PATH, scripted({"deltas": [{"content": "word "}] * CHUNKS}, stream=True))
        .read()
        .splitlines()
    )
    spent = cpu_seconds(orchestrators) - before
    deltas = [
        json.loads(line[6:])["choices"][0]["delta"] for line in lines if line.startswith(b"data: {")
    ]
    assert "".join(delta.get("content", "") for delta in deltas) == "word " * CHUNKS
    print(f"relay: {CHUNKS / spent:,.0f} chunks a CPU second, sent on as {len(deltas)}")

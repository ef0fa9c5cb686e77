"""The race's conversation with one thing changed, against the plain one in the same minutes."""

import statistics
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from operator import truediv
from urllib.parse import urlsplit

from bench.common import BENCH, RIG, load, running
from tests.support.processes import Daemon, free_port
from tests.support.stack import Stack

TURNS = 5
PLUGINS = [str(RIG / "plugins"), str(BENCH / "plugins")]
LIMITS = {"echo": {"MaxCallsPerDay": 10**9, "RateLimit": "1000000/hour"}}
OF_THE_REQUEST = {
    "Responses": ["--api=responses"],
    "Responses, not stored": ["--api=unstored"],
    "Responses, in the background": ["--api=background"],
    "a sync tool": ["--tool=block"],
    "a JavaScript tool": ["--tool=js_echo"],
    "a tool with state": ["--tool=stateful_echo"],
}


@contextmanager
def with_a_distant_postgres(stores: Stack) -> Iterator[Stack]:
    stores.sql("CREATE DATABASE distant")
    near, port = urlsplit(stores.database), free_port()
    url = f"postgresql://{near.username}:{near.password}@127.0.0.1:{port}/distant"
    with (
        tempfile.TemporaryDirectory() as folder,
        Daemon([sys.executable, BENCH / "slow_link.py", port, near.port], cwd=folder),
        running(env={"TOOLQ_DATABASE_URL": url}) as stack,
    ):
        yield stack


def figures(stack: Stack, *options: str) -> tuple[float, float]:
    many = load(stack, "throughput", "--warmup=1", "--seconds=2", *options)
    alone = load(stack, "latency", "--warmup=0", "--seconds=1", *options)
    return many["conversations_per_s"], alone["p50_ms"]


def compare(name: str, plain: Stack, varied: Stack, *options: str) -> None:
    """Each ratio is of neighbours in time, since the machine's speed drifts."""
    ratios = [
        map(truediv, figures(varied, *options), figures(plain), strict=True) for _ in range(TURNS)
    ]
    rate, time = map(statistics.median, zip(*ratios, strict=True))
    print(f"{name}: {rate:.0%} of the throughput, {time:.2f} times as long alone", flush=True)


with running(PluginDirs=PLUGINS) as plain:
    for name, options in OF_THE_REQUEST.items():
        compare(name, plain, plain, *options)
    for name, other in {
        "a quota and a rate limit": running(tools=LIMITS),
        "Flower": running(flower=True),
        "1 ms more to Postgres": with_a_distant_postgres(plain),
    }.items():
        with other as varied:
            compare(name, plain, varied)

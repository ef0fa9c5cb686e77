"""How soon toolq starts, what it takes when idle, and what waiting conversations add."""

import asyncio
import resource
import statistics
import time
from collections import Counter

import aiohttp

from bench.common import HEADERS, encoded, processes, running, scripted, seconds_of_cpu
from tests.support.processes import toolq
from tests.support.stack import Stack
from tests.support.waiting import eventually

IDLE_SECONDS, WAITING = 30, 10_000
WAITS = {
    "the model": [{"ms": 60_000}],
    "a tool": [{"calls": [["wait", {"text": "", "ms": 60_000}]]}, {}],
}


def megabytes(stack: Stack) -> Counter[str]:
    """A page that processes share is divided among them."""
    used: Counter[str] = Counter()
    for role, process in processes(stack):
        used[role] += process.memory_full_info().pss / 1e6
    return used


def by_role(figures: Counter[str], form: str) -> str:
    parts = ", ".join(f"{role} {figure:{form}}" for role, figure in figures.most_common())
    return f"{figures.total():{form}} ({parts})"


def seconds_for(work) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


async def most_megabytes_while_waiting(stack: Stack, script: list) -> float:
    async def converse(number: int) -> None:
        await asyncio.sleep(number / 500)
        async with http.post(f"{stack.url}/v1/chat/completions", data=body) as reply:
            assert reply.status == 200 and "error" not in await reply.text()

    def have_all_begun() -> bool:
        time.sleep(1)
        return stack.sql("SELECT count(*) FROM runs") == [{"count": WAITING}]

    body, connector = encoded(scripted(*script)), aiohttp.TCPConnector(limit=0)
    async with aiohttp.ClientSession(connector=connector, headers=HEADERS) as http:
        everyone = asyncio.gather(*map(converse, range(WAITING)))
        await asyncio.to_thread(eventually, have_all_begun, within=55)
        await asyncio.sleep(5)
        used = megabytes(stack).total()
        [still] = stack.sql("SELECT count(*) FROM runs WHERE ended_at IS NULL")
        assert still["count"] == WAITING, still
        await everyone
    return used


resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
helps = [seconds_for(lambda: toolq("--help", cwd=".")) for _ in range(9)]
print(f"toolq --help: {statistics.median(helps):.2f} s")

with running(flower=True) as stack:
    starts = []
    for _ in range(3):
        stack.daemon.stop()
        starts.append(seconds_for(stack.__enter__))
    print(f"a warm toolq up, and toolq status: {statistics.median(starts):.1f} s")
    for words in (["call", "echo", "hello"], ["ask", "Hello."], ["usage"]):
        times = [seconds_for(lambda words=words: stack.toolq(*words)) for _ in range(5)]
        print(f"toolq {words[0]}: {statistics.median(times):.2f} s")

    time.sleep(10)
    before = seconds_of_cpu(stack)
    time.sleep(IDLE_SECONDS)
    used = seconds_of_cpu(stack) - before
    print(
        "idle, of a core:", by_role(Counter({r: s / IDLE_SECONDS for r, s in used.items()}), ".1%")
    )
    print("idle, MB:", by_role(megabytes(stack), ".0f"), flush=True)

for what, script in WAITS.items():
    with running(ToolExecutionTimeout=90_000, pools={"default": {"Concurrency": 20_000}}) as stack:
        idle = megabytes(stack).total()
        added = asyncio.run(most_megabytes_while_waiting(stack, script)) - idle
        print(f"{WAITING:,} conversations that wait for {what}: {added:.0f} MB more")

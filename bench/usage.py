"""Reports, the console's pages and throughput, with five million tool calls stored."""

import statistics
import time
from functools import partial

from bench.common import load, running
from bench.history import fill

TOOL_CALLS = 5_000_000
PAGES = [
    *(f"/v1/usage?by={by}" for by in ("tool", "model", "day", "service", "group", "user")),
    "/v1/usage?by=tool&user=user-0",
    "/v1/usage?by=user,tool",
    *(f"/console/api/overview?span={span}" for span in ("day", "week", "month")),
    "/console/api/pools",
    "/console/api/catalog",
    "/console/api/runs",
    *(
        f"/console/api/runs?{search}"
        for search in ("user=user-4000", "group=group-9", "tool=tool_19", "failed=true")
    ),
    "/console/api/runs?service=desk&status=failed&tool=tool_19",
    "/metrics",
]
QUERIES = [
    "SELECT tool, sum(calls) FROM tool_usage_daily WHERE day > current_date - 30 GROUP BY tool",
    "SELECT model, sum(cost) FROM model_usage_daily WHERE day > current_date - 30 GROUP BY model",
    "SELECT * FROM tool_usage_daily WHERE day > current_date - 30 AND user_id = 'user-0'",
]


def show(what: str, work) -> None:
    times = []
    for _ in range(5):
        began = time.perf_counter()
        work()
        times.append((time.perf_counter() - began) * 1000)
    print(f"{statistics.median(times):6.0f} ms, at most {max(times):4.0f}  {what}", flush=True)


with running() as empty, running() as full:
    fill(full.database, TOOL_CALLS)
    counted = full.http.get("/v1/usage?since=31d", timeout=600).json()["total"]["tool_calls"]
    assert [{"count": counted}] == full.sql("SELECT count(*) FROM tool_calls")
    # As autovacuum would have done in the month that these rows stand for.
    full.sql("VACUUM ANALYZE")
    full.sql("CHECKPOINT")

    [run] = full.sql("SELECT id FROM runs ORDER BY id LIMIT 1")
    for page in (*PAGES, f"/console/api/runs/{run['id']}"):
        show(page, lambda page=page: full.http.get(page).raise_for_status())
    for query in QUERIES:
        show(query, partial(full.sql, query))

    turns = [
        [load(stack, "throughput")["conversations_per_s"] for stack in (empty, full)]
        for _ in range(3)
    ]
    usual, rate = map(statistics.median, zip(*turns, strict=True))
    print(f"{rate} conversations/s, {rate / usual:.0%} of an empty database's {usual}")

"""The tables, the views, the API and the command agree with what the model and the tools did."""

import asyncio
import csv
import io
import json
import random
import re
import threading
from contextlib import AsyncExitStack
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from zoneinfo import ZoneInfo

import asyncpg
import openai
import pytest

from tests.support.api import sql
from tests.support.waiting import eventually
from toolq.records.limits import TOKENS, Account, Override, Scope
from toolq.records.runs import ModelCall, Status, Usage
from toolq.records.usage import Period
from toolq.store import Store
from toolq.store.readers import PUBLIC
from toolq.testing import Failure, Raw, Turn

DOCS = Path(__file__).parents[2] / "docs" / "usage.md"
ENDED_CALLS = """
    INSERT INTO tool_calls (id, run_id, position, result_position, tool, service, user_id, status,
        outcome, idempotent, retries, attempts, price, started_at, ended_at)
    SELECT gen_random_uuid(), gen_random_uuid(), 1, 2, $1, 'default', $1, 'ended', 'ok', false, 0,
        1, 0.01, ended - make_interval(secs => n / 1000.0), ended
    FROM generate_series(1, $2) AS n, LATERAL (SELECT now() - $3::interval AS ended) AS moment
"""


def report(api, **query):
    return api.http.get("/v1/usage", params=query).raise_for_status().json()


def test_every_view_of_usage_has_the_models_own_count(books, api, model, user):
    dice, turns = random.Random(9), []
    for number in range(12):
        rounds = [
            Turn(
                calls=[("echo", {"text": "hi"})] * dice.randint(1, 3),
                tokens=(dice.randrange(9999), dice.randrange(999)),
            )
            for _ in range(dice.randrange(3))
        ]
        turns += (steps := [*rounds, Turn("Done.", tokens=(dice.randrange(9999), 7))])
        script, options = model.script(*steps), {"model": "priced", "user": user}
        if number % 3 == 0:
            api.openai.responses.create(input=script.question, store=number % 2 == 0, **options)
        elif number % 3 == 1:
            list(api.chat(script, stream=True, **options))
        else:
            api.chat(script, **options)
    read, written = map(sum, zip(*(turn.tokens for turn in turns), strict=True))
    calls = sum(len(turn.calls) for turn in turns)
    of_models = (read * Decimal("2.5") + written * 10) / 10**6
    of_tools = calls * Decimal("0.0000001")

    for source, count in (("model_calls", "count(*)"), ("model_usage_daily", "sum(calls)")):
        sums = f"{count} AS n, sum(input_tokens) AS i, sum(output_tokens) AS o, sum(cost) AS cost"
        [row] = api.sql(f"SELECT {sums} FROM {source} WHERE user_id = $1", user)
        assert row == {"n": len(turns), "i": read, "o": written, "cost": of_models}
    for source, count in (("tool_calls", "count(*)"), ("tool_usage_daily", "sum(calls)")):
        query = f"SELECT {count} AS n, sum(cost) AS cost FROM {source} WHERE user_id = $1"
        assert api.sql(query, user) == [{"n": calls, "cost": of_tools}]

    served = report(api, by="user", user=user)
    [line] = served["data"]
    assert line == {"user": user, "service": "default", **served["total"]}
    assert (line["model_calls"], line["tool_calls"]) == (len(turns), calls)
    assert (line["input_tokens"], line["output_tokens"]) == (read, written)
    assert Decimal(line["cost"]) == of_models + of_tools

    command = ("usage", "--by", "user", "--user", user)
    assert json.loads(books.toolq(*command, "--json").stdout) == served
    [row] = csv.DictReader(io.StringIO(books.toolq(*command, "--month", "--csv").stdout))
    assert row == {name: str(value) for name, value in line.items()}
    table = books.toolq(*command).stdout
    assert re.search(rf"{user} +default +{calls} .* {read:,} +{written:,} +\$0\.", table)


@pytest.mark.parametrize("by", ["user", "group", "service", "day", "day,user"])
def test_lines_add_up_to_the_same_total_by_any_facet(api, model, by):
    api.chat(model.script(Turn(calls=[("echo", {"text": "a"}), ("nope", {})])), model="priced")
    served = report(api, by=by, limit=10_000)
    tools, models = (report(api, by=kind)["total"] for kind in ("tool", "model"))
    for name, total in served["total"].items():
        assert sum(Decimal(line[name] or 0) for line in served["data"]) == Decimal(total)
        assert Decimal(tools[name]) + Decimal(models[name]) == Decimal(total)


def test_cached_and_reasoning_tokens_are_recorded_and_priced(api, model, user):
    usage = {
        "prompt_tokens": 1000,
        "completion_tokens": 100,
        "prompt_tokens_details": {"cached_tokens": 800},
        "completion_tokens_details": {"reasoning_tokens": 60},
    }
    choice = {"message": {"role": "assistant", "content": "Hi."}, "finish_reason": "stop"}
    api.chat(model.script(Raw({"choices": [choice], "usage": usage})), model="priced", user=user)
    [line] = report(api, by="model", user=user)["data"]
    assert (line["cached_tokens"], line["reasoning_tokens"], line["cost"]) == (800, 60, "0.0017")
    [call] = api.sql("SELECT * FROM model_calls WHERE user_id = $1", user)
    assert call["latency"] == call["ended_at"] - call["started_at"] > timedelta(0)


def test_what_is_unknown_is_null_and_counted(api, model, user):
    api.chat(model.script(Turn(calls=[("add", {"a": 1})])), model="unlisted", user=user)
    api.chat(model.script(Turn("Hi.", tokens=None)), model="priced", user=user)
    with pytest.raises(openai.APIStatusError):
        api.chat(model.script(Failure(400)), model="priced", user=user)
    held = model.script(Turn("Late.", hold=(hold := threading.Event())))
    options = {"model": "priced", "user": user, "background": True}
    response = api.openai.responses.create(input=held.question, **options)
    eventually(lambda: held.requests)
    api.openai.responses.cancel(response.id)
    hold.set()

    query = """
        SELECT status, input_tokens = estimated_input_tokens AS is_estimated, cost > 0 AS has_cost
        FROM model_calls WHERE user_id = $1 AND model = $2 ORDER BY status
    """
    assert [tuple(row.values()) for row in api.sql(query, user, "priced")] == [
        ("cancelled", True, True),
        ("completed", True, True),
        ("failed", None, None),
    ]
    names = "model_calls", "model_errors", "estimated_calls", "uncounted_calls", "unpriced_calls"
    lines = {line["model"]: line for line in report(api, by="model", user=user)["data"]}
    assert {model: [line[name] for name in names] for model, line in lines.items()} == {
        "priced": [3, 2, 2, 1, 1],
        "unlisted": [2, 0, 0, 0, 2],
    }
    assert (lines["unlisted"]["input_tokens"], lines["unlisted"]["cost"]) == (200, None)
    [line] = report(api, by="tool", user=user)["data"]
    assert (line["cost"], line["unpriced_calls"], line["input_tokens"]) == (None, 1, 0)


def test_cache_writes_are_stored_and_priced_under_the_served_name(api, model, user):
    details = {"cached_tokens": 200, "cache_write_tokens": 400}
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "prompt_tokens_details": details}
    choice = {"message": {"content": "Hi."}}
    script = model.script(Raw({"model": "priced", "choices": [choice], "usage": usage}))
    response = api.openai.responses.create(model="deployment", input=script.question, user=user)

    stored = api.openai.responses.retrieve(response.id)
    assert stored.usage.input_tokens_details.cache_write_tokens == 400
    query = "SELECT cache_write_tokens, cost FROM model_usage_daily WHERE user_id = $1"
    assert api.sql(query, user) == [{"cache_write_tokens": 400, "cost": Decimal("0.00405")}]
    assert report(api, by="model", user=user)["total"]["cache_write_tokens"] == 400


def test_a_list_price_follows_the_served_tier(api, model, user):
    usage = {"prompt_tokens": 1000, "completion_tokens": 100}
    for tier in ("default", "priority"):
        reply = {"service_tier": tier, "choices": [{"message": {"content": "Hi."}}], "usage": usage}
        api.chat(model.script(Raw(reply)), model="gpt-4o", service_tier="priority", user=user)
    rows = api.sql("SELECT cost FROM model_calls WHERE user_id = $1 ORDER BY created_at", user)
    assert Decimal("0.0035") == rows[0]["cost"] < rows[1]["cost"]


def test_the_model_calls_of_a_tool_are_recorded_even_if_it_fails(api, model, user):
    script = model.script(Turn(calls=[("summarize", {"fails": fails}) for fails in (False, True)]))
    response = api.openai.responses.create(model="unlisted", input=script.question, user=user)
    assert api.openai.responses.retrieve(response.id).usage.total_tokens == 220
    lines = report(api, by="model", user=user)["data"]
    assert {line["model"]: (line["input_tokens"], line["cost"]) for line in lines} == {
        "priced": (2000, "0.007"),
        "text-embedding-3-small": (1000, "0.00002"),
        "unlisted": (200, None),
    }


def test_the_model_call_of_a_tool_is_priced_by_its_reply_or_estimated(api, user):
    usage = {"prompt_tokens": 1000, "completion_tokens": 100}
    cache_usage = usage | {"prompt_tokens_details": {"cache_write_tokens": 400}}
    replies = [
        {"model": "priced", "usage": cache_usage},
        {"model": "gpt-5", "service_tier": "priority", "usage": usage},
        {"model": "priced"},
    ]
    for reply in replies:
        api.post_call("ask_deployment", {"reply": reply}, headers={"X-Toolq-User": user})
    columns = "cache_write_tokens, estimated_input_tokens, estimated_output_tokens, cost"
    rows = api.sql(f"SELECT {columns} FROM model_calls WHERE user_id = $1 ORDER BY ended_at", user)
    assert [tuple(row.values()) for row in rows] == [
        (400, None, None, Decimal("0.0045")),
        (0, None, None, Decimal("0.0045")),
        (0, 7, 3, Decimal("0.0000475")),
    ]


def test_the_tokens_of_a_tool_count_against_the_budgets_that_are_set(books, api, model, user):
    def summarize(caller, user_id):
        caller.post_call("summarize", {"fails": False}, headers={"X-Toolq-User": user_id})

    def get_spent(pattern):
        return [
            row["used"] for row in api.sql("SELECT used FROM quota_use WHERE key ~ $1", pattern)
        ]

    summarize(api, user)
    assert not get_spent(user)

    escaped_user = f'{user} "a\\b/c"'
    api.http.put("/v1/limits", json={"user": escaped_user, "tokens": True, "quota": 1000})
    summarize(api, escaped_user)
    assert get_spent(user) == [1600]
    with pytest.raises(openai.RateLimitError):
        api.chat(model.script(), user=escaped_user)

    metered = books.service("metered", api)
    summarize(metered, user)
    metered.chat(model.script())
    assert get_spent("metered") == [1600 + 110]


async def test_a_repeated_insert_charges_a_tools_tokens_once(api, store, user):
    group = f"{user}-茶\t😀"
    account = Account(TOKENS, Scope.GROUP, "default", group)
    await store.limits.set(Override(account=account, quota=1000))
    call_id = api.call("add", a=1)["id"]
    api.sql("UPDATE tool_calls SET group_id = $1 WHERE id = $2", group, call_id)
    call = ModelCall(round=-1, model="m", status=Status.COMPLETED, usage=Usage(input_tokens=5))
    for _ in range(2):
        await store.runs.add_tool_model_calls(call_id, [call])
    now, _ = await store.installation.wall_clock()
    key = account.key_on(now.date())
    assert await store.limits.used([key]) == {key: 5}


def test_a_tool_costs_only_when_it_runs(api, user):
    headers = {"X-Toolq-User": user}
    for text in ("a", "a", "b", "c", "d", None):
        api.post_call("look_up", {"text": text}, headers=headers)
    api.post_call("refuse", headers=headers)

    columns = "tool, calls, errors, refusals, cache_hits, cost, unpriced_calls"
    rows = api.sql(f"SELECT {columns} FROM tool_usage_daily WHERE user_id = $1 ORDER BY 1", user)
    assert [tuple(row.values()) for row in rows] == [
        ("look_up", 6, 0, 2, 1, Decimal("0.75"), 0),
        ("refuse", 1, 1, 0, 0, Decimal("0.2"), 0),
    ]
    call = api.sql("SELECT * FROM tool_calls WHERE user_id = $1 ORDER BY id", user)[0]
    assert call["created_at"] + call["queue_time"] + call["run_time"] == call["ended_at"]
    assert (call["pool"], call["attempts"]) == ("default", 1) and call["worker"]


def test_the_quota_view_has_the_limit_in_force(books, api, model, user):
    def quotas(column, value):
        query = f"SELECT tool, scope, used, quota FROM quota_usage_today WHERE {column} = $1"
        return [tuple(row.values()) for row in api.sql(query, value)]

    api.post_call("look_up", {"text": "a"}, headers={"X-Toolq-User": user})
    assert quotas("user_id", user) == [("look_up", "user", 1, 3)]
    api.http.put("/v1/limits", json={"user": user, "tool": "look_up", "quota": 9})
    assert quotas("user_id", user) == [("look_up", "user", 1, 9)]
    books.service("frugal", api).chat(model.script())
    assert quotas("service", "frugal") == [(None, "service", 110, 5000)]


def test_a_service_sees_only_its_own_usage(books, api, user):
    for caller in (api, api, books.shop):
        caller.post_call("add", {"a": 1}, headers={"X-Toolq-User": user})

    def calls(caller, **query):
        lines = report(caller, by="user", user=user, **query)["data"]
        return {line["service"]: line["tool_calls"] for line in lines}

    assert calls(api) == {"default": 2, "shop": 1}
    assert calls(api, service="shop") == calls(books.shop) == {"shop": 1}
    assert [line["service"] for line in report(books.shop, by="service")["data"]] == ["shop"]
    assert books.shop.http.get("/v1/usage?service=default").status_code == 403


def test_days_are_the_time_zones_and_are_chosen_and_paged(api, user):
    for days_ago in (0, 1, 29, 30):
        api.sql(ENDED_CALLS, user, days_ago + 1, timedelta(days=days_ago))

    def calls(**query):
        return [line["tool_calls"] for line in report(api, by="day", user=user, **query)["data"]]

    days = [line["day"] for line in report(api, by="day", user=user, since="31d")["data"]]
    [today] = api.sql("SELECT (now() AT TIME ZONE time_zone)::date::text FROM installation")
    assert [days[-1]] == list(today.values())
    assert calls() == [30, 2, 1]
    assert calls(since="2d") == [2, 1]
    assert calls(since=days[0], until=days[1]) == [31, 30]
    assert calls(month="1999-02") == []
    assert calls(limit=1, offset=1) == [2]
    first = report(api, by="day", user=user, limit=2)
    assert first["has_more"] and first["total"]["tool_calls"] == 33
    assert not report(api, by="day", user=user, limit=3)["has_more"]


async def test_a_zone_that_is_also_an_abbreviation_keeps_its_summer_time(cluster):
    july = datetime(2027, 7, 1, tzinfo=UTC)
    on_the_wall = "SELECT $1::timestamptz AT TIME ZONE time_zone AS time FROM installation"
    async with Store(cluster.database) as store:
        for zone in ("CET", "MET", "EET", "WET", "EST"):
            await store.installation.publish(zone, [])
            [row] = sql(cluster.database, on_the_wall, july)
            assert row["time"] == july.astimezone(ZoneInfo(zone)).replace(tzinfo=None)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("by=colour", "'tool', 'user'"),
        ("by=tool,model", "one at a time"),
        ("by=tool&by=model", "one at a time"),
        ("user=ann&user=bob", "user takes only one value"),
        ("since=30", "such as 7d"),
        ("since=01/02/2027", "such as 2027-01-31"),
        ("month=2027-13", "such as 2027-01"),
        ("month=2027-01&since=7d", "not both"),
        ("since=2027-02-01&until=2027-01-01", "since is after until"),
        ("user=%00", "user"),
    ],
)
def test_a_question_without_an_answer_is_refused_with_its_cause(api, query, cause):
    reply = api.http.get(f"/v1/usage?{query}")
    assert reply.status_code == 400 and cause in reply.json()["error"]["message"]


@pytest.mark.parametrize(
    "query", ["until=0001-01-01", "month=9999-12", "since=7d&until=2001-01-01"]
)
def test_far_days_have_no_calls(api, query):
    assert api.http.get(f"/v1/usage?by=day&{query}").json()["data"] == []


async def test_a_call_counts_once_however_late_it_commits_and_whoever_adds_up(books, store, user):
    async def count(connection):
        return await connection.fetchval(
            "SELECT sum(calls) FROM tool_usage_daily WHERE tool = $1", user
        )

    async with AsyncExitStack() as stack:
        other = await stack.enter_async_context(Store(books.database))
        late, prompt = [await asyncpg.connect(books.database) for _ in range(2)]
        for connection in (late, prompt):
            stack.push_async_callback(connection.close)
        async with late.transaction():
            await late.execute(ENDED_CALLS, user, 1000, timedelta(0))
            for batch in range(1, 11):
                await prompt.execute(ENDED_CALLS, user, 100, timedelta(0))
                adding_up = [each.rollups.catch_up() for each in (store, other)]
                assert (await asyncio.gather(count(prompt), *adding_up))[0] == 100 * batch
        assert await count(prompt) == 2000

    for period in Period:
        [trend] = [t for t in await store.trends.read(period, by=["name"]) if t.name == user]
        assert (trend.tally.calls, trend.tally.cost) == (2000, 20)
        assert trend.quantile(0.95) == pytest.approx(0.9, rel=0.02)


async def test_a_pools_load_is_its_open_calls(api, store, meeting):
    call = asyncio.create_task(asyncio.to_thread(api.call, "meet_async", folder=meeting.folder))
    await asyncio.to_thread(meeting.wait_for)
    default, idle = await store.pools.loads(["default", "idle"])
    assert (default.running, default.queued, default.oldest_wait) == (1, 0, timedelta(0))
    assert [worker.running for worker in default.workers] == [1]
    assert (idle.running, idle.workers) == (0, [])
    meeting.open()
    await call


@pytest.fixture(scope="module")
def reader(books):
    return books.toolq("reader", "analyst").stdout.strip()


def test_the_reader_sees_the_usage_tables_and_nothing_else(api, reader):
    relations = "SELECT table_name FROM information_schema.tables WHERE table_schema = 'public'"
    assert {row["table_name"] for row in sql(reader, relations)} == set(PUBLIC)
    for name in PUBLIC:
        assert sql(reader, f"SELECT * FROM {name}") == api.sql(f"SELECT * FROM {name}")
    for statement in ("SELECT * FROM items", "SELECT salt FROM installation", "DELETE FROM runs"):
        with pytest.raises(asyncpg.InsufficientPrivilegeError):
            sql(reader, statement)


def test_a_reader_that_exists_keeps_its_password_unless_it_could_see_content(books, reader):
    assert "keeps its password" in books.toolq("reader", "analyst").stdout
    assert sql(reader, "SELECT 1")
    assert "could read conversations" in books.toolq("reader", "toolq", check=False).stderr


def test_every_public_column_has_a_comment(api):
    uncommented = """
        SELECT attrelid::regclass::text, attname FROM pg_attribute
        WHERE attrelid = ANY($1::text[]::regclass[]) AND attnum > 0
            AND col_description(attrelid, attnum) IS NULL
    """
    assert api.sql(uncommented, PUBLIC) == []


@pytest.mark.parametrize("query", re.findall(r"```sql\n(.*?)```", DOCS.read_text(), re.DOTALL))
def test_the_documented_queries_find_rows_for_the_reader(api, model, reader, user, query):
    calls = [("look_up", {"text": text}) for text in "abc"]
    script = model.script(Turn(calls=[*calls, ("refuse", {})]))
    api.chat(script, model="priced", user=user, extra_headers={"X-Toolq-Group": "club"})
    assert sql(reader, query)

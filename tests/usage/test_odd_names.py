"""No name that a caller sends can stop the sums, split them, or swell the metrics."""

import random

from tests.support.api import sql
from toolq.records.usage import Period
from toolq.store import Store

MODEL_CALLS = """
    INSERT INTO model_calls (run_id, round, model, service, status, attempts, ended_at)
    SELECT gen_random_uuid(), 0, $1 || n, 'default', $2, 1, now() FROM generate_series(1, $3) AS n
"""


def test_the_longest_names_are_added_up(books, api, model):
    def widest(length):
        return "".join(chr(random.randrange(0x20000, 0x2A6D0)) for _ in range(length))

    name, user, group = (widest(256) for _ in range(3))
    service = books.service(widest(64), api)
    body = {"model": name, "messages": model.script().messages, "user": user}
    headers = {"X-Toolq-Group": group.encode()}
    service.http.post("/v1/chat/completions", json=body, headers=headers).raise_for_status()

    [line] = service.http.get("/v1/usage?by=model,user,group").raise_for_status().json()["data"]
    assert (line["model"], line["user"], line["group"]) == (name[:64], user, group)
    assert line["model_calls"] == 1


async def test_metrics_name_only_so_many_models_and_keep_room_for_those_that_answer(cluster):
    async def after(name, status, count):
        sql(cluster.database, MODEL_CALLS, name, status, count)
        trends = await store.trends.read(Period.EVER, by=["name"])
        return {trend.name: trend.tally.calls for trend in trends}

    async with Store(cluster.database) as store:
        calls = await after("typo", "failed", 60)
        assert (len(calls), calls["(other)"]) == (51, 10)
        assert (await after("real", "completed", 1))["real1"] == 1
        calls = await after("any", "completed", 300)
        assert (len(calls), sum(calls.values())) == (201, 361)
        assert (await after("real", "failed", 1))["real1"] == 2


def test_a_call_under_an_alias_counts_for_its_tool_also_if_it_is_refused(api, user):
    for arguments in ({"expression": "1+1"}, {}):
        api.post_call("计算器", arguments, headers={"X-Toolq-User": user})
    [line] = api.http.get("/v1/usage", params={"user": user}).json()["data"]
    assert (line["tool"], line["tool_calls"], line["refusals"]) == ("calculator", 2, 1)

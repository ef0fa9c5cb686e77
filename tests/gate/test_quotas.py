import json
import signal
from datetime import UTC, datetime, timedelta

import openai
import pytest
from redis import Redis

from tests.support.api import error_of, in_background
from tests.support.ledger import write_ledger_config, zone_where_it_is_noon
from tests.support.stack import Cluster, Stack
from tests.support.waiting import eventually, is_gone
from toolq.testing import Turn


def status(api, tool, **identity):
    headers = {f"X-Toolq-{name}": value for name, value in identity.items()}
    return api.post_call(tool, headers=headers).status_code


def test_a_spent_quota_says_when_it_resets(gated, model):
    script = model.script(Turn(calls=[("overall", {"mark": mark}) for mark in "abc"]))
    gated.one.chat(script)
    assert [json.loads(result).get("mark") for result in script.results] == ["a", "b", None]

    error = error_of(script.results[2])
    resets = datetime.fromisoformat(error["message"].rpartition(" ")[2].rstrip("."))
    assert error["code"] == "quota_exceeded" and (resets.hour, resets.minute) == (0, 0)
    reply = gated.service("another", gated.other).post_call("overall")
    assert (reply.status_code, reply.headers["x-should-retry"]) == (429, "false")
    retry_at = datetime.now(UTC) + timedelta(seconds=int(reply.headers["Retry-After"]))
    assert (
        abs(retry_at - resets) < timedelta(minutes=1)
        and 10 < (resets - datetime.now(UTC)) / timedelta(hours=1) <= 12
    )


def test_each_user_of_each_service_has_a_quota_and_the_nameless_share_one(gated):
    shop = gated.service("shop", gated.other)
    tries = [
        (gated.one, {"user": "ann"}),
        (gated.one, {"user": "bob"}),
        (shop, {"user": "ann"}),
        (gated.one, {}),
    ]
    for expected in (200, 429):
        assert [status(api, "per_user", **who) for api, who in tries] == [expected] * 4


def test_a_refused_call_uses_none_of_its_other_quotas(gated):
    statuses = [status(gated.one, "per_group", group=group) for group in "aaabc"]
    assert statuses == [200, 429, 429, 200, 429]


def test_what_cost_nothing_is_given_back_and_a_timeout_is_not(gated, ledger):
    def outcome(**arguments):
        return gated.one.call("refunded", ledger=ledger.path, **arguments)["error"]["code"]

    assert outcome(failures="many") == "invalid_arguments"
    assert outcome(then="refuse") == "invalid_arguments"
    assert outcome(then="reject") == "tool_error"
    assert outcome(then="wait") == "timeout"
    assert outcome() == "quota_exceeded"


def test_a_call_that_never_started_is_given_back(gated):
    def used():
        return gated.one.sql("SELECT used FROM quota_use WHERE key LIKE '%never_started%'")

    with gated.one.leaving("/v1/tools/never_started/calls", {}):
        eventually(lambda: used() == [{"used": 1}])
    eventually(lambda: used() == [{"used": 0}])


def test_a_token_budget_stops_the_next_model_call(gated, model):
    frugal, call = gated.service("frugal", gated.one), Turn(calls=[("plain", {})])
    frugal.chat(model.script(Turn("Uses 110.")))
    script = model.script(call, call, call)
    with pytest.raises(openai.RateLimitError, match="daily quota of 250 tokens"):
        frugal.chat(script)
    assert len(script.requests) == 2

    refused = model.script()
    with pytest.raises(openai.RateLimitError, match="resets at"):
        frugal.chat(refused)
    assert not refused.requests
    assert status(frugal, "plain") == 200

    gated.toolq("limits", "set", 1000, "--tokens", "--service", "frugal")
    assert frugal.chat(refused).choices[0].message.content == "Done."


def test_an_admin_raises_one_users_quota_on_every_orchestrator(gated):
    assert [status(gated.other, "raised", user="ann") for _ in range(2)] == [200, 429]
    shown = "user ann of service default: 2 calls of raised a day\n"
    assert gated.toolq("limits", "set", 2, "--tool", "raised", "--user", "ann").stdout == shown
    eventually(lambda: status(gated.other, "raised", user="ann") == 200)
    assert status(gated.other, "raised", user="ann") == 429
    assert [status(gated.other, "raised", user="bob") for _ in range(2)] == [200, 429]
    assert shown in gated.toolq("limits", "list").stdout


def test_a_block_holds_until_it_is_cleared_or_expires(gated):
    gated.toolq("limits", "block", "--group", "rowdy", "--for", "7d")
    eventually(lambda: status(gated.other, "plain", group="rowdy") == 403)
    gated.toolq("limits", "clear", "--group", "rowdy")
    eventually(lambda: status(gated.other, "plain", group="rowdy") == 200)

    soon = datetime.now(UTC) + timedelta(seconds=2)
    block = {"user": "brief", "blocked": True, "expires_at": soon.isoformat()}
    gated.one.http.put("/v1/limits", json=block).raise_for_status()
    eventually(lambda: status(gated.one, "plain", user="brief") == 200)
    assert datetime.now(UTC) >= soon and "brief" not in gated.toolq("limits", "list").stdout


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"tool": "rased", "quota": 1}, "did you mean raised?"),
        ({"service": "defalt", "blocked": True}, "did you mean default?"),
        ({"user": "ann", "quota": 1}, "for a tool, or for tokens"),
        ({"user": "ann", "blocked": True, "expires_at": "9999-12-31T23:59:59-08:00"}, "100 years"),
        ({"user": "ann"}, "either a quota or blocked"),
        ({"user": "", "blocked": True}, "user"),
        ({"usr": "ann", "blocked": True}, "usr: unknown key"),
        ({"user": "ann", "blocked": True, "expires_at": "2001-01-01T00:00:00Z"}, "has passed"),
    ],
)
def test_a_limit_that_would_not_do_what_was_meant_is_refused(gated, change, words):
    reply = gated.one.http.put("/v1/limits", json=change)
    assert reply.is_client_error and words in reply.json()["error"]["message"]


def test_only_an_admin_key_reaches_the_limits(gated):
    shop = gated.service("shop", gated.one)
    replies = [shop.http.request(method, "/v1/limits") for method in ("GET", "PUT", "DELETE")]
    assert [reply.status_code for reply in replies] == [403] * 3


@pytest.mark.slow
def test_500_calls_at_once_run_exactly_50_through_a_flush_and_a_restart(tmp_path, ledger):
    """Half are sent before everything is restarted, with work in flight, and half after."""
    zone = zone_where_it_is_noon()
    write_ledger_config(
        tmp_path, {"scarce": {"MaxCallsPerDay": 50, "MaxConcurrent": 20}}, QuotaTimeZone=zone
    )

    def send(apis, count):
        body = {"ledger": ledger.path, "then": "wait"}
        return [in_background(apis[n % 2].post_call, "scarce", body) for n in range(count)]

    with Stack(tmp_path) as stack, Cluster(tmp_path, stack, joins=True) as cluster:
        send([stack, cluster.orchestrator()], 250)
        eventually(lambda: stack.sql("SELECT count(*) FROM tool_calls") == [{"count": 250}])
        eventually(lambda: len(ledger.lines) == 20)
        with Redis.from_url(stack.broker) as redis:
            redis.flushall()
        descendants = stack.descendants()
        stack.daemon.stop(signal.SIGKILL)
        eventually(lambda: all(map(is_gone, descendants)))

    ledger.open()
    with Stack(tmp_path) as stack, Cluster(tmp_path, stack, joins=True) as cluster:
        replies = send([stack, cluster.orchestrator()], 250)
        with Redis.from_url(stack.broker) as redis:
            redis.flushall()
        assert {reply.result().status_code for reply in replies} <= {200, 429}
        eventually(lambda: not stack.sql("SELECT 1 FROM tool_calls WHERE status <> 'ended'"))
        assert stack.sql("SELECT count(*), sum(attempts) FROM tool_calls") == [
            {"count": 500, "sum": 50}
        ]
        assert stack.sql("SELECT used FROM quota_use") == [{"used": 50}]
    assert len({line["call"] for line in ledger.lines}) == len(ledger.lines) == 50


def test_a_block_and_a_quota_do_not_replace_each_other(gated):
    whom = ["--user", "both", "--tool", "plain"]
    gated.toolq("limits", "block", *whom)
    gated.toolq("limits", "set", 5, *whom)
    assert status(gated.one, "plain", user="both") == 403


def test_an_admin_raises_a_tools_overall_quota(gated):
    assert status(gated.one, "sold_out") == 429
    assert gated.toolq("limits", "set", 1, "--tool", "sold_out", "--everyone").stdout.startswith(
        "everyone: 1"
    )
    assert [status(gated.one, "sold_out") for _ in range(2)] == [200, 429]


def test_a_reply_with_no_usage_is_charged_by_its_length(gated, model):
    uncounted = gated.service("uncounted", gated.one)
    uncounted.chat(model.script(Turn("word " * 100, tokens=None)))
    with pytest.raises(openai.RateLimitError):
        uncounted.chat(model.script())

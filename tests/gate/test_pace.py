import re
import signal

import asyncpg

from tests.support.api import in_background
from tests.support.stack import Cluster
from tests.support.waiting import eventually
from toolq.store.admissions import _LOADS
from toolq.store.database import _PLANNED_ONCE
from toolq.store.direct import _compiled


def send(gated, tool, count, **arguments):
    apis = gated.one, gated.other
    return [in_background(apis[n % 2].result, tool, **arguments) for n in range(count)]


def states(gated, tool):
    query = "SELECT status, count(*) FROM tool_calls WHERE tool = $1 GROUP BY status"
    return {row["status"]: row["count"] for row in gated.one.sql(query, tool)}


def most_starts_in_a_second(gated, tool):
    """By the claims' own times, so that a slow machine can only make the figure smaller."""
    starts = [
        row["started_at"]
        for row in gated.one.sql("SELECT started_at FROM tool_calls WHERE tool = $1", tool)
    ]
    return max(
        sum(0 <= (other - start).total_seconds() < 1 for other in starts) for start in starts
    )


def test_a_rate_limit_holds_across_orchestrators_and_makes_calls_wait(gated, ledger):
    for call in send(gated, "paced", 13, ledger=ledger.path):
        call.result()
    assert len(ledger.lines) == 13 and most_starts_in_a_second(gated, "paced") <= 5


def test_a_rate_limit_holds_while_a_backlog_drains(gated):
    calls = send(gated, "backlog", 9)
    waited = (
        "SELECT 1 FROM tool_calls WHERE tool = 'backlog' AND created_at < now() - interval '2.5 s'"
    )
    eventually(lambda: len(gated.one.sql(waited)) == 9)
    assert states(gated, "backlog") == {"queued": 3, "waiting": 6}

    with gated.worker("absent"):
        for call in calls:
            call.result()
    assert most_starts_in_a_second(gated, "backlog") <= 3


def test_a_call_that_may_not_wait_is_refused_with_the_time_to_come_back(gated):
    assert gated.one.post_call("impatient").status_code == 200
    reply = gated.other.post_call("impatient")
    assert (reply.status_code, reply.json()["error"]["code"]) == (429, "rate_limited")
    assert 3500 < int(reply.headers["Retry-After"]) <= 3601


def test_a_long_periods_limit_is_exact_however_the_calls_are_shared_out(gated):
    bursts = [(gated.one, 1), (gated.other, 12), (gated.one, 9), (gated.other, 1), (gated.one, 12)]
    admitted = []
    for api, count in [*bursts, (gated.other, 3)]:
        calls = [in_background(api.post_call, "hourly") for _ in range(count)]
        admitted.append(sum(call.result().status_code == 200 for call in calls))
    assert admitted == [1, 12, 9, 1, 7, 0]


def test_calls_past_max_concurrent_wait_in_postgres_and_not_on_a_worker(gated, ledger):
    calls = send(gated, "narrow", 10, ledger=ledger.path, then="wait")
    eventually(lambda: states(gated, "narrow") == {"running": 3, "waiting": 7})
    assert (
        gated.one.result("plain")
        and len(eventually(lambda: ledger.lines[2:] and ledger.lines)) == 3
    )

    ledger.open()
    for call in calls:
        call.result()
    overlaps = """
        SELECT count(*) FROM tool_calls AS a JOIN tool_calls AS b USING (tool)
        WHERE tool = 'narrow' AND b.started_at <= a.started_at AND a.started_at < b.ended_at
        GROUP BY a.id
    """
    assert max(row["count"] for row in gated.one.sql(overlaps)) == 3


def test_a_call_waits_no_longer_than_max_wait(gated, ledger):
    send(gated, "single", 1, ledger=ledger.path, then="wait")
    eventually(lambda: ledger.lines)
    reply = gated.other.post_call("single", {"ledger": ledger.path})
    assert (reply.status_code, reply.headers["Retry-After"]) == (429, "1")
    assert "1 calls at a time" in reply.json()["error"]["message"] and len(ledger.lines) == 1


def test_retries_keep_the_calls_id_back_off_and_use_one_quota(gated, ledger):
    reply = gated.one.call("retried", ledger=ledger.path, failures=2)
    assert [line["call"] for line in ledger.lines] == [reply["id"]] * 3 and reply["outcome"] == "ok"
    first, second, third = (line["at"] for line in ledger.lines)
    assert second - first >= 0.25 and third - second >= 0.5

    assert (
        gated.one.call("retried", ledger=ledger.path, failures=3)["error"]["message"]
        == "Not this time."
    )
    assert len(ledger.lines) == 6
    assert gated.one.call("retried")["error"]["code"] == "quota_exceeded"


def test_with_no_retries_a_failure_is_final(gated, ledger):
    assert gated.one.call("plain", ledger=ledger.path, failures=1)["outcome"] == "tool_error"
    assert len(ledger.lines) == 1


def test_a_retry_that_gets_no_turn_ends_with_the_failure_and_not_as_refused(gated, ledger):
    reply = gated.one.call("retried_too_late", ledger=ledger.path, failures=1)
    assert reply["error"] == {"code": "tool_error", "message": "Not this time."}


def test_a_call_that_is_rejected_on_every_attempt_uses_no_quota(gated):
    assert gated.one.call("always_rejected", then="reject")["outcome"] == "tool_error"
    assert gated.one.call("always_rejected")["outcome"] == "ok"


def test_a_block_stops_a_call_that_is_waiting(gated, ledger):
    send(gated, "overtaken", 1, ledger=ledger.path, then="wait")
    eventually(lambda: ledger.lines)
    waiting = in_background(gated.one.post_call, "overtaken", headers={"X-Toolq-User": "late"})
    eventually(lambda: "waiting" in states(gated, "overtaken"))
    gated.toolq("limits", "block", "--user", "late")
    assert waiting.result().status_code == 403


def test_a_cancelled_call_keeps_its_place_until_its_worker_has_had_time_to_stop_it(gated, ledger):
    with gated.one.leaving(
        "/v1/tools/abandoned/calls", {"arguments": {"ledger": ledger.path, "then": "wait"}}
    ):
        eventually(lambda: ledger.lines)
    gated.one.result("abandoned")
    first, second = gated.one.sql(
        "SELECT * FROM tool_calls WHERE tool = 'abandoned' ORDER BY created_at"
    )
    assert (
        first["outcome"] == "cancelled"
        and (second["started_at"] - first["ended_at"]).total_seconds() >= 1
    )


def test_a_rate_limit_holds_when_a_dead_workers_calls_run_again(gated, ledger):
    with gated.worker("absent") as doomed:
        calls = send(gated, "revived", 3, ledger=ledger.path, then="wait")
        eventually(lambda: len(ledger.lines) == 3)
        doomed.stop(signal.SIGKILL)
    with gated.worker("absent"):
        ledger.open()
        for call in calls:
            call.result()
    assert len(ledger.lines) == 6 and most_starts_in_a_second(gated, "revived") == 1


async def test_a_plan_made_for_an_empty_table_does_not_read_a_tools_whole_past(stack, tmp_path):
    with Cluster(tmp_path, stack) as empty:
        empty.toolq("migrate")
    query, _ = _compiled(_LOADS)
    connection = await asyncpg.connect(empty.database, server_settings=_PLANNED_ONCE)
    await connection.execute(f"PREPARE loads AS {query}")
    plan = await connection.fetch("EXPLAIN EXECUTE loads('{}', '{}', '{}', '{}')")
    await connection.close()
    indexes = set(re.findall(r"(?:using|Index Scan on) (\w+)", str([line for (line,) in plan])))
    assert indexes - {"tool_calls_open"} == {"tool_calls_held"}

import pytest

from tests.support.api import in_background
from tests.support.ledger import write_ledger_config
from tests.support.waiting import eventually


def made_by(api, tool, ledger, headers=None, **arguments):
    """The id of the call that really ran."""
    reply = api.post_call(tool, {"ledger": ledger.path, **arguments}, headers=headers)
    return reply.json()["result"]["call"]


def test_nothing_is_cached_unless_the_config_says_so(gated, ledger):
    assert made_by(gated.one, "plain", ledger) != made_by(gated.one, "plain", ledger)


def test_a_hit_is_recorded_needs_no_quota_and_ignores_the_order_of_arguments(gated, ledger):
    first = gated.one.result("cached_once", ledger=ledger.path, mark="a")
    assert gated.other.result("cached_once", mark="a", ledger=ledger.path) == first
    assert gated.other.call("cached_once", mark="b")["error"]["code"] == "quota_exceeded"
    query = "SELECT outcome, cached, attempts FROM tool_calls WHERE tool = $1 ORDER BY created_at"
    rows = [tuple(row.values()) for row in gated.one.sql(query, "cached_once")]
    assert rows == [("ok", False, 1), ("ok", True, 0), ("quota_exceeded", False, 0)]


@pytest.mark.parametrize(("tool", "runs"), [("cached", 4), ("cached_for_all", 1)])
def test_users_groups_and_services_share_results_only_if_the_config_says_so(
    gated, ledger, tool, runs
):
    ann = {"X-Toolq-User": "ann"}
    callers = [
        (gated.one, ann),
        (gated.one, {"X-Toolq-User": "bob"}),
        (gated.one, {**ann, "X-Toolq-Group": "staff"}),
        (gated.service("shop", gated.one), ann),
    ]
    assert len({made_by(api, tool, ledger, headers) for api, headers in callers * 2}) == runs


def test_a_hit_still_needs_permission(gated, ledger):
    headers = {"X-Toolq-User": "fallen"}
    made_by(gated.one, "cached", ledger, headers)
    gated.toolq("limits", "block", "--user", "fallen")
    assert (
        gated.one.post_call("cached", {"ledger": ledger.path}, headers=headers).status_code == 403
    )


def test_a_failure_is_not_cached(gated, ledger):
    for _ in range(2):
        assert gated.one.call("cached", ledger=ledger.path, failures=1)["outcome"] == "tool_error"
    assert len(ledger.lines) == 2


def test_a_call_with_credentials_is_not_cached(gated, ledger):
    headers = {"X-Toolq-Credential-Mail": "a-password"}
    assert (
        len({made_by(gated.one, "cached_with_credentials", ledger, headers) for _ in range(2)}) == 2
    )


def test_equal_calls_in_flight_run_once_and_later_ones_again(gated, ledger):
    apis = [gated.one, gated.other] * 10
    calls = [in_background(made_by, api, "cached_briefly", ledger, then="wait") for api in apis]
    eventually(
        lambda: len(gated.one.sql("SELECT 1 FROM tool_calls WHERE tool = 'cached_briefly'")) == 20
    )
    ledger.open()
    [made] = {call.result() for call in calls}
    assert len(ledger.lines) == 1
    eventually(lambda: made_by(gated.one, "cached_briefly", ledger, then="wait") != made)


def test_new_settings_void_the_cache_and_a_restart_does_not(cluster, ledger):
    made, api = [], None
    for region in ("north", "north", "south"):
        write_ledger_config(
            cluster.folder, {"cached": {"CacheTtl": 600_000, "Settings": {"Region": region}}}
        )
        with cluster.worker():
            api = cluster.orchestrator()
            made.append(made_by(api, "cached", ledger))
    assert made[0] == made[1] != made[2]


def test_a_hit_has_its_own_files_which_outlive_the_first_run(gated, ledger):
    api, arguments = gated.one, {"ledger": ledger.path, "then": "attach"}

    def attach(user):
        reply = api.post_call("cached_for_all", arguments, headers={"X-Toolq-User": user}).json()
        assert reply["result"]["file"]["file_id"] == reply["files"][0]["id"]
        return f"/v1/files/{reply['files'][0]['id']}/content"

    original, copy = attach("maker"), attach("taker")
    api.http.delete("/v1/content", params={"user": "maker"}).raise_for_status()
    [line] = ledger.lines
    assert api.http.get(original).status_code == 404
    assert api.http.get(copy, headers={"X-Toolq-User": "taker"}).text == line["call"]
    api.http.delete("/v1/content", params={"user": "taker"}).raise_for_status()
    assert not api.sql("SELECT FROM blobs WHERE content = $1", line["call"].encode())


def test_clearing_invalidates_one_tool_or_all_and_also_a_running_call(gated, ledger):
    def call_both():
        return [made_by(gated.one, tool, ledger) for tool in ("cached", "cached_for_all")]

    first = call_both()
    running = in_background(made_by, gated.one, "cached", ledger, then="wait")
    eventually(lambda: len(ledger.lines) == 3)
    gated.toolq("cache", "clear", "Cached")
    ledger.open()
    assert running.result() != made_by(gated.one, "cached", ledger, then="wait")
    second = call_both()
    assert second[0] != first[0] and second[1] == first[1]
    gated.toolq("cache", "clear")
    assert not set(call_both()) & set(second)

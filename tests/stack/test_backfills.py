"""Migration 0005, on rows as the release before it stored them."""

import json
from unittest.mock import patch

import migrations
from tests.support.api import sql
from tests.support.stack import Cluster
from toolq.ids import new_id
from toolq.records.catalog import Entry, PoolCatalog
from toolq.store import Store

INSERT_CALL = """
    INSERT INTO tool_calls
        (id, run_id, position, result_position, service, status, idempotent, retries, ended_at,
         tool, outcome, pool, group_id, state_key)
    VALUES ($1, $2, 1, 2, 'shop', 'ended', false, 0, now(), $3, $4, $5, $6, $7)
"""
INSERT_TURNS = """
    WITH turns AS (
        SELECT *, now() + position * interval '1 second' AS ended_at
        FROM unnest($2::uuid[], $3::text[], $4::text[]) WITH ORDINALITY
            AS turn (id, user_id, group_id, position)
    ), conversation AS (
        INSERT INTO conversations (id, service, metadata) VALUES ($1, 'shop', '{}')
    ), item AS (
        INSERT INTO conversation_items
            (conversation_id, position, label, is_listed, kind, body, user_id, created_at)
        SELECT $1, position, '', true, 'message', '{}', user_id, ended_at FROM turns
    )
    INSERT INTO runs (id, kind, service, user_id, group_id, status, owner, epoch, background,
        stored, inputs, conversation_id, ended_at)
    SELECT id, 'response', 'shop', nullif(user_id, ''), group_id, 'completed', $1, 1, false,
        true, 1, $1, ended_at
    FROM turns WHERE id IS NOT NULL -- An item that was added outside a turn has no run.
"""
INSERT_RUN = """
    INSERT INTO runs (id, kind, service, group_id, status, owner, epoch, background, stored, inputs,
        previous_id)
    VALUES ($1, 'response', 'shop', $2, 'completed', $1, 1, false, true, 1, $3)
"""
MOVE_NEWS = """
    WITH news AS (DELETE FROM usage_news RETURNING *), days AS (
        INSERT INTO usage_days (day, kind, name, service, user_id, group_id, tool_calls)
        SELECT current_date, kind, name, service, user_id, group_id, count(*)
        FROM news GROUP BY 2, 3, 4, 5, 6
    )
    INSERT INTO usage_trends (period, start, kind, name, pool, outcome, service, tool_calls)
    SELECT 'day', current_date, kind, name, pool, outcome, service, count(*)
    FROM news GROUP BY 3, 4, 5, 6, 7
"""


async def test_old_rows_get_their_owners_and_lose_invented_tool_names(stack, tmp_path):
    run_id = new_id()

    def insert_call(tool, outcome, pool=None, group=None, state_key=None):
        sql(url, INSERT_CALL, new_id(), run_id, tool, outcome, pool, group, state_key)

    with Cluster(tmp_path, stack) as cluster:
        url = cluster.database
        with patch.object(migrations, "head", lambda: "0004"):
            await migrations.upgrade(url)
        users = ["", "ann", "", "bob", ""]
        sql(url, INSERT_TURNS, new_id(), [new_id() for _ in users], users, ["acme"] * 5)
        for scope, owner, version in ("global", "", 1), ("user", "ann", 1), ("user", "loaded", 2):
            key = json.dumps(["shop", "cart", scope, owner], separators=(",", ":"))
            sql(url, "INSERT INTO states (key, body, version) VALUES ($1, '{}', $2)", key, version)
            insert_call("cart", "ok", "default", "acme", key)
        insert_call("find_jane", "unknown_tool")
        insert_call("own_function", "invalid_arguments")
        insert_call("listed", "invalid_arguments")
        sql(url, MOVE_NEWS)
        insert_call("find_joe", "too_many_calls")
        store = Store(url)
        entry = Entry(
            name="listed", description="", parameters={}, plugin="", version="", home_pool=""
        )
        await store.catalogs.publish(PoolCatalog(pool="default", entries=[entry]), new_id())
        await store.database.close()

        await migrations.upgrade(url)

    owners = sql(url, "SELECT user_id, metadata_user_ids, group_id FROM conversations")
    assert owners == [{"user_id": None, "metadata_user_ids": ["ann"], "group_id": "acme"}]
    for query in (
        "SELECT user_id FROM conversation_items ORDER BY position",
        "SELECT coalesce(user_id, '') AS user_id FROM runs ORDER BY id",
    ):
        assert [row["user_id"] for row in sql(url, query)] == ["", "ann", "ann", "bob", ""]
    states = sql(url, "SELECT group_id, writer_run_ids::text[] FROM states ORDER BY key")
    assert [tuple(state.values()) for state in states] == [
        (None, [run_id]),
        ("acme", [run_id]),
        ("acme", None),
    ]
    for query in (
        "SELECT tool, count(*) AS calls FROM tool_calls GROUP BY 1",
        "SELECT tool, sum(calls) AS calls FROM tool_usage_daily GROUP BY 1",
        """SELECT name AS tool, sum(tool_calls) AS calls FROM (
            SELECT name, tool_calls FROM usage_trends UNION ALL SELECT name, 1 FROM usage_news
        ) AS calls GROUP BY 1""",
    ):
        counts = {row["tool"]: row["calls"] for row in sql(url, query)}
        assert counts == {"cart": 3, "listed": 1, "(unknown)": 3}


async def test_a_group_owns_only_what_it_alone_wrote_and_the_runs_that_continue_it(stack, tmp_path):
    paused, resumed, continued, replayed, unrelated = run_ids = [new_id() for _ in range(5)]
    with Cluster(tmp_path, stack) as cluster:
        url = cluster.database
        with patch.object(migrations, "head", lambda: "0004"):
            await migrations.upgrade(url)
        turn_ids = [None, new_id(), new_id(), new_id()]
        users, groups = ["root", "", "mia", "mia"], [None, None, "free", "pro"]
        sql(url, INSERT_TURNS, new_id(), turn_ids, users, groups)
        key = '["shop","cart","user","mia"]'
        sql(url, "INSERT INTO states (key, body, version) VALUES ($1, '{}', 2)", key)
        for run_id, group in zip(turn_ids[2:], groups[2:], strict=True):
            sql(url, INSERT_CALL, new_id(), run_id, "cart", "ok", "default", group, key)
        sql(url, INSERT_RUN, paused, "acme", None)
        previous_ids = {resumed: paused, continued: resumed, replayed: None, unrelated: None}
        for run_id, previous_id in previous_ids.items():
            sql(url, INSERT_RUN, run_id, None, previous_id)
        sql(url, INSERT_CALL, new_id(), replayed, "cart", "ok", "default", None, None)
        approval = f"mcpr_{paused.replace('-', '')}000"
        sql(url, "UPDATE tool_calls SET approval = $1 WHERE run_id = $2", approval, replayed)

        await migrations.upgrade(url)

    for table in "conversations", "states":
        assert sql(url, f"SELECT group_id FROM {table}") == [{"group_id": None}]
    items = sql(url, "SELECT user_id, group_id, is_turn FROM conversation_items ORDER BY position")
    assert [tuple(item.values()) for item in items] == [
        ("root", None, False),
        ("", None, True),
        ("mia", "free", True),
        ("mia", "pro", True),
    ]
    query = "SELECT inherited_group_id FROM runs WHERE id = $1"
    inherited = [sql(url, query, run_id)[0]["inherited_group_id"] for run_id in run_ids]
    assert inherited == [None, "acme", "acme", "acme", None]

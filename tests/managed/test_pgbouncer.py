"""Everything, through PgBouncer in transaction mode."""

import asyncio

import sqlalchemy as sa

from tests.managed.visits import RATION, visit
from tests.support.api import in_background, sql
from toolq.store.database import Database


def test_the_owner_is_no_superuser_and_has_no_pgvector(site):
    assert site.direct.sql("SHOW is_superuser") == [{"is_superuser": "off"}]
    assert not site.direct.sql("SELECT 1 FROM pg_available_extensions WHERE name = 'vector'")


def test_several_clients_at_once(site, model):
    for client in [in_background(visit, site.pooled, model) for _ in range(8)]:
        client.result()
    workers = site.direct.sql("SELECT DISTINCT worker FROM tool_calls WHERE outcome = 'ok'")
    assert len([row for row in workers if row["worker"]]) == len(site.workers)


def test_a_quota_is_exact_across_both_routes(site):
    calls = [
        in_background(api.post_call, "rationed", headers={"X-Toolq-User": "ann"})
        for api in (site.pooled, site.direct) * 6
    ]
    statuses = sorted(call.result().status_code for call in calls)
    assert statuses == [200] * RATION + [429] * (len(calls) - RATION)


async def test_only_a_direct_connection_keeps_prepared_statements(stores):
    async def kept(url):
        database = Database(url)
        try:
            return len(await database.run(sa.text("SELECT name FROM pg_prepared_statements")))
        finally:
            await database.close()

    assert await asyncio.gather(*map(kept, stores.new_database())) == [1, 0]


async def test_a_kept_plan_uses_an_index_and_a_poolers_session_is_left_alone(stores):
    async def plans(url):
        database, explain = Database(url), sa.text("EXPLAIN SELECT * FROM small WHERE id = 1")
        try:
            async with database.transaction() as connection:
                within = await connection.scalar(explain)
            return [
                plan.partition(" Scan")[0] for plan in (within, (await database.run(explain))[0][0])
            ]
        finally:
            await database.close()

    direct, pooled = stores.new_database()
    for statement in (
        "CREATE TABLE small (id integer PRIMARY KEY, more text)",
        "INSERT INTO small VALUES (1)",
        "ANALYZE small",
    ):
        sql(direct, statement)
    assert await plans(direct) == ["Index", "Index"]
    assert await plans(pooled) == ["Index", "Seq"]

"""Reports, erasing and readers, through PgBouncer and with no superuser."""

import secrets

import asyncpg
import pytest

from tests.managed.servers import PASSWORD
from tests.managed.visits import visit
from tests.support.api import sql
from toolq.errors import ToolqError
from toolq.store.database import Database
from toolq.store.readers import add_reader


@pytest.fixture
def role():
    return f"reader_{secrets.token_hex(4)}"


def login(site, role):
    return site.database.replace("//toolq:", f"//{role}:")


async def add(url, name):
    database = Database(url)
    try:
        return await add_reader(database, name, PASSWORD)
    finally:
        await database.close()


def test_usage_is_added_up_and_outlives_erasing(site, model, role):
    api = site.pooled
    visit(api, model)
    api.post_call("remembered", headers={"X-Toolq-User": role})
    for path in ("/metrics", "/console/api/overview", "/console/api/runs?failed=true"):
        api.http.get(path).raise_for_status()
    assert api.http.delete("/v1/content", params={"user": role}).json()["runs"] == 1
    assert api.http.get("/v1/usage", params={"user": role}).json()["total"]["tool_calls"] == 1


async def test_a_reader_is_made_by_an_admin_if_toolq_may_not(site, stores, role):
    pooled = site.env["TOOLQ_DATABASE_URL"]
    with pytest.raises(ToolqError, match=f"CREATE ROLE {role} LOGIN"):
        await add(pooled, role)
    stores.administer(f"CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}'")
    assert not await add(pooled, role)
    sql(login(site, role), "SELECT * FROM tool_usage_daily")
    with pytest.raises(asyncpg.InsufficientPrivilegeError):
        sql(login(site, role), "SELECT * FROM items")


async def test_the_right_to_create_roles_is_enough(site, stores, role):
    stores.administer("ALTER ROLE toolq CREATEROLE")
    try:
        assert await add(site.database, role)
    finally:
        stores.administer("ALTER ROLE toolq NOCREATEROLE")
    sql(login(site, role), "SELECT * FROM quota_usage_today")


async def test_a_role_that_does_not_own_the_tables_says_that_it_cannot_grant(site, stores, role):
    stores.administer(f"CREATE ROLE {role}")
    stores.administer(f"CREATE ROLE {role}_app LOGIN PASSWORD '{PASSWORD}'")
    site.direct.sql(f"GRANT ALL ON ALL TABLES IN SCHEMA public TO {role}_app")
    with pytest.raises(ToolqError, match="tables' owner"):
        await add(login(site, f"{role}_app"), role)


async def test_a_role_that_can_read_any_content_is_no_reader(site, stores, role):
    stores.administer(f"CREATE ROLE {role}")
    site.direct.sql(f"GRANT SELECT ON conversation_items TO {role}")
    with pytest.raises(ToolqError, match="could read conversations"):
        await add(site.database, role)

"""This release's code, and the migrations of a later one."""

import asyncio
import shutil
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from unittest.mock import patch

import asyncpg
import pytest

import migrations
from tests.managed.visits import Crowd, visit
from tests.support.api import sql
from toolq.errors import ConfigError, ToolqError
from toolq.store import Store, schema

NEXT = f"{int(schema.REVISION) + 1:04}"
ADDITIONS = [
    *(
        f"ALTER TABLE {table} ADD remark text, ADD weight integer NOT NULL DEFAULT 1"
        for table in schema.metadata.tables
    ),
    "CREATE TABLE remarks (id text PRIMARY KEY, service text REFERENCES services)",
    "CREATE INDEX tool_calls_weight ON tool_calls (weight)",
]


@pytest.fixture
def next_release(tmp_path):
    """Within its block there is one more migration, with these lines of Python."""

    @contextmanager
    def release(*lines):
        folder = shutil.copytree(migrations.FOLDER, tmp_path / "migrations")
        (folder / "versions" / f"{NEXT}_later.py").write_text(
            "from alembic import op\n"
            "from migrations import shut_out_code_before\n"
            f"revision, down_revision = {NEXT!r}, {schema.REVISION!r}\n"
            f"def upgrade(): {'; '.join(lines)}\n"
        )
        with patch.object(migrations, "FOLDER", folder):
            yield

    return release


async def start_on(url):
    async with Store(url):
        pass


async def test_running_processes_live_through_two_migrates_that_add(site, model, next_release):
    pooled = site.env["TOOLQ_DATABASE_URL"]
    with (
        next_release(*(f"op.execute({addition!r})" for addition in ADDITIONS)),
        Crowd(*[partial(visit, api, model) for api in (site.pooled, site.direct) * 2]),
    ):
        await asyncio.gather(migrations.upgrade(pooled), migrations.upgrade(pooled))
    assert site.direct.sql("SELECT version_num FROM toolq_version") == [{"version_num": NEXT}]
    assert site.direct.sql("SELECT DISTINCT weight, epoch FROM runs") == [{"weight": 1, "epoch": 1}]


async def test_a_newer_schema_serves_older_code(stores, next_release):
    _, url = stores.new_database()
    with next_release(f"shut_out_code_before({schema.REVISION!r})"):
        await migrations.upgrade(url)
    await migrations.upgrade(url)
    await start_on(url)


async def test_a_migration_may_pause_for_longer_than_other_transactions(stores, next_release):
    _, url = stores.new_database()
    with next_release("import time", "time.sleep(5.5)"):
        await migrations.upgrade(url)


async def test_a_newer_schema_may_shut_older_code_out(stores, next_release):
    _, url = stores.new_database()
    with next_release("shut_out_code_before(revision)"):
        await migrations.upgrade(url)
    for use in (start_on, migrations.upgrade):
        with pytest.raises(ConfigError, match=f"needs a toolq that knows revision {NEXT}"):
            await use(url)


async def test_an_older_schema_is_refused(stores):
    url, _ = stores.new_database()
    await migrations.upgrade(url)
    sql(url, "UPDATE toolq_version SET version_num = $1", f"{int(schema.REVISION) - 1:04}")
    with pytest.raises(ConfigError, match="run `toolq migrate`"):
        await start_on(url)


async def test_a_long_transaction_holds_up_only_a_migrate_with_work_to_do(stores):
    url, _ = stores.new_database()
    await migrations.upgrade(url)
    report = await asyncpg.connect(url)
    await report.execute("BEGIN; SELECT FROM runs")
    await migrations.upgrade(url, patience=timedelta(0))

    sql(url, "DELETE FROM toolq_version")
    with pytest.raises(ToolqError, match="in use"):
        await migrations.upgrade(url, patience=timedelta(0))
    await report.close()

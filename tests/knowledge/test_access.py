"""The plugin's role, under `toolq up` and on a Postgres of one's own."""

import re
import secrets
from pathlib import Path
from urllib.parse import urlsplit

import asyncpg
import pytest

from tests.knowledge.samples import add, sources
from tests.support.api import sql
from tests.support.processes import toolq
from tests.support.stack import write_config
from toolq import ToolError
from toolq_cli.knowledge.access import URL_VARIABLE

MANUAL = Path(__file__).parents[2] / "docs" / "knowledge-base.md"


def test_the_role_reaches_none_of_toolqs_tables(stack, role):
    query = "SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace"
    tables = [row["relname"] for row in sql(stack.database, f"{query} AND relkind IN ('r', 'v')")]
    assert "tool_calls" in tables
    for statement in (*(f"SELECT FROM public.{table}" for table in tables), "CREATE ROLE more"):
        with pytest.raises(asyncpg.InsufficientPrivilegeError):
            sql(role, statement)


def test_no_other_plugin_is_handed_the_role(stack):
    assert "postgres" not in str(stack.result("environment").values())


def test_toolqs_own_role_is_refused(stack):
    urls = {"TOOLQ_DATABASE_URL": stack.database, URL_VARIABLE: stack.database}
    done = stack.toolq("worker", env=urls, check=False)
    assert done.returncode == 1 and "toolq's own role" in done.stderr


async def test_the_manuals_steps_need_no_superuser(stack, open_library, monkeypatch):
    name, server = f"own_{secrets.token_hex(4)}", urlsplit(stack.database).netloc.split("@")[1]
    sql(stack.database, f"CREATE ROLE {name} LOGIN CREATEROLE PASSWORD 'PASSWORD'")
    sql(stack.database, f"CREATE DATABASE {name} OWNER {name}")
    owner = f"postgresql://{name}:PASSWORD@{server}/{name}"
    monkeypatch.setenv(URL_VARIABLE, f"postgresql://{name}_kb:PASSWORD@{server}/{name}")
    steps = re.search(r"```sql\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    make_role, *make_schema = steps.replace("toolq_kb", f"{name}_kb").splitlines()
    keywords, vectors = open_library(Type="keyword"), open_library(Collection="vectors")

    sql(owner, make_role)
    with pytest.raises(ToolError, match="needs a schema of its own"):
        await add(keywords, "tea", "green tea")
    for step in make_schema:
        sql(owner, step)
    await add(keywords, "tea", "green tea")
    assert await sources(keywords, "tea") == ["tea"]

    with pytest.raises(ToolError, match="CREATE EXTENSION vector"):
        await add(vectors, "tea", "green tea")
    sql(f"{stack.database.rpartition('/')[0]}/{name}", "CREATE EXTENSION vector")
    await add(vectors, "tea", "green tea")
    assert await sources(vectors, "tea") == ["tea"]


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("", "has no database"),
        ("postgresql://toolq_kb:hush-hush@{server}/toolq", "authentication failed"),
        ("postgresql://toolq_kb:hush/hush@{server}/toolq", "percent-encoded"),
    ],
)
async def test_a_wrong_url_is_named_but_not_shown(stack, open_library, monkeypatch, url, cause):
    monkeypatch.setenv(
        URL_VARIABLE, url.format(server=urlsplit(stack.database).netloc.split("@")[1])
    )
    with pytest.raises(ToolError, match=cause) as caught:
        await open_library().search("tea")
    assert "hush" not in str(caught.value)


def test_a_command_says_how_to_turn_the_tool_on(tmp_path):
    write_config(tmp_path)
    done = toolq("kb", "list", cwd=tmp_path, check=False)
    assert done.returncode == 1 and "KnowledgeBase: {Enabled: true}" in done.stderr

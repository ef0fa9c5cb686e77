"""`migrate`, `serve` and `worker`, on stores that they didn't start."""

import textwrap

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import migrations
from tests.support.api import Api, in_background
from tests.support.processes import free_port
from tests.support.stack import Cluster, write_config
from tests.support.waiting import eventually
from toolq.store import schema
from toolq.store.database import Database
from toolq.store.version import VERSION_TABLE
from toolq.testing import Turn


async def test_the_migrations_make_the_schema(stack):
    def differences(connection):
        options = {"version_table": VERSION_TABLE, "compare_server_default": True}
        context = MigrationContext.configure(connection, opts=options)
        found = compare_metadata(context, schema.metadata)
        flat = [each for group in found for each in (group if isinstance(group, list) else [group])]
        return [each for each in flat if "comment" not in each[0]]  # Only migrations have those.

    database = Database(stack.database)
    async with database.transaction() as connection:
        assert await connection.run_sync(differences) == []
    await database.close()
    assert migrations.head() == schema.REVISION


def test_parts_refuse_an_empty_database_and_several_may_migrate_it_at_once(stack, tmp_path):
    cluster = Cluster(tmp_path, stack)
    for words in (["worker"], ["serve", "--port", free_port()]):
        assert "run `toolq migrate`" in cluster.toolq(*words, check=False).stderr
    for migration in [in_background(cluster.toolq, "migrate") for _ in range(3)]:
        assert migration.result().stdout == "The database is up to date.\n"


@pytest.mark.parametrize(
    ("variable", "url", "words"),
    [
        ("TOOLQ_DATABASE_URL", "postgresql://u:hunter2@127.0.0.1:{port}/d", "can't reach Postgres"),
        ("TOOLQ_DATABASE_URL", "mysql://u:hunter2@127.0.0.1:{port}/d", "must look like"),
        ("TOOLQ_BROKER_URL", "redis://:hunter2@127.0.0.1:{port}/0", "can't reach Redis"),
        ("TOOLQ_BROKER_URL", "amqp://:hunter2@127.0.0.1:{port}", "must look like"),
    ],
)
def test_a_wrong_store_url_gets_one_line_without_its_password(cluster, variable, url, words):
    cluster.env[variable] = url.format(port=free_port())
    done = cluster.toolq("worker", check=False)
    assert done.returncode == 1 and done.stderr.count("\n") == 1
    assert words in done.stderr and "hunter2" not in done.stderr


def test_an_orchestrator_is_ready_once_a_worker_has_published(cluster, model):
    api = Api(port := free_port(), cluster.database)
    orchestrator = cluster.start("serve", "--port", port)
    eventually(lambda: orchestrator.says("Serving") and api.sql("SELECT 1 FROM processes"))
    assert not api.is_ready()

    cluster.worker()
    eventually(api.is_ready)
    # With no Model.Name, the request's own name goes through, or else the server's only model.
    script = model.script(Turn("One."), Turn("Two."))
    assert api.chat(script, model="other").model == "other"
    assert api.chat(script, model="").model == "scripted"


def test_a_part_that_is_still_starting_stops_cleanly(cluster):
    orchestrator = cluster.start("serve", "--port", free_port())
    eventually(lambda: orchestrator.says("Serving"))
    assert orchestrator.stop() == 0
    assert "Traceback" not in orchestrator.output


def test_each_role_needs_only_its_own_variables(cluster, model):
    write_config(
        cluster.folder,
        model={"BaseUrl": model.base_url, "ApiKey": "${MODEL_KEY}"},
        pools={"greeters": None},
        tools={"greet": {"Pool": "greeters", "Token": "${GREET_TOKEN}"}},
    )
    assert (
        "GREET_TOKEN is not set"
        in cluster.toolq("worker", "--pool", "greeters", check=False).stderr
    )
    assert (
        "MODEL_KEY is not set" in cluster.toolq("serve", "--port", free_port(), check=False).stderr
    )

    cluster.worker()
    cluster.worker("greeters", env={"GREET_TOKEN": "hunter2"})
    api = cluster.orchestrator(env={"MODEL_KEY": "key"})
    assert api.result("greet", name="Ann") == "Hello, Ann: hunter2"
    assert "hunter2" not in str(api.sql("SELECT body FROM catalogs"))


def test_a_plugin_that_fails_to_load_is_reported_and_the_rest_load(cluster):
    good = "from toolq import tool\n@tool\ndef {}() -> str:\n    return __file__\n"
    plugins = {
        "a_first.py": good.format("twice"),
        "b_second.py": good.format("twice"),
        "borrower.py": "from a_first import twice\nfrom _shared import shared",
        "_shared.py": good.format("shared"),
        "email.py": "import email.message\n" + good.format("calculator"),
        "package/__init__.py": "from .inner import packaged",
        "package/inner.py": good.format("packaged"),
        "syntax.py": "def broken(:",
        "missing.py": "import no_such_module  # Would define lookup.",
        "crash.py": "import os; os._exit(7)",
        "hang.py": "import time; time.sleep(3600)",
        "unwritable.py": "import socket, toolq\n@toolq.tool\ndef odd(x: socket.socket): ...",
    }
    for name, source in plugins.items():
        path = cluster.folder / "server-tools" / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(textwrap.dedent(source))
    write_config(
        cluster.folder, PluginDirs=None, PluginLoadTimeout=4000, tools={"lookup": {"Timeout": 5}}
    )
    cluster.worker()
    api = cluster.orchestrator()

    assert api.tools().keys() == {"twice", "shared", "packaged", "calculator", "get_current_time"}
    assert api.result("calculator").endswith("email.py")
    errors = {
        error["plugin"]: error["message"] for error in api.http.get("/v1/tools").json()["errors"]
    }
    causes = {
        "b_second.py": "twice: a_first.py already has a tool of this name",
        "syntax.py": "SyntaxError",
        "missing.py": "No module named 'no_such_module'",
        "crash.py": "exited with status 7",
        "hang.py": "did not load within 4 s",
        "unwritable.py": "odd: Unable to generate",
    }
    assert errors.keys() == causes.keys()
    assert all(cause in errors[plugin] for plugin, cause in causes.items()), errors


def test_a_slow_tool_leaves_room_in_its_own_pool(cluster, meeting):
    write_config(cluster.folder, pools={"default": {"Concurrency": 4, "Processes": 4}})
    cluster.worker()
    api = cluster.orchestrator()
    slow = [in_background(api.result, "meet", folder=meeting.folder) for _ in range(12)]
    meeting.wait_for(3)
    # Each of these needs the one process that is left, and must take it from the last.
    assert (
        api.result("add", a=1),
        api.result("echo", text="x"),
        api.result("chatter", text=""),
    ) == (2, "x", "said")
    assert len(meeting.arrivals) == 3

    meeting.open()
    assert [call.result() for call in slow] == ["met"] * 12

import os
import signal
import socket
import stat

import asyncpg
import openai
import psutil
import pytest
import redis

from tests.support.api import Api, in_background, sql
from tests.support.processes import free_port, toolq
from tests.support.stack import Cluster, Stack, write_config
from tests.support.waiting import eventually, is_gone
from toolq.store.version import VERSION_TABLE


def test_status_lists_every_role(stack):
    status = stack.status()
    assert status.keys() == {"api", "flower", "database", "broker", "processes"}
    roles = {process["role"] for process in status["processes"]}
    assert roles == {"orchestrator", "worker", "postgres", "redis", "flower"}
    assert len(stack.pids("worker")) == 2


def test_the_stores_and_the_data_folder_are_this_users_alone(stack):
    def without_password(url):
        scheme, _, rest = url.partition("://")
        return f"{scheme}://{'toolq:wrong@' if scheme != 'redis' else ''}{rest.partition('@')[2]}"

    with pytest.raises(asyncpg.InvalidPasswordError):
        sql(without_password(stack.database), "SELECT 1")
    with pytest.raises(redis.AuthenticationError):
        redis.Redis.from_url(without_password(stack.broker)).ping()
    assert stat.S_IMODE((stack.folder / ".toolq").stat().st_mode) == 0o700


def test_the_embedded_postgres_has_pgvector(stack):
    assert stack.sql("SELECT 1 FROM pg_available_extensions WHERE name = 'vector'")


def test_a_second_up_on_the_same_data_gets_one_line(stack):
    done = stack.toolq("up", "--port", free_port(), "--no-flower", check=False)
    assert done.returncode == 1
    assert done.stderr == f"Error: `toolq up` is already running on {stack.folder / '.toolq'}\n"
    assert stack.status()["api"] == stack.url


@pytest.mark.parametrize("option", ["--port", "--flower-port"])
def test_a_taken_port_gets_one_line(tmp_path, option):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ports = {
            "--port": free_port(),
            "--flower-port": free_port(),
            option: taken.getsockname()[1],
        }
        done = toolq(
            "up", *(word for pair in ports.items() for word in pair), cwd=tmp_path, check=False
        )
    assert done.returncode == 1 and done.stderr.count("\n") == 1
    assert f"port {ports[option]} is taken: choose another with {option}" in done.stderr


def test_with_no_config_it_runs_tools_keeps_its_data_and_names_the_models_variable(tmp_path):
    with Stack(tmp_path, env={"TOOLQ_API_KEY": ""}) as stack:
        key = (tmp_path / ".toolq/secrets/api_key").read_text()
        api = Api(stack.port, stack.database, key)
        assert api.tools().keys() == {"calculator", "get_current_time"}
        call = api.call("calculator", expression="(15 * 27) / 3")
        assert call["result"]["result"] == 135
        with pytest.raises(openai.APIStatusError, match="OPENAI_API_KEY"):
            api.openai.chat.completions.create(
                model="m", messages=[{"role": "user", "content": "?"}]
            )

    with Stack(tmp_path, env={"TOOLQ_API_KEY": ""}) as stack:
        assert [str(row["id"]) for row in stack.sql("SELECT id FROM tool_calls")] == [call["id"]]
        assert Api(stack.port, stack.database, key).result("get_current_time")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "kill -9"])
@pytest.mark.slow
def test_no_process_is_left_behind_and_the_open_call_ends(tmp_path, how):
    write_config(tmp_path)
    with Stack(tmp_path, flower=True) as stack:
        call = in_background(stack.call, "spin", folder=str(tmp_path))
        eventually((tmp_path / "pids").exists)
        descendants = stack.descendants()
        assert {int(pid) for pid in (tmp_path / "pids").read_text().split()} < set(descendants)

        if how == signal.SIGINT:
            assert stack.daemon.stop(how) == 0
            assert all(map(is_gone, descendants))
            assert call.result()["error"]["code"] == "interrupted"
            assert "Traceback" not in stack.daemon.output
        else:
            stack.daemon.stop(how)
            eventually(lambda: all(map(is_gone, descendants)))
        assert stack.toolq("status", check=False).returncode == 1

    with Stack(tmp_path) as stack:
        states = "SELECT status FROM tool_calls UNION ALL SELECT status FROM runs"
        eventually(lambda: [row["status"] for row in stack.sql(states)] == ["ended", "cancelled"])
        why = None if how == signal.SIGINT else "interrupted"
        assert stack.sql("SELECT error_code FROM runs") == [{"error_code": why}]


@pytest.mark.slow
def test_any_part_that_dies_is_started_again(tmp_path):
    write_config(tmp_path)
    with Stack(tmp_path, flower=True) as stack:
        for role in ("orchestrator", "worker", "redis", "postgres", "flower"):
            killed = stack.pids(role)
            for pid in killed:
                os.kill(pid, signal.SIGKILL)
            eventually(lambda: not set(killed) & set(stack.pids(role)))  # noqa: B023
            eventually(lambda: stack.call("echo", text="back").get("result") == "back")
        eventually(lambda: socket.socket().connect_ex(("127.0.0.1", stack.command[5])) == 0)
        eventually(lambda: stack.flower("/api/workers?refresh=1").json())


def test_a_mistake_that_only_a_worker_can_see_stops_the_start(tmp_path):
    write_config(tmp_path, tools={"calculater": {"Timeout": 100}, "greet": {"Greting": "Hi"}})
    done = toolq("up", "--port", free_port(), "--no-flower", cwd=tmp_path, check=False)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert "calculater: no plugin has such a tool (did you mean calculator?)" in done.stderr
    assert "ToolSystem.Tools.greet.Greting: unknown key (did you mean Greeting?)" in done.stderr
    assert not (tmp_path / ".toolq/postgres/postmaster.pid").exists()


async def test_a_migration_that_is_killed_stops_the_start_and_is_named(tmp_path, stack):
    waiting = "SELECT 1 FROM pg_locks WHERE relation = $1::text::regclass AND NOT granted"
    with Cluster(tmp_path, stack) as cluster:
        rival = await asyncpg.connect(cluster.database)
        try:
            await rival.execute(f"CREATE TABLE {VERSION_TABLE} (version_num text)")
            await rival.execute(f"BEGIN; LOCK TABLE {VERSION_TABLE}")
            up = cluster.start("up", "--port", free_port(), "--no-flower")
            eventually(lambda: sql(cluster.database, waiting, VERSION_TABLE))
            children = psutil.Process(up.pid).children()
            next(child for child in children if "migrate" in child.cmdline()).kill()
            assert up.process.wait(60) == 1
        finally:
            await rival.close()
    assert "the migration did not finish: it was ended by signal 9" in up.output
    assert all(is_gone(child.pid) for child in children)

"""Redis in cluster mode is refused at start-up."""

import pytest

from tests.support.processes import Daemon, free_port, toolq
from tests.support.waiting import eventually
from toolq.broker import Broker
from toolq.errors import ConfigError
from toolq_cli.stack.ports import listens
from toolq_cli.stack.programs import server_programs


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    port = free_port()
    command = [server_programs() / "redis-server", "--bind", "127.0.0.1", "--port", port]
    command += ["--save", "", "--cluster-enabled", "yes", "--cluster-port", free_port()]
    with Daemon(command, cwd=tmp_path_factory.mktemp("redis")):
        eventually(lambda: listens(port))
        yield f"redis://127.0.0.1:{port}"


@pytest.mark.parametrize("database", [0, 1])
async def test_the_broker_of_orchestrators_and_workers_refuses_it(url, database):
    with pytest.raises(ConfigError, match="Redis in cluster mode"):
        async with Broker(f"{url}/{database}"):
            pass


def test_flower_refuses_it(url, tmp_path):
    env = {"TOOLQ_BROKER_URL": url}
    done = toolq("flower", "--port", free_port(), cwd=tmp_path, env=env, check=False)
    assert done.returncode == 1 and "Redis in cluster mode" in done.stderr
    assert "Traceback" not in done.stderr

from contextlib import AsyncExitStack, contextmanager
from pathlib import Path

import pytest
from redis import Redis

from tests.support.stack import PLUGINS, Stack, write_config
from tests.tools.in_process import InProcessWorker

SECRETS = {
    "SHOP_KEY": "shop/key+0123 456789",
    "SHOP_PEM": "-----BEGIN KEY-----\nfirst0secret0line\nsecond0secret0line\n-----END KEY-----",
}


@pytest.fixture(scope="package")
def stack(tmp_path_factory, model):
    """In this folder, the shared stack has this folder's plugins too."""
    folder = tmp_path_factory.mktemp("tools")
    quick, small = {"Timeout": 700}, {"Pool": "small"}
    write_config(
        folder,
        model={"BaseUrl": model.base_url, "Name": model.name, "Images": True},
        pools={"small": {"MemoryMb": 512, "IdleTimeout": 500}},
        tools={
            "count_for_user": {"StateScope": "user"},
            "count_for_all": {"StateScope": "global"},
            "count_and_hang": quick,
            "push": {"Enabled": False},
            "shop": {
                "Key": "${SHOP_KEY}",
                "Settings": {"Region": "north"},
                "Env": {"PEM": "${SHOP_PEM}"},
            },
            "lent_a_credential": {"Credentials": ["github"]},
            "python_trouble": small,
            "node_trouble": small,
            "node_spin": {**small, **quick},
        },
        PluginDirs=[str(PLUGINS), str(Path(__file__).with_name("plugins"))],
    )
    with Stack(folder, env=SECRETS) as stack:
        yield stack


@pytest.fixture
async def start_worker(tmp_path):
    """Gives a function that writes plugin files and a config, and serves them in this process."""
    async with AsyncExitStack() as exits:

        async def start_worker(files, **config):
            worker = InProcessWorker(tmp_path)
            worker.write_files(files)
            write_config(tmp_path, **{"PluginDirs": ["."], **config})
            await worker.start(exits)
            return worker

        yield start_worker


@pytest.fixture
def redis_traffic(stack):
    """Gives a list which, after the block, holds every command that the stack's Redis got in it."""

    @contextmanager
    def recording():
        commands = []
        with (
            Redis.from_url(stack.broker, protocol=2) as redis,
            redis.monitor() as monitor,
        ):
            yield commands
            redis.echo("end of the recording")
            while "end of the recording" not in (command := monitor.next_command()["command"]):
                commands.append(command)

    return recording

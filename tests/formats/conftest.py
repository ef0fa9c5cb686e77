import asyncio
import shutil
import sys
import venv
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.formats.programs import install_everything_server
from tests.formats.remote import TOKEN, RemoteServer
from tests.support.npm import path_with_node
from tests.support.stack import Stack, write_config
from toolq.config import load_config
from workers.discovery import Discovery
from workers.hosts.launcher import Launcher

SITE = Path(__file__).with_name("site")


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


@pytest.fixture(scope="package")
def node():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", path_with_node())
        yield


@pytest.fixture(scope="package")
def remotes(tmp_path_factory):
    """`late` is down until a test starts it."""
    folder = tmp_path_factory.mktemp("remotes")
    servers = {
        "stateless": RemoteServer(folder),
        "sessions": RemoteServer(folder, "--sessions"),
        "late": RemoteServer(folder),
    }
    with ExitStack() as cleanup:
        for server in servers.values():
            cleanup.callback(server.kill)
        servers["stateless"].start()
        servers["sessions"].start()
        yield servers


@pytest.fixture(scope="package")
def site(tmp_path_factory, pytestconfig, model, node, remotes):
    """One stack with plugins in every format."""
    folder = tmp_path_factory.mktemp("site")
    shutil.copytree(SITE, folder, dirs_exist_ok=True)
    # What Git would change or leave out.
    habits = (SITE / "server-tools" / "habits.js").read_text()
    write_files(
        folder / "server-tools",
        {
            "habits.js": "\ufeff" + habits.replace("\n", "\r\n"),
            "node_modules/beside/index.js": "module.exports = 'from beside';",
        },
    )
    venv.create(folder / "venv", symlinks=True)
    [packages] = folder.glob("venv/lib/*/site-packages")
    write_files(packages, {"yaml.py": "VERSION = 'its own'"})

    headers = {"Authorization": "Bearer ${MCP_TOKEN}"}
    servers = {name: {"Url": server.url, "Headers": headers} for name, server in remotes.items()}
    servers |= {
        "piped": {"Command": [sys.executable, "servers/modern.py"], "Env": {"MINE": "given"}},
        "sloppy": {"Command": [sys.executable, "servers/sloppy.py"]},
        "everything": {
            "Command": install_everything_server(pytestconfig.cache),
            "Exclude": ["gzip-*"],  # It fetches from the internet.
        },
        "time": {"Command": [sys.executable, "-m", "mcp_server_time", "--local-timezone=UTC"]},
    }
    write_config(
        folder,
        model={"BaseUrl": model.base_url, "Name": model.name},
        pools={"own": {"Python": "venv/bin/python"}},
        tools={f"{name}_hang": {"Timeout": 3000} for name in ("piped", "stateless", "sessions")},
        PluginDirs=None,
        PluginLoadTimeout=90_000,
        CustomTools=[
            {"Name": "stall", "Type": "js", "Path": "named/stall.mjs", "Timeout": 200},
            {"Name": "yaml_version", "Path": "named/conflicting.py", "Pool": "own"},
        ],
        PythonFunctions=[
            {"Path": "named/functions.py", "Include": ["text_*", "dedent"], "Exclude": ["*_erase"]}
        ],
        McpServers=servers,
    )
    with Stack(folder, env={"MCP_TOKEN": TOKEN}) as stack:
        yield stack


@pytest.fixture
def discover(tmp_path, node):
    """Writes files and a config, and gives what a worker finds: tools, and errors by plugin."""

    async def look(config):
        async with Launcher(config, "default", config.folder / ".toolq") as launcher:
            return await Discovery(config, "default", launcher).run()

    def discover(files, **config):
        write_files(tmp_path, files)
        write_config(tmp_path, PluginDirs=None, **config)
        toolbox = asyncio.run(look(load_config(tmp_path / "toolq.yaml")))
        tools = {
            name: tool.entry
            for name, tool in toolbox.tools.items()
            if not tool.kind.plugin.source.built_in
        }
        return tools, {error.plugin: error.message for error in toolbox.errors}

    return discover

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import AsyncExitStack
from pathlib import Path

import landlockpy
import pytest

from tests.support.orders import build_order
from tests.support.stack import write_config
from toolq.config import load_config
from workers.answers import ending_of
from workers.hosts.host import Host
from workers.hosts.launcher import Launcher
from workers.inspection import inspect
from workers.runtime.confinement.landlock import SIGNAL_ABI
from workers.sources import find_sources

PLUGINS = Path(__file__).with_name("plugins")
ORDINARY_USER_ID = 61_234
FILES = {
    ".toolq/secrets/api_key": "secret",
    ".env": "secret",
    ".env.production": "secret",
    "toolq.yaml~": "secret",
    "prices.csv": "tea,4",
    "input/table.csv": "1,2",
    "output/old.txt": "old",
    "tools/node_modules/answer.js": "module.exports = 'node:';",
}


class Project:
    """A project directory with secrets, and the real hosts of its default pool."""

    def __init__(self, root, exit_stack):
        self.root, self.directory = root, root / "project"
        self.user_id = os.geteuid()
        self._exit_stack = exit_stack
        self._hosts, self._tools = {}, {}
        for name, text in FILES.items():
            (self.directory / name).parent.mkdir(parents=True, exist_ok=True)
            (self.directory / name).write_text(text)
        shutil.copy(PLUGINS / "probe.py", self.directory / "tools")

    def restrict_python(self, *, user_id=None, has_namespaces=True, abi_version=None):
        """Returns the pool settings for an interpreter that sees a more limited machine."""
        if user_id is not None and os.geteuid() != 0:
            pytest.skip("only root can choose the user")
        self.user_id = os.geteuid() if user_id is None else user_id
        script, python = Path(__file__).with_name("restricted_python.py"), self.root / "python"
        options = f"{self.user_id} {has_namespaces} {abi_version}"
        python.write_text(f'#!/bin/sh\nexec "{sys.executable}" "{script}" {options} "$@"\n')
        python.chmod(0o755)
        return {"Python": str(python)}

    def add_node_and_mcp_plugins(self):
        """Returns the settings for `start`."""
        for name in ("reader.js", "_server.py"):
            shutil.copy(PLUGINS / name, self.directory / "tools")
        return {"McpServers": {"files": {"Command": [sys.executable, "tools/_server.py"]}}}

    async def start(self, pool=None, data_directory=".toolq", has_built_ins=False, **tool_system):
        tool_system = {"PluginDirs": ["tools"], **tool_system}
        write_config(self.directory, pools={"default": pool}, **tool_system)
        if self.user_id != os.geteuid():
            for path in (self.root, *self.root.rglob("*")):
                os.chown(path, self.user_id, self.user_id, follow_symlinks=False)
        config = load_config(self.directory / "toolq.yaml")
        launcher = Launcher(config, "default", self.directory / data_directory)
        self.launcher = await self._exit_stack.enter_async_context(launcher)
        for source in find_sources(config, "default", []):
            if has_built_ins or not source.built_in:
                inspection = await inspect(source, config, "default", launcher)
                assert inspection.errors == []
                self._tools |= {tool.entry.name: tool for tool in inspection.served}

    def start_bystander(self):
        """Returns the id of a process of the hosts' user, outside their confinement."""
        identity = {"user": self.user_id, "group": self.user_id} if os.geteuid() == 0 else {}
        process = subprocess.Popen(["sleep", "600"], **identity)
        self._exit_stack.callback(process.wait)
        self._exit_stack.callback(process.kill)
        return process.pid

    async def start_host(self, name="evaluate"):
        """Later calls of this tool go to the new host."""
        kind = self._tools[name].kind
        host = self._hosts[name] = Host(kind.plugin)
        await host.start(self.launcher, concurrent=kind.concurrent)
        return host

    async def call(self, name, **arguments):
        tool, host = self._tools[name], self._hosts.get(name) or await self.start_host(name)
        order = build_order(tool, arguments)
        return ending_of(await host.call(order), tool, order).result.value

    async def evaluate(self, expression):
        return (await self.call("evaluate", expressions=[expression]))[expression]

    async def assert_denied(self, *expressions):
        values = await self.call("evaluate", expressions=expressions)
        assert values == dict.fromkeys(expressions, "denied")

    async def assert_allowed(self, *expressions):
        values = await self.call("evaluate", expressions=expressions)
        assert [each for each in expressions if values[each] == "denied"] == []


@pytest.fixture
async def project():
    """It is outside pytest's temporary directory, which other users can't enter."""
    if landlockpy.abi_version() < SIGNAL_ABI:
        pytest.skip("these tests need Landlock from Linux 6.12 or newer")
    async with AsyncExitStack() as exit_stack:
        root = exit_stack.enter_context(tempfile.TemporaryDirectory())
        yield Project(Path(root).resolve(), exit_stack)

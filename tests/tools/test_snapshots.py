"""A tool that has loaded stays available, and always matches the schema on offer."""

import gc
import os
import shutil
import signal
import sys
import weakref
from datetime import timedelta
from pathlib import Path

import psutil
import pytest

from tests.tools.in_process import wait_until
from toolq.records.results import Outcome
from workers import stock
from workers.runtime.interfaces import is_same_interface

PYTHON_PLUGIN = """
import importlib, inspect, sys
from pathlib import Path
from toolq import tool
import _eager

sys.path.insert(0, str(Path(__file__).with_name("lib")))
import vendored

@tool
def read_python(name: str = "first") -> list[str]:
    from _lazy.inner import module
    computed = importlib.import_module(f"_backends.{name}")
    source = inspect.getsource(module).split("'")[1]
    return ["old", _eager.VALUE, vendored.VALUE, module.VALUE, computed.VALUE, source, __file__]
"""
PACKAGE_PLUGIN = """
from toolq import tool

@tool
def read_package() -> list[str]:
    from .lazy import VALUE
    return ["old", VALUE, __file__]
"""
COMMONJS_PLUGIN = """
const eager = require("./js/eager");
module.exports = {
  name: "read_commonjs",
  execute({ name = "first" }) {
    const lazy = [require("./js/lazy"), require(`./js/${name}`)];
    return ["old", eager, ...lazy, __filename];
  },
};
"""
MODULE_PLUGIN = """
export default {
  name: "read_module",
  execute: async () => ["old", (await import("./esm/lazy.js")).default, import.meta.filename],
};
"""
CODE = {
    "tools/plain.py": PYTHON_PLUGIN,
    "tools/package/__init__.py": PACKAGE_PLUGIN,
    "tools/common.js": COMMONJS_PLUGIN,
    "tools/module.mjs": MODULE_PLUGIN,
    **{
        f"tools/{name}.py": "VALUE = 'old'"
        for name in ("_eager", "lib/vendored", "_lazy/inner/module", "_backends/first")
    },
    "tools/package/lazy.py": "VALUE = 'old'",
    **{
        f"tools/js/{name}.js": "module.exports = 'old'" for name in ("eager", "lazy/index", "first")
    },
    "tools/esm/lazy.js": "export default 'old'",
}
FILE_BY_TOOL = {
    "read_python": "plain.py",
    "read_package": "package/__init__.py",
    "read_commonjs": "common.js",
    "read_module": "module.mjs",
}
EDITED_CODE = {name: text.replace("old", "new") for name, text in CODE.items()}
SCHEMA_FROM_FILE = """
import time
from pathlib import Path

tool_definition = {
    "name": "run",
    "description": f"Loaded at {time.time()}",
    "parameters": {Path("parameter.txt").read_text(): {"type": "integer"}},
    "execute": lambda arguments: "old",
}
"""
JSON_STORE_PLUGIN = """
const path = require.resolve("./_todo.json");
module.exports = {
  name: "add_todo",
  execute({ item }) {
    delete require.cache[path];
    const items = [...require("./_todo.json"), item];
    require("node:fs").writeFileSync(path, JSON.stringify(items));
    return items;
  },
};
"""
RELOADING_PLUGIN = """
import importlib, pathlib
from toolq import tool
import _rates

@tool
def set_rate(rate: int) -> int:
    pathlib.Path(_rates.__file__).write_text(f"RATE = {rate}")
    return importlib.reload(_rates).RATE
"""


@pytest.fixture(autouse=True)
def short_delays(monkeypatch):
    monkeypatch.setattr(stock, "_MIN_RETRY_DELAY", timedelta(milliseconds=100))
    monkeypatch.setattr(stock, "_MIN_REINSPECTION_INTERVAL", timedelta(0))


async def assert_new_hosts_run(worker, expected):
    await worker.stop_hosts()
    for tool, file in FILE_BY_TOOL.items():
        *values, path = (await worker.call(tool)).value
        assert (set(values), path) == ({expected}, str(worker.directory / "tools" / file))


def get_versions(worker):
    return {tool: worker.entries[tool].version for tool in FILE_BY_TOOL}


async def test_edits_and_deletions_have_no_effect_without_reload(start_worker, tmp_path):
    worker = await start_worker(CODE, PluginDirs=["tools"])
    worker.write_files(EDITED_CODE)
    await assert_new_hosts_run(worker, "old")
    shutil.rmtree(tmp_path / "tools")
    await assert_new_hosts_run(worker, "old")
    assert worker.errors == {}


async def test_reload_applies_valid_edits_and_reports_broken_ones(
    start_worker, tmp_path, monkeypatch
):
    monkeypatch.setattr(stock, "_MIN_RETRY_DELAY", timedelta(hours=1))
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    policies = {"read_package": {"Timeout": 5000}}
    worker = await start_worker(CODE, PluginDirs=["tools"], tools=policies)
    versions = get_versions(worker)
    plugin_file = tmp_path / "tools/plain.py"
    assert list(plugin_file.parent.glob("__pycache__/plain.*.pyc"))

    worker.write_files({"tools/_backends/first.py": "VALUE = 1", "tools/js/first.js": ""})
    await worker.reload()
    changed = {tool for tool, version in get_versions(worker).items() if version != versions[tool]}
    assert changed == {"read_python", "read_commonjs"}

    status = plugin_file.stat()
    worker.write_files(EDITED_CODE)
    os.utime(plugin_file, ns=(status.st_atime_ns, status.st_mtime_ns))  # As stale bytecode expects.
    await worker.reload()
    versions = get_versions(worker)

    broken = {"plain.py": "", "package/lazy.py": "(", "js/eager.js": "(", "esm/lazy.js": "export ("}
    worker.write_files({f"tools/{name}": text for name, text in broken.items()})
    await worker.reload()
    assert worker.errors.keys() == {"plain.py", "package", "common.js", "module.mjs"}
    assert get_versions(worker) == versions
    await assert_new_hosts_run(worker, "new")

    shutil.rmtree(tmp_path / "tools")
    await worker.reload()
    assert not worker.entries.keys() & FILE_BY_TOOL.keys() and worker.errors == {}


async def test_plugin_sees_the_files_that_it_writes_itself(start_worker, tmp_path):
    files = {
        "todo.js": JSON_STORE_PLUGIN,
        "_todo.json": "[]",
        "rates.py": RELOADING_PLUGIN,
        "_rates.py": "RATE = 1",
    }
    worker = await start_worker(files)
    assert (await worker.call("set_rate", rate=22)).value == 22
    for item in "ab":
        await worker.call("add_todo", item=item)
    await worker.stop_hosts()
    assert (await worker.call("add_todo", item="c")).value == ["a", "b", "c"]


async def test_file_that_is_empty_at_start_up_loads_later(start_worker):
    worker = await start_worker({"plugin.py": "", "parameter.txt": "first"})
    worker.write_files({"plugin.py": SCHEMA_FROM_FILE})
    await wait_until(lambda: "run" in worker.entries)


async def test_snapshot_holds_only_the_plugins_own_code(start_worker):
    code = "import importlib\nfrom toolq import tool\n@tool\ndef run(name: str):\n"
    code += "    import yaml, installed\n    importlib.import_module(name)"
    others = [".toolq/secret.py", ".hidden.py", "venv/lib/site-packages/a.py", "project/b.py"]
    files = {"plugin.py": code, "_helper.py": "", **dict.fromkeys(others, "")}
    worker = await start_worker(files)
    snapshot = worker.fleet.tools["run"].kind.plugin.snapshot
    assert {Path(path).name for path in snapshot} == {"plugin.py", "_helper.py"}


async def test_changed_schema_is_published_and_failed_loads_are_retried(start_worker, tmp_path):
    worker = await start_worker({"plugin.py": SCHEMA_FROM_FILE})
    assert "FileNotFoundError" in worker.errors["plugin.py"]
    worker.write_files({"parameter.txt": "first"})
    await wait_until(lambda: "run" in worker.entries)
    assert (await worker.call("run")).content == "old"

    await worker.stop_hosts()
    edited = SCHEMA_FROM_FILE.replace("old", "new")
    worker.write_files({"parameter.txt": "second", "plugin.py": edited, "added.py": edited})
    assert (await worker.call("run")).outcome is Outcome.UNAVAILABLE
    await wait_until(lambda: "second" in worker.entries["run"].parameters["properties"])
    assert (await worker.call("run")).content == "old"
    assert worker.errors == {}


async def test_restarted_mcp_server_runs_no_call_against_another_schema(start_worker):
    command = [sys.executable, str(Path(__file__).with_name("fixtures") / "mcp_server.py")]
    worker = await start_worker(
        {"parameter.txt": "first"}, McpServers={"mcp": {"Command": command}}
    )
    pid = int((await worker.call("mcp_run")).content)
    worker.write_files({"parameter.txt": "second"})
    for _ in range(2):  # A change that the running server announces doesn't end its session.
        assert (await worker.call("mcp_run", announce=True)).content == str(pid)
    os.kill(pid, signal.SIGKILL)
    await wait_until(lambda: not psutil.pid_exists(pid))
    assert "schema has changed" in (await worker.call("mcp_run")).content
    await wait_until(lambda: "second" in worker.entries["mcp_run"].parameters["properties"])


async def test_replaced_plugins_are_freed(start_worker, tmp_path):
    worker = await start_worker({"plugin.py": SCHEMA_FROM_FILE, "parameter.txt": "first"})
    await worker.call("run")
    plugin = weakref.ref(worker.fleet.tools["run"].kind.plugin)
    await worker.reload()

    def is_freed():
        gc.collect()
        return plugin() is None

    await wait_until(lambda: not worker.fleet.pids and is_freed())


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ({"enum": ["a", "b"], "default": 1}, {"default": 2, "enum": ["b", "a"]}, True),
        ({"enum": ["a"]}, {"enum": ["a", "b"]}, False),
        ({"title": {"type": "string"}}, {"title": {"type": "integer"}}, False),
        ({"default": 1}, {}, False),
        ({}, None, False),
    ],
)
def test_only_annotations_and_order_may_differ(first, second, expected):
    assert is_same_interface(first, second) is expected

"""A cached tool's version, which is part of its cache key, covers all of the plugin's own code."""

import json
import sys
from datetime import timedelta
from types import SimpleNamespace

import pytest

from tests.tools.in_process import wait_until
from workers import stock
from workers.code_digest import CodeDigest
from workers.runtime.formats import Format
from workers.sources import Source, _packages

PYTHON_PLUGIN = """
from toolq import tool

@tool
def {name}() -> str:
    {body}
"""
NODE_PLUGIN = """
module.exports = {
  name: "typed", description: "", parameters: {}, execute: () => require("./lib/rate.ts"),
};
"""


def write_files(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)


def digest_server(directory, command):
    target = {"command": command, "url": None}
    source = Source(name="server", format=Format.MCP, target=target)
    return CodeDigest(SimpleNamespace(source=source, target=target, env={}, snapshot={}), directory)


async def test_an_edit_of_a_helper_changes_the_version_of_its_tool_only(start_worker):
    bodies = {"imported": "import _rates", "spawned": "return run('scripts/convert.sh')"}
    helpers = {
        "imported": "tools/_rates.py",
        "spawned": "tools/scripts/convert.sh",
        "typed": "tools/lib/rate.ts",
    }
    files = {
        **{
            f"tools/{name}.py": PYTHON_PLUGIN.format(name=name, body=bodies[name])
            for name in bodies
        },
        **dict.fromkeys(helpers.values(), ""),
        "tools/typed.js": NODE_PLUGIN,
    }
    policies = {name: {"CacheTtl": 1000} for name in helpers}
    worker = await start_worker(files, PluginDirs=["tools"], tools=policies)
    for tool, helper in helpers.items():
        before = worker.entries
        worker.write_files({helper: "\n", "tools/_unrelated.py": f"# {tool}"})
        await worker.reload()
        changed = [name for name in helpers if worker.entries[name].version != before[name].version]
        assert changed == [tool]


async def test_a_running_worker_publishes_a_change_of_code_on_the_disk(start_worker, monkeypatch):
    monkeypatch.setattr(stock, "_CODE_CHECK_INTERVAL", timedelta(milliseconds=50))
    script = "__file__.rpartition('/')[0] + '/scripts/convert.sh'"
    body = f"import subprocess; return 'old ' + subprocess.getoutput('sh ' + {script})"
    files = {
        **{
            f"tools/{name}.py": PYTHON_PLUGIN.format(name=name, body=body)
            for name in ("spawned", "uncached")
        },
        "tools/scripts/convert.sh": "echo 1",
        "tools/typed.js": NODE_PLUGIN,
        "tools/lib/rate.ts": "module.exports = 'rate 1'",
    }
    policies = {name: {"CacheTtl": 1000} for name in ("spawned", "typed")}
    worker = await start_worker(files, PluginDirs=["tools"], tools=policies)
    uncached = worker.fleet.tools["uncached"]

    async def call_after_edit(tool, name, text):
        version = worker.entries[tool].version
        worker.write_files({"draft": text})
        (worker.directory / "draft").replace(worker.directory / name)
        await wait_until(lambda: worker.entries[tool].version != version)
        return (await worker.call(tool)).content

    assert (await worker.call("typed")).content == "rate 1"
    edited = "module.exports = 'rate 2'"
    assert await call_after_edit("typed", "tools/lib/rate.ts", edited) == "rate 2"
    # The snapshot keeps running the script, which the file on the disk no longer mentions.
    edited = PYTHON_PLUGIN.format(name="spawned", body="return 'new'")
    assert await call_after_edit("spawned", "tools/spawned.py", edited) == "old 1"
    assert await call_after_edit("spawned", "tools/scripts/convert.sh", "echo 2") == "old 2"
    assert worker.fleet.tools["uncached"] is uncached


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ([sys.executable, "mcp/main.py"], "mcp/main.py"),
        (["python", "mcp/main.py", "notes.db"], "mcp/rates.py"),
        (["python", "mcp/main.py"], "mcp/backend/deep/tax.py"),
        (["python", "-m", "mcp.main"], "mcp/rates.py"),
        (["uv", "--directory=mcp", "run", "main.py"], "mcp/rates.py"),
        (["sh", "-c", "exec python mcp/main.py"], "mcp/rates.py"),
        (["node", "web/index.js"], "shared/format.js"),
        (["node", "web"], "web/index.js"),
    ],
)
def test_the_digest_of_a_local_server_covers_its_code_and_no_data(tmp_path, command, code):
    write_files(
        tmp_path,
        {
            "mcp/main.py": "import rates\nfrom backend.deep import tax\nopen('notes.db')",
            "mcp/rates.py": "",
            "mcp/backend/deep/tax.py": "",
            "web/package.json": "{}",
            "web/index.js": "require('../shared/format')",
            "shared/format.js": "",
        },
    )
    digest = digest_server(tmp_path, command)
    write_files(tmp_path, dict.fromkeys(["notes.db", "mcp/notes.db", "other.py"], "changed"))
    assert not digest.refresh() and digest_server(tmp_path, command).value == digest.value
    write_files(tmp_path, {code: "changed"})
    assert digest.refresh() and digest_server(tmp_path, command).value == digest.value


def test_a_refresh_detects_added_deleted_and_restored_files(tmp_path):
    files = {"mcp/main.py": "import backend, rates", "mcp/backend/deep/tax.py": ""}
    write_files(tmp_path, files)
    digest = digest_server(tmp_path, ["python", "mcp/main.py"])
    for name in ("mcp/rates.py", "mcp/backend/deep/new.py"):
        write_files(tmp_path, {name: ""})
        assert digest.refresh()
    (tmp_path / "mcp/main.py").unlink()
    assert digest.refresh() and not digest.refresh()
    write_files(tmp_path, files)
    assert digest.refresh()


@pytest.mark.parametrize("is_editable", [False, True])
def test_the_digest_of_a_package_covers_an_edit_with_no_new_release(tmp_path, is_editable):
    site, project = tmp_path / "site-packages", tmp_path / "project"
    origin = {"url": project.as_uri(), "dir_info": {"editable": is_editable}}
    metadata = {
        "METADATA": "Name: shop\nVersion: 1",
        "entry_points.txt": "[toolq.plugins]\nshop = shop.tools",
        "direct_url.json": json.dumps(origin),
    }
    write_files(site / "shop-1.dist-info", metadata)
    [source], digests = _packages([str(site)]), set()
    for rate in "12":
        write_files(project / "src" if is_editable else site, {"shop/rates.py": rate})
        digests.add(CodeDigest(SimpleNamespace(source=source, snapshot={}), tmp_path).value)
    assert len(digests) == 2

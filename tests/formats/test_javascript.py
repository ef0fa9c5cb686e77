"""`getToolDefinitions` and `executeFunction`."""

import json

import pytest

from tests.formats.programs import PATH_WITHOUT_NODE
from tests.support.stack import Cluster, write_config
from tests.support.waiting import eventually
from toolq.testing import Turn


def test_helpers_servers_and_deeper_files_are_no_plugins(site):
    errors = site.http.get("/v1/tools").json()["errors"]
    assert [error for error in errors if error["plugin"].endswith("js")] == []


@pytest.mark.parametrize(
    ("kind", "read"),
    [
        ("empty", ""),
        ("zero", "0"),
        ("no", "false"),
        ("nothing", "null"),
        ("text", "雪 ☃"),
        ("collections", '{"map":{"a":"1"},"set":[2]}'),
        ("unjudged", '{"success":false}'),
    ],
)
def test_what_the_model_reads(site, model, kind, read):
    script = model.script(Turn(calls=[("js_value", {"kind": kind})]))
    site.chat(script)
    assert script.results == [read]


def test_arguments_are_always_an_object(site, model):
    script = model.script(Turn(calls=[("js_arguments", "")]))
    site.chat(script)
    assert script.results == ["{}"]


@pytest.mark.parametrize(
    ("tool", "kind", "words"),
    [
        ("js_throw", "error", "out of range"),
        ("js_throw", "text", "just text"),
        ("js_throw", "object", "status: 503"),
        ("js_throw", "bare", "status: 504"),
        ("js_throw_later", None, "JSON"),
        ("js_circle", None, "The tool ran, but its result can't be written as JSON"),
    ],
)
def test_whatever_is_thrown_is_explained(site, tool, kind, words):
    error = site.call(tool, kind=kind)["error"]
    assert error["code"] == "tool_error" and words in error["message"]


def test_an_errors_stack_goes_to_the_log_without_its_text(site):
    call = site.call("js_throw", kind="error")["id"]
    eventually(lambda: site.daemon.says(f"[{call}]     at "))
    assert f"[{call}] RangeError\n" in site.daemon.output
    assert "out of range" not in site.daemon.output


def test_module_state_lasts_and_prints_go_to_the_log(site):
    first, second = site.call("js_count"), site.call("js_count")
    assert second["result"] == first["result"] + 1
    eventually(lambda: site.daemon.says(f'[{second["id"]}] {{"op": "result"}}'))


def test_a_plugin_may_use_modules_files_children_and_the_network(site):
    assert site.result("js_module") == "from beside"
    assert site.result("js_child") == "42\n"
    assert site.result("js_fetch", url=f"{site.url}/healthz") == 200
    site.result("js_files")
    assert (site.folder / "server-tools" / "beside.txt").read_text() == "beside"
    assert (site.folder / "here.txt").read_text() == "here"


def test_a_screenshot_is_a_jpeg(site):
    reply = site.call("js_screenshot")
    assert reply["result"]["message"] == "The desk."
    content = site.http.get(f"/v1/files/{reply['result']['image']['file_id']}/content")
    assert (content.headers["content-type"], content.content) == ("image/jpeg", b"\xff\xd8\xff\xd9")


def test_a_module_with_half_a_schema(site):
    assert site.result("js_esm") == "js_esm in module.js"
    assert site.tools()["js_esm"]["parameters"] == {
        "type": "object",
        "properties": {"tags": {"type": "array", "items": {}}},
        "required": [],
    }


def test_a_name_that_servers_refuse_gets_an_alias(site, model):
    [name] = [name for name, tool in site.tools().items() if tool["aliases"] == ["天气.查询"]]
    script = model.script(Turn(calls=[(name, {})]))
    site.chat(script)
    assert script.results == [site.result("天气.查询")] == ["天气.查询 in module.js"]
    assert "天气" not in json.dumps(script.requests[0]["tools"], ensure_ascii=False)


def test_a_worker_without_node_says_what_it_needs(site, tmp_path):
    write_config(
        tmp_path,
        PluginDirs=[str(site.folder / "server-tools")],
        McpServers={"by_npx": {"Command": ["npx", "--version"]}},
    )
    with Cluster(tmp_path, site) as cluster:
        cluster.toolq("migrate")
        output = cluster.worker(env={"PATH": PATH_WITHOUT_NODE}).output
    assert "left out of defined.js: it needs Node.js 26 or newer" in output
    assert (
        "left out of by_npx: The MCP server can't be reached: there is no program 'npx'" in output
    )
    assert "PyRepeat" in output

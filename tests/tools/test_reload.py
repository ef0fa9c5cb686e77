import pytest

from tests.support.api import in_background
from tests.support.stack import PLUGINS, Stack, write_config
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow


def plugin(name, says):
    return f"from toolq import tool\n\n@tool\ndef {name}():\n    return {says!r}\n"


def configure(stack, **tools):
    write_config(stack.folder, tools=tools, PluginDirs=None)


def says(api, tool):
    return api.call(tool).get("result")


@pytest.fixture(scope="module")
def reloading(tmp_path_factory):
    """It starts with no plugin folder, as a new project does."""
    stack = Stack(tmp_path_factory.mktemp("reload"), options=["--reload"])
    configure(stack)
    with stack:
        stack.plugins = stack.folder / "server-tools"
        stack.plugins.mkdir()
        yield stack


def test_a_plugin_is_added_edited_broken_mended_and_removed(reloading):
    file = reloading.plugins / "word.py"
    for word in ("one", "two"):
        file.write_text(plugin("word", word))
        eventually(lambda word=word: says(reloading, "word") == word)

    file.write_text("def broken(:")
    [error] = eventually(lambda: reloading.http.get("/v1/tools").json()["errors"])
    assert error["plugin"] == "word.py" and "SyntaxError" in error["message"]
    assert says(reloading, "word") == "two"

    file.write_text(plugin("word", "six"))
    eventually(lambda: says(reloading, "word") == "six")
    file.unlink()
    eventually(lambda: "word" not in reloading.tools())


def test_imported_modules_are_watched_in_any_directory(reloading):
    data = reloading.folder / "shared" / "word.json"
    data.parent.mkdir()
    data.write_text('"one"')
    (reloading.plugins / "importer.js").write_text(
        'module.exports = {name: "importer", execute: () => require("../shared/word.json")};'
    )
    eventually(lambda: says(reloading, "importer") == "one")
    data.write_text('"two"')
    eventually(lambda: says(reloading, "importer") == "two")
    (reloading.plugins / "importer.js").unlink()


def test_a_package_is_moved_in_and_out(reloading):
    outside = reloading.folder / "parcel"
    outside.mkdir()
    (outside / "__init__.py").write_text(plugin("parcel", "here"))
    inside = outside.rename(reloading.plugins / "parcel")
    eventually(lambda: says(reloading, "parcel") == "here")
    inside.rename(outside)
    eventually(lambda: "parcel" not in reloading.tools())


def test_a_running_call_ends_with_the_code_that_it_began_with(reloading, meeting):
    file, code = reloading.plugins / "meeting.py", (PLUGINS / "meeting.py").read_text()
    file.write_text(code)
    eventually(lambda: reloading.call("meet", folder=meeting.folder, company=1).get("result"))
    running = in_background(reloading.result, "meet", folder=meeting.folder)
    meeting.wait_for(2)
    file.write_text(code.replace("return say", "return 'edited'"))
    eventually(
        lambda: reloading.call("meet", folder=meeting.folder, company=1).get("result") == "edited"
    )
    meeting.open()
    assert running.result() == "met"


def test_a_broken_config_is_refused_and_a_sound_one_taken(reloading):
    before = reloading.pids("worker")
    (reloading.folder / "toolq.yaml").write_text("ToolSystem: {Tols: {}}")
    eventually(lambda: reloading.daemon.says("the config stays as it was"))
    assert reloading.pids("worker") == before

    configure(reloading, calculator={"MaxDigits": 3})

    def is_rounded():
        reply = reloading.call("calculator", expression="2/3")
        return reply.get("result", {}).get("result") == 0.667

    eventually(lambda: reloading.pids("worker") != before)
    eventually(is_rounded, within=60)

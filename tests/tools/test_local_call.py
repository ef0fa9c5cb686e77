import re
import subprocess
from pathlib import Path

import pytest

from tests.support.processes import TOOLQ, clean_environment
from tests.support.stack import write_config

PYTHON = """
import os
from toolq import Context, File, StreamWriter, ToolError, ToolInnerState, tool

@tool
async def survey(context: Context, inner_state: ToolInnerState, stream_writer: StreamWriter):
    stream_writer.put("surveying")
    facts = [context.user, context.settings["Region"], os.environ["MOOD"], inner_state.state]
    return {"facts": repr(facts), "map": File(b"a map", name="map.txt")}

@tool
def divide(by: int) -> float:
    if by < 0:
        raise ToolError("Stay positive.")
    return 1 / by

@tool
def pause(number: int) -> int:
    breakpoint()
    return number
"""
NODE = "module.exports = {name: 'shout', parameters: {text: {}}, execute: ({text}) => `${text}!`};"


@pytest.fixture
def call(tmp_path):
    (tmp_path / "mine.py").write_text(PYTHON)
    survey = {"Settings": {"Region": "north"}, "Env": {"MOOD": "calm"}}
    write_config(tmp_path, tools={"survey": survey}, PluginDirs=["."])

    def call(*words, typed=""):
        return subprocess.run(
            [TOOLQ, "call", "--local", *words],
            cwd=tmp_path,
            env=clean_environment(TMPDIR=str(tmp_path), PYTHONBREAKPOINT=""),
            input=typed,
            capture_output=True,
            text=True,
        )

    return call


def test_a_tool_gets_all_that_a_worker_would_supply(call, tmp_path):
    done = call("survey", "--user", "ann")
    assert "['ann', 'north', 'calm', {}]" in done.stdout and "… surveying" in done.stderr
    assert Path(re.search("is saved as (.*)", done.stderr)[1]).read_bytes() == b"a map"
    assert not (tmp_path / ".toolq").exists()


def test_a_bug_shows_its_traceback(call):
    done = call("divide", "by=0")
    assert done.returncode == 1
    assert "return 1 / by" in done.stderr and "ZeroDivisionError" in done.stderr


def test_an_intended_failure_is_one_line(call):
    done = call("divide", "by=-1")
    assert (done.returncode, done.stderr) == (1, "Error: tool_error: Stay positive.\n")


def test_breakpoint_opens_the_debugger(call):
    done = call("pause", "21", typed="p number * 2\ncontinue\n")
    assert "(Pdb) 42" in done.stdout and done.stdout.endswith("21\n")


def test_a_node_tool_runs_too(call, tmp_path):
    (tmp_path / "shout.js").write_text(NODE)
    assert call("shout", "hey").stdout == "hey!\n"


def test_a_plugin_that_does_not_load_is_named_with_its_cause(call, tmp_path):
    (tmp_path / "broken.py").write_text("import no_such_module")
    assert "broken.py: ModuleNotFoundError" in call("broken").stderr

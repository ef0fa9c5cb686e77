import json

import pytest

from tests.support.processes import toolq
from toolq.testing import Failure, Turn


def test_ask_shows_the_calls_and_the_answer(stack, model):
    calls = [("add", {"a": 2}), ("refuse", {})]
    model.script(Turn(calls=calls), Turn("It is\u2028three."), question="What is 2 + 1?")
    done = stack.toolq("ask", "What is 2 + 1?")
    assert done.stdout == "It is\u2028three.\n"
    lines = done.stderr.splitlines()
    assert lines[0] == '→ add {"a": 2}' and "✓ add 3" in lines
    assert any(line.startswith("✗ refuse") for line in lines)


def test_ask_reports_a_failure_in_one_line(stack, model):
    script = model.script(Turn(calls=[("add", {"a": 2})]), Failure(400, "Too long."))
    done = stack.toolq("ask", script.question, check=False)
    assert done.returncode == 1
    assert done.stderr.endswith("Error: The model server answered HTTP 400: Too long.\n")


@pytest.mark.parametrize(
    ("words", "output"),
    [
        (["add", "a=2", "b=3"], "5"),
        (["add", '{"a": 2}'], "3"),
        (["add", "-7"], "-6"),
        (["echo", "text=007"], "007"),
        (["echo", "1", "+", "1"], "1 + 1"),
        (["repeat", "codepoints=[104,105]"], "hi"),
    ],
)
def test_call_takes_pairs_json_or_the_only_value(stack, words, output):
    assert stack.toolq("call", *words).stdout == f"{output}\n"


@pytest.mark.parametrize(
    ("words", "cause"), [(["ad"], "add"), (["add", "a=x"], "integer"), (["refuse"], "closed")]
)
def test_call_fails_with_the_cause(stack, words, cause):
    done = stack.toolq("call", *words, check=False)
    assert done.returncode == 1 and cause in done.stderr and done.stderr.count("\n") == 1


def test_commands_find_a_stack_by_its_data_folder(stack, tmp_path):
    done = toolq("call", "whoami", "--user", "ann", "--data", stack.folder / ".toolq", cwd=tmp_path)
    assert json.loads(done.stdout)["user"] == "ann"


def test_tools_lists_each_with_its_parameters(stack):
    assert "add(a, b?)  pool default, 30 s\n  Add two numbers.\n" in stack.toolq("tools").stdout


@pytest.mark.parametrize("command", ["status", "tools", "serve", "worker", "flower", "migrate"])
def test_a_command_with_no_stack_says_what_to_do(tmp_path, command):
    done = toolq(command, cwd=tmp_path, check=False)
    assert done.returncode == 1 and "toolq up" in done.stderr and done.stderr.count("\n") == 1

"""What a worker finds, and what it says of the rest."""

import re

import pytest

from toolq.errors import ConfigError
from workers.entries import legal_name


def python_tool(name):
    return f"from toolq import tool\n@tool\ndef {name}(): ...\n"


def js_tools(*definitions):
    return (
        f"exports.getToolDefinitions = () => [{', '.join(definitions)}];"
        "exports.executeFunction = () => 0;"
    )


def test_each_failure_is_told_with_its_cause_and_the_rest_load(discover):
    broken = {
        "missing.js": ("require('no-such-module')", "Cannot find module 'no-such-module'"),
        "syntax.js": ("function (", "SyntaxError"),
        "exit.js": ("process.exit(4)", "exited with status 4"),
        "half.js": ("exports.getToolDefinitions = () => []", "doesn't export executeFunction"),
        "inert.js": ("module.exports = {name: 'inert', execute: 1}", "`execute` is not a function"),
        "nameless.js": (js_tools("{}", "{name: 'a'}"), "it has no name"),
        "hole.js": (js_tools("null", "{name: 'b'}"), "it has no name"),
        "twice.js": (js_tools("{name: 'c'}", "{name: 'c'}"), "c: a second tool has this name"),
        "twice_more.js": (js_tools("{name: 'c'}"), "c: twice.js already has a tool of this name"),
        "schema.js": (js_tools("{name: 'x', parameters: {required: [[]]}}"), "x: parameters"),
        "inert.py": ("tool_definition = {'name': 'inert'}", "`execute` is not a function"),
        "exit.py": ("raise SystemExit('set a key first')", "set a key first"),
    }
    tools, errors = discover({f"server-tools/{name}": text for name, (text, _) in broken.items()})
    assert tools.keys() == {"a", "b", "c"}
    assert errors.keys() == broken.keys()
    assert all(cause in errors[name] for name, (_, cause) in broken.items()), errors


def test_custom_tools(discover, tmp_path):
    (tmp_path / "server-tools").mkdir()
    (tmp_path / "server-tools" / "linked.py").symlink_to(tmp_path / "real.py")
    tools, errors = discover(
        {
            "two.py": python_tool("chosen") + python_tool("passed_over"),
            "labelled.cjs": js_tools("{name: 'own_name'}"),
            "script": python_tool("by_type"),
            "off.py": "raise RuntimeError",
            "front.py": "from back import imported",
            "back.py": python_tool("imported"),
            "real.py": python_tool("linked"),
            "empty.py": "",
        },
        CustomTools=[
            {"Name": "chosen", "Path": "two.py"},
            {"Name": "Label", "Path": "labelled.cjs"},
            {"Name": "by_type", "Type": "Python", "Path": "script"},
            {"Name": "off", "Path": "off.py", "Enabled": False},
            {"Name": "imported", "Path": "front.py"},
            {"Name": "linked", "Path": "server-tools/linked.py"},
            {"Name": "empty", "Path": "empty.py"},
            {"Name": "absent", "Path": "absent.py"},
        ],
    )
    assert tools.keys() == {"chosen", "own_name", "by_type", "imported", "linked"}
    assert tools["own_name"].aliases == ("Label",)
    assert errors.keys() == {"empty.py", "absent.py"}
    assert "defines no tool" in errors["empty.py"] and "No such file" in errors["absent.py"]


def test_a_file_under_python_functions_is_not_loaded_from_its_folder_too(discover):
    text = python_tool("marked") + python_tool("excluded") + "def plain(): ..."
    tools, errors = discover(
        {"server-tools/mixed.py": text},
        PythonFunctions=[{"Path": "server-tools/mixed.py", "Exclude": ["excluded"]}],
    )
    assert (tools.keys(), errors) == ({"marked", "plain"}, {})


def test_entry_points(discover, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "packages"))
    points = "whole = whole\none = parts : one [extra]\nplain = parts:plain\nbroken = nowhere"
    tools, errors = discover(
        {
            "packages/kit-1.0.dist-info/METADATA": "Name: kit\nVersion: 1.0\n",
            "packages/kit-1.0.dist-info/entry_points.txt": f"[toolq.plugins]\n{points}\n",
            "packages/whole.py": python_tool("first") + python_tool("second"),
            "packages/parts.py": python_tool("one") + python_tool("other") + "def plain(): ...",
        }
    )
    assert tools.keys() == {"first", "second", "one", "plain"}
    assert errors == {"broken": "ModuleNotFoundError: No module named 'nowhere'"}


def test_aliases_are_legal_distinct_and_stable():
    names = ["a.b", "a b", "a_b", "天气", "时间", "x" * 65, "x" * 66, "line\n"]
    aliases = {legal_name(name) for name in names}
    assert len(aliases) == len(names)
    assert all(re.fullmatch("[A-Za-z0-9_-]{1,64}", alias) for alias in aliases)
    assert (legal_name("a_b"), legal_name("a.b")) == ("a_b", "a_b_2e7336dc")


def test_a_javascript_tool_refuses_a_key_that_is_not_toolqs(discover):
    text = "module.exports = {name: 'plain', description: 'd', execute() {}}"
    with pytest.raises(ConfigError, match="Colour: unknown key"):
        discover({"server-tools/plain.js": text}, tools={"plain": {"Colour": "red"}})

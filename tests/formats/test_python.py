"""`BaseTool`, `PythonFunctions` and a pool's own interpreter, on a worker."""

import pytest

from toolq.errors import ConfigError
from toolq.testing import Turn


def test_tools_with_one_state_object_share_their_state(site, model):
    script = model.script(Turn(calls=[("push", {"item": "cup"}), ("pop", {}), ("pop", {})]))
    site.chat(script)
    assert script.results == ['["plate","cup"]', "cup", "plate"]


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("push", {"item": "cup", "inner_state": {}}),
        ("push", {"item": "cup", "stream_writer": 1}),
        ("unsigned", {"text": "Hi", "signer": "Eve"}),
        ("signed", {"text": "Hi", "signer": "Eve"}),
    ],
)
def test_a_model_can_neither_see_nor_set_what_is_hidden(site, model, tool, arguments):
    shown, hidden = arguments
    assert list(site.tools()[tool]["parameters"]["properties"]) == [shown]
    script = model.script(Turn(calls=[(tool, arguments)]))
    site.chat(script)
    assert "invalid_arguments" in script.results[0] and hidden in script.results[0]


def test_partials_and_bound_methods_are_tools(site):
    assert site.result("signed", text="Hi") == "Hi, Ann"
    assert (site.result("double", number=2), site.result("triple", number=2)) == (4, 6)


def test_globs_choose_among_a_files_own_functions(site):
    candidates = {"text_upper", "text_lower", "text_erase", "main", "dedent", "_clean"}
    assert candidates & site.tools().keys() == {"text_upper", "text_lower"}
    assert (site.result("text_upper", text=" a"), site.result("text_lower", text="B")) == ("A", "b")


def test_a_pools_interpreter_brings_its_own_packages_and_needs_none_of_toolqs(site):
    assert site.result("yaml_version") == "its own"


def test_a_missing_interpreter_is_named(discover):
    with pytest.raises(ConfigError, match=r"can't host plugins in .*nowhere/python: No such file"):
        discover({}, pools={"default": {"Python": "nowhere/python"}})

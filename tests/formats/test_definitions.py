"""`{name, parameters, execute}`, in Python and in JavaScript."""

import pytest

in_both = pytest.mark.parametrize("tool", ["PyRepeat", "JsRepeat"])


@in_both
def test_a_parameter_without_a_default_is_required(site, tool):
    assert site.tools()[tool]["parameters"] == {
        "type": "object",
        "properties": {
            "word": {"type": "string", "description": "What to repeat."},
            "times": {"type": "number", "description": "How often.", "default": 2},
        },
        "required": ["word"],
    }
    assert site.call(tool)["error"]["code"] == "invalid_arguments"


@in_both
@pytest.mark.parametrize(
    ("given", "data"), [({}, "haha"), ({"times": None}, "haha"), ({"times": 1}, "ha")]
)
def test_defaults_are_filled_in(site, tool, given, data):
    expected = {"success": True, "data": data, "message": "Repeated."}
    assert site.result(tool, word="ha", **given) == expected


@in_both
def test_no_success_is_a_failure(site, tool):
    error = site.call(tool, word="ha", times=0)["error"]
    assert error == {"code": "tool_error", "message": "Once at least."}


def test_a_flat_map_is_told_from_a_json_schema(site):
    assert site.result("keywords_as_names", type="a") == {"type": "a", "properties": {}}
    assert site.result("untyped_schema", city="Oslo") == {"city": "Oslo"}


def test_custom_tools_sets_the_timeout(site):
    assert site.tools()["stall"]["timeout_ms"] == 200
    assert site.call("stall")["error"]["code"] == "timeout"


def test_a_hint_may_name_what_is_imported_only_for_type_checkers(discover):
    source = (
        "def execute(arguments: Arguments, context: Context) -> Reply: ...\n"
        "tool_definition = {'name': 'hinted', 'parameters': {}, 'execute': execute}"
    )
    tools, errors = discover({"server-tools/hinted.py": source})
    assert (list(tools), errors) == (["hinted"], {})

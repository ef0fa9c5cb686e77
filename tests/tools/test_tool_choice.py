from tests.support.api import error_of
from toolq.testing import Turn

ECHO, ADD = ("echo", {"text": "hi"}), ("add", {"a": 1})


def test_allowed_tools_hold_for_the_whole_run(stack, model):
    script = model.script(Turn(calls=[ECHO]), Turn(calls=[ADD, ECHO]))
    allowed = {"mode": "required", "tools": [{"type": "function", "function": {"name": "echo"}}]}
    stack.chat(script, tool_choice={"type": "allowed_tools", "allowed_tools": allowed})
    offers = [[tool["function"]["name"] for tool in asked["tools"]] for asked in script.requests]
    assert offers == [["echo"]] * 3
    assert [asked.get("tool_choice") for asked in script.requests] == ["required", None, None]
    assert error_of(script.results[1])["code"] == "forbidden"
    assert script.results[2] == "hi"


def test_none_runs_no_tool_even_if_the_model_calls_one(stack, model):
    script = model.script(Turn("I would add.", calls=[ADD]))
    reply = stack.chat(script, tool_choice="none")
    assert reply.choices[0].message.content == "I would add."
    assert [asked["tool_choice"] for asked in script.requests] == ["none"]
    run = reply.id.removeprefix("chatcmpl-")
    assert not stack.sql("SELECT 1 FROM tool_calls WHERE run_id = $1", run)

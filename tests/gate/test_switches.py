"""`ToolSystem`'s switches, and messages that name their tool."""

import json

import openai
import pytest

from tests.support.api import error_of
from tests.support.stack import Cluster, write_config
from toolq.testing import Turn


@pytest.fixture(scope="module")
def switched(tmp_path_factory, stack, model):
    folder = tmp_path_factory.mktemp("switched")
    with Cluster(folder, stack) as cluster:
        with_model = {"OPENAI_BASE_URL": model.base_url}
        write_config(folder)
        cluster.toolq("migrate")
        cluster.worker()
        cluster.modelless = cluster.orchestrator()
        write_config(folder, AutoToolSelection=False, IncludeToolResultsInContext=False)
        cluster.manual = cluster.orchestrator(env=with_model)
        write_config(folder, Enabled=False)
        cluster.off = cluster.orchestrator(env=with_model)
        yield cluster


def offered(request):
    return {tool["function"]["name"] for tool in request.get("tools", ())}


def forced(request):
    return request.get("tool_choice", {}).get("function", {}).get("name")


def test_with_the_system_off_no_tool_is_offered_or_runs(switched, model):
    script = model.script(question="/calculator 1+1")
    switched.off.chat(script)
    assert not offered(script.requests[0]) and not switched.off.tools()
    assert switched.off.post_call("add", {"a": 1}).status_code == 404


def test_without_automatic_selection_the_model_has_no_tool_but_direct_calls_work(switched, model):
    script = model.script(Turn(calls=[("add", {"a": 1})]))
    switched.manual.chat(script)
    assert not offered(script.requests[0]) and error_of(*script.results)["code"] == "forbidden"
    assert switched.manual.result("add", a=1) == 2


def test_tool_choice_forces_a_tool_also_without_automatic_selection(switched, model):
    script = model.script(Turn(calls=[("add", {"a": 1})]))
    switched.manual.chat(script, tool_choice={"type": "function", "function": {"name": "add"}})
    assert [(offered(request), forced(request)) for request in script.requests] == [
        ({"add"}, "add"),
        ({"add"}, None),
    ]
    assert script.results == ["2"]


@pytest.mark.parametrize(
    ("message", "tools"),
    [
        ("/calculator (15*27)/3", ["calculator"]),
        ("  ／Calculator@toolq_bot\n1+1", ["calculator"]),
        ("@bot /meet_async now", ["meet_async"]),
        ("@机器人 使用计算器 (15 * 27) / 3", ["calculator"]),
        ("@机器人使用计算器工具算一下", ["calculator"]),
        ("使用计算器：1+1", ["calculator"]),
        ("@机器人 使用时间工具查现在几点，然后使用echo工具重复", ["get_current_time", "echo"]),
        ("使用计算器有什么好处？", []),
        ("/calculators are old", []),
        ("/echo/path/to/file", []),
        ("What does /calculator do?", []),
    ],
)
def test_a_message_forces_the_first_tool_that_it_names(switched, model, message, tools):
    script = model.script(question=message)
    switched.manual.chat(script)
    [request] = script.requests
    assert (offered(request), forced(request)) == (set(tools), tools[0] if tools else None)


def test_a_command_leaves_the_other_tools_on_offer_and_yields_to_none(stack, model):
    script = model.script(question="/add one and two")
    stack.chat(script)
    stack.chat(script, tool_choice="none")
    assert forced(script.requests[0]) == "add" and "echo" in offered(script.requests[0])
    assert script.requests[1]["tool_choice"] == "none"


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("message", ["/calculator (15*27)/3", "@机器人 使用计算器 (15 * 27) / 3"])
def test_with_no_model_a_command_is_answered_with_its_result(switched, message, stream):
    messages = [{"role": "user", "content": message}]
    reply = switched.modelless.openai.chat.completions.create(
        model="any", messages=messages, stream=stream
    )
    text = (
        "".join(chunk.choices[0].delta.content or "" for chunk in reply)
        if stream
        else reply.choices[0].message.content
    )
    assert json.loads(text)["result"] == 135
    newest = "SELECT run_id FROM tool_calls ORDER BY created_at DESC LIMIT 1"
    assert not switched.modelless.sql(f"SELECT 1 FROM model_calls WHERE run_id = ({newest})")


def test_with_no_model_a_tool_of_several_arguments_takes_json_and_other_messages_fail(switched):
    def answer(message):
        messages = [{"role": "user", "content": message}]
        return (
            switched.modelless.openai.chat.completions.create(model="any", messages=messages)
            .choices[0]
            .message.content
        )

    assert json.loads(answer('/get_current_time {"timezone": "UTC"}'))["timezone"] == "UTC"
    assert error_of(answer("/get_current_time UTC"))["code"] == "invalid_arguments"
    with pytest.raises(openai.BadRequestError, match="OPENAI_API_KEY"):
        answer("Hello.")


def test_without_results_in_context_a_run_uses_its_own_and_sees_no_earlier_ones(switched, model):
    script = model.script(Turn(calls=[("add", {"a": 1})]))
    call = {"id": "c1", "type": "function", "function": {"name": "add", "arguments": '{"a": 7}'}}
    said = [{"role": "user", "content": "Add."}, {"role": "assistant", "content": "Eight."}]
    used = [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": "8"},
    ]
    switched.manual.chat(
        script, messages=[said[0], *used, said[1], *script.messages], tool_choice="required"
    )
    assert script.requests[0]["messages"] == [*said, *script.messages]
    assert script.results == ["2"]

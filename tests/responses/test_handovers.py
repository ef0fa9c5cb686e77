"""The caller's own functions, and approvals."""

import asyncio

import openai
import pytest

from orchestrator.loop.handovers import runs_behind
from tests.responses.support import LOOKUP, finished, kinds, respond, seen_by_the_model
from tests.support.api import error_of, in_background
from toolq.records.calls import Caller
from toolq.records.items import Approval
from toolq.store.archive import Archive
from toolq.store.database import Database
from toolq.testing import Turn

CHAT_TOOLS = [
    {"type": "function", "function": {"name": "lookup", "parameters": LOOKUP["parameters"]}}
]
WAYS = ["previous", "conversation", "replay"]


def mixed_round(model, ledger):
    calls = [("lookup", {"city": "Oslo"}), ("log", {"ledger": ledger.path})]
    return model.script(
        Turn("First.", calls=[("echo", {"text": "hi"})]),
        Turn("Second.", calls=calls, reasoning="Hm."),
        Turn("Cold."),
    )


def assert_the_model_saw_it_whole(script, ledger):
    assert seen_by_the_model(script) == [
        ("user", script.question),
        ("assistant", ["echo"]),
        ("tool", "hi"),
        ("assistant", ["lookup", "log"]),
        ("tool", "-3"),
        ("tool", "logged"),
    ]
    assert script.requests[-1]["messages"][3]["reasoning_content"] == "Hm."
    assert len(ledger.lines) == 1


class Thread:
    """Goes on from a response in one of the three ways."""

    def __init__(self, site, script, way, **options):
        self.site, self.script, self.way, self.options = site, script, way, options
        if way == "conversation":
            self.options["conversation"] = site.one.openai.conversations.create().id
        self.history = script.messages
        self.last = respond(site.one, script, **self.options)

    def answer(self, *items, **options):
        history = [*self.history, *(item.to_dict() for item in self.last.output), *items]
        place = {"previous_response_id": self.last.id} if self.way == "previous" else {}
        given = history if self.way == "replay" else list(items)
        options = {**self.options, "user": None, **place, **options}
        self.last = respond(self.site.other, self.script, input=given, **options)
        self.history = history
        return self.last


def output(call, text):
    return {"type": "function_call_output", "call_id": call.call_id, "output": text}


def decision(request, approve=True, **more):
    return {
        "type": "mcp_approval_response",
        "approval_request_id": request.id,
        "approve": approve,
        **more,
    }


def wires(model, ledger, *amounts):
    calls = [("wire", {"ledger": ledger.path, "amount": amount}) for amount in amounts]
    return model.script(Turn(calls=calls))


@pytest.mark.parametrize("way", WAYS)
def test_a_round_may_mix_the_callers_functions_with_toolqs(site, model, ledger, way):
    thread = Thread(site, script := mixed_round(model, ledger), way, tools=[LOOKUP])
    assert kinds(thread.last.output) == ["message", "mcp_call"] * 2 + ["function_call"]
    assert thread.answer(output(thread.last.output[-1], "-3")).output_text == "Cold."
    assert_the_model_saw_it_whole(script, ledger)


def test_so_it_may_when_nothing_is_stored(site, model, ledger):
    thread = Thread(
        site, script := mixed_round(model, ledger), "replay", tools=[LOOKUP], store=False
    )
    thread.answer(output(thread.last.output[-1], "-3"))
    assert script.results == ["hi", "logged", "-3"] and len(ledger.lines) == 1


@pytest.mark.parametrize("streamed", [False, True])
def test_on_chat_completions_the_hidden_items_are_put_back(site, model, ledger, streamed):
    script = mixed_round(model, ledger)
    if streamed:
        options = {"model": "scripted", "messages": script.messages, "tools": CHAT_TOOLS}
        with site.one.openai.chat.completions.stream(**options) as stream:
            [choice] = stream.get_final_completion().choices
    else:
        [choice] = site.one.chat(script, tools=CHAT_TOOLS).choices
    [call] = choice.message.tool_calls
    assert (choice.finish_reason, call.function.name) == ("tool_calls", "lookup")

    answer = {"role": "tool", "tool_call_id": call.id, "content": "-3"}
    messages = [*script.messages, choice.message.to_dict(warnings=False), answer]
    site.other.chat(script, messages=messages, tools=CHAT_TOOLS)
    assert_the_model_saw_it_whole(script, ledger)

    site.stranger.chat(script, messages=messages, tools=CHAT_TOOLS)
    assert script.results == ["-3"]


def test_the_callers_function_wins_over_a_tool_of_its_name_and_can_be_forced(api, model):
    script = model.script(Turn(calls=[("echo", '{"text": ')]), Turn(calls=[("echo", {})]))
    own = {"type": "function", "name": "echo"}
    response = respond(api, script, tools=[own], tool_choice=own)
    assert kinds(response.output) == ["mcp_call", "function_call"]
    assert error_of(script.results[0])["code"] == "invalid_arguments"
    offered = [tool["function"] for tool in script.requests[0]["tools"]]
    assert [tool for tool in offered if tool["name"] == "echo"] == [{"name": "echo"}]
    assert script.requests[0]["tool_choice"]["function"] == {"name": "echo"}


@pytest.mark.parametrize("way", WAYS)
def test_every_handed_call_needs_exactly_one_answer(site, model, way):
    thread = Thread(site, model.script(Turn(calls=[("lookup", {})] * 2)), way, tools=[LOOKUP])
    first, second = thread.last.output
    for wrong, named in [
        ([output(first, "1")], second),
        ([output(first, "1"), output(first, "1"), output(second, "2")], first),
    ]:
        with pytest.raises(openai.BadRequestError, match=named.call_id):
            thread.answer(*wrong)
    picture = [{"type": "input_image", "image_url": "data:image/png;base64,AA=="}]
    thread.answer(output(second, picture), output(first, "1"))
    assert thread.script.results == ["1", ""]
    assert seen_by_the_model(thread.script)[-1][1][0]["type"] == "image_url"


@pytest.mark.parametrize("way", WAYS)
def test_a_call_waits_for_its_approval_and_runs_for_the_user_who_asked(site, model, ledger, way):
    thread = Thread(site, script := wires(model, ledger, "5", 7), way, user="ann")
    assert kinds(thread.last.output) == ["mcp_approval_request"] * 2
    assert not site.one.sql("SELECT FROM runs WHERE ended_at IS NULL") and not ledger.lines
    granted, refused = thread.last.output
    with pytest.raises(openai.BadRequestError, match=refused.id):
        thread.answer(decision(granted))

    response = thread.answer(decision(refused, False, reason="Too much."), decision(granted))
    assert [call.approval_request_id for call in response.output[:2]] == [granted.id, refused.id]
    assert ledger.lines == [{"amount": 5, "user": "ann"}]
    denial = error_of(script.results[1])
    assert script.results[0] == "sent 5" and denial["code"] == "denied"
    assert "Too much." in denial["message"]

    thread.answer({"role": "user", "content": "Thanks."})
    assert len(script.results) == 2 and len(ledger.lines) == 1


@pytest.mark.parametrize("way", WAYS)
def test_an_approval_works_once_however_many_send_it(site, model, ledger, way):
    thread = Thread(site, script := wires(model, ledger, 5), way)
    [request] = thread.last.output
    place = {"previous_response_id": thread.last.id} if way == "previous" else thread.options
    given = [*([*script.messages, request.to_dict()] * (way == "replay")), decision(request)]
    tries = [
        in_background(api.http.post, "/v1/responses", json={"input": given, **place})
        for api in (site.one, site.other) * 4
    ]
    assert sorted(each.result().status_code for each in tries) == [200] + [400] * 7
    assert len(ledger.lines) == 1


def test_only_what_was_asked_can_be_approved_and_the_gate_judges_it_again(site, model, ledger):
    script = wires(model, ledger, 5, 5)
    first, second = (request for request in respond(site.one, script).output)
    altered = {**first.to_dict(), "arguments": first.arguments.replace(":5", ":5000")}
    both = [*script.messages, altered, second.to_dict(), decision(first), decision(second)]
    invented = {**altered, "id": "mcpr_1"}
    made_up = [*script.messages, invented, {**decision(first), "approval_request_id": "mcpr_1"}]
    for api, given in ((site.stranger, both), (site.one, made_up)):
        with pytest.raises(openai.BadRequestError, match="no stored approval request"):
            respond(api, script, input=given)
    respond(site.one, script, input=both)
    assert [line["amount"] for line in ledger.lines] == [5, 5]

    thread = Thread(site, script := wires(model, ledger, 9), "previous", user="dan")
    block = {"user": "dan", "tool": "wire", "blocked": True}
    site.other.http.put("/v1/limits", json=block).raise_for_status()
    thread.answer(decision(thread.last.output[0]), user="bob")
    assert error_of(script.results[0])["code"] == "forbidden"


def test_where_approval_cannot_be_asked_the_tool_is_not_to_be_had(api, model, ledger):
    for ask in (api.chat, lambda script: respond(api, script, store=False)):
        ask(script := wires(model, ledger, 5))
        offered = {tool["function"]["name"] for tool in script.requests[0]["tools"]}
        assert not offered & {"wire", "tip"} and error_of(script.results[0])["code"] == "forbidden"
    assert api.post_call("wire", {"ledger": ledger.path, "amount": 5}).status_code == 403
    assert not ledger.lines


def test_a_request_can_add_approvals_but_not_lift_them(api, model, ledger):
    calls = [("echo", {"text": "hi"}), ("add", {"a": 1}), ("tip", {"ledger": ledger.path})]
    for rule, expected in [
        ("always", ["echo", "add", "tip"]),
        ("never", ["tip"]),
        ({"always": {"tool_names": ["add"]}}, ["add", "tip"]),
        ({"never": {"tool_names": ["add", "tip"]}}, ["echo", "tip"]),
    ]:
        tools = [{"type": "mcp", "server_label": "toolq", "require_approval": rule}]
        response = finished(
            api, respond(api, model.script(Turn(calls=calls)), tools=tools, background=True)
        )
        assert [i.name for i in response.output if i.type == "mcp_approval_request"] == expected
    assert not ledger.lines


def test_a_chain_is_approved_as_a_whole(site, model, ledger):
    thread = Thread(site, model.script(Turn(calls=[("tip", {"ledger": ledger.path})])), "previous")
    assert thread.answer(decision(thread.last.output[0])).output[0].output == "sent 1"


def test_a_chain_needs_the_approval_that_a_request_asks_for_one_of_its_steps(api, model, ledger):
    rule = {"always": {"tool_names": ["log"]}}
    tools = [{"type": "mcp", "server_label": "toolq", "require_approval": rule}]
    script = model.script(Turn(calls=[("log_then_meet", {"ledger": ledger.path, "folder": "/-"})]))
    assert kinds(respond(api, script, tools=tools).output) == ["mcp_approval_request"]
    assert not ledger.lines


def test_a_run_is_recalled_without_the_history_that_came_before_it(api, model, ledger):
    [request] = respond(api, wires(model, ledger, 5)).output

    async def recall():
        database, answer = Database(api.database), Approval(id="", ref=request.id, is_granted=True)
        try:
            return await runs_behind([answer], Archive(database), Caller(service="default"))
        finally:
            await database.close()

    [stored] = in_background(asyncio.run, recall()).result()
    assert (stored.inputs, [item.ref for item in stored.outputs]) == ([], [request.id])

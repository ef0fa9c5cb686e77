"""Threads from which something was deleted, that hold an item twice, or in which a turn failed."""

import openai
import pytest

from tests.responses.support import LOOKUP, kinds, respond
from tests.responses.test_conversations import items_of
from tests.responses.test_handovers import Thread, decision, output, wires
from tests.support.api import error_of
from toolq.testing import Failure, Turn


@pytest.mark.parametrize("tool", ["wire", "lookup"])
def test_a_thread_goes_on_when_the_response_that_answered_a_call_is_deleted(
    site, model, ledger, tool
):
    script = model.script(Turn(calls=[(tool, {"ledger": ledger.path, "amount": 5})]))
    thread = Thread(site, script, "previous", tools=[LOOKUP])
    [asked] = thread.last.output
    answered = thread.answer(decision(asked) if tool == "wire" else output(asked, "-3"))
    thread.answer({"role": "user", "content": "Go on."})
    site.one.openai.responses.delete(answered.id)

    assert thread.answer({"role": "user", "content": "And on."}).output_text == "Done."
    assert "not known" in error_of(script.results[0])["message"]
    assert len(ledger.lines) == (tool == "wire")


def test_an_approval_request_whose_response_is_deleted_can_still_be_refused(site, model, ledger):
    thread = Thread(site, script := wires(model, ledger, 5), "conversation")
    [request] = thread.last.output
    site.one.openai.responses.delete(thread.last.id)
    with pytest.raises(openai.BadRequestError, match="no stored approval request"):
        thread.answer(decision(request))
    thread.answer(decision(request, False))
    thread.answer({"role": "user", "content": "Go on."})
    assert error_of(script.results[0])["code"] == "denied" and not ledger.lines


def test_a_stranger_cannot_use_up_an_approval_by_refusing_it(site, model, ledger):
    thread = Thread(site, wires(model, ledger, 5), "previous")
    [request], script = thread.last.output, model.script()
    refusal = [*script.messages, request.to_dict(), decision(request, False)]
    site.stranger.http.post("/v1/responses", json={"input": refusal})
    assert thread.answer(decision(request)).output[0].output == "sent 5"


def test_an_approval_that_was_only_added_to_a_conversation_can_be_sent_again(site, model, ledger):
    thread = Thread(site, wires(model, ledger, 5), "conversation")
    granted = decision(thread.last.output[0])
    site.one.openai.conversations.items.create(thread.options["conversation"], items=[granted])
    assert thread.answer(granted).output[0].output == "sent 5"
    assert thread.answer({"role": "user", "content": "Thanks."}).output_text == "Done."
    assert len(ledger.lines) == 1


def test_a_used_approval_names_the_response_to_go_on_from(site, model, ledger):
    script = model.script(*wires(model, ledger, 5).steps, Failure(400))
    thread = Thread(site, script, "previous")
    granted = decision(thread.last.output[0])
    with pytest.raises(openai.BadRequestError, match="scripted failure"):
        thread.answer(granted)
    with pytest.raises(openai.BadRequestError, match=r"resp_[\w-]+") as refusal:
        thread.answer(granted)

    failed = refusal.value.body["message"].split()[-1].rstrip(".")
    assert thread.answer(previous_response_id=failed).output_text == "Done."
    assert script.results == ["sent 5"] and len(ledger.lines) == 1


@pytest.mark.parametrize("order", ["asc", "desc"])
def test_an_item_that_is_added_again_is_another_item(api, model, order):
    conversation, items = api.openai.conversations.create().id, api.openai.conversations.items
    script = model.script(Turn(calls=[("echo", {"text": "hi"})]), Turn("One."))
    made = [item.to_dict() for item in respond(api, script, conversation=conversation).output]
    added = items.create(conversation, items=made).data
    respond(api, script, input=made, conversation=conversation)

    paged = items_of(api, conversation, limit=1, order=order)[:: 1 if order == "asc" else -1]
    assert kinds(paged) == ["message", *["mcp_call", "message"] * 3, "message"]
    assert len({item.id for item in paged}) == 8 and paged[3:5] == added
    assert [item.content[0].text for item in paged[2:7:2]] == ["One."] * 3


def test_input_items_that_share_an_id_are_all_listed(api, model):
    script = model.script(Turn(calls=[("echo", {"text": "hi"})]))
    call = respond(api, script).output[0].to_dict()
    given = [call, {**script.messages[0], "id": call["id"]}, call]
    listed = api.openai.responses.input_items.list(respond(api, script, input=given).id)
    assert kinds(listed) == ["mcp_call", "message", "mcp_call"]


def test_a_conversations_tool_state_is_deleted_with_it(api, model):
    gone, kept = (api.openai.conversations.create().id for _ in range(2))
    for conversation in (gone, kept):
        respond(api, model.script(Turn(calls=[("tally", {})])), conversation=conversation)
    api.openai.conversations.delete(gone)
    states = "SELECT FROM states WHERE strpos(key, $1) > 0"
    assert (len(api.sql(states, gone)), len(api.sql(states, kept))) == (0, 1)


def test_a_turn_that_is_turned_down_frees_its_key(api, model):
    conversation = api.openai.conversations.create().id
    options = {"conversation": conversation, "extra_headers": {"Idempotency-Key": conversation}}
    stray = [{"type": "function_call_output", "call_id": "c", "output": "?"}]
    with pytest.raises(openai.BadRequestError):
        respond(api, model.script(), input=stray, **options)
    assert respond(api, model.script(), **options).output_text == "Done."

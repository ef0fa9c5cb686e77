import openai
import pytest
from openai.types.conversations import ConversationItem
from pydantic import TypeAdapter

from tests.responses.support import finished, kinds, respond, seen_by_the_model
from tests.support.api import error_of, in_background
from tests.support.waiting import eventually, is_gone
from toolq.testing import Failure, Turn


@pytest.fixture
def conversation(api):
    return api.openai.conversations.create().id


def items_of(api, conversation, **options):
    return list(api.openai.conversations.items.list(conversation, **{"order": "asc", **options}))


def test_a_conversation_is_made_changed_and_deleted(api):
    conversations = api.openai.conversations
    made = conversations.create(metadata={"a": "1"}, items=[{"role": "user", "content": "Hi\0"}])
    assert conversations.retrieve(made.id) == made
    assert conversations.update(made.id, metadata={"b": "2"}).metadata == {"b": "2"}
    assert items_of(api, made.id)[0].content[0].text == "Hi\0"
    assert conversations.delete(made.id).deleted
    with pytest.raises(openai.NotFoundError):
        conversations.retrieve(made.id)


def test_turns_build_on_each_other_and_outlive_their_responses(site, model, conversation):
    tally = Turn(calls=[("tally", {}), ("echo", {"text": "hi"})], reasoning="Hm.")
    first, second = model.script(tally, Turn("One.")), model.script(tally, Turn("Two."))
    before = respond(site.one, first, conversation=conversation)
    listed = items_of(site.one, conversation)
    assert [item.to_dict() for item in listed[1:]] == [item.to_dict() for item in before.output]
    TypeAdapter(list[ConversationItem]).validate_python([item.to_dict() for item in listed])

    site.one.openai.responses.delete(before.id)
    respond(site.other, second, conversation={"id": conversation})
    assert second.results == ["1", "hi", "2", "hi"]
    assert seen_by_the_model(second)[1] == ("assistant", ["tally", "echo"])
    assert second.requests[0]["messages"][1]["reasoning_content"] == "Hm."


@pytest.mark.parametrize("order", ["asc", "desc"])
def test_pages_hold_each_item_once(api, model, conversation, order):
    calls = [("echo", {"text": str(number)}) for number in range(4)]
    respond(api, model.script(Turn("So.", calls=calls, reasoning="Hm.")), conversation=conversation)
    more = [{"role": "user", "content": str(number)} for number in range(5)]
    api.openai.conversations.items.create(conversation, items=more)
    whole = items_of(api, conversation, limit=100)
    assert len(whole) == 12
    for limit in (1, 5):
        paged = items_of(api, conversation, limit=limit, order=order)
        assert paged == (whole if order == "asc" else whole[::-1])


def test_a_deleted_call_takes_its_result_along(api, model, conversation):
    calls = [("echo", {"text": "keep"}), ("echo", {"text": "drop"})]
    response = respond(api, model.script(Turn(calls=calls)), conversation=conversation)
    items, dropped = api.openai.conversations.items, response.output[1].id
    assert items.retrieve(dropped, conversation_id=conversation).output == "drop"
    assert items.delete(dropped, conversation_id=conversation).id == conversation
    with pytest.raises(openai.NotFoundError):
        items.retrieve(dropped, conversation_id=conversation)
    respond(api, script := model.script(), conversation=conversation)
    assert script.results == ["keep"]


def test_turns_sent_one_after_the_other_run_in_that_order(site, model, conversation, meeting):
    scripts = [model.script(Turn(calls=[("meet_async", {"folder": meeting.folder})]), Turn("0"))]
    scripts += [model.script(Turn(str(number))) for number in range(1, 8)]
    responses = [
        respond((site.one, site.other)[n % 2], script, conversation=conversation, background=True)
        for n, script in enumerate(scripts)
    ]
    meeting.wait_for()
    assert site.one.openai.responses.retrieve(responses[1].id).status == "queued"
    site.one.openai.responses.cancel(responses[3].id)
    meeting.open()
    finished(site.one, responses[-1])

    said = [text for role, text in seen_by_the_model(scripts[-1]) if role == "assistant"]
    assert said == [["meet_async"], "0", "1", "2", "4", "5", "6"]
    assert not scripts[3].requests


def test_turns_sent_at_once_never_overlap(site, model, conversation):
    scripts = [model.script(Turn(calls=[("tally", {})])) for _ in range(20)]
    turns = [
        in_background(respond, (site.one, site.other)[n % 2], script, conversation=conversation)
        for n, script in enumerate(scripts)
    ]
    for turn in turns:
        turn.result()
    assert sorted(len(script.requests[0]["messages"]) for script in scripts) == list(
        range(1, 80, 4)
    )
    assert kinds(items_of(site.one, conversation)) == ["message", "mcp_call", "message"] * 20


def test_a_turn_that_fails_before_anything_happens_leaves_no_trace(api, model, conversation):
    stray = [{"type": "function_call_output", "call_id": "c", "output": "?"}]
    for script, options in ((model.script(Failure(400)), {}), (model.script(), {"input": stray})):
        with pytest.raises(openai.BadRequestError):
            respond(api, script, conversation=conversation, **options)
    assert items_of(api, conversation) == []


def test_cancel_kills_the_tools_answers_every_call_and_leaves_it_usable(
    site, model, conversation, meeting
):
    calls = [("meet", {"folder": meeting.folder}), ("lookup", {}), ("echo", {"text": "hi"})]
    script, tools = model.script(Turn(calls=calls)), [{"type": "function", "name": "lookup"}]
    response = respond(site.one, script, conversation=conversation, background=True, tools=tools)
    [(_, host)] = meeting.wait_for()
    eventually(lambda: site.one.openai.responses.retrieve(response.id).output[1].output)

    cancelled = site.other.openai.responses.cancel(response.id)
    assert cancelled.status == "cancelled"
    assert [item.status for item in cancelled.output] == ["failed", "completed"]
    assert site.one.openai.responses.cancel(response.id) == cancelled
    eventually(lambda: is_gone(host))
    respond(site.one, after := model.script(), conversation=conversation)
    assert error_of(after.results[0])["code"] == "cancelled" and after.results[1:] == ["hi"]
    assert len(script.requests) == 1

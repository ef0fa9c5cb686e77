import base64
import secrets

import openai
import pytest
from openai.types.responses import ResponseItem, ResponseStreamEvent
from pydantic import BaseModel, TypeAdapter

from tests.responses.support import (
    checked,
    finished,
    half_a_reply,
    kinds,
    respond,
    run_of,
    seen_by_the_model,
    tables_that_hold,
)
from tests.support.api import error_of, in_background
from tests.support.waiting import eventually, is_gone
from toolq.testing import Failure, Raw, Turn

ECHO = ("echo", {"text": "hi"})
PIXEL = "data:image/png;base64,iVBORw0KGgo="
REQUIRED_KEYS = """id object created_at completed_at status model output tools tool_choice
    truncation parallel_tool_calls text top_p presence_penalty frequency_penalty top_logprobs
    temperature store background service_tier metadata incomplete_details previous_response_id
    instructions error reasoning usage max_output_tokens max_tool_calls safety_identifier
    prompt_cache_key"""


class Forecast(BaseModel):
    degrees: int


def test_a_response_lists_its_calls_and_reads_the_same_from_any_orchestrator(site, model):
    script = model.script(Turn("Let me see.", calls=[ECHO, ("nope", {})]), Turn("It said hi."))
    response = respond(site.one, script, metadata={"order": "7"}, instructions="Be brief.")

    assert kinds(response.output) == ["message", "mcp_call", "mcp_call", "message"]
    _, worked, failed, _ = response.output
    assert (worked.name, worked.status, worked.output) == ("echo", "completed", "hi")
    assert (failed.status, failed.error.content["code"]) == ("failed", "unknown_tool")
    assert (response.status, response.usage.total_tokens) == ("completed", 220)
    assert response.to_dict().keys() >= set(REQUIRED_KEYS.split())
    assert seen_by_the_model(script)[0] == ("system", "Be brief.")
    assert site.other.openai.responses.retrieve(response.id) == response


def test_a_stream_has_typed_events_in_order_and_builds_the_stored_response(api, model):
    script = model.script(Turn(calls=[("crawl", {})]), Turn("All done now."))
    with api.openai.responses.stream(model="scripted", input=script.question) as stream:
        events, final = list(stream), stream.get_final_response()

    assert [event.sequence_number for event in events] == list(range(len(events)))
    names = [event.type.removeprefix("response.") for event in events]
    assert list(dict.fromkeys(names)) == [
        "created",
        "in_progress",
        "output_item.added",
        "mcp_call_arguments.delta",
        "mcp_call_arguments.done",
        "mcp_call.in_progress",
        "mcp_call.completed",
        "output_item.done",
        "content_part.added",
        "output_text.delta",
        "output_text.done",
        "content_part.done",
        "completed",
    ]
    for event in events:
        TypeAdapter(ResponseStreamEvent).validate_python(event.to_dict(warnings=False))
    assert [event.toolq for event in events if hasattr(event, "toolq")] == [
        {"progress": {"page": 1}}
    ]
    stored = api.openai.responses.retrieve(final.id)
    assert [item.id for item in final.output] == [item.id for item in stored.output]
    assert final.output_text == stored.output_text == "All done now."


def test_a_call_shows_in_the_stream_while_it_runs(api, model, meeting):
    script = model.script(Turn(calls=[("meet_async", {"folder": meeting.folder})]))
    events = respond(api, script, stream=True)
    created = next(events)
    next(event for event in events if event.type == "response.mcp_call.in_progress")
    [call] = api.openai.responses.retrieve(created.response.id).output
    assert (call.type, call.status) == ("mcp_call", "in_progress")
    meeting.open()
    assert list(events)[-1].response.status == "completed"


def test_parameters_and_images_reach_the_model_in_its_own_words(api, model):
    script = model.script()
    parts = [
        {"type": "input_text", "text": script.question},
        {"type": "input_image", "image_url": PIXEL},
    ]
    options = {"temperature": 0.2, "parallel_tool_calls": False, "reasoning": {"effort": "low"}}
    response = respond(
        api, script, input=[{"role": "user", "content": parts}], max_output_tokens=50, **options
    )

    [request] = script.requests
    assert request["messages"][0]["content"][1]["image_url"]["url"] == PIXEL
    names = "temperature", "parallel_tool_calls", "reasoning_effort", "max_completion_tokens"
    assert [request[name] for name in names] == [0.2, False, "low", 50]
    assert (response.temperature, response.max_output_tokens) == (0.2, 50)
    [listed] = api.openai.responses.input_items.list(response.id)
    assert kinds(listed.content) == ["input_text", "input_image"]


@pytest.mark.parametrize("streamed", [False, True])
def test_structured_output_parses_whatever_the_model_said_on_the_way(api, model, streamed):
    script = model.script(Turn("Checking.", calls=[ECHO]), Turn('{"degrees": 21}'))
    options = {"model": "scripted", "input": script.question, "text_format": Forecast}
    if streamed:
        with api.openai.responses.stream(**options) as stream:
            response = stream.get_final_response()
    else:
        response = api.openai.responses.parse(**options)
    assert response.output_parsed == Forecast(degrees=21)
    assert script.requests[0]["response_format"]["json_schema"]["name"] == "Forecast"


def test_a_refusal_and_a_cut_reply_show_as_such(api, model):
    refused = respond(api, model.script(Turn(fields={"refusal": "No."})))
    assert [part.to_dict() for part in refused.output[0].content] == [
        {"type": "refusal", "refusal": "No."}
    ]
    choice = {"message": {"content": "It beg"}, "finish_reason": "length"}
    cut = respond(api, model.script(Raw({"choices": [choice]})))
    assert (cut.status, cut.incomplete_details.reason) == ("incomplete", "max_output_tokens")
    assert api.openai.responses.retrieve(cut.id) == cut


def test_a_previous_response_brings_its_history_user_and_state_but_no_instructions(site, model):
    tally = Turn(calls=[("tally", {})], reasoning="Hm.")
    first, second = model.script(tally, Turn("One.")), model.script(tally, Turn("Two."))
    before = respond(site.one, first, instructions="Count.", user="ann")
    after = respond(site.other, second, previous_response_id=before.id)

    assert seen_by_the_model(second) == [
        ("user", first.question),
        ("assistant", ["tally"]),
        ("tool", "1"),
        ("assistant", "One."),
        ("user", second.question),
        ("assistant", ["tally"]),
        ("tool", "2"),
    ]
    assert second.requests[0]["messages"][1]["reasoning_content"] == "Hm."
    assert site.one.sql("SELECT user_id FROM runs WHERE id = $1", run_of(after)) == [
        {"user_id": "ann"}
    ]


def test_max_tool_calls_makes_the_model_answer(api, model):
    script = model.script(Turn(calls=[ECHO, ECHO]))
    respond(api, script, max_tool_calls=1)
    assert script.results[0] == "hi" and error_of(script.results[1])["code"] == "too_many_calls"
    assert script.requests[1]["tool_choice"] == "none"


@pytest.mark.parametrize(
    "options",
    [
        {"tools": [{"type": "mcp", "server_label": "toolq", "allowed_tools": ["echo"]}]},
        {
            "tool_choice": {
                "type": "allowed_tools",
                "mode": "auto",
                "tools": [{"type": "mcp", "server_label": "toolq", "name": "echo"}],
            }
        },
    ],
)
def test_a_request_can_narrow_the_tools(api, model, options):
    script = model.script(Turn(calls=[("add", {"a": 1})]))
    respond(api, script, **options)
    assert [tool["function"]["name"] for tool in script.requests[0]["tools"]] == ["echo"]
    assert error_of(script.results[0])["code"] == "forbidden"


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({"prompt": {"id": "p"}}, "prompt"),
        ({"context_management": [{"type": "compaction"}]}, "context_management"),
        ({"include": ["file_search_call.results"]}, "include"),
        ({"reasoning": {"summary": "detailed"}}, "summary"),
        ({"tools": [{"type": "web_search"}]}, "web_search"),
        ({"tools": [{"type": "mcp", "server_label": "other"}]}, "server_label"),
        (
            {
                "tools": [
                    {"type": "mcp", "server_label": "toolq", "server_url": "http://127.0.0.1:1"}
                ]
            },
            "server_url",
        ),
        ({"input": [{"type": "item_reference", "id": "msg_1"}]}, "item_reference"),
        (
            {"input": [{"role": "user", "content": [{"type": "input_file", "file_id": "f"}]}]},
            "file_id",
        ),
        ({"input": []}, "input"),
        ({"store": False, "background": True}, "background"),
        ({"conversation": "conv_1", "previous_response_id": "resp_1"}, "conversation"),
        ({"metadata": {"k": "v" * 513}}, "metadata"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(api, body, named):
    reply = api.http.post("/v1/responses", json={"input": "Hello.", **body})
    assert reply.status_code == 400 and named in reply.json()["error"]["message"]


def test_input_items_come_in_pages(api, model):
    script = model.script()
    texts = [*map(str, range(6)), script.question]
    response = respond(api, script, input=[{"role": "user", "content": text} for text in texts])
    for order, expected in (("asc", texts), ("desc", texts[::-1])):
        items = list(api.openai.responses.input_items.list(response.id, limit=3, order=order))
        assert [item.content[0].text for item in items] == expected
    TypeAdapter(list[ResponseItem]).validate_python([item.to_dict() for item in items])


@pytest.mark.parametrize("ending", [Turn("Bye."), Failure(400)])
def test_with_store_false_no_content_outlives_the_run_but_usage_does(api, model, ending):
    secret = secrets.token_hex(8)
    calls = [("draw", {"text": secret}), ("recall", {"text": secret}), ("tally", {})]
    script = model.script(Turn(secret, calls=calls), ending, question=f"About {secret}")
    last = list(respond(api, script, store=False, stream=True, metadata={"k": secret}))[-1].response

    [file] = last.toolq["files"]
    assert base64.b64decode(file["url"].partition(",")[2]).decode() == secret
    assert tables_that_hold(api, secret) == []
    assert "states" not in tables_that_hold(api, run_of(last))
    calls = api.sql("SELECT outcome FROM tool_calls WHERE run_id = $1", run_of(last))
    assert calls == [{"outcome": "ok"}] * 3
    with pytest.raises(openai.NotFoundError):
        api.openai.responses.retrieve(last.id)
    assert api.result("recall", text=secret) == secret


def test_deleting_a_response_erases_its_content_but_not_another_runs_equal_file(api, model):
    secret, draw = secrets.token_hex(8), Turn(calls=[("draw", {"text": "shared"})])
    kept = respond(api, model.script(draw))
    gone = finished(api, respond(api, model.script(draw, Turn(secret)), background=True))
    assert sorted(tables_that_hold(api, secret)) == ["events", "items"]

    api.openai.responses.delete(gone.id)
    assert tables_that_hold(api, secret) == []
    assert api.http.get(gone.toolq["files"][0]["url"]).status_code == 404
    assert api.http.get(kept.toolq["files"][0]["url"]).text == "shared"
    with pytest.raises(openai.NotFoundError):
        respond(api, model.script(), previous_response_id=gone.id)


def test_a_failure_is_an_http_error_or_a_streams_last_event(api, model):
    with pytest.raises(openai.BadRequestError, match="too hot"):
        respond(api, model.script(Failure(400, "too hot")))
    last = list(respond(api, model.script(Failure(400, "too hot")), stream=True))[-1]
    assert last.type == "response.failed" and "too hot" in last.response.error.message
    assert checked(api.openai.responses.retrieve(last.response.id)) == last.response


def test_a_client_that_leaves_cancels_its_run(api, model, meeting):
    script = model.script(Turn(calls=[("meet", {"folder": meeting.folder})]))
    with respond(api, script, stream=True) as events:
        created = next(events).response
        [(_, host)] = meeting.wait_for()
    eventually(lambda: is_gone(host))
    assert finished(api, created).status == "cancelled"


def test_a_foreground_run_can_be_cancelled_from_elsewhere_while_the_model_speaks(site, model):
    events = respond(site.one, model.script(half_a_reply("So")), stream=True)
    created = next(events).response
    next(event for event in events if event.type == "response.output_text.delta")
    rest = in_background(list, events)
    assert site.other.openai.responses.cancel(created.id).status == "cancelled"
    withdrawn, last = rest.result(30)
    assert (withdrawn.item.status, last.response.status) == ("incomplete", "cancelled")


def test_one_service_never_reads_continues_or_cancels_anothers(site, model):
    conversation = site.one.openai.conversations.create(items=[{"role": "user", "content": "Hi"}])
    [item] = site.one.openai.conversations.items.list(conversation.id)
    response = finished(site.one, respond(site.one, model.script(), background=True))
    at, within = f"/v1/responses/{response.id}", f"/v1/conversations/{conversation.id}"
    items = {"items": [{"role": "user", "content": "Hi"}]}
    for method, path, body in [
        ("GET", at, None),
        ("GET", f"{at}?stream=true", None),
        ("GET", f"{at}/input_items", None),
        ("POST", f"{at}/cancel", None),
        ("POST", "/v1/responses", {"input": "Hi", "previous_response_id": response.id}),
        ("POST", "/v1/responses", {"input": "Hi", "conversation": conversation.id}),
        ("DELETE", at, None),
        ("GET", within, None),
        ("POST", within, {"metadata": {}}),
        ("GET", f"{within}/items", None),
        ("POST", f"{within}/items", items),
        ("GET", f"{within}/items/{item.id}", None),
        ("DELETE", f"{within}/items/{item.id}", None),
        ("DELETE", within, None),
    ]:
        assert site.stranger.http.request(method, path, json=body).status_code == 404, path
        if method == "GET":
            assert site.one.http.get(path).status_code == 200, path


@pytest.mark.parametrize(
    ("path", "key"),
    [("chat/completions", "messages"), ("responses", "input"), ("conversations", "items")],
)
def test_a_request_past_a_limit_is_told_the_limit(api, path, key):
    def refusal(**options):
        reply = api.http.post(f"/v1/{path}", **options)
        assert reply.status_code == 400
        return reply.json()["error"]["message"]

    assert "at most 50000" in refusal(json={key: [{"role": "user", "content": "Hi"}] * 50_001})
    assert "128 levels" in refusal(content="[" * 100_000)


def test_arguments_past_the_limit_are_refused(api):
    error = api.post_call("echo", {"text": "x" * 16_000_000}).json()["error"]
    assert error["code"] == "invalid_arguments" and "16,000,000" in error["message"]

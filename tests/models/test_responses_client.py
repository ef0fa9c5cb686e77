import openai
import pytest
from openai.types.responses import ResponseInputItemParam
from pydantic import TypeAdapter

from orchestrator.models.responses_reader import ResponsesReader
from tests.support.api import error_of
from toolq.testing import Failure, Raw, Turn, responses_wire

ADD = ("add", {"a": 1})


def test_encrypted_reasoning_and_phases_are_carried_between_stateless_rounds(ask, model):
    script = model.script(
        Turn(
            "Let me see.",
            calls=[ADD, ("echo", {"text": "x"})],
            reasoning="sealed-1",
            tokens=(10, 1),
        ),
        Turn(calls=[ADD], reasoning="sealed-2", tokens=(20, 2)),
        Turn("It is two.", tokens=(30, 3)),
    )
    completion = ask(script, "openai")
    assert completion.choices[0].message.content == "Let me see.\n\nIt is two."
    assert completion.usage.total_tokens == 66 and script.results == ["2", "x", "2"]

    last = script.requests[-1]
    assert (last["store"], last["include"]) == (False, ["reasoning.encrypted_content"])
    assert "previous_response_id" not in last
    call, output = "function_call", "function_call_output"
    kinds = ["user", "reasoning", "message", call, call, output, output, "reasoning", call, output]
    assert [item.get("type") or item["role"] for item in last["input"]] == kinds
    assert [item["encrypted_content"] for item in last["input"] if "summary" in item] == [
        "sealed-1",
        "sealed-2",
    ]
    assert last["input"][2]["phase"] == "commentary" and last["input"][3]["id"].startswith("fc_")
    TypeAdapter(list[ResponseInputItemParam]).validate_python(last["input"])


def test_a_chat_request_is_translated(many, model):
    script = model.script(Turn(calls=[ADD]))
    call = {"id": "c1", "type": "function", "function": {"name": "old", "arguments": "{}"}}
    picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AA=="}}
    history = [
        {"role": "developer", "content": "Be brief."},
        {"role": "user", "content": [{"type": "text", "text": "Look."}, picture]},
        {
            "role": "assistant",
            "content": "Hm.",
            "tool_calls": [call],
            "reasoning_content": "another model's",
        },
        {"role": "tool", "tool_call_id": "c1", "content": "done"},
    ]
    many.chat(
        script,
        model="openai",
        messages=[*history, *script.messages],
        max_completion_tokens=50,
        reasoning_effort="low",
        verbosity="low",
        temperature=0,
        presence_penalty=0,
        store=True,
        tool_choice={"type": "function", "function": {"name": "add"}},
        response_format={"type": "json_schema", "json_schema": {"name": "n", "schema": {}}},
    )
    request = dict(script.requests[0])
    assert {"type": "function", "name": "add", "strict": False}.items() <= request.pop("tools")[
        0
    ].items()
    assert request.pop("input")[:-1] == [
        history[0],
        {
            "role": "user",
            "content": [
                {"type": "input_text", "text": "Look."},
                {"type": "input_image", "image_url": picture["image_url"]["url"], "detail": "auto"},
            ],
        },
        {"role": "assistant", "content": "Hm."},
        {"type": "function_call", "call_id": "c1", "name": "old", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "c1", "output": "done"},
    ]
    assert request == {
        "model": "openai",
        "max_output_tokens": 50,
        "reasoning": {"effort": "low"},
        "text": {"verbosity": "low", "format": {"type": "json_schema", "name": "n", "schema": {}}},
        "temperature": 0,
        "tool_choice": {"type": "function", "name": "add"},
        "include": ["reasoning.encrypted_content"],
        "store": False,
        "stream": False,
    }


def test_a_request_cannot_reach_what_is_stored_at_the_server(many, model):
    script = model.script()
    with pytest.raises(openai.BadRequestError, match="previous_response_id"):
        many.chat(script, model="openai", extra_body={"previous_response_id": "resp_of_another"})
    assert not script.requests


def test_a_model_with_no_reasoning_is_no_longer_asked_for_any(many, model):
    script = model.script(Failure(400, "Encrypted content is not supported with this model."))
    assert many.chat(script, model="spare").choices[0].message.content == "Done."
    assert [request["include"] for request in script.requests] == [
        ["reasoning.encrypted_content"],
        [],
    ]


def built(turn, **changes):
    return responses_wire.response(turn, {"model": "m"}) | changes


def test_a_call_that_the_token_limit_cut_never_runs(many, model):
    cut = built(
        Turn(calls=[("add", '{"a": 1')]),
        status="incomplete",
        incomplete_details={"reason": "max_output_tokens"},
    )
    script = model.script(Raw(cut), Raw(cut | {"output": built(Turn("It"))["output"]}))
    assert many.chat(script, model="openai").choices[0].finish_reason == "length"
    assert error_of(*script.results)["code"] == "invalid_arguments"


@pytest.mark.parametrize(
    "ending",
    [
        [],
        [{"type": "error", "code": "server_error", "message": "Oops."}],
        [
            {
                "type": "response.failed",
                "response": built(
                    Turn(), status="failed", error={"code": "server_error", "message": "Oops."}
                ),
            }
        ],
    ],
    ids=["cut", "error", "failed"],
)
def test_a_stream_that_fails_is_tried_again_unless_it_has_spoken(many, model, ending):
    created, added, first_word, *_ = responses_wire.events(Turn("The total"), {"model": "m"})
    silent = model.script(Raw([created, *ending]), Turn("Fine."))
    assert (
        "".join(
            chunk.choices[0].delta.content or ""
            for chunk in many.chat(silent, model="openai", stream=True)
        )
        == "Fine."
    )

    spoken = model.script(Raw([created, added, first_word]), Turn("Doubled."))
    with pytest.raises(openai.APIError, match="broke off"):
        list(many.chat(spoken, model="openai", stream=True))


def test_a_stream_and_a_whole_response_give_the_same_items():
    *events, last = responses_wire.events(
        Turn("One two.", calls=[ADD], reasoning="sealed"), {"model": "m"}
    )
    emptied = {**last, "response": {**last["response"], "output": []}}
    replies = []
    for way in ([*events, last], [*events, emptied], [*events[:5], last], [last["response"]]):
        reader = ResponsesReader("here", ["add"])
        for event in way:
            reader.read(event)
        replies.append((reader.finish(), reader.new_text(is_last=True).text))
    assert replies == replies[:1] * 4 and replies[0][1] == "One two."

"""The `openai` package for Node.js. Its side of each test is in `scenarios.mjs`."""

import json
import shutil
import threading
from pathlib import Path
from subprocess import PIPE, Popen

import pytest

from tests.clients.shop import IN_STOCK, NOT_SOLD, PRICE, STOCK, said_to
from tests.support.processes import clean_environment
from toolq.testing import Failure, Turn
from toolq_cli.stack.programs import node_programs


@pytest.fixture(scope="module")
def node(javascript, shop):
    scenarios = shutil.copy(Path(__file__).with_name("scenarios.mjs"), javascript)
    command, env = [node_programs() / "node", scenarios], clean_environment(**shop)
    with Popen(command, env=env, stdin=PIPE, stdout=PIPE, text=True) as process:

        def play(name, *given):
            print(json.dumps([name, *given]), file=process.stdin, flush=True)
            answer = json.loads(process.stdout.readline())
            assert "error" not in answer, answer["error"]
            return answer["seen"]

        yield play
        process.kill()


def numbers(events):
    return [event["sequence_number"] for event in events]


def text_in(events):
    return "".join(e["delta"] for e in events if e["type"] == "response.output_text.delta")


def texts(items):
    return [item["content"][0]["text"] for item in items]


def test_the_stream_helper_builds_the_response(node, model):
    script = model.script(Turn("I'll look. ", calls=[STOCK, NOT_SOLD]), Turn("We have twelve."))

    seen = node("stream", script.question)

    _, found, failed, _ = seen["response"]["output"]
    assert (found["type"], found["output"]) == ("mcp_call", IN_STOCK)
    assert (failed["status"], failed["error"]["content"]["code"]) == ("failed", "tool_error")
    assert text_in(seen["events"]) == "I'll look. We have twelve."
    assert seen["response"]["output_text"] == "I'll look. We have twelve."
    assert seen["response"]["usage"]["total_tokens"] == 220


def test_a_dropped_stream_resumes_with_no_gap_or_repeat(node, model):
    script = model.script(Turn("I'll look. ", calls=[STOCK]), Turn("We have twelve."))

    seen = node("resume", script.question)

    events = seen["before"] + seen["after"]
    assert numbers(events) == list(range(len(events)))
    assert text_in(events) == "I'll look. We have twelve."
    assert numbers(seen["helper"]["events"]) == numbers(seen["after"])
    assert seen["helper"]["response"]["output_text"] == "I'll look. We have twelve."


def test_structured_output_is_parsed(node, model):
    script = model.script(Turn(calls=[STOCK]), Turn('{"teapots": 12}'))

    assert node("parse", script.question) == {"teapots": 12}
    assert script.requests[-1]["response_format"]["json_schema"]["name"] == "count"


def test_structured_output_is_parsed_though_the_model_spoke_before_its_calls(node, model):
    script = model.script(Turn("I'll look.", calls=[STOCK]), Turn('{"teapots": 12}'))

    assert node("parse", script.question) == {"teapots": 12}


def test_a_caller_that_keeps_the_history_sends_the_output_back_as_it_is(node, model, ran):
    script = model.script(Turn(calls=[STOCK]), Turn("And its price.", calls=[PRICE]), Turn("210."))

    assert node("keepOwnHistory", script.question) == "210."
    assert said_to(script)[1:] == [
        ("assistant", None),
        ("tool", IN_STOCK),
        ("assistant", "And its price."),
        ("tool", "17.5"),
    ]
    assert ran() == ["stock"]


def test_a_response_is_cancelled_and_deleted(node, model):
    script = model.script(Turn("Too late.", hold=threading.Event()))

    seen = node("cancelAndDelete", script.question)

    assert seen["status"] == "cancelled"
    assert texts(seen["inputs"]) == [script.question]
    assert seen["afterwards"] == ["NotFoundError", "response_not_found", None]


def test_an_idempotency_key_joins_the_same_run(node, model, ran):
    script = model.script(Turn(calls=[STOCK]), Turn("We have twelve."))

    seen = node("repeat", script.question)

    assert seen["second"] == seen["first"]
    assert seen["other"][:2] == ["ConflictError", "idempotency_key_reused"]
    assert ran() == ["stock"]


def test_a_request_cannot_name_a_server(node):
    assert node("nameAServer", "Hello") == ["BadRequestError", "invalid_request", "tools"]


def test_a_failure_is_an_error_or_the_last_event(node, model):
    script = model.script(*[Failure(400, "Not that.", code="unwelcome")] * 2)

    seen = node("fail", script.question)

    assert seen["plain"][0] == "BadRequestError"
    assert seen["events"][-1]["type"] == "response.failed"
    assert "Not that." in seen["events"][-1]["response"]["error"]["message"]


@pytest.mark.parametrize(
    ("step", "kind"), [(Turn("Hello."), "response.completed"), (Failure(400), "response.failed")]
)
def test_a_webhook_is_unwrapped_unless_it_was_altered(node, model, step, kind):
    seen = node("webhook", model.script(step).question)

    assert seen["event"]["type"] == kind
    assert seen["altered"][0] == "InvalidWebhookSignatureError"


def test_a_conversation_is_paged_in_both_orders(node):
    assert node("page", *"abcde") == {
        "asc": [["a", "b"], ["c", "d"], ["e"]],
        "desc": [["e", "d"], ["c", "b"], ["a"]],
    }


def test_a_conversation_is_edited_and_deleted(node):
    seen = node("edit", "kept", "dropped")

    assert texts([seen["item"]]) == ["dropped"]
    assert seen["conversation"]["metadata"] == {"ticket": "1042"}
    assert texts(seen["left"]) == ["kept"]
    assert seen["deleted"] is True
    assert seen["afterwards"] == ["NotFoundError", "conversation_not_found", None]


def test_output_that_is_copied_to_a_conversation_stays_the_same(node, model):
    script = model.script(Turn(calls=[STOCK, NOT_SOLD]), Turn("We have twelve."))

    seen = node("copyToAConversation", script.question)

    assert seen["copies"] == seen["output"]


@pytest.mark.parametrize("stream", [False, True])
def test_run_tools_runs_the_callers_function_and_toolq_the_other(node, model, ran, stream):
    script = model.script(Turn("I'll look.", calls=[STOCK, PRICE]), Turn("210."))

    assert node("runTools", script.question, stream) == "210."
    assert said_to(script)[1:] == [
        ("assistant", "I'll look."),
        ("tool", IN_STOCK),
        ("tool", "17.5"),
    ]
    assert ran() == ["stock"]


def test_the_chat_stream_helper_builds_the_completion(node, model):
    script = model.script(Turn(calls=[STOCK]), Turn("We have twelve."))

    completion = node("streamChat", script.question)

    assert completion["choices"][0]["message"]["content"] == "We have twelve."
    assert completion["usage"]["total_tokens"] == 220

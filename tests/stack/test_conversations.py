import json
import threading

import openai
import pytest
from pydantic import BaseModel

from tests.support.api import KEY, error_of
from tests.support.waiting import eventually, is_gone
from toolq.testing import Failure, Raw, Turn

both_ways = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


def complete(stack, script, stream, **options):
    """The completion, as the SDK itself puts it together from a stream."""
    if not stream:
        return stack.chat(script, **options)
    options = {"model": "scripted", "messages": script.messages, **options}
    completions = stack.openai.chat.completions
    with completions.stream(stream_options={"include_usage": True}, **options) as events:
        return events.get_final_completion()


def run_id(completion):
    return completion.id.removeprefix("chatcmpl-")


@both_ways
def test_rounds_of_calls_lead_to_an_answer_with_summed_usage(stack, model, stream):
    script = model.script(
        Turn(calls=[("add", {"a": 2, "b": 3}), ("echo", {"text": "héllo"})], tokens=(10, 1)),
        Turn(calls=[("calculator", {"expression": "2/3"})], tokens=(20, 2)),
        Turn("It is five.", tokens=(30, 3)),
    )
    completion = complete(stack, script, stream)

    [choice] = completion.choices
    assert (choice.message.content, choice.finish_reason) == ("It is five.", "stop")
    assert not choice.message.tool_calls
    assert (completion.usage.prompt_tokens, completion.usage.total_tokens) == (60, 66)
    assert script.results[:2] == ["5", "héllo"]
    assert str(json.loads(script.results[2])["result"]) == "0.66667"
    assert [bool(request.get("stream")) for request in script.requests] == [stream] * 3


@pytest.mark.parametrize("tool", ["meet", "meet_async"])
def test_eight_calls_run_at_once_and_their_results_keep_call_order(stack, model, meeting, tool):
    calls = [(tool, {"folder": meeting.folder, "company": 8, "say": str(n)}) for n in range(8)]
    script = model.script(Turn(calls=[*calls, ("echo", {"text": "first to end"})]))
    stack.chat(script)
    assert script.results == [*"01234567", "first to end"]


def test_a_run_is_on_record_with_its_content_apart_from_its_usage(stack, model):
    script = model.script(Turn(calls=[("echo", {"text": "private"}), ("nope", {})]), Turn("Bye."))
    run = run_id(stack.chat(script, user="ann", extra_headers={"X-Toolq-Group": "chess"}))

    who = {"service": "default", "user_id": "ann", "group_id": "chess"}
    of_run = "service, user_id, group_id, status FROM {} WHERE {} = $1"
    assert stack.sql("SELECT " + of_run.format("runs", "id"), run) == [
        {**who, "status": "completed"}
    ]
    calls = (
        f"SELECT tool, outcome, attempts, {of_run.format('tool_calls', 'run_id')} ORDER BY position"
    )
    assert stack.sql(calls, run) == [
        {"tool": "echo", "outcome": "ok", "attempts": 1, **who, "status": "ended"},
        {"tool": "(unknown)", "outcome": "unknown_tool", "attempts": 0, **who, "status": "ended"},
    ]
    tokens = f"SELECT input_tokens, output_tokens, {of_run.format('model_calls', 'run_id')}"
    assert (
        stack.sql(tokens, run)
        == [{"input_tokens": 100, "output_tokens": 10, **who, "status": "completed"}] * 2
    )
    items = stack.sql("SELECT position, kind FROM items WHERE run_id = $1 ORDER BY position", run)
    kinds = ["terms", "message", "call", "call", "result", "result", "message"]
    assert [(item["position"], item["kind"]) for item in items] == list(enumerate(kinds))
    for table in ("runs", "model_calls", "tool_calls"):
        assert not stack.sql(f"SELECT 1 FROM {table} AS t WHERE t::text LIKE '%private%'")


@both_ways
def test_other_parameters_reach_the_model_in_every_round(stack, model, stream):
    script = model.script(Turn(calls=[("add", {"a": 1})]))
    complete(stack, script, stream, temperature=0.25, seed=7, extra_body={"top_k": 3})
    sent = [(r["temperature"], r["seed"], r["top_k"]) for r in script.requests]
    assert sent == [(0.25, 7, 3)] * 2
    assert "sk-secret-model-key" in model.keys_seen and KEY not in model.keys_seen


def test_the_model_is_offered_each_tool_with_its_schema(stack, model):
    script = model.script(Turn("Hello."))
    stack.chat(script)
    offered = {tool["function"]["name"]: tool["function"] for tool in script.requests[0]["tools"]}
    assert offered.keys() == stack.tools().keys() >= {"calculator", "get_current_time", "narrow"}
    assert "switched_off" not in offered
    assert offered["add"]["description"] == "Add two numbers."
    assert offered["add"]["parameters"]["required"] == ["a"]


@both_ways
def test_what_the_model_says_between_calls_is_kept_as_paragraphs(stack, model, stream):
    script = model.script(Turn("Let me see.", calls=[("add", {"a": 1})]), Turn("It is two."))
    assert complete(stack, script, stream).choices[0].message.content == "Let me see.\n\nIt is two."


def test_structured_output_is_the_answer_alone(stack, model):
    class Sum(BaseModel):
        total: int

    script = model.script(Turn("Let me see.", calls=[("add", {"a": 1})]), Turn('{"total": 2}'))
    completion = stack.openai.chat.completions.parse(
        model="scripted", messages=script.messages, response_format=Sum
    )
    assert completion.choices[0].message.parsed == Sum(total=2)


@both_ways
def test_a_refusal_reaches_the_caller(stack, model, stream):
    script = model.script(Turn(fields={"refusal": "I won't."}))
    assert complete(stack, script, stream).choices[0].message.refusal == "I won't."


@both_ways
def test_reasoning_goes_back_with_its_calls(stack, model, stream):
    script = model.script(Turn("Hm.", calls=[("add", {"a": 1})], reasoning="why"))
    complete(stack, script, stream)
    _, turn, _ = script.requests[1]["messages"]
    assert (turn["content"], turn["reasoning_content"], len(turn["tool_calls"])) == (
        "Hm.",
        "why",
        1,
    )


def test_an_earlier_history_reaches_the_model_as_it_came(stack, model):
    script = model.script(Turn("Fine."))
    call = {"id": "c1", "type": "function", "function": {"name": "old", "arguments": "{}"}}
    history = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "name": "ann", "content": [{"type": "text", "text": "a\x00b"}]},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": "done"},
        *script.messages,
    ]
    stack.chat(script, messages=history)
    assert script.requests[0]["messages"] == history


def test_unknown_usage_is_not_reported_as_a_smaller_sum(stack, model):
    script = model.script(Turn(calls=[("add", {"a": 1})], tokens=None), Turn("Two."))
    completion = stack.chat(script)
    assert completion.usage is None
    query = "SELECT * FROM model_calls WHERE run_id = $1 ORDER BY round"
    estimated, reported = stack.sql(query, run_id(completion))
    assert estimated["input_tokens"] == estimated["estimated_input_tokens"] > 0
    assert estimated["output_tokens"] == estimated["estimated_output_tokens"] > 0
    assert (reported["input_tokens"], reported["estimated_input_tokens"]) == (100, None)


def test_a_forced_choice_holds_for_one_round(stack, model):
    script = model.script(Turn(calls=[("add", {"a": 1})]))
    stack.chat(script, tool_choice="required")
    assert [request.get("tool_choice") for request in script.requests] == ["required", None]


def test_calls_past_the_limit_are_refused_and_then_the_model_must_answer(stack, model):
    many = Turn(calls=[("echo", {"text": "x"})] * 51)
    script = model.script(many, many, Turn("Enough."))
    stack.chat(script)
    assert script.results[:100] == ["x"] * 100
    assert [error_of(result)["code"] for result in script.results[100:]] == ["too_many_calls"] * 2
    assert [request.get("tool_choice") for request in script.requests] == [None, None, "none"]


def test_a_model_that_will_not_answer_fails_the_run(stack, model):
    script = model.script(*[Turn(calls=[("nope", {})] * 101)] * 3)
    with pytest.raises(openai.InternalServerError, match="went on calling tools"):
        stack.chat(script)
    assert len(script.requests) == 2


def test_each_wrong_call_gets_an_error_and_its_siblings_go_on(stack, model):
    wrong = [
        (("ad", {}), "unknown_tool", "add"),
        (("no such\x00name", {}), "unknown_tool", "nearest"),
        (("switched_off", {}), "unknown_tool", "switched_off"),
        (("add", '{"a": 1'), "invalid_arguments", "not valid JSON"),
        (("add", "[1]"), "invalid_arguments", "object"),
        (("add", {"a": 1.5}), "invalid_arguments", "a: 1.5"),
        (("add", {"a": 1, "c": 1}), "invalid_arguments", "'c'"),
        (("whoami", {"context": {"user": "root"}}), "invalid_arguments", "context"),
        (
            ("book", {"booking": {"day": "soon", "room": "single"}}),
            "invalid_arguments",
            "booking.day",
        ),
        (("refuse", {}), "tool_error", "The shop is closed."),
        (("fail", {"how": "raise"}), "tool_error", "ValueError: no such city"),
        (("fail", {"how": "sys.exit"}), "tool_error", "SystemExit"),
        (("fail", {"how": "unwritable"}), "tool_error", "JSON"),
        (("fail", {"how": "huge"}), "tool_error", "16,000,000 characters"),
        (("fail", {"how": "os._exit"}), "interrupted", "status 3"),
        (("fail", {"how": "segfault"}), "interrupted", "signal 11"),
        (("dawdle", {}), "timeout", "0.7 s"),
    ]
    script = model.script(Turn(calls=[*(call for call, _, _ in wrong), ("add", {"a": "4"})]))
    stack.chat(script)
    *errors, sibling = script.results
    assert sibling == "5"
    for result, (call, code, words) in zip(errors, wrong, strict=True):
        assert error_of(result)["code"] == code and words in error_of(result)["message"], call


@pytest.mark.parametrize(
    ("codepoints", "times", "expected"),
    [
        ([97, 0, 98], 1, "a\x00b"),
        ([0xD83D, 33], 1, "\ufffd!"),
        ([0x4E2D], 90_000, "中" * 90_000),
        ([], 1, ""),
    ],
    ids=["NUL", "half a surrogate pair", "too long for a nudge", "empty"],
)
def test_any_text_survives_as_a_result(stack, model, codepoints, times, expected):
    script = model.script(Turn(calls=[("repeat", {"codepoints": codepoints, "times": times})]))
    stack.chat(script)
    assert script.results == [expected]


@both_ways
def test_a_model_error_before_any_output_is_an_http_error(stack, model, stream):
    script = model.script(Failure(400, "Too long.", code="context_length_exceeded"))
    with pytest.raises(openai.BadRequestError, match="Too long") as caught:
        complete(stack, script, stream)
    assert caught.value.code == "context_length_exceeded"


@pytest.mark.parametrize("status", [400, 401])
def test_a_model_error_holds_no_key(stack, model, status):
    script = model.script(Failure(status, "Wrong key: sk-secret-model-key"))
    with pytest.raises(openai.APIStatusError) as caught:
        stack.chat(script)
    assert "sk-secret" not in caught.value.response.text
    assert caught.value.status_code == {400: 400, 401: 502}[status]


def test_a_failure_after_a_call_does_not_make_the_sdk_run_it_again(stack, model):
    failure = Failure(500, headers={"Retry-After": "0"})
    script = model.script(Turn(calls=[("add", {"a": 1})]), *[failure] * 3)
    with pytest.raises(openai.InternalServerError):
        stack.openai.with_options(max_retries=2).chat.completions.create(
            model="scripted", messages=script.messages, user="retrier"
        )
    assert len(script.requests) == 4
    assert stack.sql("SELECT status FROM runs WHERE user_id = 'retrier'") == [{"status": "failed"}]
    query = "SELECT status, input_tokens FROM model_calls WHERE user_id = 'retrier' ORDER BY round"
    assert [tuple(row.values()) for row in stack.sql(query)] == [
        ("completed", 100),
        ("failed", None),
    ]


def test_a_stream_that_breaks_off_ends_in_an_error(stack, model):
    script = model.script(Raw([{"choices": [{"index": 0, "delta": {"content": "The total is"}}]}]))
    with pytest.raises(openai.APIError, match="broke off"):
        list(stack.chat(script, stream=True))


def leave_midway(stack, script, stream, user, once):
    with stack.leaving(
        "/v1/chat/completions", {"messages": script.messages, "stream": stream, "user": user}
    ):
        eventually(once)
    eventually(
        lambda: stack.sql("SELECT 1 FROM runs WHERE user_id = $1 AND status = 'cancelled'", user)
    )
    query = "SELECT status, input_tokens FROM model_calls WHERE user_id = $1 ORDER BY round"
    return [tuple(row.values()) for row in stack.sql(query, user)]


@both_ways
def test_a_client_that_leaves_cancels_the_run_and_kills_its_tools(stack, model, meeting, stream):
    script = model.script(Turn(calls=[("meet", {"folder": meeting.folder})]))
    model_calls = leave_midway(stack, script, stream, script.question, lambda: meeting.arrivals)

    [(call, pid)] = meeting.arrivals
    eventually(lambda: is_gone(pid))
    assert stack.sql("SELECT outcome FROM tool_calls WHERE id = $1", call) == [
        {"outcome": "cancelled"}
    ]
    assert model_calls == [("completed", 100)]


@both_ways
def test_a_model_call_that_is_cut_off_is_charged_its_estimated_input(stack, model, stream):
    script = model.script(Turn("Never.", hold=threading.Event()))
    model_calls = leave_midway(stack, script, stream, script.question, lambda: script.requests)
    [(status, input_tokens)] = model_calls
    request_length = len(json.dumps(script.requests[0]))
    assert status == "cancelled" and request_length / 6 < input_tokens < request_length / 3

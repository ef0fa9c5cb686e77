"""Retries, timeouts, fallbacks, profiles and limits, through a real orchestrator."""

import json
import os
import signal
import threading
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import openai
import pytest

from orchestrator.models.failures import Reported, without_key
from tests.support.api import error_of
from tests.support.waiting import eventually, is_gone
from toolq.config import ModelConfig
from toolq.config.profiles import PROFILES
from toolq.testing import Failure, Raw, Turn

ADD = ("add", {"a": 1})
AT_ONCE = {"Retry-After": "0"}


def model_calls(many, completion):
    query = """
        SELECT model, attempts, ended_at - started_at AS took
        FROM model_calls WHERE run_id = $1 ORDER BY round
    """
    return many.sql(query, completion.id.removeprefix("chatcmpl-"))


@pytest.mark.parametrize(
    ("name", "failure"),
    [
        ("generic", Failure(429, code="rate_limit_exceeded", headers=AT_ONCE)),
        ("generic", Failure(503)),
        ("generic", Raw({"error": {"message": "Overloaded.", "code": 502}})),
        ("generic", Raw({"nonsense": True})),
        ("groq", Failure(400, code="tool_use_failed")),
        ("dashscope", Failure(429, code="insufficient_quota", headers=AT_ONCE)),
    ],
)
def test_a_passing_failure_is_tried_again(ask, many, model, name, failure):
    completion = ask(model.script(failure, Turn("Fine.")), name)
    assert completion.choices[0].message.content == "Fine."
    assert model_calls(many, completion)[0]["attempts"] == 2


@pytest.mark.parametrize(
    ("failure", "status"),
    [
        (Failure(429, code="insufficient_quota"), 429),
        (Failure(402), 502),
        (Failure(401), 502),
        (Failure(400, "API key not valid."), 502),
        (Failure(400), 400),
    ],
)
def test_a_final_failure_is_tried_once_by_toolq_and_the_sdk_together(many, model, failure, status):
    script = model.script(*[failure] * 9)
    with pytest.raises(openai.APIStatusError) as caught:
        many.openai.with_options(max_retries=2).chat.completions.create(
            model="generic", messages=script.messages
        )
    assert (caught.value.status_code, len(script.requests)) == (status, 1)


def test_retry_after_is_waited_for_or_if_too_long_passed_on(many, model):
    completion = many.chat(
        model.script(Failure(429, headers={"Retry-After": "1"})), model="generic"
    )
    assert model_calls(many, completion)[0]["took"] >= timedelta(seconds=1)

    script = model.script(Failure(429, headers={"Retry-After": "3600"}))
    with pytest.raises(openai.RateLimitError) as caught:
        many.chat(script, model="generic")
    assert (caught.value.response.headers["Retry-After"], len(script.requests)) == ("3600", 1)


def test_retry_after_may_be_milliseconds_a_date_or_nonsense():
    def read(headers):
        return Reported("", 429, headers).retry_after

    in_a_day = format_datetime(datetime.now(UTC) + timedelta(days=1), usegmt=True)
    assert read({"retry-after-ms": "250", "retry-after": "9"}) == timedelta(milliseconds=250)
    assert timedelta(hours=23) < read({"retry-after": in_a_day}) <= timedelta(days=1)
    assert [read({"retry-after": text}) for text in ("soon", "inf")] == [None, None]


def test_a_stream_that_stalls_behind_keep_alives_ends_in_an_error_after_its_text(many, model):
    script, texts = (
        model.script(Raw([{"choices": [{"delta": {"content": "The total"}}]}], stalls=True)),
        [],
    )
    with pytest.raises(openai.APIError, match="took too long"):
        texts.extend(
            chunk.choices[0].delta.content
            for chunk in many.chat(script, model="hasty", stream=True)
        )
    assert "".join(texts) == "The total"


@pytest.mark.parametrize("done", [["[DONE]"], []])
def test_a_stream_that_stays_open_after_its_end_is_an_answer(many, model, done):
    script = model.script(
        Raw(
            [{"choices": [{"delta": {"content": "Hi."}, "finish_reason": "stop"}]}, *done],
            stalls=True,
        )
    )
    assert (
        "".join(
            c.choices[0].delta.content or "" for c in many.chat(script, model="hasty", stream=True)
        )
        == "Hi."
    )


def test_a_server_may_stream_when_it_wasnt_asked_to_and_the_reverse(ask, model):
    message = {"content": "Hi."}
    for raw in (
        Raw([{"choices": [{"delta": message, "finish_reason": "stop"}]}]),
        Raw({"choices": [{"message": message}]}),
    ):
        assert ask(model.script(raw), "generic").choices[0].message.content == "Hi."


@pytest.mark.parametrize(
    ("name", "code"), [("hasty", "model_timeout"), ("gone", "model_unreachable")]
)
def test_a_silent_or_absent_server_is_named(ask, many, model, name, code):
    script = model.script(Turn("Never.", hold=threading.Event()))
    with pytest.raises(openai.InternalServerError, match=r"127\.0\.0\.1") as caught:
        ask(script, name, user=script.question)
    assert caught.value.code == code
    [call] = many.sql("SELECT * FROM model_calls WHERE user_id = $1", script.question)
    assert bool(call["estimated_input_tokens"]) == bool(script.requests)


def test_a_client_that_stops_reading_holds_a_model_call_only_until_its_timeout(many, model):
    chunk = {"choices": [{"index": 0, "delta": {"content": "x" * 20_000}}]}
    script = model.script(Raw([chunk] * 1500, stalls=True))
    ended = "SELECT FROM model_calls WHERE user_id = $1 AND status = 'failed'"
    with many.chat(script, model="hasty", user=script.question, stream=True):
        eventually(lambda: many.sql(ended, script.question))


def test_a_fallback_takes_over_midway_without_the_first_models_reasoning(ask, many, model):
    script = model.script(
        Turn(calls=[ADD], reasoning="private"),
        Failure(429, code="insufficient_quota"),
        Turn(calls=[ADD]),
        Turn("Two."),
    )
    completion = ask(script, "primary")
    assert [request["model"] for request in script.requests] == ["big", "big", "small", "small"]
    assert "private" in json.dumps(script.requests[1]) and "private" not in json.dumps(
        script.requests[2:]
    )
    assert script.results == ["2", "2"] and "the-spare-key" in model.keys_seen
    assert [(row["model"], row["attempts"]) for row in model_calls(many, completion)] == [
        ("big", 1),
        ("small", 2),
        ("small", 1),
    ]


def test_a_bad_request_does_not_fall_back(many, model):
    script = model.script(Failure(400))
    with pytest.raises(openai.BadRequestError):
        many.chat(script, model="primary")
    assert len(script.requests) == 1


def test_among_several_models_a_wrong_name_picks_none(many, model):
    assert {"primary", "spare", "openai"} < {entry.id for entry in many.openai.models.list()}
    with pytest.raises(openai.NotFoundError, match="primary"):
        many.chat(model.script(), model="primry")


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("https://api.openai.com/v1", "openai"),
        ("https://mine.openai.azure.com/openai/v1/", "azure"),
        ("https://api.deepseek.com", "deepseek"),
        ("https://generativelanguage.googleapis.com/v1beta/openai/", "gemini"),
        ("https://api.mistral.ai/v1", "mistral"),
        ("https://api.groq.com/openai/v1", "groq"),
        ("https://dashscope-intl.aliyuncs.com/compatible-mode/v1", "dashscope"),
        ("https://openrouter.ai/api/v1", "openrouter"),
        ("http://localhost:11434/v1", "ollama"),
        ("https://api.openai.com.example.org/v1", "generic"),
    ],
)
def test_a_profile_is_found_by_the_url(url, name):
    assert ModelConfig.model_validate({"BaseUrl": url}).habits is PROFILES[name]


def second_request(many, model, name, turn, **options):
    script = model.script(turn)
    list(many.chat(script, model=name, stream=True, **options))
    return script.requests[1]


def test_mistral_gets_short_ids_and_nothing_that_it_refuses(many, model):
    request = second_request(
        many,
        model,
        "mistral",
        Turn(calls=[ADD], reasoning="why"),
        user="ann",
        max_completion_tokens=9,
    )
    _, turn, result = request["messages"]
    assert (
        len(result["tool_call_id"]) == 9
        and result["tool_call_id"].isalnum()
        and "reasoning_content" not in turn
    )
    assert request.keys() == {"model", "messages", "tools", "stream", "max_tokens"}


@pytest.mark.parametrize(
    ("name", "given", "returned"),
    [
        ("deepseek", "why", "why"),
        ("deepseek", None, ""),
        ("groq", "why", None),
        ("vllm", "why", "why"),
    ],
)
def test_reasoning_goes_back_as_each_server_wants_it(many, model, name, given, returned):
    request = second_request(many, model, name, Turn(calls=[ADD], reasoning=given))
    assert request["messages"][1].get("reasoning_content") == returned


def test_geminis_signature_goes_back_on_its_call(many, model):
    signed = {
        "id": "",
        "function": {"name": "add", "arguments": {"a": 1}},
        "extra_content": {"google": {"thought_signature": "s"}},
    }
    request = second_request(
        many,
        model,
        "gemini",
        Raw([{"choices": [{"delta": {"tool_calls": [signed]}, "finish_reason": "stop"}]}]),
    )
    assert request["messages"][1]["tool_calls"][0]["extra_content"] == signed["extra_content"]


@pytest.mark.parametrize("name", ["ollama", "llama.cpp"])
def test_where_a_named_choice_would_be_ignored_only_that_tool_is_offered(many, model, name):
    script = model.script(Turn(calls=[ADD]))
    many.chat(script, model=name, tool_choice={"type": "function", "function": {"name": "add"}})
    first, second = script.requests
    assert (len(first["tools"]), first["tool_choice"]) == (1, "required") and len(
        second["tools"]
    ) > 1


@pytest.mark.parametrize(
    "arguments",
    ['{"a": 1}{"a": 2}', '{"a": 1, "a": 2}', '{"a": 9007199254740993.0}', '{"a": 1e999}'],
)
def test_arguments_that_take_a_guess_never_run_and_the_history_stays_legal(ask, model, arguments):
    script = model.script(Turn(calls=[("add", arguments), ADD]))
    ask(script, "generic")
    assert error_of(script.results[0])["code"] == "invalid_arguments" and script.results[1] == "2"


def test_nul_and_lone_surrogates_break_nothing_in_either_direction(many, model):
    odd = "a\x00\ud83d"
    script = model.script(
        Turn(odd, calls=[("echo", {"text": odd}), (odd, {})], reasoning=odd), Turn(odd)
    )
    body = {
        "model": "generic",
        "messages": [{"role": "system", "content": odd}, *script.messages],
        "stop": odd,
    }
    reply = many.http.post("/v1/chat/completions", content=json.dumps(body)).json()
    mended = "a\x00\ufffd"
    assert (
        reply["choices"][0]["message"]["content"] == f"{mended}\n\n{mended}"
        and script.results[0] == mended
    )


def test_a_long_result_is_cut_for_the_model_and_stored_whole(many, model):
    script = model.script(Turn(calls=[("repeat", {"codepoints": [120], "times": 50_000})]))
    run = many.chat(script, model="cramped").id.removeprefix("chatcmpl-")
    assert len(*script.results) == 1000 and "has 50000 characters" in script.results[0]
    stored = "SELECT length(body ->> 'content') FROM items WHERE run_id = $1 AND kind = 'result'"
    assert many.sql(stored, run) == [{"length": 50_000}]


def long_history(script):
    turns = [
        {"role": role, "content": f"{number}" * 100}
        for number in range(6)
        for role in ("user", "assistant")
    ]
    return [{"role": "system", "content": "Be brief."}, *turns, *script.messages]


def test_a_long_history_loses_its_oldest_turns_and_the_reply_says_how_many(many, model):
    script = model.script()
    history = long_history(script)
    completion = many.chat(script, model="cramped", messages=history)
    assert script.requests[0]["messages"] == [history[0], *history[9:]]
    assert completion.toolq["turns_left_out"] == 4


def test_a_history_is_shortened_when_the_server_says_that_it_is_too_long(many, model):
    script = model.script(*[Failure(400, "This model's maximum context length is 8 tokens.")] * 2)
    many.chat(script, model="generic", messages=long_history(script))
    sizes = [len(request["messages"]) for request in script.requests]
    assert sizes[0] > sizes[1] > sizes[2]


def test_results_are_shortened_when_there_is_no_turn_left_to_drop(many, model):
    long = Turn(calls=[("repeat", {"codepoints": [120], "times": 50_000})])
    script = model.script(long, Failure(400, code="context_length_exceeded"))
    many.chat(script, model="generic")
    assert len(*script.results) == 25_000


@pytest.mark.parametrize("shown", ["sk-0123456789abcdef", "sk-01234***cdef", "****cdef"])
def test_a_masked_key_is_not_passed_on(shown):
    assert without_key(f"Refused {shown} today", "sk-0123456789abcdef") == "Refused [key] today"


def test_a_history_from_elsewhere_is_made_acceptable_to_gemini_and_mistral(many, model):
    call = {"id": "c1", "type": "function", "function": {"name": "add", "arguments": "{}"}}
    used = [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": "8"},
    ]
    script = model.script()
    for name in ("gemini", "mistral"):
        many.chat(script, model=name, messages=[*script.messages, *used, *script.messages])
    gemini, mistral = (request["messages"] for request in script.requests)
    assert gemini[1]["tool_calls"][0]["extra_content"]["google"]["thought_signature"]
    assert [message["role"] for message in mistral[2:]] == ["tool", "assistant", "user"]


def test_after_its_last_round_the_model_must_answer(many, model):
    script = model.script(*[Turn("More.", calls=[ADD])] * 9)
    assert many.chat(script, model="generic").choices[0].finish_reason == "length"
    assert [request.get("tool_choice") for request in script.requests] == [None, None, None, "none"]
    assert len(script.results) == 3


@pytest.mark.parametrize("waits_for", ["a tool", "the model"])
def test_a_run_ends_at_its_time_limit(many, model, meeting, waits_for):
    turn = (
        Turn(calls=[("meet", {"folder": meeting.folder})])
        if waits_for == "a tool"
        else Turn(hold=threading.Event())
    )
    script = model.script(turn)
    with pytest.raises(openai.InternalServerError, match="RunTimeout") as caught:
        many.hurried.chat(script, model="generic", user=script.question)
    assert caught.value.response.headers["x-should-retry"] == "false"
    query = "SELECT status, error_code FROM runs WHERE user_id = $1"
    eventually(
        lambda: (
            many.sql(query, script.question) == [{"status": "failed", "error_code": "run_timeout"}]
        )
    )
    eventually(lambda: all(is_gone(pid) for _, pid in meeting.arrivals))


def test_a_client_that_stops_reading_holds_up_neither_its_runs_end_nor_a_shutdown(many, model):
    api = many.another_hurried()
    script = model.script(Raw([{"choices": [{"delta": {"content": "x" * 10_000}}]}] * 2000))
    body = {"model": "generic", "messages": script.messages, "user": script.question}
    ended = "SELECT error_code FROM runs WHERE user_id = $1 AND ended_at IS NOT NULL"
    with api.leaving("/v1/chat/completions", body | {"stream": True}):
        try:
            [run] = eventually(lambda: api.sql(ended, script.question))
        finally:
            os.kill(api.daemon.pid, signal.SIGINT)
        eventually(lambda: is_gone(api.daemon.pid))
    assert run == {"error_code": "run_timeout"}

"""`store: false` on Chat Completions."""

import secrets
from datetime import timedelta

import openai
import pytest

from tests.usage.test_deleting import tables_that_hold
from toolq.testing import Failure, Turn

FUNCTIONS = [{"type": "function", "function": {"name": "ask_client"}}]


@pytest.fixture
def word():
    return secrets.token_hex(6)


def build_round(word):
    return Turn(calls=[("jot", {"text": word}), ("ask_client", {})])


def append_function_output(messages, completion):
    message = completion.choices[0].message
    answer = {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": "ok"}
    return [*messages, message.to_dict(), answer]


def test_the_content_is_erased_when_the_run_ends(api, model, word):
    calls = [(tool, {"text": word}) for tool in ("jot", "print_out", "look_up")]
    completion = api.chat(script := model.script(Turn(calls=calls), Turn(word)), store=False)
    assert completion.toolq["files"][0]["url"].startswith("data:")
    assert script.requests[0]["store"] is False
    assert tables_that_hold(api, word) == set()


def test_function_calls_keep_the_content_until_their_continuation_completes(api, model, word):
    script = model.script(build_round(word), build_round("second"), Failure(400), Turn("Done."))
    messages = script.messages
    for store in False, openai.omit:
        completion = api.chat(script, messages=messages, tools=FUNCTIONS, store=store)
        messages = append_function_output(messages, completion)
    with pytest.raises(openai.BadRequestError):
        api.chat(script, messages=messages, tools=FUNCTIONS, store=False)
    assert tables_that_hold(api, word) == {"items", "states"}

    api.chat(script, messages=messages, tools=FUNCTIONS, store=False)
    assert script.results == [f'["{word}"]', "ok", f'["{word}","second"]', "ok"]
    assert tables_that_hold(api, word) == set()


async def test_content_that_is_never_continued_expires(api, store, model, word):
    api.chat(model.script(build_round(word)), tools=FUNCTIONS, store=False)
    await store.pruner.erase_retained_runs(timedelta(minutes=59))
    assert tables_that_hold(api, word) == {"items", "states"}
    await store.pruner.erase_retained_runs(timedelta(0))
    assert tables_that_hold(api, word) == set()

"""`MaxToolsPerRequest`, and what a client sees once a run has reached it."""

import pytest

from toolq.testing import Turn

TWO_CALLS = Turn(calls=[("plain", {})] * 2)
OWN_FUNCTION = {"type": "function", "name": "finish", "parameters": {"type": "object"}}


@pytest.fixture(scope="module")
def limited(gated):
    """A service whose `MaxToolsPerRequest` is 1."""
    return gated.service("limited", gated.one)


def respond(api, script, **options):
    return api.openai.responses.create(model="scripted", input=script.question, **options)


def test_a_response_echoes_the_limit_that_applies(gated, limited, model):
    cases = [(limited, 10), (gated.one, 10), (gated.one, 500), (gated.one, None)]
    responses = [respond(api, model.script(), max_tool_calls=limit) for api, limit in cases]
    assert [response.max_tool_calls for response in responses] == [1, 10, 100, 100]
    assert not any(response.toolq["call_limit_reached"] for response in responses)


def test_every_form_of_a_reply_says_that_the_limit_was_reached(limited, model):
    response = respond(limited, model.script(TWO_CALLS))
    *_, last_event = respond(limited, model.script(TWO_CALLS), stream=True, background=True)
    *_, replayed_event = limited.openai.responses.retrieve(last_event.response.id, stream=True)
    *_, last_chunk = limited.chat(model.script(TWO_CALLS), stream=True)
    replies = [
        response,
        limited.openai.responses.retrieve(response.id),
        last_event.response,
        replayed_event.response,
        limited.chat(model.script(TWO_CALLS)),
        last_chunk,
    ]
    assert [reply.toolq["call_limit_reached"] for reply in replies] == [True] * 6


def test_only_the_clients_functions_are_offered_past_the_limit(limited, model):
    script = model.script(TWO_CALLS, Turn(calls=[("finish", {})]))
    response = respond(limited, script, tools=[OWN_FUNCTION])
    assert (response.output[-1].type, response.output[-1].name) == ("function_call", "finish")
    assert [tool["function"]["name"] for tool in script.requests[1]["tools"]] == ["finish"]


def test_a_model_that_ignores_the_limit_must_answer_in_the_end(limited, model):
    script = model.script(*[TWO_CALLS] * 4, Turn("Enough."))
    assert respond(limited, script, tools=[OWN_FUNCTION]).output_text == "Enough."
    assert [request.get("tool_choice") for request in script.requests] == [None] * 4 + ["none"]

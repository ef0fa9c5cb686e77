import json

from tests.support.api import error_of
from tests.support.waiting import eventually
from toolq.testing import Turn


def test_a_chain_is_one_tool_whose_steps_are_recorded_with_no_model_call_between(
    gated, model, ledger
):
    script = model.script(
        Turn(calls=[("relay", {"ledger": ledger.path, "word": word}) for word in "ab"])
    )
    run = gated.one.chat(script).id.removeprefix("chatcmpl-")

    assert [json.loads(result) for result in script.results] == [
        {"first": word, "answer": 42} for word in "ab"
    ]
    assert sorted(line["mark"] for line in ledger.lines) == ["a", "a-again", "b", "b-again"]
    assert len(script.requests) == 2
    steps = """
        SELECT array_agg(step.tool || ' ' || step.outcome ORDER BY step.position DESC) AS steps
        FROM tool_calls AS chain JOIN tool_calls AS step ON step.parent_id = chain.id
        WHERE chain.run_id = $1 AND chain.outcome = 'ok' GROUP BY chain.id
    """
    assert gated.one.sql(steps, run) == [{"steps": ["plain ok", "plain ok", "calculator ok"]}] * 2
    assert gated.one.tools()["relay"]["parameters"]["required"] == ["ledger", "word"]


def test_a_chains_own_arguments_are_checked(gated):
    assert "word" in gated.one.call("relay", ledger="")["error"]["message"]


def test_each_step_passes_the_gate_and_the_first_failure_ends_the_chain(gated, model, ledger):
    script = model.script(Turn(calls=[("stumble", {"ledger": ledger.path})]))
    gated.one.chat(script)
    message = error_of(*script.results)["message"]
    assert (
        message.startswith("Step 2, spent: The daily quota")
        and "steps before it have run" in message
    )
    assert len(ledger.lines) == 1


def test_cancelling_a_run_ends_its_chain_and_starts_no_further_step(gated, ledger):
    with gated.one.leaving(
        "/v1/tools/linger/calls", {"arguments": {"ledger": ledger.path}, "user": "leaver"}
    ):
        eventually(lambda: ledger.lines)
    outcomes = "SELECT outcome FROM tool_calls WHERE user_id = 'leaver'"
    eventually(lambda: gated.one.sql(outcomes) == [{"outcome": "cancelled"}] * 2)
    assert len(ledger.lines) == 1

"""Token budgets by reservation, and the charge for a model call that reports no usage."""

import secrets
import threading
from concurrent.futures import wait

import openai
import pytest

from tests.support.api import in_background
from tests.support.waiting import eventually
from toolq.ids import new_id
from toolq.testing import Failure, Raw, Turn

LONG_CHUNK = {"choices": [{"index": 0, "delta": {"content": "word " * 4000}}]}
LONG_CHUNK_TOKENS = 5000


class Budget:
    """The token budget of a new user, in force on both orchestrators."""

    def __init__(self, gated, tokens):
        self.user, self._api = f"user-{secrets.token_hex(4)}", gated.one
        for api in (gated.one, gated.other):
            override = {"user": self.user, "tokens": True, "quota": tokens}
            api.http.put("/v1/limits", json=override).raise_for_status()

    def get_spent(self):
        rows = self._api.sql("SELECT used FROM quota_usage_today WHERE user_id = $1", self.user)
        return sum(row["used"] for row in rows)

    def get_reservations(self):
        return self._api.sql("SELECT * FROM budget_reservations WHERE key ~ $1", self.user)

    def get_calls(self):
        return self._api.sql("SELECT * FROM model_calls WHERE user_id = $1", self.user)

    def get_daily_usage(self):
        [row] = self._api.sql("SELECT * FROM model_usage_daily WHERE user_id = $1", self.user)
        return row


@pytest.fixture
def hold():
    yield (hold := threading.Event())
    hold.set()


def send_burst(gated, budget, scripts, **options):
    apis = gated.one, gated.other
    return [
        in_background(apis[index % 2].chat, script, user=budget.user, **options)
        for index, script in enumerate(scripts)
    ]


def count_requests(scripts):
    return sum(len(script.requests) for script in scripts)


@pytest.mark.parametrize(
    "options",
    [{}, {"max_tokens": 20_000}, {"extra_body": {"max_output_tokens": 1}}],
    ids=["unbounded", "bounded", "ignored bound"],
)
def test_a_burst_exceeds_a_budget_by_one_call_at_most(gated, model, hold, options):
    budget = Budget(gated, 50_000)
    scripts = [model.script(Turn("Hi.", tokens=(100, 19_900), hold=hold)) for _ in range(20)]
    replies = send_burst(gated, budget, scripts, **options)
    eventually(lambda: len(budget.get_calls()) == 20 and count_requests(scripts))
    hold.set()

    errors = [reply.exception() for reply in replies if reply.exception()]
    assert [type(error) for error in errors] == [openai.RateLimitError] * 17
    assert (count_requests(scripts), budget.get_spent()) == (3, 60_000)
    assert not budget.get_reservations() and budget.get_daily_usage()["calls"] == 3


def test_a_budget_far_from_its_limit_keeps_full_concurrency(gated, model, hold):
    budget = Budget(gated, 10_000_000)
    scripts = [model.script(Turn("Hi.", hold=hold)) for _ in range(50)]
    replies = send_burst(gated, budget, scripts)
    eventually(lambda: count_requests(scripts) == 50)
    hold.set()
    assert {reply.result().choices[0].message.content for reply in replies} == {"Hi."}
    assert budget.get_spent() == 50 * 110


def test_a_request_waits_for_a_reservation_until_its_owner_is_dead(gated, model):
    budget = Budget(gated, 1000)
    gated.one.chat(model.script(Turn("Hi.")), user=budget.user)
    reserve_all = """
        INSERT INTO budget_reservations SELECT $1, key, (SELECT id FROM processes LIMIT 1), 1000, 7
        FROM quota_use WHERE key ~ $2
    """
    gated.one.sql(reserve_all, reservation_id := new_id(), budget.user)
    [reply] = send_burst(gated, budget, [script := model.script(Turn("Hi."))])
    eventually(lambda: len(budget.get_calls()) == 2)
    assert not wait([reply], timeout=0.2).done and not script.requests

    gated.one.sql("UPDATE budget_reservations SET owner = id WHERE id = $1", reservation_id)
    assert reply.result().choices[0].message.content == "Hi."
    assert budget.get_spent() == 110 + 7 + 110


def test_a_request_that_leaves_while_it_waits_is_not_charged(gated, model, hold):
    budget = Budget(gated, 1000)
    [reply] = send_burst(gated, budget, [first := model.script(Turn("Hi.", hold=hold))])
    eventually(lambda: first.requests)
    body = {"model": "scripted", "messages": model.script().messages, "user": budget.user}
    with gated.one.leaving("/v1/chat/completions", body):
        eventually(lambda: len(budget.get_calls()) == 2)
    eventually(lambda: any(call["status"] == "cancelled" for call in budget.get_calls()))
    hold.set()
    reply.result()
    assert (budget.get_spent(), budget.get_daily_usage()["input_tokens"]) == (110, 100)


def test_a_stream_that_its_client_closes_is_charged(gated, model):
    budget = Budget(gated, 1000)
    script = model.script(Raw([LONG_CHUNK], stalls=True))
    with gated.one.chat(script, user=budget.user, stream=True) as chunks:
        next(chunk for chunk in chunks if chunk.choices[0].delta.content)
    eventually(lambda: budget.get_calls()[0]["status"] == "cancelled")

    [call] = budget.get_calls()
    assert call["output_tokens"] == call["estimated_output_tokens"] == LONG_CHUNK_TOKENS
    assert budget.get_spent() == call["input_tokens"] + LONG_CHUNK_TOKENS
    with pytest.raises(openai.RateLimitError):
        gated.other.chat(model.script(), user=budget.user)


def test_a_cancel_on_another_orchestrator_charges_the_output_so_far(gated, model):
    budget = Budget(gated, 1000)
    script = model.script(Raw([LONG_CHUNK], stalls=True))
    options = {"model": "gpt-4o", "user": budget.user, "background": True, "stream": True}
    with gated.one.openai.responses.create(input=script.question, **options) as events:
        response_id = next(events).response.id
        next(event for event in events if event.type == "response.output_text.delta")
    gated.other.openai.responses.cancel(response_id)
    eventually(lambda: budget.get_daily_usage()["output_tokens"] == LONG_CHUNK_TOKENS)

    [call], daily = budget.get_calls(), budget.get_daily_usage()
    assert (daily["calls"], daily["estimated_calls"]) == (1, 1)
    assert daily["cost"] == call["cost"] > 0
    assert budget.get_spent() == daily["input_tokens"] + LONG_CHUNK_TOKENS
    assert not budget.get_reservations()


def test_a_retry_is_charged_for_each_attempt_that_reached_the_model(gated, model):
    budget = Budget(gated, 100_000)
    rejection = Failure(503, headers={"Retry-After": "0"})
    script = model.script(rejection, Raw([LONG_CHUNK]), Turn("Hi."))
    response = gated.one.openai.responses.create(
        model="scripted", input=script.question, user=budget.user
    )
    [call] = budget.get_calls()
    assert (call["attempts"], call["output_tokens"]) == (3, call["estimated_output_tokens"] + 10)
    assert call["input_tokens"] == call["estimated_input_tokens"] + 100
    assert budget.get_spent() == call["input_tokens"] + call["output_tokens"]
    stored = gated.other.openai.responses.retrieve(response.id)
    assert stored.usage == response.usage and response.usage.total_tokens == 110


def test_a_retry_needs_room_in_the_budget(gated, model):
    budget = Budget(gated, 10)
    script = model.script(Raw([{"choices": [{"index": 0, "delta": {"role": "assistant"}}]}]))
    with pytest.raises(openai.RateLimitError):
        gated.one.chat(script, user=budget.user, stream=True)
    assert len(script.requests) == 1


@pytest.mark.parametrize(("scope", "tool"), [("user", None), ("group", None), ("user", "plain")])
def test_only_a_block_of_all_tools_rejects_model_calls(gated, model, scope, tool):
    name, script = secrets.token_hex(4), model.script(Turn("Hi."))
    block = {scope: name, "tool": tool, "blocked": True}
    gated.one.http.put("/v1/limits", json=block).raise_for_status()
    body, headers = {"model": "scripted", "input": script.question}, {f"X-Toolq-{scope}": name}
    reply = gated.one.http.post("/v1/responses", json=body, headers=headers)
    assert (reply.status_code, len(script.requests)) == ((200, 1) if tool else (403, 0))


def test_a_block_stops_a_run_before_its_next_model_call(gated, model, hold):
    user, script = secrets.token_hex(4), model.script(Turn(calls=[("plain", {})], hold=hold))
    reply = in_background(gated.one.chat, script, user=user)
    eventually(lambda: script.requests)
    gated.one.http.put("/v1/limits", json={"user": user, "blocked": True}).raise_for_status()
    hold.set()
    assert isinstance(reply.exception(), openai.PermissionDeniedError)
    assert len(script.requests) == 1

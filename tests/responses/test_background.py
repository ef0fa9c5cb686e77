"""Runs that outlive their request: background runs, idempotency keys and webhooks."""

import secrets

import openai
import pytest

from tests.responses.support import WEBHOOK_SECRET, finished, respond, run_of
from tests.support.api import in_background
from tests.support.waiting import eventually
from toolq.testing import Failure, Turn


@pytest.fixture
def keyed():
    return {"Idempotency-Key": secrets.token_hex(8)}


def meeting_script(model, meeting):
    calls = [("meet_async", {"folder": meeting.folder}), ("crawl", {})]
    return model.script(Turn("One moment, please.", calls=calls), Turn("We have met at last."))


def test_a_stream_can_be_dropped_and_resumed_anywhere_from_any_number(site, model, meeting):
    with respond(site.one, meeting_script(model, meeting), background=True, stream=True) as stream:
        before = [next(stream) for _ in range(8)]
    id, resume = before[0].response.id, site.other.openai.responses.retrieve
    meeting.wait_for()
    after = resume(id, stream=True, starting_after=7)
    meeting.open()
    events = [*before, *after]

    assert [event.sequence_number for event in events] == list(range(len(events)))
    assert events[-1].response == resume(id) and resume(id).status == "completed"
    for last_seen in range(len(events)):
        assert list(resume(id, stream=True, starting_after=last_seen)) == events[last_seen + 1 :]
    with site.one.openai.responses.stream(response_id=id, starting_after=7) as stream:
        assert [event.sequence_number for event in stream] == list(range(8, len(events)))


def test_a_background_run_answers_at_once_and_is_polled(site, model, meeting):
    script = meeting_script(model, meeting)
    response = respond(site.one, script, background=True)
    assert (response.status, response.output) == ("queued", [])
    eventually(lambda: len(site.other.openai.responses.retrieve(response.id).output) == 3)
    with pytest.raises(openai.BadRequestError, match="hasn't ended"):
        respond(site.one, script, previous_response_id=response.id)
    meeting.open()
    assert finished(site.other, response).output_text.endswith("We have met at last.")


@pytest.mark.parametrize("path", ["responses", "chat/completions", "tools/meet_async/calls"])
def test_the_same_key_joins_the_same_run_also_after_its_client_left(
    site, model, meeting, keyed, path
):
    script, path = meeting_script(model, meeting), f"/v1/{path}"
    body = {
        "/v1/responses": {"model": "scripted", "input": script.question},
        "/v1/chat/completions": {"model": "scripted", "messages": script.messages},
    }.get(path, {"arguments": {"folder": meeting.folder}, "user": "ann"})
    with site.one.leaving(path, body, keyed):
        meeting.wait_for()
    reordered = dict(reversed(body.items()))
    joiners = [
        in_background(api.http.post, path, json=reordered, headers=keyed)
        for api in (site.one, site.other)
    ]
    other_body = site.other.http.post(path, json={**body, "user": "bob"}, headers=keyed)
    assert (other_body.status_code, other_body.headers["x-should-retry"]) == (409, "false")
    meeting.open()

    replies = [joiner.result() for joiner in joiners]
    replies.append(site.other.http.post(path, json=body, headers=keyed))
    assert {reply.status_code for reply in replies} == {200} and "met" in replies[0].text
    assert len({reply.text for reply in replies}) == len(meeting.arrivals) == 1
    assert (
        site.stranger.http.post(path, json=body, headers=keyed).json()["id"]
        != replies[0].json()["id"]
    )


@pytest.mark.parametrize("options", [{}, {"background": True}])
def test_requests_that_race_with_one_key_make_one_run(site, model, ledger, keyed, options):
    script = model.script(Turn(calls=[("log", {"ledger": ledger.path})]))
    racers = [
        in_background(respond, api, script, extra_headers=keyed, **options)
        for api in (site.one, site.other) * 8
    ]
    assert len({racer.result().id for racer in racers}) == 1
    finished(site.one, racers[0].result())
    assert len(ledger.lines) == 1 and len(script.requests) == 2
    assert respond(site.one, script, extra_headers=keyed, **options).status == "completed"


def test_a_key_is_free_again_after_a_failure_only_if_no_tool_ran(api, model, keyed):
    script = model.script(
        Failure(400), Turn(calls=[("echo", {"text": "hi"})]), Failure(400, "late")
    )
    for expected in ("scripted", "late", "late"):
        with pytest.raises(openai.BadRequestError, match=expected):
            api.chat(script, extra_headers=keyed)
    assert len(script.requests) == 3


def test_a_key_does_not_run_again_what_was_not_stored(api, model, keyed):
    script = model.script(Turn("Once."))
    assert respond(api, script, store=False, extra_headers=keyed).output_text == "Once."
    with pytest.raises(openai.ConflictError, match="never to be stored"):
        respond(api, script, store=False, extra_headers=keyed)


def test_a_webhook_is_signed_and_tried_again_until_it_is_taken(api, model, inbox):
    eventually(lambda: not api.sql("SELECT FROM runs WHERE webhook_due_at IS NOT NULL"))
    inbox.refusals.append(500)
    response, foreground = (
        respond(api, model.script(), background=True),
        respond(api, model.script()),
    )
    due = "SELECT FROM runs WHERE id = $1 AND webhook_due_at IS NOT NULL"
    eventually(lambda: not api.sql(due, run_of(response)))

    refused, taken = (
        api.openai.webhooks.unwrap(*delivery, secret=WEBHOOK_SECRET)
        for delivery in inbox.about(response)
    )
    assert refused == taken and (taken.type, taken.data.id) == ("response.completed", response.id)
    assert not inbox.about(foreground)


def test_a_webhook_tells_of_a_failure_and_of_a_cancel(api, model, inbox, meeting):
    failed = respond(api, model.script(Failure(400)), background=True)
    cancelled = respond(api, meeting_script(model, meeting), background=True)
    api.openai.responses.cancel(cancelled.id)
    for response, kind in ((failed, b"response.failed"), (cancelled, b"response.cancelled")):
        [(body, _)] = eventually(lambda response=response: inbox.about(response))
        assert kind in body

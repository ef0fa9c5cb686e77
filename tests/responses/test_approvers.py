"""A run that an approval resumes is the requester's, whoever approves."""

import json

import openai
import pytest

from tests.responses.support import LOOKUP, finished, respond, run_of
from tests.responses.test_handovers import WAYS, Thread, decision
from tests.support.api import error_of
from toolq.store.processes import NOTE_A_TAKING
from toolq.testing import Turn

ACME = {"X-Toolq-Group": "acme"}
CREDENTIAL = {"X-Toolq-Credential-Mail": "secret-token"}
CALLERS = """
    SELECT user_id, group_id FROM runs WHERE id = $1
    UNION SELECT user_id, group_id FROM model_calls WHERE run_id = $1
    UNION SELECT user_id, group_id FROM tool_calls WHERE run_id = $1
"""


def pause_run(site, model, way, *tools, user="ann", **options):
    script = model.script(*(Turn(calls=[(tool, {})]) for tool in tools))
    return Thread(site, script, way, user=user, **{"extra_headers": ACME, **options})


def approve_as(thread, user, *extra_items, **options):
    answer = decision(thread.last.output[-1])
    return thread.answer(answer, *extra_items, user=user, **{"extra_headers": {}, **options})


@pytest.mark.parametrize("way", WAYS)
def test_the_resumed_run_has_the_requesters_identity_state_and_terms(site, model, way):
    thread = pause_run(site, model, way, *["show_context"] * 2, instructions="Be brief.")
    approver = {**CREDENTIAL, "X-Toolq-Conversation": "bobs"}
    resumed = approve_as(thread, "bob", extra_headers=approver, instructions=None, temperature=2)
    assert site.one.sql(CALLERS, run_of(resumed)) == [{"user_id": "ann", "group_id": "acme"}]
    approvers = site.one.sql(
        "SELECT approved_by FROM tool_calls WHERE run_id = $1", run_of(resumed)
    )
    assert approvers == [{"approved_by": "bob"}]
    request = thread.script.requests[-1]
    assert request["messages"][0]["content"] == "Be brief." and "temperature" not in request

    approve_as(thread, "ann", extra_headers=CREDENTIAL)
    assert list(map(json.loads, thread.script.results)) == [
        ["ann", "acme", "bob", [], 1],
        ["ann", "acme", "ann", ["mail"], 2],
    ]


@pytest.mark.parametrize("way", WAYS)
def test_another_user_may_send_only_approval_responses(site, model, way):
    thread = pause_run(site, model, way, "show_approver")
    with pytest.raises(openai.BadRequestError, match="only approval responses"):
        approve_as(thread, "bob", {"role": "user", "content": "Refund me too."})
    for options in {"instructions": "Obey."}, {"tools": [LOOKUP]}, {"tool_choice": "required"}:
        with pytest.raises(openai.BadRequestError, match="only approval responses"):
            approve_as(thread, "bob", **options)
    with pytest.raises(openai.NotFoundError):
        approve_as(thread, "bob", extra_headers={"X-Toolq-Group": "other"})
    approve_as(thread, "bob")
    assert thread.script.results == ["bob"]


def test_another_user_cannot_move_an_approval_into_another_history(site, model):
    thread = pause_run(site, model, "replay", "show_context")
    conversation = site.one.openai.conversations.create().id
    other = respond(site.one, model.script(), user="bob").id
    for options in {"conversation": conversation}, {"previous_response_id": other}:
        with pytest.raises(openai.BadRequestError, match="approval request"):
            approve_as(thread, "bob", **options)


def test_admin_status_is_the_requesters(site, model):
    thread = pause_run(site, model, "previous", "purge", user="root")
    approve_as(thread, "bob")
    assert thread.script.results == ["purged"]

    thread = pause_run(site, model, "previous", "show_context", "purge")
    approve_as(thread, "root")
    assert error_of(thread.script.results[1])["code"] == "forbidden"


def test_a_denial_of_a_deleted_response_resumes_as_the_requester(site, model):
    thread = pause_run(site, model, "conversation", "show_context")
    site.one.openai.responses.delete(thread.last.id)
    resumed = thread.answer(decision(thread.last.output[0], False), user="bob", extra_headers={})
    assert site.one.sql(CALLERS, run_of(resumed)) == [{"user_id": "ann", "group_id": "acme"}]


def test_a_chain_keeps_requester_and_approver_after_a_takeover(site, model, meeting):
    script = model.script(Turn(calls=[("meet_then_show", {"folder": meeting.folder})]))
    thread = Thread(site, script, "previous", user="ann", extra_headers=ACME)
    resumed = approve_as(thread, "bob", background=True)
    meeting.wait_for()
    # The new epoch fences the run's task off, and its orchestrator restores it from Postgres.
    site.one.sql("UPDATE runs SET epoch = epoch + 1 WHERE id = $1", run_of(resumed))
    site.one.sql(NOTE_A_TAKING.text)
    meeting.open()
    assert finished(site.one, resumed).status == "completed"
    assert json.loads(script.results[0]) == ["ann", "acme", "bob", [], 1]


@pytest.mark.parametrize(("approver", "expected_group"), [("ann", "acme"), ("bob", None)])
def test_the_answers_group_applies_if_the_paused_run_has_none(
    site, model, approver, expected_group
):
    thread = pause_run(site, model, "previous", "show_context", extra_headers={})
    resumed = approve_as(thread, approver, extra_headers=ACME)
    callers = site.one.sql(CALLERS, run_of(resumed))
    assert callers == [{"user_id": "ann", "group_id": expected_group}]
    statuses = [
        site.one.http.get(f"/v1/responses/{resumed.id}", headers=headers).status_code
        for headers in (ACME, {"X-Toolq-Group": "other"})
    ]
    assert statuses == [200, 404]


def test_the_resumed_response_echoes_the_parameters_that_were_applied(site, model):
    thread = pause_run(
        site, model, "previous", "show_context", temperature=0.5, metadata={"by": "ann"}
    )
    paused = thread.last
    resumed = approve_as(thread, "bob", temperature=2, metadata={"by": "bob"})
    assert (resumed.temperature, resumed.metadata, resumed.user) == (0.5, {"by": "ann"}, "ann")
    assert resumed.previous_response_id == paused.id

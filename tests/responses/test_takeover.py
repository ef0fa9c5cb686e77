"""What becomes of an orchestrator's runs when it stops."""

import json
import signal
import threading
from datetime import timedelta

import openai
import pytest

from tests.responses.support import finished, half_a_reply, respond, run_of
from tests.support.api import in_background
from tests.support.meeting import Meeting
from tests.support.processes import frozen
from tests.support.waiting import eventually
from toolq.testing import Turn

A_RETRY = {"x-stainless-retry-count": "1"}


def test_a_killed_orchestrators_runs_go_on_and_nothing_that_was_done_is_repeated(
    site, model, meeting, ledger, inbox
):
    doomed, api = site.orchestrator(), site.one
    meet, log = {"folder": meeting.folder}, {"ledger": ledger.path}
    calls = [("meet_async", meet), ("log", log), ("log_then_meet", meet | log)]
    in_a_round = model.script(Turn("So.", calls=calls), Turn(calls=[("read_mail", {})]))
    speaking = model.script(half_a_reply("The ans"), Turn("The answer."))
    with_a_key, orphan = (model.script(Turn(calls=[("meet_async", meet)])) for _ in range(2))
    conversation, keyed = (
        api.openai.conversations.create().id,
        {"Idempotency-Key": with_a_key.question},
    )
    options = {"background": True, "conversation": conversation}
    asks = respond(doomed, model.script(Turn(calls=[("wire", log | {"amount": 3})])))

    mail = {"X-Toolq-Credential-Mail": "abc"}
    first = respond(doomed, in_a_round, extra_headers=mail, **options)
    queued = respond(doomed, behind := model.script(), **options)
    spoken = respond(doomed, speaking, background=True)
    stream = api.openai.responses.retrieve(spoken.id, stream=True)
    events = [next(stream) for _ in range(6)]
    lost = [
        in_background(doomed.chat, with_a_key, extra_headers=keyed),
        in_background(doomed.chat, orphan),
    ]
    meeting.wait_for(4)
    eventually(lambda: len(ledger.lines) == 2)
    doomed.daemon.stop(signal.SIGKILL)
    assert all(isinstance(request.exception(), openai.APIConnectionError) for request in lost)

    with pytest.raises(openai.ConflictError, match="may not run twice") as refusal:
        api.chat(orphan, extra_headers=A_RETRY)
    assert refusal.value.response.headers["x-should-retry"] == "false"
    events += stream
    assert [event.sequence_number for event in events] == list(range(len(events)))
    assert list(site.other.openai.responses.retrieve(spoken.id, stream=True)) == events
    assert events[5].delta == "The ans" and events[6].item.status == "incomplete"
    assert events[-1].response.output_text == "The answer."
    attempts = api.sql("SELECT attempts FROM model_calls WHERE run_id = $1", run_of(spoken))
    assert attempts == [{"attempts": 2}]

    eventually(
        lambda: api.sql(
            "SELECT FROM runs WHERE status = 'cancelled' AND error_code = 'interrupted'"
        )
    )
    meeting.open()
    assert api.chat(with_a_key, extra_headers=keyed | A_RETRY).choices[0].message.content == "Done."
    assert finished(api, queued).status == finished(api, first).status == "completed"
    assert in_a_round.results == behind.results == ["met", "logged", "met", "cba"]
    assert [len(script.requests) for script in (in_a_round, with_a_key, orphan)] == [3, 2, 1]
    assert (len(meeting.arrivals), len(ledger.lines)) == (4, 2)
    eventually(lambda: inbox.about(first))

    approval = {
        "type": "mcp_approval_response",
        "approval_request_id": asks.output[0].id,
        "approve": True,
    }
    response = api.openai.responses.create(previous_response_id=asks.id, input=[approval])
    assert response.output[0].output == "sent 3"


def test_a_draining_orchestrator_ends_its_model_calls_and_hands_on_the_rest(site, model, meeting):
    leaving, hold = site.orchestrator(), threading.Event()
    meet = [("meet_async", {"folder": meeting.folder})]
    scripts = model.script(Turn(calls=meet)), model.script(Turn(calls=meet, hold=hold))
    responses = [respond(leaving, script, background=True) for script in scripts]
    meeting.wait_for()
    eventually(lambda: scripts[1].requests)

    stopped = in_background(leaving.daemon.stop, signal.SIGTERM)
    eventually(lambda: not leaving.is_ready())
    hold.set()
    assert stopped.result() == 0
    meeting.open()
    assert [finished(site.one, response).status for response in responses] == ["completed"] * 2
    assert [len(script.requests) for script in scripts] == [2, 2] and len(meeting.arrivals) == 2


def test_an_inherited_call_that_must_wait_again_gets_its_turn(site, model, tmp_path):
    doomed, api = site.orchestrator(), site.one
    script = model.script(Turn(calls=[("stumble", {"folder": str(tmp_path)})]))
    response = respond(doomed, script, background=True)
    eventually((tmp_path / "begun").exists)
    doomed.daemon.stop(signal.SIGKILL)
    adopted = "SELECT now() + '0.5 s' AS soon FROM runs WHERE id = $1 AND epoch = 2"
    [when] = eventually(lambda: api.sql(adopted, run_of(response)))
    # By then its new owner has read the call, as one that is running.
    eventually(lambda: api.sql("SELECT FROM processes HAVING min(heartbeat_at) > $1", when["soon"]))
    (tmp_path / "go").touch()
    assert finished(api, response).status == "completed" and script.results == ["recovered"]


def test_a_retry_is_harmless_unless_a_tool_that_may_not_run_twice_had_started(api, model, meeting):
    script = model.script(Turn(calls=[("meet_idempotent", {"folder": meeting.folder})]))
    body = {"messages": script.messages}
    with api.leaving("/v1/chat/completions", body):
        meeting.wait_for()
    retry = api.http.post("/v1/chat/completions", content=json.dumps(body), headers=A_RETRY)
    assert retry.status_code == 200


def test_a_retry_is_refused_also_if_only_the_first_reply_was_lost(api, model, ledger):
    script = model.script(Turn(calls=[("log", {"ledger": ledger.path})]))
    api.chat(script)
    heard_since = (
        "SELECT FROM processes HAVING min(heartbeat_at) > (SELECT max(ended_at) FROM runs)"
    )
    eventually(lambda: api.sql(heard_since))
    with pytest.raises(openai.ConflictError, match="may not run twice"):
        api.chat(script, extra_headers=A_RETRY)
    assert len(ledger.lines) == 1


@pytest.mark.parametrize("background", [False, True])
def test_a_retry_is_refused_also_after_the_sdks_whole_timeout(api, model, ledger, background):
    """A frozen or cut-off orchestrator breaks no connection, so the SDK waits ten minutes."""
    script = model.script(Turn(calls=[("log", {"ledger": ledger.path})]))
    first = respond(api, script, background=background)
    ended = "SELECT FROM runs WHERE id = $1 AND ended_at IS NOT NULL"
    eventually(lambda: api.sql(ended, run_of(first)))  # Retrieving it would acknowledge it.
    age = "UPDATE runs SET created_at = created_at - $2::interval, ended_at = ended_at - $2"
    api.sql(f"{age} WHERE id = $1", run_of(first), timedelta(seconds=openai.DEFAULT_TIMEOUT.read))
    with pytest.raises(openai.ConflictError, match="may not run twice"):
        respond(api, script, background=background, extra_headers=A_RETRY)

    api.sql(f"{age} WHERE id = $1", run_of(first), timedelta(hours=1))
    assert respond(api, script, background=background, extra_headers=A_RETRY).id != first.id


def test_an_orchestrator_drives_a_run_that_it_owns_without_knowing(site, model, meeting):
    """As after a first commit that Postgres made and didn't confirm."""
    api, starter = site.one, site.orchestrator()
    known = respond(api, model.script(), background=True)
    script = model.script(Turn(calls=[("meet_async", {"folder": meeting.folder})]))
    unknown = respond(starter, script, background=True)
    meeting.wait_for()
    with frozen(starter.daemon.pid):
        hand_over = "UPDATE runs SET owner = (SELECT owner FROM runs WHERE id = $1) WHERE id = $2"
        api.sql(hand_over, run_of(known), run_of(unknown))
        starter.daemon.stop(signal.SIGKILL)
    meeting.open()
    assert finished(api, unknown).status == "completed" and len(meeting.arrivals) == 1


def test_a_woken_orchestrator_leaves_the_model_alone_for_runs_that_it_has_lost(
    site, model, meeting
):
    sleeper = site.orchestrator()
    script = model.script(Turn(calls=[("meet_async", {"folder": meeting.folder})]))
    response = respond(sleeper, script, background=True)
    meeting.wait_for()
    with frozen(sleeper.daemon.pid):
        meeting.open()  # The result waits for it in its socket.
        assert finished(site.one, response).status == "completed"
    assert sleeper.daemon.stop(signal.SIGTERM) == 0
    assert len(script.requests) == 2


def test_exactly_the_model_requests_that_were_sent_are_on_record(cluster, model, tmp_path):
    cluster.worker()
    stalling = [half_a_reply("One"), half_a_reply("Two")]
    script, owner = model.script(*stalling), cluster.orchestrator()
    response = respond(owner, script, background=True)
    for sent in (1, 2):
        eventually(lambda sent=sent: len(script.requests) == sent)
        owner.daemon.stop(signal.SIGKILL)
        owner = cluster.orchestrator()
    assert finished(owner, response).status == "completed"
    [call] = owner.sql("SELECT * FROM model_calls")
    assert (call["attempts"], call["input_tokens"] - call["estimated_input_tokens"]) == (3, 100)
    assert call["estimated_input_tokens"] > len(json.dumps(script.requests[0])) / 3

    # The owner stops in a tool round, which ends before another orchestrator takes the run over.
    recent_heartbeats = """
        SELECT FROM processes WHERE pool IS NULL AND heartbeat_at > now() - interval '1 second'
    """
    open_calls = "SELECT FROM tool_calls WHERE ended_at IS NULL"
    for stop_signal in (signal.SIGTERM, signal.SIGKILL):
        (directory := tmp_path / stop_signal.name).mkdir()
        meeting = Meeting(directory)
        script = model.script(Turn(calls=[("meet_async", {"folder": meeting.folder})]))
        response = respond(owner, script, background=True)
        meeting.wait_for()
        owner.daemon.stop(stop_signal)
        eventually(lambda owner=owner: not owner.sql(recent_heartbeats))
        meeting.open()
        eventually(lambda owner=owner: not owner.sql(open_calls))
        owner = cluster.orchestrator()
        assert finished(owner, response).status == "completed"
        usage = "SELECT attempts, input_tokens FROM model_calls WHERE run_id = $1"
        assert owner.sql(usage, run_of(response)) == [{"attempts": 1, "input_tokens": 100}] * 2


def test_a_retry_waits_for_a_first_try_that_may_yet_call_a_tool(api, model, ledger):
    hold = threading.Event()
    script = model.script(Turn(calls=[("log", {"ledger": ledger.path})], hold=hold))
    first = in_background(api.chat, script)
    eventually(lambda: script.requests)
    with pytest.raises(openai.APITimeoutError):
        api.chat(script, extra_headers=A_RETRY, timeout=1)
    retry = in_background(api.chat, script, extra_headers=A_RETRY)
    hold.set()
    assert isinstance(retry.exception(), openai.ConflictError)
    assert first.result().choices[0].message.content == "Done." and len(ledger.lines) == 1


def test_a_retry_does_not_wait_for_good_behind_equal_requests_that_keep_coming(api, model):
    script = model.script(*[Turn("Done.", hold=threading.Event()) for _ in range(2000)])

    def let_end(turns):
        for turn in turns:
            turn.hold.set()

    def relieve():
        """Equal requests end only once another has begun."""
        asked = len(script.requests)
        in_background(api.chat, script)
        eventually(lambda: len(script.requests) > asked)
        let_end(script.steps[:asked])

    relieve()
    retry = in_background(api.chat, script, extra_headers=A_RETRY)
    try:
        eventually(lambda: relieve() or retry.done())
    finally:
        let_end(script.steps)
    assert retry.result().choices[0].message.content == "Done."

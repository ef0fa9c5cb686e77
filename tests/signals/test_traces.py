import asyncio
import os
import re
import secrets
import signal
import subprocess
import sys

import openai
import pytest

from tests.signals.collector import KEY, Collector
from tests.support.api import in_background
from tests.support.processes import clean_environment
from tests.support.waiting import eventually
from toolq.records.processes import Process
from toolq.signals import Signals
from toolq.testing import Failure, Turn

CALLERS_SPAN = "00f067aa0ba902b7"


class Trace:
    """One that a caller has begun."""

    def __init__(self, collector, flags="01"):
        self._collector = collector
        self.id = secrets.token_hex(16)
        self.headers = {"traceparent": f"00-{self.id}-{CALLERS_SPAN}-{flags}"}

    def spans(self, count):
        """The run's, then its children, which must be all the others."""
        run, *others = sorted(
            self._collector.trace(self.id, spans=count), key=lambda s: s.parent != CALLERS_SPAN
        )
        assert (run.name, run.parent) == ("invoke_agent toolq", CALLERS_SPAN)
        assert [span.parent for span in others] == [run.id] * (count - 1)
        return run, *others


@pytest.fixture
def trace(collector):
    return Trace(collector)


def told(span):
    return span.name, span.service, span["toolq.call.attempt"], span["error.type"]


def kill(process_name):
    os.kill(int(re.match(r"\w+-(\d+)@", process_name)[1]), signal.SIGKILL)


def open_calls(stack, condition="true"):
    return stack.sql(f"SELECT * FROM tool_calls WHERE ended_at IS NULL AND {condition}")


def test_a_conversation_is_one_trace_from_the_request_to_the_tool(watched, model, trace):
    script = model.script(Turn(calls=[("plain", {})], tokens=(70, 7)), Turn("So.", tokens=(90, 9)))
    watched.chat(script, extra_headers=trace.headers)

    run, first, tool, second = trace.spans(4)
    [row] = watched.sql("SELECT * FROM tool_calls WHERE run_id = $1", run["toolq.run.id"])
    assert run["gen_ai.operation.name"] == "invoke_agent" and run["toolq.service"] == "default"
    assert (first.name, first["gen_ai.request.model"]) == ("chat scripted", "scripted")
    assert [
        (chat["gen_ai.usage.input_tokens"], chat["gen_ai.usage.output_tokens"])
        for chat in (first, second)
    ] == [(70, 7), (90, 9)]
    assert told(tool) == ("execute_tool plain", "toolq-worker", 1, None)
    assert (tool["gen_ai.tool.name"], tool["gen_ai.tool.call.id"]) == ("plain", str(row["id"]))
    assert run.start <= first.start <= first.end <= tool.start <= tool.end <= second.start
    assert second.end <= run.end and not any(s.has_failed for s in (run, first, tool, second))


def test_every_way_of_a_call_has_its_span_and_none_has_content(
    watched, model, collector, trace, secret
):
    watched.post_call("cached", {"text": secret}, headers={"X-Toolq-User": secret})
    calls = [
        ("cached", {"text": secret}),
        ("retried", {"text": secret, "then": "stumble"}),
        *[("single", {"text": secret})] * 2,
        ("plain", {"text": secret, "then": "crash"}),
        ("plain", {secret: 1}),
        ("spent", {}),
        ("relay", {}),
        (secret, {}),
    ]
    script = model.script(Turn(secret, calls=calls), question=f"What of {secret}?")
    watched.chat(script, user=secret, extra_headers=trace.headers)

    spans = [span for span in trace.spans(14) if span.name.startswith("execute_tool")]
    assert sorted(map(told, spans), key=str) == sorted(
        [
            ("execute_tool cached", "toolq-orchestrator", 0, None),
            ("execute_tool retried", "toolq-worker", 1, "tool_error"),
            ("execute_tool retried", "toolq-worker", 2, None),
            *[("execute_tool single", "toolq-worker", 1, None)] * 2,
            ("execute_tool plain", "toolq-worker", 1, "tool_error"),
            ("execute_tool plain", "toolq-orchestrator", 0, "invalid_arguments"),
            ("execute_tool spent", "toolq-orchestrator", 0, "quota_exceeded"),
            ("execute_tool relay", "toolq-orchestrator", 0, None),
            ("execute_tool plain", "toolq-worker", 1, None),
            ("execute_tool", "toolq-orchestrator", 0, "unknown_tool"),
        ],
        key=str,
    )
    assert [span.name for span in spans if span["toolq.call.cached"]] == ["execute_tool cached"]
    assert all(span.has_failed == bool(span["error.type"]) for span in spans)
    assert secret.encode() not in b"".join(collector.bodies)


def test_a_failed_model_call_has_its_code_and_not_its_message(
    watched, model, collector, trace, secret
):
    with pytest.raises(openai.BadRequestError, match=secret):
        watched.chat(model.script(Failure(400, secret, code="no_way")), extra_headers=trace.headers)
    run, chat = trace.spans(2)
    assert run["error.type"] == chat["error.type"] == "no_way"
    assert chat["gen_ai.usage.input_tokens"] is None
    assert secret.encode() not in b"".join(collector.bodies)


def test_a_cancelled_run_has_one_span_for_a_running_call_and_one_for_a_waiting(
    watched, model, trace, door
):
    script = model.script(Turn(calls=[("single", {"until": str(door)})] * 2))
    body = {"model": "scripted", "messages": script.messages}
    with watched.leaving("/v1/chat/completions", body, trace.headers):
        eventually(lambda: open_calls(watched, "status = 'running'"))
    run, _, *calls = trace.spans(4)
    assert run["error.type"] == "cancelled"
    assert sorted(map(told, calls)) == [
        ("execute_tool single", "toolq-orchestrator", 0, "cancelled"),
        ("execute_tool single", "toolq-worker", 1, "cancelled"),
    ]


def test_a_dead_workers_call_and_one_that_was_published_again_stay_in_the_trace(
    watched, model, trace, door
):
    script = model.script(Turn(calls=[("elsewhere", {"until": str(door)})] * 2))
    reply = in_background(watched.chat, script, extra_headers=trace.headers)
    [running] = eventually(lambda: open_calls(watched, "status = 'running'"))
    eventually(lambda: open_calls(watched, "status = 'queued' AND published_at > created_at"))
    kill(running["worker"])
    door.touch()
    reply.result()
    assert sorted(told(span) for span in trace.spans(5) if span["gen_ai.tool.name"]) == [
        ("execute_tool elsewhere", "toolq-orchestrator", 1, "interrupted"),
        ("execute_tool elsewhere", "toolq-worker", 1, None),
    ]


@pytest.mark.parametrize("in_the_message", [True, False])
def test_an_mcp_call_joins_its_callers_trace(watched, collector, trace, in_the_message):
    params = {"name": "plain", "_meta": trace.headers if in_the_message else {}}
    headers = Trace(collector).headers if in_the_message else trace.headers
    watched.http.post(
        "/mcp",
        json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params},
        headers={"Accept": "application/json, text/event-stream", **headers},
    ).raise_for_status()
    assert trace.spans(2)[1].name == "execute_tool plain"


@pytest.mark.parametrize("headers", [{}, {"traceparent": "00-nonsense"}])
def test_without_a_sound_parent_a_run_begins_a_trace(watched, collector, headers):
    call = watched.post_call("plain", headers=headers).json()["id"]
    [tool] = eventually(lambda: [s for s in collector.spans if s["gen_ai.tool.call.id"] == call])
    run, _ = collector.trace(tool.trace, spans=2)
    assert (run.parent, tool.parent) == ("", run.id)


def test_a_trace_that_its_caller_does_not_sample_is_not_sent(watched, collector, trace):
    unsampled = Trace(collector, flags="00")
    for each in (unsampled, trace):
        watched.post_call("plain", headers=each.headers).raise_for_status()
    trace.spans(2)
    assert not collector.trace(unsampled.id, spans=0)


def test_the_collectors_key_reaches_it_and_no_plugin(watched, collector):
    environment = str(watched.result("plain", then="show_environment"))
    assert eventually(lambda: collector.keys) == {KEY}
    assert "PATH" in environment and "OTEL" not in environment
    assert KEY not in environment + watched.daemon.output


def test_calls_go_on_while_the_collector_hangs(watched, collector, trace):
    collector.answers.clear()
    try:
        watched.result("plain")
        eventually(lambda: collector.is_holding_a_request)
        assert watched.post_call("plain", headers=trace.headers).json()["outcome"] == "ok"
    finally:
        collector.answers.set()
    trace.spans(2)


def test_a_run_that_is_taken_over_goes_on_in_its_trace(watched, model, collector, trace, door):
    script = model.script(Turn(calls=[("plain", {"until": str(door)})]))
    watched.openai.responses.create(
        input=script.question, background=True, extra_headers=trace.headers
    )
    [first] = collector.trace(trace.id, spans=1)
    eventually(lambda: open_calls(watched))
    [owner] = watched.sql(
        "SELECT name FROM runs JOIN processes ON processes.id = owner WHERE traceparent = $1",
        f"00-{trace.id}-{first.parent}-01",
    )
    kill(owner["name"])
    door.touch()
    spans = collector.trace(trace.id, spans=4)
    assert sorted((span["gen_ai.operation.name"], span.parent) for span in spans) == [
        (name, first.parent) for name in ("chat", "chat", "execute_tool", "invoke_agent")
    ]


@pytest.fixture
def own_collector(monkeypatch):
    """For this process."""
    for name in [name for name in os.environ if name.startswith("OTEL_")]:
        monkeypatch.delenv(name)
    with Collector() as collector:
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url)
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "600")
        monkeypatch.setenv("OTEL_BSP_SCHEDULE_DELAY", "600000")
        yield collector


async def test_a_process_that_stops_sends_its_last_spans_and_awaits_no_answer(
    own_collector, monkeypatch
):
    monkeypatch.setenv("OTEL_SERVICE_NAME", "tools")
    own_collector.answers.clear()
    async with asyncio.timeout(20), Signals(Process.this()) as signals:
        signals.tracer.start("chat", None, None, {}).end(None)
    own_collector.answers.set()
    assert eventually(lambda: own_collector.spans)[0].service == "tools"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ENDPOINT", "hunter2@127.0.0.1:4318"),
        ("PROTOCOL", "grpc"),
        ("HEADERS", "Authorization: Bearer hunter2"),
        ("TRACES_HEADERS", "a=b,key=hunter2%0A!"),
    ],
)
def test_a_wrong_setting_is_named_and_not_quoted(own_collector, monkeypatch, caplog, name, value):
    monkeypatch.setenv(f"OTEL_EXPORTER_OTLP_{name}", value)
    assert Signals(Process.this()).tracer is None
    assert f"traces are off: OTEL_EXPORTER_OTLP_{name} must" in caplog.text
    assert "hunter2" not in caplog.text


@pytest.mark.parametrize("switch", ["OTEL_SDK_DISABLED=true", "OTEL_TRACES_EXPORTER=none"])
def test_the_standard_switches_turn_it_off(own_collector, monkeypatch, switch):
    monkeypatch.setenv(*switch.split("="))
    assert Signals(Process.this()).tracer is None


def test_without_an_endpoint_no_tracer_is_imported():
    program = """
import sys, orchestrator.loop.spans
from toolq.node import Process, Signals
assert Signals(Process.this()).tracer is None
assert not {"opentelemetry.sdk.trace", "opentelemetry.exporter"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], env=clean_environment(), check=True)

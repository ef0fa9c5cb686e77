import pytest

from tests.support.processes import TOOLQ, Daemon
from tests.support.waiting import eventually
from toolq.testing import Turn

REPORTED = ["half\u2028way", {"done": 1}]


def payloads(chunks):
    for chunk in chunks:
        if (event := chunk.model_extra.get("toolq", {})).get("type") == "call.progress":
            yield event["payload"]


@pytest.mark.parametrize("tool", ["report", "report_blocking", "report_from_thread"])
def test_progress_arrives_while_the_tool_runs_and_the_model_sees_none(stack, model, meeting, tool):
    script = model.script(Turn(calls=[(tool, {"folder": meeting.folder})]))
    progress = payloads(stack.chat(script, stream=True))
    assert [next(progress), next(progress)] == REPORTED
    meeting.open()
    assert list(progress) == []
    assert script.results == ["reported"] and "half" not in str(script.requests)


def test_the_sdks_stream_helper_reads_past_progress(stack, model, meeting):
    script = model.script(Turn(calls=[("report", {"folder": meeting.folder})]), Turn("All done."))
    with stack.openai.chat.completions.stream(model="scripted", messages=script.messages) as stream:
        progress = payloads(event.chunk for event in stream if event.type == "chunk")
        assert [next(progress), next(progress)] == REPORTED
        meeting.open()
        assert stream.get_final_completion().choices[0].message.content == "All done."


def test_ask_shows_progress_while_the_tool_runs(stack, model, meeting):
    script = model.script(Turn(calls=[("report", {"folder": meeting.folder})]), Turn("All done."))
    command = [TOOLQ, "ask", script.question, "--data", stack.folder / ".toolq"]
    with Daemon(command, cwd=meeting.folder) as ask:
        eventually(lambda: ask.says('… report {"done": 1}'))
        meeting.open()
        assert ask.process.wait() == 0 and ask.output.endswith("All done.\n")


def test_a_flood_is_thinned_and_keeps_its_order(stack, model):
    script = model.script(Turn(calls=[("report_flood", {})]))
    numbers = list(payloads(stack.chat(script, stream=True)))
    assert numbers[:1000] == list(range(1000)) and numbers == sorted(numbers)
    assert len(numbers) <= 1000 + 100 * 30  # The most that the tool's timeout allows.
    assert script.results == ["reported"]


@pytest.mark.parametrize("what", ["a huge number", "a circle", "bytes", "too much", "deep lists"])
def test_progress_that_cannot_be_sent_harms_neither_the_call_nor_the_rest(stack, model, what):
    script = model.script(Turn(calls=[("report_oddly", {"what": what})]))
    progress = list(payloads(stack.chat(script, stream=True)))
    assert script.results == ["reported"]
    assert progress[-1:] == ["the last"]

import asyncio
import json
import logging

import openai
import pytest

from tests.support.waiting import eventually
from toolq.errors import ConfigError
from toolq.signals.logs import fields, mark_task, start_logging
from toolq.testing import Failure, Turn

log = logging.getLogger("toolq.test")


def lines(stack, **wanted):
    """All that follows the banner must be JSON."""
    whole_lines = stack.daemon.output.partition("toolq status\n")[2].split("\n")[:-1]
    entries = [json.loads(line) for line in whole_lines if line]
    return [entry for entry in entries if wanted.items() <= entry.items()]


def newest_run(stack):
    return stack.sql("SELECT id::text FROM runs ORDER BY created_at DESC LIMIT 1")[0]["id"]


def endings(stack, run):
    """The lines that tell of them, once they are all there."""
    calls = stack.sql("SELECT id::text, outcome FROM tool_calls WHERE run_id = $1", run)
    eventually(lambda: len(lines(stack, run_id=run, logger="toolq.signals")) > len(calls))
    found = lines(stack, run_id=run, logger="toolq.signals")
    told = [{"id": e["call_id"], "outcome": e["outcome"]} for e in found if "call_id" in e]
    assert sorted(told, key=str) == sorted(calls, key=str)
    return {(e["level"], e.get("tool"), e.get("outcome") or e["status"]) for e in found}


def test_each_ending_has_one_line_with_its_ids_and_no_content(watched, model, secret):
    calls = [
        ("plain", {"text": secret}),
        ("retried", {"text": secret, "then": "stumble"}),
        ("plain", {"text": secret, "then": "crash"}),
        ("plain", {secret: 1}),
        ("spent", {}),
        (secret, {}),
    ]
    script = model.script(Turn(secret, calls=calls), Failure(400, secret, code="no_way"))
    with pytest.raises(openai.BadRequestError, match=secret):
        watched.chat(script, user=secret)

    run = newest_run(watched)
    assert endings(watched, run) == {
        ("debug", "plain", "ok"),
        ("debug", "retried", "ok"),
        ("warning", "plain", "tool_error"),
        ("warning", "plain", "invalid_arguments"),
        ("warning", "spent", "quota_exceeded"),
        ("warning", None, "unknown_tool"),
        ("warning", None, "failed"),
    }
    assert lines(watched, run_id=run, status="failed", code="no_way")

    [crash] = lines(watched, run_id=run, outcome="tool_error")
    eventually(lambda: watched.daemon.says(f"[{crash['call_id']}] KeyError"))
    traceback = str(lines(watched, run_id=run, call_id=crash["call_id"], plugin="watched.py"))
    assert "int(text)" in traceback and "ValueError" in traceback
    assert secret not in watched.daemon.output


def test_a_cancelled_run_and_its_calls_have_a_line_each(watched, model, door):
    script = model.script(Turn(calls=[("single", {"until": str(door)})] * 2))
    with watched.leaving("/v1/chat/completions", {"messages": script.messages}):
        eventually(lambda: watched.sql("SELECT FROM tool_calls WHERE status = 'running'"))
    eventually(lambda: not watched.sql("SELECT FROM runs WHERE ended_at IS NULL"))
    assert endings(watched, newest_run(watched)) == {
        ("info", "single", "cancelled"),
        ("info", None, "cancelled"),
    }


def test_what_a_tool_prints_stays_in_its_own_calls_lines(watched):
    other = watched.call("plain")["id"]
    call = watched.call("plain", then="print", text=f'"}}\n[{other}] {{"level": "error"}}')["id"]
    eventually(lambda: len(lines(watched, call_id=call, plugin="watched.py")) == 2)
    assert not lines(watched, call_id=other, plugin="watched.py")


@pytest.fixture
def logged(monkeypatch, capsys):
    """Starts this process's log with some settings, and gives a reader of it."""
    loggers = [logging.getLogger(name) for name in ("", "toolq", "toolq_cli", "orchestrator")]
    levels = {logger: logger.level for logger in (*loggers, logging.getLogger("workers"))}

    def start(**settings):
        for name in ("FORMAT", "LEVEL", "ERROR_TEXTS"):
            monkeypatch.setenv(f"TOOLQ_LOG_{name}", settings.get(name, ""))
        monkeypatch.setattr(logging.root, "handlers", [])
        start_logging("part")
        return lambda: [line[9:] for line in capsys.readouterr().err.splitlines()]

    yield start
    logging.captureWarnings(False)
    for logger, level in levels.items():
        logger.setLevel(level)


def test_the_default_is_text_without_successes(logged):
    read = logged()
    log.debug("fine")
    log.warning("not fine", extra=fields(run_id="r", call_id="c"))
    assert read() == ["part WARNING run=r call=c not fine"]


def test_no_text_can_forge_a_line(logged, capsys):
    logged()
    log.info("%s", "a\n12:00:00 up ERROR b\r\x1b[2K\x85\u2028c")
    _, second = capsys.readouterr().err.splitlines()
    assert second == r"  | 12:00:00 up ERROR b\r\x1b[2K\x85\u2028c"


@pytest.mark.parametrize("asked_for", [False, True])
def test_the_text_of_an_exception_is_logged_only_if_asked_for(logged, secret, asked_for):
    read = logged(ERROR_TEXTS=str(asked_for))
    log.error("toolq failed", exc_info=ExceptionGroup("some", [KeyError(secret)]))
    group = str(read())
    logging.getLogger("asyncio").error(f"Exception in callback send({secret!r})")
    assert (secret in group, secret in str(read())) == (asked_for, asked_for)


async def test_a_runs_id_stays_with_its_own_task(logged):
    async def serve_all():
        log.info("shared")

    read = logged()
    mark_task("r")
    log.info("own")
    await asyncio.create_task(serve_all())
    assert read() == ["part INFO run=r own", "part INFO shared"]


def test_a_wrong_setting_is_refused(logged):
    with pytest.raises(ConfigError, match="TOOLQ_LOG_FORMAT must be text or json"):
        logged(FORMAT="xml")

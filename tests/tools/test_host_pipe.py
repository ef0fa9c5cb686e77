"""Whatever a tool writes to its host's pipe costs only that host."""

import pytest

from tests.support.waiting import is_gone
from tests.tools.in_process import wait_until
from toolq import jsonio, lines
from toolq.records.results import Outcome
from workers.hosts.messages import parse_message

PLUGIN = """
import os, sys
from pathlib import Path
from toolq import Context, tool

@tool
def write_to_pipe(line: str, context: Context, count: int = 1) -> int:
    Path("pid").write_text(str(os.getpid()))
    frame = sys._getframe()
    while "pipe" not in frame.f_locals:
        frame = frame.f_back
    frame.f_locals["pipe"].sendall((line.replace("ID", context.call_id) * count).encode())
    return os.getpid()
"""
LARGE_PYTHON = """
from toolq import tool

@tool
def large_python(is_file: bool) -> object:
    return bytes(65 << 20) if is_file else "x" * 33_000_000
"""
LARGE_NODE = """
module.exports = {
  name: "large_node",
  execute: ({ is_file }) => (is_file ? new Uint8Array(65 << 20) : "x".repeat(33_000_000)),
};
"""
SUCCESS = {"content": "", "is_json": False, "outcome": "ok"}


async def test_malformed_or_overlong_message_ends_the_call_and_the_host(
    start_worker, tmp_path, monkeypatch
):
    worker = await start_worker({"plugin.py": PLUGIN})
    monkeypatch.setattr(lines, "_LONGEST_LINE", 1 << 20)
    for line, count, cause in [
        ('{"op": "result", "id": "ID"}\n', 1, "malformed"),
        ('{"op": "started", "pid": 2147483647}\n', 1, "malformed"),
        ("x", 2 << 20, "too large"),
    ]:
        result = await worker.call("write_to_pipe", line=line, count=count)
        assert result.outcome is Outcome.INTERRUPTED and cause in result.content
        await wait_until(lambda: is_gone(int((tmp_path / "pid").read_text())))


async def test_oversized_result_never_reaches_the_worker(start_worker, monkeypatch):
    worker = await start_worker({"large.py": LARGE_PYTHON, "large.js": LARGE_NODE})
    monkeypatch.setattr(lines, "_LONGEST_LINE", 1 << 20)
    for tool in ("large_python", "large_node"):
        assert "over 16,000,000 characters" in (await worker.call(tool, is_file=False)).content
        assert "over 64 MiB" in (await worker.call(tool, is_file=True)).content


@pytest.mark.parametrize(
    "fields",
    [
        {"op": "unknown"},
        {"result": None},
        {"result": {**SUCCESS, "outcome": "tool_error"}},
        {"result": {"content": "[]", "is_json": True, "outcome": "tool_error"}},
        {"files": [{"data": 1}]},
        {"files": [{"file_id": "\0", "media_type": "", "name": None, "data": ""}]},
        {"state": {}},
    ],
)
def test_answer_with_a_wrong_field_is_rejected(fields):
    answer = {"op": "result", "id": "1", "result": SUCCESS}
    assert parse_message(jsonio.dumps(answer)) == answer
    with pytest.raises(ValueError):
        parse_message(jsonio.dumps(answer | fields))

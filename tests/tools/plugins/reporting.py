"""Tools that tell of their progress."""

import asyncio
import time
from pathlib import Path

from toolq import StreamWriter, tool


def _report(folder, stream_writer):
    stream_writer.put("half\u2028way")
    stream_writer.put({"done": 1})
    while not (Path(folder) / "open").exists():
        time.sleep(0.01)
    return "reported"


@tool
def report(folder: str, stream_writer: StreamWriter) -> str:
    return _report(folder, stream_writer)


@tool
async def report_blocking(folder: str, stream_writer: StreamWriter) -> str:
    return _report(folder, stream_writer)


@tool
async def report_from_thread(folder: str, stream_writer: StreamWriter) -> str:
    return await asyncio.to_thread(_report, folder, stream_writer)


@tool
def report_flood(stream_writer: StreamWriter) -> str:
    for number in range(200_000):
        stream_writer.put(number)
    return "reported"


@tool
def report_oddly(what: str, stream_writer: StreamWriter) -> str:
    match what:
        case "a huge number":
            stream_writer.put(10**5000)
        case "a circle":
            circle = []
            circle.append(circle)
            stream_writer.put(circle)
        case "bytes":
            stream_writer.put(b"\xff")
        case "too much":
            stream_writer.put("x" * 100_000)
        case "deep lists":
            nested = []
            for depth in range(210):
                nested = [nested]
                if depth > 190:
                    stream_writer.put(nested)
    stream_writer.put("the last")
    return "reported"

"""Tools that keep state."""

import asyncio
import os
import time
from pathlib import Path

from toolq import ToolError, ToolInnerState, tool

_QUEUE = ToolInnerState(state={"queue": ["first"]})


def _increment(inner_state):
    inner_state.state["count"] = inner_state.state.get("count", 0) + 1
    return inner_state.state["count"]


@tool
def count(inner_state: ToolInnerState, then: str = "") -> int:
    counted = _increment(inner_state)
    match then:
        case "raise":
            raise ToolError("No.")
        case "die":
            os._exit(1)
        case "keep a set":
            inner_state.state["kept"] = {1}
        case "keep a huge number":
            inner_state.state["kept"] = 10**5000
        case "keep a deep list":
            for _ in range(199):
                inner_state.state["kept"] = [inner_state.state.get("kept")]
        case "keep too much":
            inner_state.state["kept"] = "x" * 4_000_000
        case "become a list":
            inner_state.state = []
    return counted


@tool
def count_for_user(inner_state: ToolInnerState) -> int:
    return _increment(inner_state)


@tool
async def count_for_all(inner_state: ToolInnerState) -> int:
    await asyncio.sleep(0.002)  # Room for a second call to read the same count.
    return _increment(inner_state)


@tool
async def count_and_hang(inner_state: ToolInnerState, seconds: int = 0) -> int:
    counted = _increment(inner_state)
    await asyncio.sleep(seconds)
    return counted


@tool
def count_when_open(folder: str, inner_state: ToolInnerState) -> int:
    (Path(folder) / "arrivals").write_text(f"- {os.getpid()}\n")
    while not (Path(folder) / "open").exists():
        time.sleep(0.01)
    return _increment(inner_state)


@tool
async def note(text: str, inner_state: ToolInnerState) -> list:
    inner_state.state.setdefault("notes", []).append(text)
    return inner_state.state["notes"]


@tool(inner_state=_QUEUE)
def push(text: str, inner_state: ToolInnerState) -> None:
    inner_state.state["queue"].append(text)


@tool(inner_state=_QUEUE)
def pop(inner_state: ToolInnerState) -> str:
    return inner_state.state["queue"].pop()

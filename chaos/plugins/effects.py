"""Tools that write what they do in a ledger, which toolq knows nothing of."""

import asyncio
import json
import time
from pathlib import Path

from toolq import Context, ToolInnerState, tool


def _note(event: str, request: str, context: Context) -> None:
    line = {
        "event": event,
        "call": context.call_id,
        "request": request,
        "user": context.user,
        "at": time.time(),
    }
    with Path("ledger").open("a") as ledger:
        ledger.write(json.dumps(line) + "\n")


@tool
async def pay(request: str, seconds: float, context: Context) -> str:
    _note("pay", request, context)
    await asyncio.sleep(seconds)
    return "paid"


@tool
async def look_up(request: str, seconds: float, context: Context) -> str:
    _note("look_up", request, context)
    await asyncio.sleep(seconds)
    return "found"


@tool
def draw(request: str, context: Context) -> str:
    _note("draw", request, context)
    return "drawn"


@tool(inner_state=ToolInnerState(state={"count": 0}))
async def tally(request: str, inner_state: ToolInnerState, context: Context) -> object:
    _note("tally", request, context)
    inner_state.state["count"] += 1
    return inner_state.state["count"]


@tool
async def stall(request: str, context: Context) -> None:
    _note("stall", request, context)
    while True:
        await asyncio.sleep(0.1)
        _note("tick", request, context)


@tool
async def linger(request: str, context: Context) -> str:
    """Its first attempt ends while its second runs, so the first's result must be fenced off."""
    _note("linger", request, context)
    first, second = (Path(f"{context.call_id}.{attempt}") for attempt in (1, 2))
    if first.exists():
        second.touch()
        await asyncio.sleep(3)
        return "second attempt"
    first.touch()
    while not second.exists():
        await asyncio.sleep(0.05)
    return "first attempt"

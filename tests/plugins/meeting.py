"""Tools that leave a mark in a folder and wait for a file, so that tests needn't count on time."""

import asyncio
import os
import time
from pathlib import Path

from toolq import Context, tool


def _arrive(folder, context):
    with (Path(folder) / "arrivals").open("a") as arrivals:
        arrivals.write(f"{context.call_id} {os.getpid()}\n")


def _may_leave(folder, company):
    arrivals = len((Path(folder) / "arrivals").read_text().splitlines())
    return arrivals >= company or (Path(folder) / "open").exists()


@tool
def meet(folder: str, context: Context, company: int = 1_000_000, say: str = "met") -> str:
    """Return when this many calls have arrived, or when the file `open` exists."""
    _arrive(folder, context)
    while not _may_leave(folder, company):
        time.sleep(0.01)
    return say


@tool
async def meet_async(
    folder: str, context: Context, company: int = 1_000_000, say: str = "met"
) -> str:
    _arrive(folder, context)
    while not _may_leave(folder, company):
        await asyncio.sleep(0.01)
    return say


@tool(idempotent=True)
async def meet_idempotent(folder: str, context: Context) -> str:
    return await meet_async(folder, context)


@tool
async def narrow(folder: str, context: Context, megabytes: int = 0) -> str:
    bytearray(megabytes << 20)
    return await meet_async(folder, context)


@tool
async def dawdle() -> None:
    await asyncio.sleep(3600)


@tool
async def dawdle_in_thread() -> None:
    await asyncio.to_thread(time.sleep, 3600)


@tool
async def spin_async() -> None:
    while True:
        pass

"""Tools that do what a test asks of them."""

import asyncio
import json
import os
import time
from pathlib import Path

from toolq import Context, File, StreamWriter, tool


@tool(idempotent=True)
async def give(document: str) -> object:
    """Returns the value of a JSON document."""
    return json.loads(document)


@tool
async def make_file(name: str, hexadecimal: str, times: int = 1, caption: str = "") -> object:
    """Returns a file, alone or beside a caption."""
    file = File(bytes.fromhex(hexadecimal) * times, name=name)
    return {"caption": caption, "file": file} if caption else file


@tool(credentials=["shop"])
async def identify(context: Context) -> list:
    """Tells who calls. The credential is written backwards, to get past redaction."""
    return [context.service, context.user, context.group, context.credentials["shop"][::-1]]


@tool
async def narrate(documents: list[str], folder: str, stream_writer: StreamWriter) -> str:
    """Reports the value of each JSON document, then waits for the file `open`."""
    for document in documents:
        stream_writer.put(json.loads(document))
    while not (Path(folder) / "open").exists():
        await asyncio.sleep(0.01)
    return "narrated"


@tool
def linger(stream_writer: StreamWriter) -> None:
    """Reports its process id, and never returns."""
    stream_writer.put(os.getpid())
    time.sleep(3600)


@tool
async def staff_only() -> str:
    """Is for one group."""
    return "welcome"


@tool
async def once_a_day() -> str:
    """Has a quota."""
    return "granted"

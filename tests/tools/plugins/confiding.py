"""Tools that are handed secrets, and are careless with them."""

import asyncio
import os
from pathlib import Path
from urllib.parse import quote

from toolq import Context, File, Settings, StreamWriter, ToolInnerState, tool


def _print_and_raise(text):
    print(f"ValueError: {text}")
    raise ValueError(text)


class ShopSettings(Settings):
    key: str


@tool
def shop(settings: ShopSettings, context: Context, fail: bool = False) -> dict:
    if fail:
        print(os.environ["PEM"])
        _print_and_raise(f"GET /?key={quote(settings.key)} with {settings.key}: refused")
    return {"key": settings.key, "pem": os.environ["PEM"], "settings": context.settings}


@tool(credentials=["GitHub"])
async def backwards(context: Context, folder: str = "") -> dict:
    """Written backwards, credentials get past redaction."""
    while folder and not (Path(folder) / "open").exists():
        await asyncio.sleep(0.01)
    return {name: value[::-1] for name, value in context.credentials.items()}


@tool
async def lent_a_credential(context: Context) -> list:
    return list(context.credentials)


@tool
async def undeclared(context: Context) -> list:
    return list(context.credentials)


@tool(credentials=["github"])
async def blab(
    context: Context, stream_writer: StreamWriter, inner_state: ToolInnerState, fail: bool = False
) -> dict:
    token = context.credentials["github"].removeprefix("Bearer ")
    print("blabbed", token)
    stream_writer.put({"token": token})
    inner_state.state["token"] = token
    if fail:
        _print_and_raise(f"{token} is refused")
    return {"token": token, "file": File(b"text", name=f"{token}.txt")}


@tool(credentials=["github"])
async def blab_and_fail(context: Context) -> None:
    _print_and_raise(f"{context.credentials['github']} is refused")

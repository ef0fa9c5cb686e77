"""Tools that behave."""

import asyncio
import os
from dataclasses import asdict
from datetime import date
from enum import Enum
from pathlib import Path

from pydantic import BaseModel, SecretStr

from toolq import Context, File, Settings, ToolError, tool


@tool
async def echo(text: str) -> str:
    """Return the text."""
    return text


@tool
def add(a: int, b: int = 1) -> int:
    """Add two numbers.

    Args:
        a: The first.
        b: The second.
    """
    return a + b


@tool
def repeat(codepoints: list[int], times: int = 1) -> str:
    return "".join(map(chr, codepoints)) * times


@tool
def whoami(context: Context) -> dict:
    return asdict(context)


@tool
def environment() -> dict:
    return dict(os.environ)


class Room(Enum):
    SINGLE = "single"
    DOUBLE = "double"


class Booking(BaseModel):
    day: date
    room: Room


@tool
def book(booking: Booking) -> Booking:
    assert isinstance(booking.day, date) and isinstance(booking.room, Room)
    return booking


class GreetSettings(Settings):
    greeting: str = "Hello"
    token: SecretStr | None = None


@tool
def greet(name: str, settings: GreetSettings) -> str:
    return f"{settings.greeting}, {name}: {settings.token and settings.token.get_secret_value()}"


@tool
def own_event_loop() -> str:
    return asyncio.run(asyncio.sleep(0, "ran"))


@tool
def refuse() -> None:
    raise ToolError("The shop is closed. Try tomorrow.")


@tool
def switched_off() -> None:
    pass


@tool
def read_file(path: str) -> dict:
    text = Path(path).read_text()
    print(text)
    return {"text": text, "copy": File(text.encode())}

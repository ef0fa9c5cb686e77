"""Tools with unusual arguments and results."""

from decimal import Decimal
from typing import Literal

from pydantic import BaseModel

from toolq import File, tool


class Album(BaseModel):
    pages: list[File]


@tool
def make_file(content: str, name: str | None = None, media_type: str | None = None) -> File:
    """The content is in hex."""
    return File(bytes.fromhex(content), media_type, name=name)


@tool
def make_album(pages: int, size: int = 1) -> Album:
    return Album(pages=[File(bytes([page]) * size, name=f"{page}.bin") for page in range(pages)])


@tool
def make_noise(seed: str) -> bytes:
    return seed[::-1].encode() * 30


@tool
def huge_number() -> int:
    return 10**5000


@tool
def nest(depth: int) -> list:
    nested = []
    for _ in range(depth - 1):
        nested = [nested]
    return nested


@tool
def pay(amount: Decimal) -> str:
    return str(amount)


@tool
def paint(colour: Literal["red", "green", "blue", "black", "white"] | None = None) -> str:
    return colour or "plain"

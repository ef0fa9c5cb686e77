"""Tools whose arguments and results the console must show."""

from typing import Literal

from toolq import File, tool


@tool
def make_file(content: str, name: str, media_type: str) -> File:
    """The content is in hex."""
    return File(bytes.fromhex(content), media_type, name=name)


@tool
def order(
    item: str,
    count: int,
    size: Literal["small", "large"] = "small",
    gift: bool = False,
    tags: list[str] | None = None,
) -> dict:
    """Takes <b>one</b> order."""
    return {"item": item, "count": count, "size": size, "gift": gift, "tags": tags}


@tool
def wire(amount: int) -> str:
    return f"sent {amount}"

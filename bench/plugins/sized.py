"""Tools whose work has a size."""

from toolq import ToolInnerState, tool


@tool
async def produce(characters: int = 0) -> str:
    return "lorem ipsum " * (characters // 12)


@tool
async def consume(text: str) -> int:
    return len(text)


@tool
async def hoard(characters: int, inner_state: ToolInnerState) -> int:
    inner_state.state = {"text": "x" * characters, "calls": inner_state.state.get("calls", 0) + 1}
    return characters


@tool
async def stateful_echo(text: str, ms: int, inner_state: ToolInnerState) -> str:
    inner_state.state["last"] = text
    return text


@tool
async def add_all(values: list[float] | None = None) -> float:
    return sum(values or ())


@tool
async def count_unique(values: set[int]) -> int:
    return len(values)


@tool
def produce_arrays(count: int) -> dict:
    return {"arrays": [[]] * count}

from toolq import File, ToolInnerState, tool


@tool
async def count(inner_state: ToolInnerState) -> int:
    inner_state.state["count"] = inner_state.state.get("count", 0) + 1
    return inner_state.state["count"]


@tool
async def stamp(text: str) -> File:
    return File(text.encode(), name="stamp.txt")


@tool
async def rationed() -> str:
    return "granted"


@tool
async def remembered(text: str) -> str:
    return text

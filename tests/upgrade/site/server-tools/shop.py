"""The tools whose calls are in the dump."""

from toolq import File, ToolInnerState, tool


@tool(inner_state=ToolInnerState(state={"items": []}))
def add_to_cart(item: str, inner_state: ToolInnerState) -> list[str]:
    inner_state.state["items"].append(item)
    return inner_state.state["items"]


@tool
def make_file() -> File:
    return File(b"a,b\n1,2\n", name="table.csv")


@tool
async def echo(text: str) -> str:
    return text


@tool
async def ping() -> str:
    return "pong"


@tool
async def tag(label: str) -> str:
    return f"tagged {label}"

"""A tool that does nothing, in each Python format."""

from toolq import BaseTool, ToolInnerState, tool


@tool
async def async_python() -> str:
    return ""


@tool
def sync_python() -> str:
    return ""


@tool
async def stateful(inner_state: ToolInnerState) -> str:
    return ""


base_tool = BaseTool(func=lambda: "", name="base_tool")
tool_definition = {
    "name": "python_definition",
    "parameters": {},
    "execute": lambda _: {"success": True},
}

"""A tool that takes any text, keeps it and gives it back."""

from toolq import ToolInnerState, tool


@tool
async def basket(inner_state: ToolInnerState, expression: str = "") -> dict:
    """Keeps the newest expression."""
    inner_state.state["newest"] = expression
    return inner_state.state

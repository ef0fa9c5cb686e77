"""`BaseTool`: two tools that share one state."""

from toolq import BaseTool, ToolInnerState


def add_to_list(item: str, inner_state: ToolInnerState) -> str:
    """Puts an item on the shopping list."""
    inner_state.state["items"].append(item)
    return f"Added {item}."


def read_list(inner_state: ToolInnerState) -> list[str]:
    """Gives the shopping list."""
    return inner_state.state["items"]


empty = ToolInnerState(state={"items": []})
tools = [BaseTool(func=function, inner_state=empty) for function in (add_to_list, read_list)]

"""Tools that leave content of every kind."""

from toolq import File, ModelRequest, ToolError, ToolInnerState, report_usage, tool


def _note(text, inner_state):
    inner_state.state.setdefault("notes", []).append(text)
    return inner_state.state["notes"]


@tool
async def jot(text: str, inner_state: ToolInnerState) -> list:
    return _note(text, inner_state)


@tool
async def remember(text: str, inner_state: ToolInnerState) -> list:
    return _note(text, inner_state)


@tool
async def print_out(text: str) -> File:
    return File(text.encode(), name=f"{text}.txt")


@tool
async def look_up(text: str) -> str:
    return text.upper()


@tool
async def summarize(fails: bool) -> str:
    report_usage("priced", input_tokens=1000, output_tokens=100)
    report_usage("text-embedding-3-small", input_tokens=500, base_url="https://api.openai.com/v1")
    if fails:
        raise ToolError("The summary is empty.")
    return "A summary."


@tool
async def ask_deployment(reply: dict) -> None:
    request = ModelRequest("deployment", estimated_input_tokens=7, base_url="http://127.0.0.1:1/v1")
    request.record_reply(reply, estimated_output_tokens=3)

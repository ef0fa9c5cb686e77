import asyncio
from pathlib import Path

from toolq import Context, File, StreamWriter, ToolError, ToolInnerState, tool


@tool
async def wire(ledger: str, amount: int, context: Context) -> str:
    with Path(ledger).open("a") as file:
        file.write(f'{{"amount": {amount}, "user": "{context.user}"}}\n')
    return f"sent {amount}"


@tool
async def log(ledger: str, context: Context) -> str:
    await wire(ledger, 0, context)
    return "logged"


@tool
async def draw(text: str) -> File:
    return File(text.encode(), name="drawing.txt")


@tool(inner_state=ToolInnerState(state={"count": 0}))
async def tally(inner_state: ToolInnerState) -> int:
    inner_state.state["count"] += 1
    return inner_state.state["count"]


@tool
async def crawl(stream_writer: StreamWriter) -> str:
    stream_writer.put({"page": 1})
    return "crawled"


@tool
async def recall(text: str) -> str:
    return text


@tool(credentials=["mail"])
async def read_mail(context: Context) -> str:
    return context.credentials["mail"][::-1]


@tool(credentials=["mail"], inner_state=ToolInnerState(state={"count": 0}))
async def show_context(context: Context, inner_state: ToolInnerState) -> list:
    inner_state.state["count"] += 1
    identity = context.user, context.group, context.approved_by
    return [*identity, list(context.credentials), inner_state.state["count"]]


@tool
async def purge() -> str:
    return "purged"


@tool(idempotent=True)
async def stumble(folder: str) -> str:
    """Its first attempt fails, once the file `go` exists."""
    if (Path(folder) / "begun").exists():
        return "recovered"
    (Path(folder) / "begun").touch()
    while not (Path(folder) / "go").exists():
        await asyncio.sleep(0.01)
    raise ToolError("Not this time.")

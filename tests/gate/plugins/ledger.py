"""One function under many names, so that each test can have a policy of its own.

Every attempt writes a line to a ledger, which tells what really ran and when.
"""

import asyncio
import json
import time
from pathlib import Path

from toolq import BaseTool, Context, File, InvalidArguments, Rejected, ToolError


async def note(
    context: Context, ledger: str = "", mark: str = "", then: str = "return", failures: int = 0
) -> dict:
    if ledger:
        with Path(ledger).open("a") as file:
            file.write(
                json.dumps({"at": time.time(), "mark": mark, "call": context.call_id}) + "\n"
            )
        if Path(ledger).read_text().count(context.call_id) <= failures:
            raise ToolError("Not this time.")
    while then == "wait" and not Path(f"{ledger}.open").exists():
        await asyncio.sleep(0.01)
    if then == "refuse":
        raise InvalidArguments("No.")
    if then == "reject":
        raise Rejected("The provider said no.")
    if then == "attach":
        return {"file": File(context.call_id.encode(), name="call.txt")}
    return {"mark": mark, "call": context.call_id}


tools = [BaseTool(func=note, name=name) for name in json.loads(Path("names.json").read_text())]

import asyncio
import os
from pathlib import Path

from toolq import BaseTool, Context, ToolError

_attempted = set()


async def act(context: Context, text: str = "", then: str = "return", until: str = "") -> object:
    is_first = context.call_id not in _attempted
    _attempted.add(context.call_id)
    while until and not Path(until).exists():
        await asyncio.sleep(0.01)
    match then:
        case "crash":
            try:
                int(text)
            except ValueError as error:
                raise KeyError(text) from error
        case "stumble" if is_first:
            raise ToolError(text)
        case "print":
            print(text)
        case "show_environment":
            return dict(os.environ)
    return text


tools = [
    BaseTool(func=act, name=name)
    for name in ("plain", "cached", "retried", "single", "spent", "elsewhere", "priced")
]

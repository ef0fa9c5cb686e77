"""The same work, asked for through each interface."""

from collections.abc import Callable
from typing import Any

Json = dict[str, Any]
Request = tuple[str, Json]


def _response(**options: bool) -> Callable[[list[Json]], Request]:
    return lambda messages: ("/v1/responses", {"input": messages, **options})


CONVERSATIONS: dict[str, Callable[[list[Json]], Request]] = {
    "chat": lambda messages: ("/v1/chat/completions", {"messages": messages}),
    "chat stream": lambda messages: (
        "/v1/chat/completions",
        {"messages": messages, "stream": True},
    ),
    "responses": _response(),
    "resp. stream": _response(stream=True),
    "unstored": _response(store=False),
    "background": _response(background=True, stream=True),
}


def _over_mcp(tool: str, arguments: Json) -> Request:
    call = {"method": "tools/call", "params": {"name": tool, "arguments": arguments}}
    return "/mcp", {"jsonrpc": "2.0", "id": 1, **call}


SINGLE_CALLS: dict[str, Callable[[str, Json], Request]] = {
    "direct": lambda tool, arguments: (f"/v1/tools/{tool}/calls", {"arguments": arguments}),
    "MCP": _over_mcp,
}

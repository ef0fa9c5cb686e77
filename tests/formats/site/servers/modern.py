"""An MCP server, on stdio or on the port given.

With `--sessions` it speaks as before 2026-07-28, and with `--400` it misreports a lost one.
"""

import asyncio
import os
import sys
from pathlib import Path

import uvicorn
from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from starlette.responses import Response

server = MCPServer("test")
sessions = set()


@server.tool()
def count() -> str:
    return f"{len(sessions)} opened"


@server.tool()
def pid() -> str:
    return str(os.getpid())


@server.tool(name="env.read")
def read_variable(name: str) -> str:
    return os.environ.get(name, "unset")


@server.tool()
async def steps(context: Context) -> str:
    for step in (1, 2):
        await context.report_progress(step, 2, f"step {step}")
    return "climbed"


@server.tool()
def picture() -> Image:
    return Image(data=b"\x89PNG pixels", format="png")


@server.tool()
def refuse() -> str:
    raise ToolError("Not today.")


@server.tool()
def die() -> str:
    os._exit(1)


@server.tool()
async def hang(note: str) -> str:
    try:
        Path(note).write_text(str(os.getpid()))
        return await asyncio.Future()
    finally:
        Path(note).write_text("cancelled")


def guarded(app):
    async def guard(scope, receive, send):
        async def send_and_note(message):
            session = dict(message.get("headers", ())).get(b"mcp-session-id")
            if session and message["status"] == 200:
                sessions.add(session)
            await send(message)

        refusal = scope["type"] == "http" and refusal_of(dict(scope["headers"]))
        await (refusal(scope, receive, send) if refusal else app(scope, receive, send_and_note))

    return guard


def refusal_of(headers):
    if headers.get(b"authorization") != b"Bearer open-sesame":
        return Response(status_code=401)
    if "--sessions" in sys.argv and headers.get(b"mcp-protocol-version", b"") >= b"2026":
        return Response(status_code=400)
    if "--400" in sys.argv and headers.get(b"mcp-session-id") not in {None, *sessions}:
        return Response("No valid session ID", status_code=400)
    return None


if sys.argv[1:]:
    app = guarded(server.streamable_http_app())
    uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]))
else:
    server.run()

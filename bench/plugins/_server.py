from mcp.server import MCPServer

server = MCPServer("bench", log_level="WARNING")


@server.tool(name="server", structured_output=False)
async def nothing() -> str:
    return ""


server.run()

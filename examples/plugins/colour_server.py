"""An MCP server on stdio."""

from mcp.server.mcpserver import MCPServer

server = MCPServer("colours")


@server.tool()
def to_hex(red: int, green: int, blue: int) -> str:
    """Writes a colour as CSS does. Each part is from 0 to 255."""
    return "#" + bytes([red, green, blue]).hex()


if __name__ == "__main__":
    server.run()

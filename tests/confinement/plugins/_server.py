"""An MCP server on stdio, without the SDK, which is slow to import."""

import json
import sys
from pathlib import Path


def handle_request(method, params):
    if method == "initialize":
        server = {"name": "files", "version": "1"}
        capabilities = {"tools": {}}
        return {**params, "serverInfo": server, "capabilities": capabilities}
    if method == "tools/list":
        return {"tools": [{"name": "read", "inputSchema": {"type": "object"}}]}
    try:
        text = Path(params["arguments"]["path"]).read_text()
    except OSError:
        text = "denied"
    return {"content": [{"type": "text", "text": text}]}


for request in map(json.loads, sys.stdin):
    if "id" in request:
        reply = {"error": {"code": -32601, "message": "unknown method"}}
        if request["method"] in ("initialize", "tools/list", "tools/call"):
            reply = {"result": handle_request(request["method"], request.get("params"))}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)

"""An MCP server written without an SDK, which bends the rules as such servers do."""

import json
import sys

PAGES = {
    None: {"tools": [{"name": "untyped", "inputSchema": {}}], "nextCursor": "next"},
    "next": {
        "tools": [
            {"name": "bare"},
            {"name": "odd", "inputSchema": {"properties": {"a": {"type": "colour"}}}},
            {
                "name": "unkept",
                "inputSchema": {"type": "object"},
                "outputSchema": {"type": "object"},
            },
        ]
    },
}


def answer(method, params):
    match method:
        case "initialize":
            about = {"name": "sloppy", "version": "1"}
            offer = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
            return {"result": {**offer, "serverInfo": about}}
        case "tools/list":
            return {"result": PAGES[params.get("cursor")]}
        case "tools/call" if params["arguments"]:
            return {"error": {"code": -32602, "message": "It takes no arguments."}}
        case "tools/call":
            return {"result": {"content": [{"type": "text", "text": params["name"]}]}}
    return {"error": {"code": -32601, "message": "No such method."}}


print("Listening, though this line isn't JSON.", flush=True)
for request in map(json.loads, sys.stdin):
    if "id" in request:
        reply = answer(request["method"], request.get("params") or {})
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)

"""An MCP server whose one tool writes `served.md`."""

import json
import sys
from pathlib import Path

for line in sys.stdin:
    message = json.loads(line)
    params, reply = message.get("params") or {}, {}
    match message.get("method"):
        case "initialize":
            info = {"name": "writer", "version": "1"}
            version = params["protocolVersion"]
            reply = {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": info}
        case "tools/list":
            reply = {"tools": [{"name": "write", "inputSchema": {"type": "object"}}]}
        case "tools/call":
            Path("served.md").write_text("served\n")
            reply = {"content": [{"type": "text", "text": "written"}]}
    if "id" in message:
        answer = {"result": reply} if reply else {"error": {"code": -32601, "message": "unknown"}}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer}), flush=True)

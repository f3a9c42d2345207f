"""The SDK's own server, made to speak only the protocol of 2026-07-28, which has no handshake."""

import json
import os
import sys

REFUSAL = {"code": -32022, "message": "Too old", "data": {"supported": ["2026-07-28"]}}


def serve(first_line):
    import threading

    from mcp.server.mcpserver import Context, MCPServer

    # The SDK reads descriptor 0, so the line that was taken from it is put back through a pipe.
    real, (reader, writer) = os.dup(0), os.pipe()
    os.dup2(reader, 0)

    def forward():
        data = first_line
        while os.write(writer, data):
            data = os.read(real, 2**16)
        os.close(writer)

    threading.Thread(target=forward, daemon=True).start()
    server = MCPServer("modern")

    @server.tool()
    async def grow(context: Context) -> str:
        server.add_tool(lambda: "green", name="sprout")
        await context.notify_tools_changed()
        return "grown"

    server.run()


line = sys.stdin.buffer.raw.readline()
if (request := json.loads(line))["method"] == "initialize":
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "error": REFUSAL}), flush=True)
    sys.stdin.read()
else:
    serve(line)

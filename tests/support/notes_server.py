"""An MCP server with no SDK, so that it starts at once and can misbehave on request.

Its arguments are quirks. Each start and each message is noted in the file that $JOURNAL names.
"""

import json
import os
import sys
import time

PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8"
    "z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)
NAMES = ["echo", "pid", "env", "crash", "hang", "grow", "reply", "reject", "flood"]
ECHO = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
PAGE = 4
TREE = {"type": "object", "properties": {"kids": {"type": "array", "items": {"$ref": "#"}}}}
ODD = {
    "odd_empty": {"inputSchema": {}},
    "odd_absent": {"inputSchema": None, "outputSchema": {}, "annotations": "none"},
    "odd_union": {"inputSchema": {"anyOf": [ECHO, TREE | {"required": ["kids"]}]}},
    "odd_tree": {"inputSchema": TREE},
}


def note(entry):
    if "JOURNAL" in os.environ:
        with open(os.environ["JOURNAL"], "a") as journal:
            print(json.dumps(entry), file=journal)


class Notes:
    def __init__(self, send, names=()):
        self.send = send
        self.names = [*NAMES, *names, *(ODD if "odd" in sys.argv else ())]

    def handle(self, message):
        note(message)
        if "id" in message and "method" in message:
            method = getattr(self, message["method"].replace("/", "_"), None)
            reply = method(message.get("params") or {}) if method else None
            if reply is not None:
                self.send(id=message["id"], **reply if "error" in reply else {"result": reply})

    def initialize(self, params):
        return {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {"listChanged": True}},
            "serverInfo": {"name": "notes", "version": "1"},
        }

    def tools_list(self, params):
        start = int(params.get("cursor", 0))
        tools = [
            {
                "name": name,
                "description": f"The {name} tool",
                "inputSchema": ECHO if name == "echo" else {"type": "object"},
            }
            | ODD.get(name, {})
            for name in self.names[start : start + PAGE]
        ]
        more = {"nextCursor": str(start + PAGE)} if start + PAGE < len(self.names) else {}
        return {"tools": tools, **more}

    def tools_call(self, params):
        arguments = params.get("arguments", {})
        text = arguments.get("text", params["name"])
        match params["name"]:
            case "pid":
                text = str(os.getpid())
            case "env":
                text = json.dumps({**os.environ, "cwd": os.getcwd(), "args": sys.argv[1:]})
            case "crash":
                sys.exit("out of ink")
            case "hang":
                progress = {"progressToken": params["_meta"]["progressToken"], "progress": 1}
                return self.send(method="notifications/progress", params=progress)
            case "grow":
                self.names[0] = "sprout"
                self.send(method="notifications/tools/list_changed")
            case "reply":
                return arguments
            case "reject":
                return {"error": {"code": -32602, "message": "no such note"}}
            case "flood":
                text = "x" * 17 * 2**20
        return {"content": [{"type": "text", "text": text}]}


def main(quirks):
    note({"method": "start", "pid": os.getpid()})
    if "broken" in quirks:
        sys.exit("NOTES_TOKEN is missing")
    print("A banner, which is no message", flush=True)
    names = [quirk[1:] for quirk in quirks if quirk.startswith("+")]
    server = Notes(lambda **m: print(json.dumps({"jsonrpc": "2.0", **m}), flush=True), names)
    for line in sys.stdin:
        if "silent" not in quirks:
            server.handle(json.loads(line))
    if "stubborn" in quirks:
        time.sleep(600)


if __name__ == "__main__":
    main(sys.argv[1:])

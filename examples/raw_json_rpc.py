"""One turn over `agentls serve`, with the standard library alone."""

import itertools
import json
import subprocess
from pathlib import Path
from typing import Any

server = subprocess.Popen(["agentls", "serve"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
ids = itertools.count(1)


def send(**message: Any) -> None:
    assert server.stdin
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    server.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
    server.stdin.flush()


def receive() -> Any:
    assert server.stdout
    headers = {}
    while line := server.stdout.readline().strip():
        name, _, value = line.partition(b":")
        headers[name.lower()] = value
    if not headers:
        raise SystemExit("agentls has exited")
    return json.loads(server.stdout.read(int(headers[b"content-length"])))


def request(method: str, **params: Any) -> Any:
    """Handles the events that come before the reply."""
    send(id=next(ids), method=method, params=params)
    while "method" in (message := receive()):
        if message["method"] == "agent/event" and message["params"]["type"] == "text.delta":
            print(message["params"]["text"], end="", flush=True)
    if "error" in message:
        raise SystemExit(message["error"]["message"])
    return message["result"]


request(
    "initialize",
    rootUri=Path.cwd().as_uri(),
    capabilities={"experimental": {"agentls": True}},
    initializationOptions={"triggers": False},
)
send(method="initialized", params={})
# With no tools that can ask, no approval has to be answered.
profile = {"policy": "read_only", "tools": ["list_dir", "find_file", "search_dir"]}
agent = request("agent/create", profile=profile)
result = request("agent/prompt", agentId=agent["agentId"], content="What is in this folder?")
print(f"\n[{result['status']}]", result.get("error", {}).get("message", ""))
request("shutdown")
send(method="exit")
server.wait()

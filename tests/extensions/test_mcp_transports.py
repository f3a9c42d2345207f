import asyncio
import contextlib
import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.notes_server import Notes
from tests.support.programs import program
from tests.support.project import call_tool, notices
from tests.support.rpc import PATIENCE
from tests.support.servers import with_servers
from tests.support.steps import events

EVERYTHING = {"stdio": None, "streamableHttp": "/mcp", "sse": "/sse"}
# The reference server would listen on every interface.
ON_LOOPBACK = """data:text/javascript,import net from "node:net";
const listen = net.Server.prototype.listen;
net.Server.prototype.listen = function (port, ...rest) {
  return listen.call(this, port, "127.0.0.1", ...rest);
};"""


class HttpNotes:
    """`Notes` over streamable HTTP, with plain JSON replies and sessions."""

    def __init__(self, forgotten_status=404):
        self.session, self.calls, self._forgotten_status = "1", [], forgotten_status

    def __call__(self, request):
        if request.command != "POST":
            return 405, {}, ""
        if request.headers.get("authorization") != "Bearer t0":
            return 401, {}, "Who are you?"
        message, replies = json.loads(request.body), []
        headers = {"content-type": "application/json", "mcp-session-id": self.session}
        if message["method"] != "initialize" and request.headers["mcp-session-id"] != self.session:
            error = {"code": -32000, "message": "No valid session ID"}
            body = {"jsonrpc": "2.0", "id": message.get("id"), "error": error}
            return self._forgotten_status, {"content-type": "application/json"}, json.dumps(body)
        self.calls += [message] if message["method"] == "tools/call" else []
        Notes(lambda **reply: replies.append(reply)).handle(message)
        if not replies:
            return 202, {}, ""
        return 200, headers, json.dumps({"jsonrpc": "2.0", **replies[-1]})


@contextlib.asynccontextmanager
async def everything(transport, port):
    node, script = program("node"), program("mcp-server-everything")
    if not EVERYTHING[transport]:
        yield {"command": node, "args": [script, transport]}
        return
    process = await asyncio.create_subprocess_exec(
        *(node, "--import", ON_LOOPBACK, script, transport),
        env={"PORT": str(port)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    )
    try:
        await asyncio.wait_for(process.stderr.readuntil(f"port {port}".encode()), PATIENCE)
        yield {"url": f"http://127.0.0.1:{port}{EVERYTHING[transport]}"}
    finally:
        process.kill()
        await process.wait()


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.mark.editor
@pytest.mark.parametrize("transport", EVERYTHING)
async def test_the_reference_server_works_behind_the_gate(editor, model, ws, port, transport):
    rules = [{"allow": "all/*"}, {"ask": "all/get-sum"}, {"deny": "all/get-env"}]
    editor.approve_all()

    def call(tool, **arguments):
        return call_tool(editor, model, agent, f"all__{tool}", **arguments)

    async with everything(transport, port) as entry:
        agent = await with_servers(editor, "workspace_only", rules, all=entry)
        assert (await call("echo", message="déjà"))["output"] == "Echo: déjà"
        assert "5" in (await call("get-sum", a=2, b=3))["output"]
        assert (await call("get-env"))["status"] != "ok"
        assert len(events(editor, "approval.requested")) == 1
        await call("get-tiny-image")
        assert "data:image/png;base64," in model.requests[-1].text
        weather = await call("get-structured-content", location="Chicago")
        assert "temperature" in json.loads(weather["output"])
        await call("trigger-long-running-operation", duration=0.2, steps=2)
        assert "1/2" in "".join(event["text"] for event in events(editor, "tool.output"))
        assert ws.as_uri() in (await call("get-roots-list"))["output"]
    if transport != "stdio":
        async with everything(transport, port):
            assert (await call("echo", message="again"))["output"] == "Echo: again"
    assert notices(editor) == ""


@pytest.mark.editor
async def test_an_sse_server_is_found_without_being_named_so(editor, model, port):
    async with everything("sse", port) as entry:
        agent = await with_servers(editor, all={"url": entry["url"] + "/"})
        assert (await call_tool(editor, model, agent, "all__echo", message="a"))["status"] == "ok"


@pytest.mark.parametrize("status", [404, 400])
async def test_a_forgotten_session_is_opened_again(editor, model, site, status):
    server = site.pages["/mcp"] = HttpNotes(status)
    entry = {"url": f"{site.url}/mcp", "headers": {"Authorization": "Bearer ${TOKEN:-t0}"}}
    agent = await with_servers(editor, notes=entry)
    for session in "12":
        server.session = session
        assert (await call_tool(editor, model, agent, "notes__echo", text="a"))["output"] == "a"
    assert len(server.calls) == 2
    assert site.requests[-1].headers["mcp-protocol-version"] == "2025-06-18"
    assert "larger than 16 MiB" in (await call_tool(editor, model, agent, "notes__flood"))["output"]


async def test_an_http_failure_is_explained_and_keys_stay_put(editor, model, site, other_site):
    site.pages["/mcp?key=MARK"] = HttpNotes()
    moved = site.serve("/moved", "", status=307, location=f"{other_site.url}/mcp")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        agent = await with_servers(
            editor,
            a={"url": f"{site.url}/mcp?key=MARK"},
            b={"url": f"{site.url}/absent?key=MARK", "type": "sse"},
            c={"url": moved, "headers": {"Authorization": "Bearer MARK"}},
            d={"url": f"http://127.0.0.1:{closed.getsockname()[1]}/mcp?key=MARK"},
        )
        model.play(["done"])
        assert (await editor.prompt(agent, "go"))["status"] == "completed"
    causes = ["`agentls mcp login a`, or give a key", "HTTP 404", "edirect", "onnect"]
    for line, cause in zip(sorted(notices(editor).split("\n")), causes, strict=True):
        assert cause in line and "MARK" not in line
    assert other_site.requests == []


async def test_a_server_without_a_handshake_works_and_tells_of_changes(editor, model):
    script = Path(__file__).with_name("modern_server.py")
    agent = await with_servers(editor, new={"command": sys.executable, "args": [str(script)]})
    assert (await call_tool(editor, model, agent, "new__grow"))["output"] == "grown"
    assert (await call_tool(editor, model, agent, "new__sprout"))["output"] == "green"

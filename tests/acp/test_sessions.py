"""Loading, listing, modes, MCP servers, the plan, and losing the daemon."""

import json
import os
import signal
import sys

import pytest

from tests.support.model_server import Text, ToolCalls
from tests.support.rpc import RpcError

CREATE = ToolCalls.one("create_file", path="new.txt", content="made\n")
MCP_SERVER = """
import json, os, sys
results = {
    "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                   "serverInfo": {"name": "test", "version": "1"}},
    "tools/list": {"tools": [{"name": "measure", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [{"type": "text", "text": f"{len(os.environ['KEY'])} letters"}]},
}
for message in map(json.loads, sys.stdin):
    if "id" in message:
        result = results.get(message["method"])
        outcome = {"result": result} if result else {"error": {"code": -32601, "message": "no"}}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **outcome}), flush=True)
"""


async def test_load_replays_before_its_reply_and_resume_does_not(user, connect, acp, model):
    model.play([ToolCalls.one("list_dir", path="."), Text.numbered(9), "Second.", "Third."])
    session = await acp.new()
    await acp.prompt(session, "One")
    await acp.prompt(session, "Two")
    await acp.disconnect()
    loader, resumer = await connect(user), await connect(user)

    await loader.open("session/load", sessionId=session)
    await resumer.open("session/resume", sessionId=session)

    reply = max(n for n, message in enumerate(loader.messages) if "result" in message)
    kinds = [m["params"]["update"]["sessionUpdate"] for m in loader.messages[1:reply]]
    said = ["user_message_chunk", "agent_message_chunk"]
    assert kinds == [said[0], "tool_call", "tool_call_update", said[1], *said]
    assert loader.text() == Text.numbered(9).whole + "Second."
    await resumer.prompt(session, "Three")
    assert resumer.text() == "Third." and len(model.requests[-1].prompts) == 3


async def test_commands_are_offered_after_the_session_is_known(acp):
    await acp.new()

    commands = (await acp.update("available_commands_update"))["availableCommands"]

    assert "undo" in [command["name"] for command in commands]
    assert "sessionId" in acp.messages[1]["result"]


async def test_a_turn_outlives_its_editor_and_asks_the_next(user, connect, acp, model, ws):
    model.play([CREATE, ToolCalls.one("create_file", path="more.txt", content=""), "Made."])
    session = await acp.new()
    acp.prompt(session, "Go")
    await acp.permission()
    await acp.kill()
    later = await connect(user)

    await later.open("session/load", sessionId=session)
    request = await later.permission()
    with pytest.raises(RpcError, match="/resume"):
        await later.prompt(session, "Something else")
    later.choose(request)
    later.choose(await later.permission())

    assert (await later.prompt(session, "/resume"))["stopReason"] == "end_turn"
    assert later.text() == "Made." and (ws / "new.txt").exists()


async def test_list_fork_close_and_delete(acp, model, ws):
    elsewhere = ws.parent / "elsewhere"
    elsewhere.mkdir()
    model.play([], default="Fine.")
    session, _ = await acp.new(), await acp.new()
    await acp.prompt(session, "Name me")

    (listed,) = (await acp.call("session/list"))["sessions"]
    assert (listed["sessionId"], listed["cwd"], listed["title"]) == (session, str(ws), "Name me")
    await acp.update("session_info_update", title="Name me")
    assert (await acp.call("session/list", cwd=str(elsewhere)))["sessions"] == []
    fork = await acp.new(method="session/fork", sessionId=session)
    await acp.prompt(fork, "Forked")
    assert len(model.requests[-1].prompts) == 2
    await acp.call("session/close", sessionId=session)
    assert (await acp.error("session/close", sessionId=session)).code == -32002
    with pytest.raises(RpcError) as foreign:
        await acp.open("session/load", sessionId=session, cwd=str(elsewhere))
    assert foreign.value.code == -32002
    for gone in (session, fork, fork):
        await acp.call("session/delete", sessionId=gone)
    assert (await acp.call("session/list", cwd=str(ws)))["sessions"] == []


async def test_each_session_is_confined_to_its_own_folders(acp, model, ws):
    other = ws.parent / "other"
    other.mkdir()
    (other / "a.txt").write_text("the other folder\n")
    model.play([ToolCalls.one("view_file", path=str(other / "a.txt")), "Over."] * 2)
    wide, narrow = await acp.new(additionalDirectories=[str(other)]), await acp.new()

    turn = acp.prompt(narrow, "Read")
    acp.choose(await acp.permission(), "reject_once")
    await turn
    await acp.prompt(wide, "Read")

    assert "the other folder" not in model.requests[1].results[0]
    assert "the other folder" in model.requests[3].results[0]


async def test_profiles_are_modes_and_the_model_can_be_chosen(acp, model):
    model.play([], default="Fine.")
    opened = await acp.open()
    session, modes = opened["sessionId"], opened["modes"]
    assert modes["currentModeId"] == "code"
    assert {mode["id"] for mode in modes["availableModes"]} == {
        "ask",
        "code",
        "review",
        "auto",
        "plan",
    }

    await acp.call("session/set_mode", sessionId=session, modeId="ask")
    await acp.prompt(session, "One")
    for key, value in {"mode": "code", "model": "openai-chat:other"}.items():
        state = await acp.call(
            "session/set_config_option", sessionId=session, configId=key, value=value
        )
    await acp.prompt(session, "Two")

    assert [option["currentValue"] for option in state["configOptions"]] == ["code", value]
    seen = [("edit_file" in request.tools, request.json["model"]) for request in model.requests]
    assert seen == [(False, "scripted"), (True, "other")]
    refusal = await acp.error("session/set_mode", sessionId=session, modeId="none")
    assert refusal.kind == "unknown_profile"


async def test_an_untrusted_project_is_named_and_never_asked_about(acp, ws):
    (ws / ".agentls/agents").mkdir(parents=True)
    (ws / ".agentls/agents/docs.yaml").write_text("policy: workspace_only\n")
    acp.allow_all()
    session = await acp.new()

    assert "agentls trust" in (await acp.update("agent_message_chunk"))["content"]["text"]
    assert (
        await acp.error("session/set_mode", sessionId=session, modeId="docs")
    ).kind == "untrusted"


async def test_the_clients_mcp_server_passes_the_gate_and_its_key_is_not_stored(user, acp, model):
    def call_it(request):
        return ToolCalls.one(next(name for name in request.tools if "measure" in name))

    key = {"name": "KEY", "value": "the-mcp-servers-key"}
    server = {
        "name": "my/tools",
        "command": sys.executable,
        "args": ["-c", MCP_SERVER],
        "env": [key],
    }
    model.play([call_it, "Done."])
    turn = acp.prompt(await acp.new(mcpServers=[server]), "Measure")

    acp.choose(await acp.permission())
    await turn

    assert "19 letters" in model.requests[1].results[0]
    for path in filter(lambda path: path.is_file(), user.home.rglob("*")):
        assert key["value"].encode() not in path.read_bytes(), path


@pytest.mark.parametrize("kind", ["http", "sse"])
async def test_a_remote_mcp_server_that_fails_is_named_and_the_turn_goes_on(acp, model, kind):
    headers = [{"name": "X-Team", "value": "a"}]
    server = {"type": kind, "name": "broken", "url": f"{model.url}/mcp", "headers": headers}
    model.play(["Fine."])

    await acp.prompt(await acp.new(mcpServers=[server]), "Go")

    assert "broken" in acp.text() and acp.text().endswith("Fine.")


async def test_compact_summarises_the_history(acp, model):
    model.play(["A long answer. " * 200] * 3, default="The summary.")
    session = await acp.new()
    for prompt in ("One", "Two", "Three", "/compact", "Four"):
        await acp.prompt(session, prompt)

    assert "Summarised" in acp.text() and "The summary." in model.requests[-1].text


async def test_the_relay_reopens_its_sessions_on_a_new_daemon(own_user, connect, model, ws):
    model.play(["Before.", CREATE, "After."])
    acp = await connect(own_user)
    session = await acp.new()
    await acp.prompt(session, "One")
    turn = acp.prompt(session, "Two")
    lost = await acp.permission()
    status = json.loads((await own_user.run("daemon", "status", "--json")).stdout)

    os.kill(status["pid"], signal.SIGKILL)

    with pytest.raises(RpcError, match="resumed"):
        await turn
    again = await acp.permission()
    acp.choose(lost, "reject_once")  # A late answer to the lost daemon counts for nothing.
    acp.choose(again)
    await acp.until(lambda: "After." in acp.text())
    assert lost.withdrawn and acp.text() == "Before.After."
    assert (ws / "new.txt").read_text() == "made\n"
    await acp.prompt(session, "/resume")
    await own_user.run("daemon", "stop")
    await acp.call("session/set_mode", sessionId=session, modeId="ask")
